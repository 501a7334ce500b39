"""However a bound is formatted, the text is still a bound."""

import json
import math
import pickle

import numpy as np
import pytest

from math_ai_agents.interval import AtLeast, AtMost, Interval, numeral
from math_ai_agents.reports.findings import json_safe


@pytest.mark.parametrize("spec", [".2f", "+.0f", ".3g", ".3", "g", ".1e", "10.4f", ".1%"])
def test_any_format_rounds_outwards(spec):
    random = np.random.default_rng(0)
    for value in random.normal(size=200) * 10.0 ** random.integers(-8, 8, 200):
        lower, nearest, upper = (
            float(format(kind(value), spec).replace("%", "e-2"))
            for kind in (AtLeast, float, AtMost)
        )
        assert lower <= value <= upper and nearest in (lower, upper)


def test_as_text():
    assert f"{AtMost(1e-12):.2f} {AtMost(0.2 + 5e-14):.3g}" == "0.01 0.2"
    interval = Interval(0.7, 0.34755, 0.93326)
    assert str(interval) == "0.7 (0.347 to 0.934)"
    assert f"{interval:.0%}" == "70% (34% to 94%)"
    assert Interval(100.0002, 100.00011, 100.00029).ends() == "100.00011 to 100.00029"
    assert str(Interval(1, 0.5, math.inf)) == "1 (0.5 to inf)"


def test_as_data():
    interval = Interval(np.float32(0.5), 0, 1)
    assert (
        json.dumps(json_safe(interval, "", {})) == '{"estimate": 0.5, "lower": 0.0, "upper": 1.0}'
    )
    assert isinstance(pickle.loads(pickle.dumps(interval)).upper, AtMost)
    assert 1 in interval and 1.1 not in interval


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (1132.4, "1,132"),
        (0.0042, "0.0042"),
        (-0.0, "0"),
        (100.0, "100"),
        (10.04, "10"),
        (1.02, "1.02"),
        (AtLeast(-math.pi), "-3.15"),
        (AtMost(-math.pi), "-3.14"),
        (AtMost(0.1 + 0.2), "0.3"),
        (AtLeast(0.9999), "0.999"),
        (AtMost(999.1), "1,000"),
        (AtMost(1.2301e-14), "1.24e-14"),
        (AtLeast(1.2399e300), "1.23e+300"),
        (AtMost(math.inf), "inf"),
    ],
)
def test_a_number_reads_as_people_write_it(value, text):
    assert numeral(value) == text


def test_bounds_are_rounded_outwards_to_the_places_that_matter():
    assert Interval(0, 0.12349, 0.45601).numerals() == ("0.123", "0.457")
    assert Interval(0, 1000.011, 1000.019).numerals() == ("1,000.011", "1,000.019")
    assert Interval(0, 3e-9, 0.5331).numerals() == ("0", "0.534")
    assert Interval(0, 0.00219, 0.00771).numerals(percent=True) == ("0.219%", "0.771%")


def test_printed_ends_hold_the_interval_and_little_more_at_any_size():
    random = np.random.default_rng(0)
    for _ in range(500):
        lower = random.normal() * 10.0 ** random.integers(-20, 20)
        upper = lower + abs(lower) * 10.0 ** random.uniform(-8, 3)
        low, high = (float(end.replace(",", "")) for end in Interval(0, lower, upper).numerals())
        slack = 1e-11 * abs(lower)  # the noise that is dropped
        assert low <= lower + slack and upper - slack <= high
        assert high - low <= 1.25 * (upper - lower)
