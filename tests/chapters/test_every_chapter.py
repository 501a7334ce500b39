"""What every chapter promises, checked on each one that exists. Expectations are the design's."""

import json
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from math_ai_agents import InputError, analyze, explore, figure_svg, report_text
from math_ai_agents.chapters import catalogue
from math_ai_agents.reports.findings import CASE_EVIDENCE, NOT_FINITE, SUPPLIED_EVIDENCE

ROOT = Path(__file__).parents[2]


@pytest.fixture(params=catalogue(), ids=lambda entry: entry.tag)
def entry(request):
    return request.param


@cache
def case_report(number, case):
    return analyze(number, case=case)


def assert_whole(report):
    assert all(report[key] for key in ("interpretation", "assumptions", "limitations", "panels"))
    assert NOT_FINITE not in report["undetermined"].values()
    for name, value in report["quantities"].items():
        assert value is not None or name in report["undetermined"], f"{name} has no reason"
    saved = json.loads(json.dumps(report, allow_nan=False))
    assert saved == report
    assert report_text(saved) == report_text(report)
    assert len(report_text(saved).splitlines()) <= 100
    return saved


def test_the_playground_gives_a_whole_report_that_survives_json(entry):
    assert_whole(analyze(entry.number, **entry.load().playground))


@pytest.mark.slow
@pytest.mark.parametrize("case", CASE_EVIDENCE)
def test_a_case_gives_a_whole_report_that_can_be_drawn_once_saved(entry, case):
    report = case_report(entry.number, case)
    assert report["evidence_kind"] == CASE_EVIDENCE[case]
    assert ElementTree.fromstring(figure_svg(assert_whole(report))).tag.endswith("svg")


@pytest.mark.slow
def test_the_example_file_repeats_the_transfer_case_on_one_thread(entry, monkeypatch):
    expected = case_report(entry.number, "transfer")
    monkeypatch.setenv("MAA_THREADS", "1")
    report = analyze(entry.slug, ROOT / "data" / "examples" / f"{entry.tag}.json")
    assert report["evidence_kind"] == SUPPLIED_EVIDENCE
    assert report["quantities"] == expected["quantities"]
    assert report["provenance"] == expected["provenance"]


def test_every_input_is_described_and_refuses_nonsense_by_name(entry):
    for name, _, _, meaning in entry.load().inputs.contract():
        assert meaning, f"{name} has no description"
        with pytest.raises(InputError, match=f"Did you mean '{name}"):
            analyze(entry.number, **{name + "_": 1})
        for nonsense in (np.nan, "no-such-thing", {"no-such-thing": [None]}):
            with pytest.raises(InputError, match=name):
                analyze(entry.number, **{name: nonsense})


@pytest.mark.slow
def test_its_sliders_redraw(entry):
    explorer = explore(entry.number)
    assert explorer.controls
    first = explorer.view.value
    assert "<img" in first
    control = next(iter(explorer.controls.values()))
    if hasattr(control, "options"):
        control.index = control.index - 1 if control.index else 1
    else:
        control.value += control.step if control.value < control.max else -control.step
    assert "<img" in explorer.view.value
    assert explorer.view.value != first


def test_its_skill_is_described_in_about_250_characters(entry):
    assert 200 <= len(entry.load().skill.description) <= 300
