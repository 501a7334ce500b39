"""Figures, read back from their SVG."""

import base64
import html
import re
from types import SimpleNamespace

import pytest

from math_ai_agents import figure_svg
from math_ai_agents.bundle.website.lessons import separate_panels
from math_ai_agents.panels import Grid, Plot, Series
from math_ai_agents.plotting import describe


@pytest.mark.parametrize(
    ("low", "high", "ticks"),
    [
        (1e-12, 1, ["1e−12", "1e−10", "1e−08", "1e−06", "0.0001", "0.01", "1"]),
        (0.01, 0.5, ["0.01", "0.02", "0.05", "0.1", "0.2", "0.5"]),
        (102, 108, ["102", "104", "106", "108"]),
    ],
)
def test_a_log_axis_has_the_same_round_ticks_in_every_release(low, high, ticks):
    series = [Series("", [0, 1], [low, high], "exact")]
    svg = figure_svg(Plot("T", "X", "Y", series, y_scale="log", x_names=["a", "b"]))
    assert re.findall(r">([\d.e−]+)</text>", svg) == ticks


def test_a_figure_comes_apart_into_described_panels():
    curve = Series("<b> & error", [1, 10, 100], [0.5, 0.125, 2000], "measured")
    panels = [Plot("First", "steps", "loss", [curve]), Grid("Second", "value", [[1, 7], [None, 3]])]
    images = separate_panels(figure_svg([*panels, panels[0]]))
    first, second, third = (
        SimpleNamespace(svg=base64.b64decode(data), description=html.unescape(words))
        for data, words in re.findall(r'base64,([^"]+)"[^>]* alt="([^"]*)"', images)
    )
    assert re.findall(r"\d[\d.,]*\d|\d", first.description) == ["0.5", "1", "2,000", "100", "0.125"]
    assert re.findall(r"\d+", second.description) == ["2", "2", "1", "7"]
    assert "<b> & error" in first.description == describe(panels[0])
    assert b"First" in first.svg and b"Second" not in first.svg
    assert set(re.findall(rb'href="#(\w+)"', third.svg)) <= set(
        re.findall(rb'id="(\w+)"', third.svg)
    )
    assert separate_panels("<svg/>") == separate_panels("<svg") == ""
