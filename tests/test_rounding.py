"""Whatever is printed for a bound must itself be a bound, and less than one last digit away."""

import json
import re

import numpy as np
import pytest

from math_ai_agents import analyze
from math_ai_agents.interval import AtLeast, AtMost, Interval
from math_ai_agents.reports.findings import Table, json_safe
from math_ai_agents.reports.text import column_cells, split_quantities


@pytest.mark.parametrize(("kind", "side"), [(AtLeast, -1), (AtMost, 1)])
def test_a_column_of_bounds_of_any_size(kind, side):
    random = np.random.default_rng(0)
    for power in range(-20, 21):
        values = random.normal(size=20) * 10.0**power
        shown = np.array(column_cells(list(map(kind, values)), 3), float)
        moved = side * (shown - values)
        assert (moved >= 0).all() and (moved <= 0.01 * np.abs(values).max()).all()


def test_the_type_decides_and_not_the_name():
    record = {"lower": 0.1236, "risk": AtMost(0.1231), "score": Interval(0.5, 0.1239, 0.8761)}
    report = {
        "bounds": {},
        "tables": [{"columns": ["a"], "digits": 3, "rows": None, "fields": None}],
    }
    report["quantities"] = json_safe({"a": [record]}, "", {}, report["bounds"])
    assert type(report["quantities"]["a"][0]["risk"]) is float
    assert split_quantities(report)[1][0].rows == [["0.124", "0.124", "0.5 (0.123 to 0.877)"]]


@pytest.mark.slow
@pytest.mark.parametrize("chapter", [7, 8, 13, 15, 16])
def test_no_table_has_a_bound_that_lacks_its_type(chapter):
    report = analyze(chapter, case="transfer")
    by_name = {key: value for key, value in report.items() if key != "bounds"}
    for typed, named in zip(split_quantities(report)[1], split_quantities(by_name)[1], strict=True):
        for place, name in enumerate(typed.header):
            if name.endswith(("lower", "upper", "at_least", "at_most", "radius")):
                assert [row[place] for row in typed.rows] == [row[place] for row in named.rows]


def test_a_list_of_intervals_has_a_column_for_each_end_even_if_one_is_open():
    report = {"bounds": {}, "tables": json_safe([Table(["a"], digits=2)], "", {})}
    intervals = [Interval(0.5, 0.129, np.inf), Interval(0.5, 0.129, 0.871)]
    report["quantities"] = json_safe({"a": intervals}, "", {}, report["bounds"])
    (table,) = split_quantities(report)[1]
    assert table.rows == [["0.50", "0.12", "null"], ["0.50", "0.12", "0.88"]]


def test_other_columns_round_to_nearest():
    assert column_cells([0.1234, 0.1236, None], 3) == ["0.123", "0.124", "null"]


@pytest.mark.parametrize(
    ("chapter", "records", "field", "side"),
    [
        (13, "coverage", "unseen_at_most", 1),
        (15, "decisions", "epsilon_needed", -1),
        (16, "decisions", "upper", 1),
        (16, "losses", "loses_at_least", -1),
    ],
)
def test_a_saved_reports_tables(chapter, records, field, side):
    report = json.loads(json.dumps(analyze(chapter)))
    of_the_first_release = {key: value for key, value in report.items() if key != "bounds"}
    exact = [record[field] for record in report["quantities"][records]]
    for saved in (report, of_the_first_release):
        (table,) = (each for each in split_quantities(saved)[1] if each.title == records)
        cells = [row[table.header.index(field)] for row in table.rows]
        moved = [side * (float(c) - e) for c, e in zip(cells, exact, strict=True) if e is not None]
        assert min(moved) >= 0 and max(moved) > 0


@pytest.mark.parametrize(
    ("chapter", "words", "quantity"),
    [(14, "move by more than", "envelope_bound"), (15, "loses at most", "policy_loss_bound")],
)
def test_a_verdicts_promise(chapter, words, quantity):
    for discount in (0.8, 0.85, 0.9, 0.95):
        report = analyze(chapter, discount=discount)
        promised = float(re.search(rf"{words} (\S+)[.,] ", report["interpretation"])[1])
        assert 1 <= promised / report["quantities"][quantity] < 1.01
