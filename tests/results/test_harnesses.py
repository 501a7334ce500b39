"""Constructed files, in the shapes that each harness's source gives them."""

import json
import tracemalloc

import numpy as np
import pytest

from math_ai_agents import InputError
from math_ai_agents.results.harnesses.inspect_logs import zipfile
from math_ai_agents.results.loading import load_results
from math_ai_agents.tables import json_stream, unpacking


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    return path


def scores(results):
    return [(results.task[row], None if s != s else s) for row, s in enumerate(results.score)]


def calls(results):
    tools = results.tools
    return [(row, tools.tool[at], tools.erred[at]) for at, row in enumerate(tools.attempt)]


def sample(name, epoch, value, **more):
    return {
        "id": name,
        "epoch": epoch,
        "messages": [
            {"role": "assistant", "content": "An example", "source": "input"},
            {"role": "assistant", "tool_calls": [{"id": "1", "function": "bash"}]},
            {"role": "tool", "function": "bash", "content": "Error in the user's file"},
            {"role": "tool", "function": "edit", "error": {"type": "parsing"}},
            {"role": "assistant", "content": "Done"},
        ],
        "scores": {"match": {"value": value}},
        "model_usage": {"m": {"total_tokens": 10}, "grader": {"total_tokens": 5}},
        "metadata": {"topic": "t" + name},
        **more,
    }


SAMPLES = [
    sample("b", 1, "P"),
    sample("a", 2, float("nan")),
    sample("a", 1, "C"),
    sample("b", 2, None, scores=None, error={"message": "crashed"}),
]


@pytest.fixture(params=["json", "deflate", "zstd"])
def inspect_log(request, tmp_path):
    def write(name="log", samples=SAMPLES, status="success", task="demo", run=None):
        spec = {"eval_id": run or name, "task": task, "model": "m", "config": {"epochs": 2}}
        header = {"status": status, "eval": spec | {"dataset": {"sample_ids": ["a", "b"]}}}
        if request.param == "json":
            return save(tmp_path / f"{name}.json", header | {"samples": samples})
        method = zipfile.ZIP_ZSTANDARD if request.param == "zstd" else zipfile.ZIP_DEFLATED
        with zipfile.ZipFile(tmp_path / f"{name}.eval", "w", method) as archive:
            for each in samples:
                archive.writestr(
                    f"samples/{each['id']}_epoch_{each['epoch']}.json", json.dumps(each)
                )
            archive.writestr("header.json", json.dumps(header))
        return tmp_path / f"{name}.eval"

    return write


def test_inspect(inspect_log):
    results = load_results(inspect_log(), columns={"group": "metadata.topic"})
    assert scores(results) == [("a", 1), ("a", None), ("b", 0.5), ("b", None)]
    assert (results.agent.names, results.group.names) == (("m",), ("ta", "tb"))
    assert (set(results.steps), set(results.cost), results.cost_unit) == ({2}, {15}, "tokens")
    assert calls(results)[:2] == [(0, "bash", False), (0, "edit", True)]


def test_an_inspect_log_that_was_rewritten(tmp_path):
    spec = {"eval_id": 7, "task": "demo", "model": "m", "dataset": {"sample_ids": list("abcde")}}
    log = {"samples": SAMPLES, "status": "success", "eval": spec}
    results = load_results(save(tmp_path / "a.json", log))
    assert (len(results), results.agent.names) == (4, ("m",))
    assert "4 of the 5" in results.notes[0]


def test_a_chat_with_no_reply_has_no_length():
    chats = [["user", "Assistant", "user", "model"], ["user", "bot"], []]
    rows = [{"task": 1, "score": 1, "messages": [{"role": r} for r in chat]} for chat in chats]
    np.testing.assert_array_equal(load_results(rows).steps, [2, np.nan, 0])


def test_inspect_s_scorers(inspect_log):
    several = {"match": {"value": "I"}, "rubric": {"value": {"style": 0.25, "facts": 1}}}
    path = inspect_log(samples=[sample("a", 1, None, scores=several)])
    for scorer, score in {"match": 0, "rubric.style": 0.25, "facts": 1}.items():
        assert scores(load_results(path, scorer=scorer)) == [("a", score)]
    for scorer in (None, "rubric", "mathc"):
        with pytest.raises(InputError, match=r"log\."):
            load_results(path, scorer=scorer)


def test_one_model_twice_is_two_agents_or_in_a_folder_one(inspect_log, tmp_path):
    paths = [inspect_log("before"), inspect_log("after")]
    assert load_results(paths).agent.names == ("before", "after")
    pooled = load_results(tmp_path)
    assert (pooled.agent.names, len(pooled)) == (("m",), 8)
    with pytest.raises(InputError, match="the same run"):
        load_results([paths[0], inspect_log("copy", run="before")])
    with pytest.raises(InputError, match="one benchmark"):
        load_results([paths[0], inspect_log("other", task="other")])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"status": "cancelled"}, "did not finish"),
        ({"status": "error"}, "did not finish"),
        ({"samples": []}, "no samples"),
        ({"samples": [sample("a", 1, "excellent")]}, "task 'a': score: found 'excellent'"),
        ({"samples": [sample("a", 1, None, scores={"match": {}})]}, "'value' is missing"),
    ],
)
def test_bad_inspect_logs(inspect_log, changes, message):
    with pytest.raises(InputError, match=rf"log\..*{message}"):
        load_results(inspect_log(**changes))


def test_a_truncated_inspect_log(inspect_log):
    path = inspect_log()
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(InputError, match=r"log\..*cut short"):
        load_results(path)


def test_an_archive_that_unpacks_past_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(unpacking, "MAX_UNPACKED_BYTES", 0)
    with zipfile.ZipFile(tmp_path / "a.eval", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("header.json", " " * 5_000_000)
    with pytest.raises(InputError, match="Unpacked bytes"):
        load_results(tmp_path / "a.eval")


def tau(task, domain="Airline", reply="Error: no such flight"):
    asking = {"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": "book"}}]}
    chat = [
        {"role": "system", "content": f"# {domain} Agent Policy"},
        {"role": "user", "content": "Error on my ticket"},
        asking,
        {"role": "tool", "name": "book", "content": reply},
        asking,
        {"role": "tool", "tool_call_id": "c", "content": "Booked"},
    ]
    return {"task_id": task, "reward": 1.0, "info": {"user_cost": 0.1}, "traj": chat, "trial": 0}


def test_tau_bench(tmp_path):
    crashed = tau(1) | {"reward": 0.0, "info": {"error": "timeout"}, "traj": []}
    path = save(tmp_path / "a.json", [crashed, tau(0)])
    results = load_results(path)
    assert scores(results) == [("1", None), ("0", 1)]
    assert results.steps.tolist() == [0, 2] and results.cost is None
    assert calls(results) == [(1, "book", True), (1, "book", False)]
    assert load_results(path, columns={"cost": "info.user_cost"}).cost[1] == 0.1
    with pytest.raises(InputError, match="one benchmark"):
        load_results([path, save(tmp_path / "b.json", [tau(0, "Retail")])])


def test_transcripts_are_not_held_in_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(json_stream, "READ_CHARACTERS", 100_000)
    path = save(tmp_path / "a.json", [tau(task, reply="x" * 50_000) for task in range(200)])
    tracemalloc.start()
    assert len(load_results(path)) == 200
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < path.stat().st_size / 4


def terminal_bench(folder, resolved, agent="terminus"):
    trials = [
        {"task_id": task, "trial_name": f"{task}.{n}", "is_resolved": outcome}
        | {"total_input_tokens": 7, "total_output_tokens": 3}
        for n, (task, outcome) in enumerate(resolved)
    ]
    for trial in trials:
        own = save(folder / trial["task_id"] / trial["trial_name"] / "results.json", trial)
        save(own.parent / "agent-logs" / "response.json", "{not JSON")
    save(folder / "run_metadata.json", {"agent_name": agent, "dataset_name": "core"})
    return save(folder / "results.json", {"id": folder.name, "results": trials})


def test_terminal_bench_counts_each_attempt_once(tmp_path):
    outcomes = [("b", True), ("a", None), ("b", False)]
    path = terminal_bench(tmp_path / "runs" / "one", outcomes)
    expected = [("a", None), ("b", 1), ("b", 0)]
    assert scores(load_results(path)) == scores(load_results(path.parent)) == expected
    terminal_bench(tmp_path / "runs" / "two", outcomes).unlink()
    results = load_results(tmp_path / "runs")
    assert (scores(results), results.agent.names) == (expected * 2, ("runs",))
    assert set(results.cost) == {10}
    terminal_bench(tmp_path / "runs" / "three", outcomes, "other")
    assert set(load_results(tmp_path / "runs").agent.names) == {"terminus", "other"}


def test_harbor(tmp_path):
    agent = {"name": "terminus", "model_info": {"name": "m"}}
    trials = {
        "a": {"verifier_result": {"rewards": {"reward": 1}}, "agent_result": {"cost_usd": 0.5}},
        "b": {"verifier_result": None, "exception_info": {"exception_type": "Timeout"}},
        "c": {"verifier_result": {"rewards": {"reward": 1}}, "reward_valid": False},
    }
    for task, trial in trials.items():
        named = {"task_name": task, "trial_name": f"{task}__x", "agent_info": agent}
        save(tmp_path / f"{task}__x" / "result.json", trial | named | {"task_id": {"path": task}})
    steps = [{"source": source} for source in ("user", "agent", "agent")]
    save(tmp_path / "a__x" / "agent" / "trajectory.json", {"steps": steps})
    job = save(tmp_path / "result.json", {"id": "job", "n_total_trials": 3, "stats": {}})
    for source in (job, tmp_path):
        results = load_results(source)
        assert scores(results) == [("a", 1), ("b", None), ("c", None)]
        assert (results.agent.names, results.cost_unit) == (("terminus / m",), "USD")
        np.testing.assert_array_equal(results.steps, [2, np.nan, np.nan])
    save(job, {"id": "job", "n_total_trials": 4, "stats": {}})
    with pytest.raises(InputError, match="4 trials"):
        load_results(tmp_path)


def test_swe_bench_counts_every_instance_in_an_order_that_ignores_outcomes(tmp_path):
    lists = {
        "resolved": "e",
        "unresolved": "b",
        "empty_patch": "c",
        "error": "d",
        "incomplete": "a",
    }
    report = {f"{name}_ids": [task] for name, task in lists.items()} | {"total_instances": 5}
    results = load_results(save(tmp_path / "x.run1.json", report))
    assert scores(results) == [("a", None), ("b", 0), ("c", 0), ("d", None), ("e", 1)]
    save(tmp_path / "y.run1.json", report | {"schema_version": 2})
    assert load_results(tmp_path).agent.names == ("x", "y")
    for partial in (report | {"total_instances": 6}, {"e": {"patch_exists": True}}):
        with pytest.raises(InputError, match="instance"):
            load_results(save(tmp_path / "z.json", partial))


def lm_eval(folder, task, filters=("none",), metrics=("acc",)):
    lines = [
        {"doc_id": doc, "doc": {}, "filtered_resps": [], "filter": kind, "metrics": metrics}
        | dict.fromkeys(metrics, float(doc == at))
        for at, kind in enumerate(filters)
        for doc in range(2)
    ]
    name = f"samples_{task}_2030-01-02T03-04-05.678.jsonl"
    return save(folder / name, "\n".join(map(json.dumps, lines)))


def test_lm_eval_s_filters_are_scorers_and_not_trials(tmp_path):
    path = lm_eval(tmp_path, "gsm8k", ("strict", "flexible"), ("exact_match",))
    with pytest.raises(InputError, match="--scorer"):
        load_results(path)
    assert scores(load_results(path, scorer="exact_match,strict")) == [("0", 1), ("1", 0)]
    assert scores(load_results(path, scorer="flexible")) == [("0", 0), ("1", 1)]


def test_lm_eval_s_tasks_pool_only_within_their_group(tmp_path):
    lm_eval(tmp_path, "mmlu_law"), lm_eval(tmp_path, "mmlu_art")
    with pytest.raises(InputError, match="one benchmark"):
        load_results(tmp_path)
    groups = {"mmlu": ["mmlu_all"], "mmlu_all": ["mmlu_law", "mmlu_art"]}
    about = {"results": {}, "configs": {}, "group_subtasks": groups}
    averages = save(tmp_path / "results_2030-01-02T03-04-05.678.json", about)
    assert len(load_results(tmp_path).task.names) == 4
    with pytest.raises(InputError, match="--log_samples"):
        load_results(averages)
    save(averages, about | {"n-samples": {"mmlu_law": {"effective": 3}}})
    with pytest.raises(InputError, match=r"mmlu_law.*cut short"):
        load_results(tmp_path)
