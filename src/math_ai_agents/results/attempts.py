"""What a reader makes of one file, and how several such parts become checked `Results`."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from math_ai_agents.errors import InputError, check_limit, listed, shown
from math_ai_agents.results.results import Labels, Results, ToolCalls
from math_ai_agents.values import Floats, Ints

MAX_ATTEMPTS = 50_000_000
MAX_AGENTS = 1_000
_APART = "\0"  # between a run and a trial's name, which may hold any other character

Call = tuple[int, str, bool]  # the row of an attempt, a tool's name, and whether it erred


@dataclass(frozen=True, eq=False)
class Attempts:
    """The attempts in one file or frame. An empty name or NaN is one that a row lacks."""

    source: str  # what messages call it
    names: Mapping[str, Labels]  # `task`, and any of `agent`, `model`, `trial` and `group`
    numbers: Mapping[str, Floats]  # `score`, and any of `cost`, `steps` and `judge`
    cost_unit: str = ""
    calls: Sequence[Call] = ()
    benchmark: str = ""  # parts that name different ones are refused
    run: str = ""  # trial 1 of one run is not trial 1 of another
    path: str = "agent"  # the name of the path that was given, and of an agent that has none
    notes: Sequence[str] = ()

    def __len__(self) -> int:
        return len(self.numbers["score"])

    def labels(self, column: str, otherwise: str = "") -> Labels:
        return self.names.get(column) or Labels.all(otherwise, len(self))


def _merged(labels: Labels) -> Labels:
    """The labels with each name once. Names that were in order of first appearance stay so."""
    known: dict[str, int] = {}
    numbers = [known.setdefault(name, len(known)) for name in labels.names]
    return Labels(tuple(known), np.take(numbers, labels.codes))


def _joined(columns: Sequence[Labels]) -> Labels:
    """Columns end to end."""
    if len(columns) == 1:
        return columns[0]
    starts = np.cumsum([0, *(len(each.names) for each in columns)])
    codes = np.concatenate([each.codes + at for each, at in zip(columns, starts, strict=False)])
    return _merged(Labels([name for each in columns for name in each.names], codes))


def _pairs(one: Labels, other: Labels) -> tuple[list[tuple[str, str]], Ints]:
    """The pairs of names that occur, in order of first appearance, and each row's pair."""
    _, first, codes = np.unique(one.codes * len(other.names) + other.codes, True, True)
    rows = np.sort(first).tolist()
    return [(one[row], other[row]) for row in rows], np.argsort(np.argsort(first))[codes]


def _on_models(agent: Labels, model: Labels) -> Labels:
    """One scaffold on two models is two agents, whether or not they are in one file."""
    if len(model.names) == 1:
        return agent
    pairs, codes = _pairs(agent, model)
    scaffolds = [scaffold for scaffold, model_name in pairs if model_name]
    if len(set(scaffolds)) == len(scaffolds):
        return agent
    return _merged(Labels([" / ".join(filter(None, pair)) for pair in pairs], codes))


def _by_path(results: Results, path: Labels) -> Results:
    """Paths that hold one agent's same trial of a task are two agents, such as old and new."""
    if len(path.names) == 1:
        return results
    agent, notes = results.agent, list(results.notes)
    pairs, codes = _pairs(agent, path)
    if len(pairs) == len(agent.names):
        return results
    owner = np.empty(len(pairs), np.int64)  # [pair] -> its agent
    owner[codes] = agent.codes
    numbers, trial = np.unique(results.trial, return_inverse=True)
    slots = len(results.task.names) * len(numbers)
    taken = codes * slots + results.task.codes.astype(np.int64) * len(numbers) + trial
    pair, slot = np.divmod(np.unique(taken), slots)
    ran, paths = np.unique(owner[pair] * slots + slot, return_counts=True)
    twice = dict.fromkeys(agent.names[code] for code in np.unique(ran[paths > 1] // slots).tolist())
    if twice:
        notes.append(
            f"Several paths name the agent {listed(twice)}, so each is called by its path. To "
            "pool them, number their trials apart, or put them in one folder."
        )
    split = (agent.names[code] for code in np.flatnonzero(np.bincount(owner) > 1).tolist())
    if pooled := [name for name in split if name not in twice]:
        notes.append(
            f"The paths that hold tasks or trials of {listed(pooled)} are joined. To call each by "
            "its path, give --column agent=none --column model=none."
        )
    sharing = Counter(where for _, where in pairs)
    names = [
        name if name not in twice else where if sharing[where] == 1 else f"{name} ({where})"
        for name, where in pairs
    ]
    return replace(results, agent=_merged(Labels(names, codes)), notes=tuple(notes))


def _tools(parts: Sequence[Attempts]) -> ToolCalls | None:
    starts = np.cumsum([0, *map(len, parts)]).tolist()
    calls = [
        (start + row, *call)
        for part, start in zip(parts, starts, strict=False)
        for row, *call in part.calls
    ]
    if not calls:
        return None
    attempt, tool, erred = zip(*calls, strict=True)
    return ToolCalls(
        np.array(attempt), _merged(Labels(tool, np.arange(len(tool)))), np.array(erred)
    )


def _check_parts(parts: Sequence[Attempts]) -> None:
    check_limit("Attempts", sum(map(len, parts)), MAX_ATTEMPTS)
    named = [part for part in parts if part.benchmark]
    if other := next((part for part in named if part.benchmark != named[0].benchmark), None):
        raise InputError(
            f"{other.source} holds results of {shown(other.benchmark)}, and {named[0].source} "
            f"of {shown(named[0].benchmark)}. Give one benchmark at a time."
        )
    grouped = {"group" in part.names: part.source for part in parts}
    if len(grouped) > 1:
        raise InputError(f"{grouped[False]} has no group for its tasks, but {grouped[True]} has.")
    if all(np.isnan(part.numbers["score"]).all() for part in parts):
        raise InputError(f"{parts[0].source}: no attempt has a score.")


def _check_cells(results: Results) -> None:
    check_limit("Agents", len(results.agent.names), MAX_AGENTS, "Is `agent` the right column?")
    for column, values in (("cost", results.cost), ("steps", results.steps)):
        if values is not None and len(bad := np.flatnonzero(values < 0)):
            raise InputError(
                f"{results.place(bad[0])} has {values[bad[0]]:g} for its {column}; expected 0 "
                "or more."
            )
    if group := results.group:
        usual = results.unit_of_task[results.task.codes]
        if len(strays := np.flatnonzero(usual != group.codes)):
            raise InputError(
                f"{results.place(strays[0])} is in two groups, {shown(group[strays[0]])} and "
                f"{shown(group.names[usual[strays[0]]])}. If these are different tasks, give them "
                "different names."
            )


def _trials(part: Attempts) -> Labels:
    """Each named trial after its run's id, so that those of different runs differ."""
    trial = part.labels("trial")
    return Labels([name and f"{part.run}{_APART}{name}" for name in trial.names], trial.codes)


def _check_repeats(results: Results, trial: Labels) -> None:
    task = results.agent.codes * len(results.task.names) + results.task.codes
    key = task * len(trial.names) + trial.codes
    ordered = np.sort(key[np.array(list(map(bool, trial.names)))[trial.codes]])
    if len(repeated := ordered[1:][ordered[1:] == ordered[:-1]]):
        first, second = np.flatnonzero(key == repeated[0])[:2]
        name = trial[second].rpartition(_APART)[2]
        elsewhere = results.source[first] != results.source[second]
        raise InputError(
            f"{results.place(second)} repeats trial {shown(name)} of the agent "
            f"{shown(results.agent[second])}"
            f"{f', which {results.source[first]} has too' if elsewhere else ''}. "
            "An attempt counts once: remove the copy, or number the trials apart."
        )


def combine(parts: Sequence[Attempts], notes: Sequence[str] = ()) -> Results:
    """The attempts of one or more files, checked. `notes` say what was not read."""
    _check_parts(parts)

    def labels(column: str) -> Labels:
        return _joined([part.labels(column) for part in parts])

    def numbers(column: str) -> Floats:
        return np.concatenate(
            [p.numbers.get(column, np.broadcast_to(np.nan, len(p))) for p in parts]
        )

    notes = [*notes, *(note for part in parts for note in part.notes)]
    optional: dict[str, Any] = {
        column: values
        for column in ("cost", "steps", "judge")
        if any(column in part.numbers for part in parts)
        and not np.isnan(values := numbers(column)).all()
    }
    units = {part.cost_unit for part in parts if "cost" in part.numbers}
    if len(units) > 1 and optional.pop("cost", None) is not None:
        notes.append("Costs are left out, because the files give them in different units.")
    trial = _joined(list(map(_trials, parts)))
    numbered = [name.rpartition(_APART)[2] for name in trial.names]
    results = Results(
        agent=_on_models(_joined([p.labels("agent", p.path) for p in parts]), labels("model")),
        task=labels("task"),
        score=numbers("score"),
        trial=np.take([float(name) if name.isdecimal() else 0 for name in numbered], trial.codes),
        source=_joined([Labels.all(part.source, len(part)) for part in parts]),
        group=labels("group") if "group" in parts[0].names else None,
        cost_unit=units.pop() if len(units) == 1 else "",
        tools=_tools(parts),
        notes=tuple(dict.fromkeys(notes)),
        **optional,
    )
    results = _by_path(results, _joined([Labels.all(part.path, len(part)) for part in parts]))
    _check_cells(results)
    _check_repeats(results, trial)
    return results
