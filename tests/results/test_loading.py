"""Tables, folders and lists of paths. Expected values are read off the constructed rows by eye."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest

from math_ai_agents import InputError
from math_ai_agents.core import read_inputs
from math_ai_agents.results.loading import load_results

ROWS = [
    {"task": "a", "trial": 0, "score": 1, "cost": 0.5},
    {"task": "a", "trial": 1, "score": None, "cost": 0.25},
    {"task": "b", "trial": 0, "score": 0.5, "cost": None},
]


@pytest.fixture
def save(tmp_path):
    def saved(name, text):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text if isinstance(text, str) else json.dumps(text))
        return tmp_path / name

    return saved


def attempts(results):
    return [
        (results.agent[row], results.task[row], None if np.isnan(score) else score)
        for row, score in enumerate(results.score)
    ]


def test_every_kind_of_table(tmp_path, save):
    frame = pl.DataFrame(ROWS)
    frame.write_parquet(tmp_path / "agent.parquet")
    for source in (
        ROWS,
        frame,
        pd.DataFrame(ROWS),
        frame.to_dict(as_series=False),
        tmp_path / "agent.parquet",
        save("agent.json", ROWS),
        save("agent.JSON", {"results": ROWS}),
        save("columns/agent.json", frame.to_dict(as_series=False)),
        save("agent.jsonl", frame.write_ndjson()),
        save("agent.csv", frame.write_csv()),
        save(
            "agent.txt",
            "May\n\nInstance ID;Epoch;Resolved;usd\na;0;TRUE;0,5\na;1;NA;$0,25\nb;0;50%;",
        ),
    ):
        results = load_results(source)
        assert attempts(results) == [("agent", "a", 1), ("agent", "a", None), ("agent", "b", 0.5)]
        np.testing.assert_array_equal(results.cost, [0.5, 0.25, np.nan])
    assert load_results(results) is results


def test_a_first_row_may_lack_its_score_and_a_column_may_be_nested(save):
    rows = [{"id": 1, "error": "timeout"}, {"id": 2, "info": {"reward": 1}}]
    results = load_results(save("a.json", rows), columns={"score": "info.reward"})
    assert attempts(results) == [("a", "1", None), ("a", "2", 1)]


def test_one_scaffold_on_two_models_is_two_agents():
    rows = {"task": [1, 1, 1], "score": [1, 0, 1], "agent": list("xxy"), "model": list("mnn")}
    assert load_results(rows).agent.names == ("x / m", "x / n", "y / n")
    assert load_results(rows, columns={"agent": "model"}).agent.names == ("m", "n")
    assert load_results(rows | {"model": list("mmn")}).agent.names == ("x", "y")


def test_each_path_is_an_agent_and_a_folder_s_files_are_its_trials(tmp_path, save):
    old, new = save("old/results.json", ROWS), save("new/results.json", ROWS[:1])
    assert load_results([old, new]).agent.names == ("old", "new")
    assert load_results([old, save("v1.2.json", ROWS)]).agent.names == ("results", "v1.2")
    save("old/later/more.csv", "task,trial,score\na,0,0")
    save("old/config.json", {"seed": 1})
    save("old/notes.md", "")
    results = load_results([tmp_path / "old", tmp_path / "new"])
    assert [agent for agent, *_ in attempts(results)] == ["old"] * 4 + ["new"]
    note, pooled = results.notes
    assert "more.csv" in pooled
    assert "config.json" in note and "notes.md" in note
    inputs = read_inputs(save("inputs.json", {"results": ["old", "new/results.json"]}))
    assert len(load_results(inputs["results"])) == 5


def test_nothing_counts_twice(tmp_path, save):
    path = save("runs/a.json", ROWS)
    for paths in ([path, path], [path, tmp_path / "runs"]):
        with pytest.raises(InputError, match="the same attempts"):
            load_results(paths)
    save("runs/a copy.json", ROWS)
    with pytest.raises(InputError, match="repeats trial"):
        load_results(tmp_path / "runs")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "task,score\na,1\nb,good", "line 3: score: found 'good'"),
        ("a.csv", "task,score\na,1\nb,0\nAverage,0.5", "line 4: .*summary"),
        ("a.csv", "agent,task,score\nOld,a,1\nold,b,0", "look like one agent"),
        ("a.csv", "task,score\n,1", "line 2: task is empty"),
        ("a.csv", "task,points\na,1", "no column for 'score'.*--column"),
        ("a.csv", "task,reward,resolved\na,1,1", "both mean 'score'"),
        ("a.csv", "task,score,dataset\n1,1,x\n1,0,y", "one benchmark at a time"),
        ("a.json", json.dumps(ROWS)[:-9], "cut short"),
        ("a.json", "[" * 100_000, "nested too deeply"),
        ("a.json", '{"seed": 1}', "no known format"),
        ("a.jsonl", '{"task": 1, "score": 1}\n\n{"task": 2, "score": [1]}', "line 3: score"),
        ("a.jsonl", "", "is empty"),
        ("a.eval", "PK", "cut short or damaged"),
        ("a.pkl", "", "not read"),
    ],
    ids=lambda each: each[:20],
)
def test_bad_input_names_the_file_and_the_cause(name, text, message, save):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        load_results(save(name, text))


@pytest.mark.parametrize("damaged", [json.dumps(ROWS)[:-9], json.dumps([None, *ROWS])])
def test_a_damaged_file_in_a_folder_is_not_passed_over(damaged, tmp_path, save):
    save("a.json", ROWS)
    save("ids.json", [1, 2])
    assert len(load_results(tmp_path)) == len(ROWS)
    save("b.json", damaged)
    with pytest.raises(InputError, match=r"b\.json"):
        load_results(tmp_path)


def agents_of(source, **columns):
    return load_results(source, columns=columns or None).agent.names


def test_different_agents_are_never_pooled(tmp_path, save):
    one, two = (save(f"{m}.csv", f"agent,model,task,score\nreact,{m},a,1") for m in ("m1", "m2"))
    assert agents_of([one, two]) == agents_of(tmp_path) == ("react / m1", "react / m2")
    assert not load_results([one, two]).notes
    assert agents_of([one, save("again.csv", one.read_text())]) == ("m1", "again")
    paths = [save(name, ROWS) for name in ("a/r.json", "b/r.json", "a.json", "c.json")]
    assert len(agents_of([*paths, save("d.json", [ROWS[0] | {"agent": "c"}])])) == 5


def test_a_partition_is_a_column(tmp_path):
    frame = pd.DataFrame({"agent": ["old", "new"], "task": "a", "score": [0, 1]})
    frame.to_parquet(tmp_path / "runs", partition_cols=["agent"])
    assert agents_of(tmp_path / "runs") == ("new", "old")


@pytest.mark.parametrize("as_file", [False, True])
@pytest.mark.parametrize("heading", ["metric", "prompt_version", "temperature", "doc_id"])
def test_rows_that_differ_in_kind_are_not_trials(heading, as_file, save):
    rows = [{"task": task, heading: kind, "score": 1} for task in "ab" for kind in (1, 2)]
    source = save("a.json", rows) if as_file else pd.DataFrame(rows)
    with pytest.raises(InputError, match=heading):
        load_results(source)
    assert len(load_results(source, columns={"trial": heading})) == 4
    assert agents_of(source, agent=heading) == ("1", "2")
    assert len(load_results([row | {heading: row["task"]} for row in rows])) == 4


@pytest.mark.parametrize(("row_id", "task"), [("id", "question"), ("sample_id", "id")])
def test_trials_are_not_tasks(row_id, task):
    rows = [{row_id: n, task: f"q{n // 2}", "score": 1} for n in range(20)]
    with pytest.raises(InputError, match=f"task={task}"):
        load_results(rows)
    assert len(load_results(rows, columns={"task": task}).task.names) == 10
    assert len(load_results([row | {task: max(n, 1)} for n, row in enumerate(rows)])) == 20


@pytest.mark.parametrize("how", [{}, {"orient": "split"}, {"orient": "records", "lines": True}])
def test_json_as_pandas_writes_it(how, save):
    path = save("agent.json", pd.DataFrame(ROWS).to_json(**how))
    assert attempts(load_results(path)) == attempts(load_results(ROWS))


def test_strays_in_a_folder(tmp_path, save):
    save("run.json", ROWS)
    pd.DataFrame(ROWS).to_csv(tmp_path / "run.csv")
    save("done.json", "true")
    save("summary.json", {"task": "all", "score": 0.5, "tags": ["nightly"]})
    results = load_results(tmp_path)
    assert len(results) == len(ROWS)
    assert all(name in results.notes[0] for name in ("run.json", "done.json", "summary.json"))


def test_a_crash_is_no_score():
    words = ["1", "error", "Timeout", "#N/A", "<NA>"]
    assert np.isnan(load_results({"task": words, "score": words}).score).sum() == 4


@pytest.mark.parametrize("by_variant", [False, True])
@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
def test_variants_under_any_heading_are_not_trials(by_variant, name, save):
    frame = pd.DataFrame(np.indices((300, 2, 2)).reshape(3, -1).T, columns=["task", "rep", "shots"])
    frame = frame.assign(score=1).drop(index=[5, 77])  # two attempts went missing
    frame = frame.sort_values("shots") if by_variant else frame
    text = frame.to_csv() if name == "a.csv" else frame.to_json(orient="records", lines=True)
    with pytest.raises(InputError, match="agent=shots"):
        load_results(path := save(name, text))
    assert agents_of(path, agent="shots") == ("0", "1")
    assert agents_of(path, trial="none") == ("a",)


@pytest.mark.parametrize("trials", [2, 4, 20])
def test_what_merely_happened_in_a_trial_is_no_variant(trials):
    rng, size = np.random.default_rng(0), 30 * trials
    rows = {
        "task": np.arange(size) // trials,
        "sample_idx": np.arange(size) % trials,
        "topic": np.arange(size) // trials % 3,
        "score": np.ones(size),
        "latency": rng.random(size),
        **{f"answer{kinds}": rng.integers(kinds, size=size) for kinds in (2, 3, 8)},
    }
    assert len(load_results(rows)) == size


def test_only_a_whole_number_orders_trials():
    rows = {"task": ["a"] * 2, "score": [1, 0], "run_id": ["09:00:59", "2"]}
    assert load_results(rows).trial.tolist() == [0, 2]


@pytest.mark.parametrize("note", ["nightly", None, {"gpus": 2}, [], ["fast", "cheap"]])
def test_a_note_beside_the_columns_is_passed_over(note):
    columns = {"note": note, "task": list("aabbcc"), "score": [1] * 6}
    assert len(load_results(columns)) == 6
    with pytest.raises(InputError, match="agent=shots"):
        load_results(columns | {"shots": [0, 5] * 3})


@pytest.mark.parametrize("heading", ["episode", "random_state"])
def test_a_counter_of_trials_is_no_variant(heading):
    assert len(load_results({"task": list("aabbcc"), heading: [0, 1] * 3, "score": [1] * 6})) == 6


def test_paths_that_are_joined_say_how_to_part_them(save):
    rows = [{"model": "m", "task": "a", "seed": seed, "score": 1} for seed in (1, 2)]
    paths = [save("old.json", rows[:1]), save("new.json", rows[1:])]
    assert "--column agent=none --column model=none" in load_results(paths).notes[0]
    assert agents_of(paths, agent="none", model="none") == ("old", "new")
