"""Joining files' attempts. Expected values are by hand."""

import json

import numpy as np
import pytest

from math_ai_agents import InputError, compare, load_results


@pytest.fixture
def files(tmp_path):
    """Save tables as a.json, b.json, …, each with two tasks unless its columns say otherwise."""

    def save(*tables):
        paths = [tmp_path / f"{name}.json" for name in "abc"[: len(tables)]]
        for path, columns in zip(paths, tables, strict=True):
            path.write_text(json.dumps({"task": [1, 2], "score": [1, 0]} | columns))
        return paths

    return save


def test_files_share_task_names_however_they_are_typed(files):
    second = {"task": ["3", "1"], "score": [None, 1], "cost": [3, 4]}
    results = load_results(files({"task": [2.0, 1]}, second))
    assert results.task.names == ("2", "1", "3")
    assert results.task.codes.tolist() == [0, 1, 2, 1]
    assert results.agent.names == ("a", "b")
    np.testing.assert_equal(results.cost, [np.nan, np.nan, 3, 4])
    assert results.steps is None
    assert results.scores_within(-1, 1).tolist() == [1, 0, -1, 1]


def test_tool_calls_follow_their_attempts(files, monkeypatch):
    monkeypatch.setattr("math_ai_agents.tables.json_stream.READ_CHARACTERS", 1)
    first, second = files({}, {})
    chat = [{"role": "tool", "name": "search"}, {"role": "tool", "name": "book", "error": "full"}]
    rows = [{"task": 1, "score": 1}, {"task": 2, "score": 1, "messages": chat}]
    second.write_text(json.dumps(rows))
    tools = load_results([first, second]).tools
    assert tools.attempt.tolist() == [3, 3] and tools.erred.tolist() == [False, True]
    assert [tools.tool[0], tools.tool[1]] == ["search", "book"]


def test_in_a_folder_repeats_are_trials_unless_they_claim_one_trial_of_one_agent(files, tmp_path):
    files({"trial": [0, 0]}, {"trial": [0, 0], "score": [1, 1]})
    assert len(load_results(tmp_path)) == 4
    files({"agent": ["x", "x"], "trial": [0, 0]}, {"agent": ["x", "x"], "trial": [0, 1]})
    with pytest.raises(InputError, match=r"b\.json.*trial '0'.*a\.json"):
        load_results(tmp_path)


@pytest.mark.parametrize("column", ["agent", "model"])
@pytest.mark.parametrize("runs", [None, (0, 0), ("monday", "tuesday")])
def test_one_name_at_the_same_tasks_in_two_paths_is_two_agents(column, runs, files):
    old, new = {column: ["gpt", "gpt"]}, {column: ["gpt", "gpt"], "score": [1, 1]}
    if runs:
        old["run_id"], new["run_id"] = ([run, run] for run in runs)
    found = compare(files(old, new))
    assert (found.baseline.agent, found.candidate.agent) == ("a", "b")
    assert found.difference.estimate == 0.5


def test_shards_are_joined_and_only_a_name_that_clashes_is_changed(files):
    shards = files({"agent": ["x", "x"]}, {"agent": ["x", "x"], "task": [3, 4]})
    assert load_results(shards).agent.names == ("x",)
    trials = files(*({"agent": ["x", "x"], "trial": [number] * 2} for number in (0, 1)))
    assert load_results(trials).agent.names == ("x",)
    boards = files({"agent": ["x", "y"]}, {"agent": ["x", "z"]})
    assert load_results(boards).agent.names == ("x (a)", "y", "x (b)", "z")


def test_costs_in_different_units_are_left_out_with_a_note(files):
    results = load_results(files({"tokens": [1, 2]}, {"cost": [1, 2]}))
    assert results.cost is None and results.notes


@pytest.mark.parametrize(
    ("tables", "cause"),
    [
        ([{"dataset": ["x", "x"]}, {"dataset": ["y", "y"]}], r"b\.json.*'y'.*a\.json.*'x'"),
        ([{"task": [1, None]}], r"a\.json, row 1.*task"),
        ([{"model": ["m", None]}], r"a\.json, row 1.*model"),
        ([{"group": ["g", "g"]}, {}], r"b\.json has no group"),
        ([{"task": [1, 1], "group": ["g", "h"]}], "two groups"),
        ([{"cost": [1, -1]}], r"a\.json: task '2'.*cost"),
        ([{"score": [np.inf, 1]}], "score: found inf"),
        ([{"score": [None, None]}], "no attempt has a score"),
        ([{"task": [], "score": []}], "no rows"),
        ([{"score": [1, 7]}], r"a\.json: task '2' has the score 7"),
    ],
)
def test_bad_results_are_refused_with_the_file_and_the_cause(tables, cause, files):
    with pytest.raises(InputError, match=cause):
        load_results(files(*tables)).scores_within(0, 1)
