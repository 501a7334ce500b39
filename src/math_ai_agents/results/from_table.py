"""Attempts from a table with a row for each. Every harness's reader ends here too."""

from typing import Any

import numpy as np

from math_ai_agents.errors import InputError, listed, shown
from math_ai_agents.results.attempts import Attempts
from math_ai_agents.results.results import Labels
from math_ai_agents.results.slips import refuse_hand_slips, refuse_wrong_units
from math_ai_agents.tables.names import Names
from math_ai_agents.tables.numbers import Numbers, number_in
from math_ai_agents.tables.schema import NONE, Column, Schema, spelling
from math_ai_agents.tables.table import Table
from math_ai_agents.values import Ints

COUNTED_STEPS = "assistant_messages"  # the heading under which a transcript's steps are counted

RESULTS = Schema(
    "table of results",
    {
        "task": Column(
            "task_id instance_id",
            "task_name | problem_id question_id example_id item_id doc_id prompt_id case_id "
            "| sample_id | id | problem question item instance",
            required=True,
        ),
        "score": Column(
            "reward resolved is_resolved",
            "success is_success passed pass correct is_correct solved "
            "| accuracy acc outcome result",
            required=True,
        ),
        "agent": Column("agent_name", "agent_id | system"),
        "model": Column("model_name", "model_id model_name_or_path llm"),
        "trial": Column(
            "epoch attempt repeat repetition", "trial_id | trial_name | run run_id | seed"
        ),
        "cost": Column("cost_usd total_cost", "usd | tokens total_tokens"),
        "steps": Column(
            "n_steps num_steps step_count", f"turns n_turns num_turns | {COUNTED_STEPS}"
        ),
        "group": Column("group_id cluster cluster_id"),
        "judge": Column("judge_score"),
        "benchmark": Column("benchmark_name", "dataset"),
    },
)
_NAMES = ("task", "agent", "model", "trial", "group", "benchmark")

_MISSING = dict.fromkeys(("nan", "na", "n/a", "#n/a", "<na>", "null", "none"), np.nan)
# The letters c, i, p and n are Inspect's: correct, incorrect, partial and no answer.
_SUCCESSES = "true yes y c pass passed correct success resolved"
_FAILURES = "false no n i fail failed incorrect failure unresolved"
_VERDICTS = {
    **dict.fromkeys(_SUCCESSES.split(), 1.0),
    **dict.fromkeys(_FAILURES.split(), 0.0),
    "p": 0.5,
    **dict.fromkeys(("error", "errored", "crashed", "timeout"), np.nan),
    **_MISSING,
}


def _amount_in(cell: Any, where: str) -> float:
    if isinstance(cell, str) and cell.strip().lower() in _MISSING:
        return np.nan
    return number_in(cell.strip(" $") if isinstance(cell, str) else cell, where)


def _score_in(cell: Any, where: str) -> float:
    if isinstance(cell, str | bool) and (word := str(cell).strip().lower()) in _VERDICTS:
        return _VERDICTS[word]
    try:
        return number_in(cell, where)
    except InputError:
        cure = f" If it holds no judge's scores, give {RESULTS.option(where, NONE)}."
        raise InputError(
            f"{where}: found {shown(cell)}; expected a number, true or false, pass or fail, or "
            f"Inspect's C, I, P or N.{cure * (where == 'judge')}"
        ) from None


def _labels(names: Names, codes: Ints) -> Labels:
    """An empty cell's code is −1, so its name comes last."""
    texts = (*names.texts(), "") if codes.min() < 0 else tuple(names.texts())
    return Labels(texts, codes.astype(np.int64) if texts[-1] else codes % np.int64(len(texts)))


def attempts_in(table: Table) -> Attempts:
    """The attempts in a table."""
    readers, numbers = {column: Names() for column in _NAMES if column in table}, Numbers(table)
    pieces: dict[str, list[Any]] = {column: [] for column in table.fields}
    for batch in table.batches():
        for column, part in batch.items():
            if column in readers:
                may_be_blank = column not in ("task", "agent", "group")
                pieces[column].append(readers[column].read(part, may_be_blank))
            else:
                meaning = _score_in if column in ("score", "judge") else _amount_in
                pieces[column].append(numbers.read(part, np.nan, meaning))
    numbers.refuse_ambiguous()
    columns = {column: np.concatenate(each) for column, each in pieces.items()}
    labels = {column: _labels(each, columns.pop(column)) for column, each in readers.items()}
    names = {column: each for column, each in labels.items() if each.names[0]}
    refuse_hand_slips(table, names)
    refuse_wrong_units(table, names)
    if "agent" not in names and "model" in names:
        if not (model := names["model"]).names[-1]:
            table.refuse(
                int(model.codes.argmax()), "model is empty, and nothing else names the agent."
            )
        names["agent"] = names.pop("model")
    benchmarks = [*filter(None, names.pop("benchmark").names)] if "benchmark" in names else [""]
    if len(benchmarks) > 1:
        raise InputError(
            f"{table.source.name} holds results of {listed(benchmarks)}. Give one benchmark at a "
            f"time, or pool them with {table.schema.option('benchmark', NONE)}."
        )
    cost = spelling(table.heading("cost")) if "cost" in table else ""
    unit = "tokens" if "token" in cost else "USD" if "usd" in cost else ""
    return Attempts(table.source.name, names, columns, unit, benchmark=benchmarks[0])
