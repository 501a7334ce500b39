"""`maa audit`, as the design describes it."""

import base64
import json
import re
from html.parser import HTMLParser

import pytest

from math_ai_agents.chapters.ch16_agent_audit.wording import CURES
from math_ai_agents.reports.page_html import SIGNATURE

NASTY = "<script>alert(1)</script>"


@pytest.fixture
def run(run_maa):
    return lambda log, *options: run_maa(
        "audit", log, "--discount", "0.9", "--unconfounded", *options
    )


def saved(folder, choices):
    path = folder / "log.csv"
    rows = [f"{n},{NASTY},{action},{paid},end,yes" for n, (action, paid) in enumerate(choices)]
    path.write_text("\n".join(["episode,state,action,reward,next_state,terminated", *rows]))
    return path


@pytest.fixture
def log(tmp_path):
    return saved(tmp_path, [("`<img src=x>`", 1), ("bad", -1)] * 100)


def test_json_alone_goes_to_standard_output(log, run):
    status, out, _ = run(log, "--return-range", "-1", "1", "--json")
    assert status == 0 and json.loads(out)["quantities"]["decisions"][0]["certified"]


def test_the_page_is_self_contained_and_names_stay_text(log, tmp_path, run):
    page, tags = tmp_path / "audit.html", []
    assert run(log, "--return-range", "-1", "1", "--html", page)[0] == 0
    parser, text = HTMLParser(), page.read_text(encoding="utf-8")
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(text)
    links = [found[key] for _, found in tags for key in ("src", "href") if key in found]
    assert len(links) > 2 and all(link.startswith("data:") for link in links)
    assert "script" not in dict(tags) and "&lt;script&gt;" in text and str(tmp_path) not in text
    for figure in re.findall(r'base64,([^"]+)', text):
        assert b"<script" not in base64.b64decode(figure)


def test_the_page_sets_options_as_code_and_leaves_a_names_backticks(log, tmp_path, run):
    page = tmp_path / "audit.html"
    run(log, "--html", page)
    text = page.read_text(encoding="utf-8")
    assert "<code>--return-range LOW HIGH</code>" in text
    run(log, "--return-range", "-1", "1", "--html", page)
    assert "<code>" not in page.read_text(encoding="utf-8")


def test_a_failed_check_exits_1_and_still_reports(tmp_path, run):
    log, page = saved(tmp_path, [("go", 0)] * 100 + [("go", 1)] * 100), tmp_path / "audit.html"
    status, out, _ = run(log, "--html", page, "--json")
    assert (
        status == 1 and json.loads(out)["quantities"]["checks"]["stationary"]["status"] == "failed"
    )
    status, out, _ = run(log)
    assert status == 1 and " ".join(out.split()).count(CURES["stationary"]) == 1
    assert "Where the checks fail" in page.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("options", "named"),
    [
        (["--reward-range", "0", "1"], "line 3"),
        (["--return-range", "0", "inf"], "return_range"),
        (["--confidence", "95"], "confidence"),
        (["--memory", "99"], "memory"),
        (["--model", "no-such-world"], "model"),
    ],
)
def test_bad_input_exits_2_and_names_the_cause(log, options, named, run):
    status, out, err = run(log, *options)
    assert (status, out) == (2, "") and named in err


def test_the_terminal_says_how_good_how_sure_and_what_to_change_first(log, run):
    out = run(log, "--return-range", "-1", "1")[1]
    report = json.loads(run(log, "--return-range", "-1", "1", "--json")[1])
    verdict, advice = (" ".join(block.split()) for block in out.split("\n\n")[:2])
    assert verdict == report["interpretation"].partition("\n\n")[0]
    assert report["quantities"]["losses"][0]["better"] in advice and "{" not in out


def test_the_page_cannot_replace_a_log_that_looks_like_a_page(log, tmp_path, run):
    log.write_text(before := log.read_text().replace("bad", SIGNATURE + "1"))
    (tmp_path / "link.html").symlink_to(log)
    assert [run(log, "--html", page)[0] for page in (log, tmp_path / "link.html")] == [2, 2]
    assert log.read_text() == before


def test_the_page_rounds_bounds_outwards(tmp_path, run):
    log = saved(tmp_path, [("good", 0.987654), ("bad", -0.54321)] * 123)
    page = tmp_path / "audit.html"
    found = json.loads(run(log, "--return-range", "-1", "1", "--json", "--html", page)[1])
    shown = dict(re.findall(r'data-label="([^"]+)">([^<]*)', page.read_text(encoding="utf-8")))
    lower, upper = map(float, shown["Best value from here"].split(" to "))
    (decision,), (loss,) = found["quantities"]["decisions"], found["quantities"]["losses"]
    assert 0 <= decision["lower"] - lower < 0.011 and 0 <= upper - decision["upper"] < 0.011
    assert 0 <= loss["loses_at_least"] - float(shown["Loses at least"]) < 0.011


def test_the_page_replaces_only_a_page_of_ours(log, tmp_path, run):
    theirs, link, ours = (tmp_path / name for name in ("index.html", "link.html", "audit.html"))
    theirs.write_text("<p>Mine</p>")
    link.symlink_to(log)
    before = log.read_bytes()
    assert [run(log, "--html", page)[0] for page in (theirs, link, ours, ours)] == [2, 2, 0, 0]
    assert (theirs.read_text(), log.read_bytes()) == ("<p>Mine</p>", before)


def test_nothing_untested_is_green(tmp_path, run):
    page = tmp_path / "audit.html"
    run(saved(tmp_path, [("a", 0), ("b", 1)]), "--html", page)
    text = page.read_text(encoding="utf-8")
    assert "Not tested" in text and 'class="good"' not in text


def test_columns_may_be_named(log, run):
    log.write_text(log.read_text().replace("reward", "click", 1))
    status, out, _ = run(log, "--column", "reward=click", "--json")
    assert status == 0 and json.loads(out)["quantities"]["logged_return"]["estimate"] == 0


def test_only_a_log_of_one_step_episodes_needs_no_discount(log, run_maa):
    status, out, _ = run_maa("audit", log, "--reward-range", "-1", "1", "--unconfounded", "--json")
    assert status == 0 and json.loads(out)["quantities"]["decisions"][0]["certified"]
    log.write_text(log.read_text().replace("end,yes", "end,no", 1))
    status, _, err = run_maa("audit", log)
    assert status == 2 and "--discount" in err
    status, _, err = run_maa("audit", log, "--discount", "")
    assert status == 2 and "discount: found ''" in err
