"""Inline worlds, JSON files and written policies. Expected values are worked by hand."""

import json
from functools import partial

import numpy as np
import pandas as pd
import pytest

from math_ai_agents import InputError, load_world, solve
from math_ai_agents.worlds.policies import read_policy

FIELDS = ("state", "action", "next_state", "probability", "reward", "terminated")


def rows(*outcomes):
    return [dict(zip(FIELDS, outcome, strict=False)) for outcome in outcomes]


def one_row(chances):
    return rows(*(("a", "go", n, chance, 0, True) for n, chance in enumerate(chances)))


@pytest.mark.parametrize(
    "chances",
    [
        [0.1] * 10,
        np.full(3, 1 / 3, np.float32),
        [1.0000000000000002],
        ["1/3", "2/3"],
        ["60%", " 0.4 "],
        [0.333333] * 3,
    ],
)
def test_a_row_that_sums_to_one_but_for_rounding_is_rescaled(chances):
    assert load_world(one_row(chances)).probability.sum() == pytest.approx(1, abs=1e-15)


def test_a_repeated_outcome_adds_but_other_rewards_stay_apart():
    world = load_world(
        rows(
            ("a", "go", "a", 0.25, 1),
            ("a", "go", "a", 0.25, 2),
            ("a", "go", "nowhere", 0, 9),
            ("a", "go", "a", 0.5, 1),
        )
    )
    assert (world.probability.tolist(), world.reward.tolist()) == ([0.75, 0.25], [1, 2])


def test_a_missing_action_is_not_worth_zero():
    world = rows(("a", "pay", "end", 1, -1, True), ("b", "rest", "end", 1, 0, True))
    solution = solve(load_world(world), discount=0.9)
    assert (solution.values[0], solution.policy[0]) == (-1, "pay")


def test_names_and_their_order():
    def states(*names):
        return load_world(rows(*((name, "go", name, 1, 0) for name in names))).states

    assert states(10, 9, 2.0) == (2, 9, 10)
    assert states(1, "end", "2") == (1, "end", "2")
    assert states("z", "007", "7", "NA", "=1+1") == ("z", "007", "7", "NA", "=1+1")
    assert load_world(rows(("é", "go", "e\u0301", 1, 0))).states == ("é",)


@pytest.mark.parametrize(
    ("start", "expected"), [(None, [1, 0]), ("b", [0, 1]), ({"b": "1/4", "a": 0.75}, [0.75, 0.25])]
)
def test_the_start(start, expected):
    outcomes = rows(("a", "go", "b", 1, 0), ("b", "go", "a", 1, 0))
    assert load_world({"transitions": outcomes, "start": start}).start.tolist() == expected


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (one_row([0.45, 0.9, 0.45]), "state 'a', action 'go': the probabilities sum to 1.8"),
        (one_row([0.333] * 3), 'sum to 0.999.*write it as "1/3"'),
        (one_row([1.5, -0.5]), "row 1 .*found -0.5"),
        (one_row([float("nan")]), "row 0 .*probability is empty"),
        (one_row(["1/0"]), "found '1/0'"),
        (one_row([True]), "found True"),
        (rows(("home", "go", "hmoe", 1, 0)), "State 'hmoe' has no action.*Did you mean 'home'"),
        (rows(("a", "go", "a", 1)), "no column for 'reward'"),
        ([one_row([1])[0] | {"terminatd": True}], "Did you mean 'terminated'"),
        ({"transitions": one_row([1]), "strat": "a"}, "Did you mean 'start'"),
        ({"transitions": one_row([1]), "start": "b"}, "start: there is no state 'b'"),
        ({"transitions": one_row([1]), "start": 0}, "no episode can start there"),
        ([], "no rows"),
        ("asteroid-hope", "Did you mean 'asteroid-hop'"),
        ("absent.json", "does not exist"),
        (7, "expected a world"),
    ],
)
def test_refusals_name_the_cause(source, message):
    with pytest.raises(InputError, match=message):
        load_world(source)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "windows-1252"])
def test_a_json_file_in_any_usual_encoding(encoding, saved):
    text = json.dumps({"transitions": rows(("café", "go", "café", 1, 0))}, ensure_ascii=False)
    assert load_world(saved(text, "world.json", encoding)).states == ("café",)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"start": "a", "start": "b"}', "the key 'start' appears twice"),
        ('{\n"transitions": [],\n}', "line [23], column .*no comma after the last item"),
        ("[" * 100_000, "nested too deeply"),
        ("", "is empty"),
        ("7", "expected a world"),
    ],
    ids=["repeated key", "last comma", "nesting", "empty", "number"],
)
def test_a_broken_json_file(text, message, saved):
    with pytest.raises(InputError, match=f"world.json.*{message}"):
        load_world(saved(text, "world.json"))


# Its pairs are (a, left), (a, right) and (b, right).
FORK = rows(("a", "left", "end", 1, 0, True), ("a", "right", "b", 1, 0), ("b", "right", "a", 1, 0))


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        ("uniform", [0.5, 0.5, 1]),
        (["left", "right"], [1, 0, 1]),
        (["left", None, "right"], [1, 0, 1]),
        ({"a": {"left": "1/4", "right": "75%"}, "b": "right"}, [0.25, 0.75, 1]),
        (np.array([[0.25, 0.75], [0, 0], [0, 1]]), [0.25, 0.75, 1]),
    ],
)
def test_written_policies(policy, expected):
    assert read_policy(load_world(FORK), policy).tolist() == expected


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ({"a": "left"}, "no action is given for state 'b'"),
        ({"a": "left", "b": "left"}, "state 'b' has no action 'left'"),
        ({"a": "left", "b": "right", "c": "left"}, "there is no state 'c'"),
        ({"a": {"left": 0.5}, "b": "right"}, "state 'a': the probabilities sum to 0.5"),
        ({"a": {"left": 2, "right": -1}, "b": "right"}, "cannot be negative"),
        (["left"], "found 1 entries; the world has 3 states"),
        ("unifrom", "Did you mean 'uniform'"),
    ],
)
def test_bad_policies(policy, message):
    with pytest.raises(InputError, match=message):
        read_policy(load_world(FORK), policy)


@pytest.mark.parametrize("name", ["w.csv.gz", "w.json", "split.json", "lines.json", "parts"])
def test_a_world_as_pandas_saves_it(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = pd.DataFrame(rows(("a", "go", "b", 1, 2, False), ("b", "stop", "c", 1, 4, True)))
    {
        "w.csv.gz": frame.to_csv,
        "w.json": frame.to_json,
        "split.json": partial(frame.to_json, orient="split"),
        "lines.json": partial(frame.to_json, orient="records", lines=True),
        "parts": partial(frame.to_parquet, partition_cols=["action"]),
    }[name](name)
    assert solve(name, 0.5).values.tolist() == pytest.approx([4, 4, 0])
