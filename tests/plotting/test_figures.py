"""Figures, read back from their SVG."""

import re

import pytest

from math_ai_agents import figure_svg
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


def test_a_description_has_the_numbers_that_matter():
    curve = Series("error", [1, 10, 100], [0.5, 0.125, 2000], "measured")
    plot, grid = (
        describe(Plot("T", "X", "Y", [curve])),
        describe(Grid("T", "V", [[1, 7], [None, 3]])),
    )
    assert re.findall(r"\d[\d.,]*\d|\d", plot) == ["0.5", "1", "2,000", "100", "0.125"]
    assert re.findall(r"\d+", grid) == ["2", "2", "1", "7"]
