"""`analyze`, its inputs, and a report as text, HTML and figure. Expectations are the design's."""

import json
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from math_ai_agents import InputError, analyze, figure_svg, report_text

SMALL = {"world": "asteroid-hop", "discount": 0.9, "episodes": 5}
AWKWARD = ["$x_$", "<b>", "=1+1", "\x1b[2J", "状態", "_a\nb", "long " * 100]


def chain(names):
    return [
        {"state": name, "action": "go", "next_state": following, "probability": 0.5, "reward": pay}
        | {"terminated": bool(pay)}
        for name, following in zip(names, names[1:] + names[:1], strict=True)
        for pay in (0, 1)
    ]


def test_the_sections_come_in_order_and_show_a_new_label():
    report = analyze("td-prediction", SMALL)
    report["evidence_kind"] = "my own label"
    text = report_text(report)
    heads = ["Chapter 2: td-prediction", report["question"], "Evidence: my own label"]
    heads += ["Calculated quantities:", "Interpretation:", "Assumptions:", "Limitations:"]
    places = [text.index(head) for head in [*heads, "Execution:"]]
    assert places == sorted(places)
    printed, _ = json.JSONDecoder().raw_decode(text[text.index("{") :])
    assert printed["steps_per_game"] == 7.957717374


def test_numbers_may_be_spelled_in_any_usual_way():
    spelled = SMALL | {"discount": "90%", "episodes": np.float32(5), "alpha": np.array(0.1)}
    assert analyze(np.int64(2), spelled) == analyze(2, SMALL)
    hashes = (analyze(2, SMALL, seed=seed)["provenance"]["inputs_sha256"] for seed in (0, 1))
    assert len(set(hashes)) == 2


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"discount": None}, "discount: .*missing"),
        ({"discount": 1.5}, "discount: found 1.5.* 1"),
        ({"episodes": 2.5}, "episodes: found 2.5"),
        ({"episodes": True}, "episodes: found True"),
        ({"alpha": "0,1"}, "alpha: found '0,1'"),
        ({"alpah": 1}, "'alpah'.*'alpha'"),
        ({"world": "asteroid_hopp"}, "'asteroid-hop'"),
    ],
)
def test_bad_input_is_named(change, words):
    with pytest.raises(InputError, match=words):
        analyze(2, SMALL | change)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_in_any_usual_encoding_finds_the_files_beside_it(tmp_path, encoding):
    (tmp_path / "mondes").mkdir()
    for name, content in (
        ("mondes/café.json", {"transitions": chain(["été", "hiver"])}),
        ("inputs.json", SMALL | {"world": "mondes\\café.json"}),
    ):
        (tmp_path / name).write_text(json.dumps(content, ensure_ascii=False), encoding=encoding)
    report = analyze(2, tmp_path / "inputs.json")
    assert report["quantities"]["states"] == ["été", "hiver"]
    assert [file["name"] for file in report["provenance"]["files"]] == ["café.json"]
    assert str(tmp_path) not in json.dumps(report)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{"discount": 1, "discount": 0}', "'discount' appears twice"),
        ('{\n"discount": 1,,}', "line 2"),
        ("[" * 100_000, "nested too deeply"),
        ("[1]", "expected an object"),
        ("", "is empty"),
    ],
    ids=range(5),
)
def test_a_broken_file_is_named(tmp_path, text, words):
    (tmp_path / "inputs.json").write_text(text)
    with pytest.raises(InputError, match=words):
        analyze(2, tmp_path / "inputs.json")


def test_names_stay_text_everywhere():
    report = analyze(2, SMALL, world=chain(AWKWARD))
    drawn = set(ElementTree.fromstring(figure_svg(report)).itertext())
    assert {"$x_$", "<b>", "=1+1", "状態"} <= drawn
    assert "\x1b" not in report_text(report)
    assert "<td>&lt;b&gt;</td>" in report._repr_html_()


def test_a_figure_is_the_same_every_time():
    assert figure_svg(analyze(2, SMALL)) == figure_svg(analyze(2, SMALL))


def test_a_report_saved_in_format_one_still_prints_and_plots():
    saved = json.loads((Path(__file__).parent / "stored" / "report-1.json").read_bytes())
    assert "Chapter 2: td-prediction" in report_text(saved)
    assert "The worst error" in figure_svg(saved)
    with pytest.raises(InputError, match="Upgrade"):
        report_text(saved | {"format": 2})
