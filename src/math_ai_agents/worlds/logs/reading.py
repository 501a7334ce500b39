"""From a table to a Log: read each cell, put the rows in order, and make episodes of them."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from math_ai_agents.errors import InputError, listed, shown
from math_ai_agents.tables.names import Names, look_alikes, without_case
from math_ai_agents.tables.numbers import Numbers
from math_ai_agents.tables.schema import NONE, spelling
from math_ai_agents.tables.table import Slice, Table
from math_ai_agents.values import ROW_TOLERANCE, Bools, Ints, Label
from math_ai_agents.worlds.columns import (
    END,
    read_next_states,
    refuse_unread_ending,
    state_names,
)
from math_ai_agents.worlds.logs.episodes import Episodes
from math_ai_agents.worlds.logs.log import Columns, Log, Lost, slices
from math_ai_agents.worlds.logs.ordering import EpisodeIds, Order
from math_ai_agents.worlds.logs.store import Store

START = "(start)"  # the one state of a log that names none

_LINKS = ("episode", "next_state", "terminated", "truncated", "step")


def _is_bandit(table: Table) -> bool:
    """Whether each row is a whole episode, since nothing joins one row to another."""
    schema = table.schema
    if "state" not in table:
        if "next_state" in table:
            raise InputError(_no_state(table))
        return True
    if any(column in table for column in _LINKS):
        return False
    if "next_state" in schema.chosen or "episode" in schema.chosen:
        return "next_state" in schema.chosen
    if "action_probability" in table or spelling(table.heading("state")) == "context":
        return True
    raise InputError(
        f"{table.source.name}: nothing says how its rows are joined. If each is a whole episode, "
        f"as in a bandit, give {schema.option('next_state', NONE)}. If they are one long run, "
        f"give {schema.option('episode', NONE)}. Otherwise add a column 'episode' or 'terminated'."
    )


def _no_state(table: Table) -> str:
    return (
        f"{table.source.name}: no column for 'state', which episodes of several steps need; found "
        f"{listed(table.source.headings, 16)}. Give it with {table.schema.option('state')}."
    )


def _batch(
    part: dict[str, Slice], names: dict[str, Names], numbers: Numbers, bandit: bool
) -> Columns:
    """Some rows, with provisional numbers for their names."""
    size = len(part["action"])
    ended = part["terminated"].flags() if "terminated" in part else np.full(size, bandit)
    batch: Columns = {
        "state": np.zeros(size, np.int32),
        **{column: each.read(part[column]) for column, each in names.items() if column in part},
        "reward": numbers.read(part["reward"]) + 0.0,  # with -0.0 as 0.0
        "next_state": np.full(size, -1, np.int32),
        "terminated": ended,
        "truncated": np.zeros(size, bool),
    }
    if "next_state" in part:
        batch["next_state"] = read_next_states(names["state"], part["next_state"], ended)
    if "truncated" in part:
        batch["truncated"] = part["truncated"].flags(blank=False)
    if "step" in part and not bandit:
        step = numbers.read(part["step"])
        wrong = (step != np.floor(step)) | (np.abs(step) > 2**53)
        part["step"].refuse_any(wrong, step, "a whole number that counts the episode's steps")
        batch["step"] = step.astype(np.int64)
    if "action_probability" in part:
        chance = numbers.read(part["action_probability"])
        wrong = (chance <= 0) | (chance > 1 + ROW_TOLERANCE)
        expected = "more than 0, since the action was taken, and at most 1"
        part["action_probability"].refuse_any(wrong, chance, expected)
        batch["action_probability"] = np.minimum(chance, 1)
    return batch


def _read(
    table: Table, bandit: bool, ids: EpisodeIds
) -> tuple[Columns, dict[str, tuple[Label, ...]]]:
    """Whole columns in the order of the rows, and the names that their positions stand for."""
    names = {column: Names() for column in ("state", "action", "task")}
    numbers, store = Numbers(table), Store()
    for part in table.batches():
        if "episode" in part:
            ids.read(part["episode"])
        store.append(_batch(part, names, numbers, bandit))
    numbers.refuse_ambiguous()
    steps = store.columns()
    states = state_names(table, names.pop("state"), steps["next_state"].min() < 0)
    if "state" not in table:
        states = (START, END), np.arange(2, dtype=np.int32)
    ordered = {"state": states, "next_state": states}
    ordered |= {column: each.ordered() for column, each in names.items() if column in table}
    for column, (_, position) in ordered.items():
        for chunk in slices(len(steps[column])):
            steps[column][chunk] = position.take(steps[column][chunk])
    return steps, {column: labels for column, (labels, _) in ordered.items()}


def _taken(steps: Columns, places: Ints) -> Columns:
    """Some of the steps, each with its row. The old columns are given up one by one."""
    rows = {} if "row" in steps else {"row": places}
    return {name: steps.pop(name).take(places) for name in list(steps)} | rows


def _order(table: Table, steps: Columns, bandit: bool, ids: EpisodeIds) -> Order:
    n_rows = len(steps["state"])
    order = Order(None, np.arange(n_rows if bandit else 0))
    if "episode" in table:
        order = ids.order(steps.get("step"), n_rows)
    if bandit and not (len(order.starts) == n_rows and steps["terminated"].all()):
        raise InputError(_no_state(table))
    return order


def _notes(
    table: Table, names: dict[str, tuple[Label, ...]], bandit: bool, order: Order
) -> Iterator[str]:
    if bandit:
        where = "" if "state" in table else f", from the state {shown(START)}"
        yield f"Nothing joins one row to the next, so each is an episode{where}."
    if order.shuffled:
        by_id = " Episodes are taken in the order of their ids." * order.timed
        yield f"Some steps were out of order, so the rows do not tell the time.{by_id}"
    for column in ("state", "action"):
        if alike := look_alikes(names[column], without_case):
            yield f"The {column}s {listed(alike)} look alike, and are counted apart."
    if names["state"][-1] == END and "next_state" in table:
        yield f"Terminated steps that name no next state lead to the state {shown(END)}."
    if table.unread:
        yield f"Columns that were not read: {listed(table.unread)}."


def _without(whole: Log, unusable: Bools, lost: Bools) -> Log:
    """The log with some episodes stopped a step sooner."""
    steps = whole.steps
    sooner = steps | {"truncated": np.append(unusable[1:], False) & ~whole.last}
    tries = Lost(steps["state"][lost], steps["action"][lost]) if lost.any() else None
    return replace(whole, steps=_taken(sooner, np.flatnonzero(~unusable)), whole=whole, lost=tries)


def read_log(table: Table, notes: Iterable[str] = ()) -> Log:
    """The checked log that a table holds."""
    bandit, ids = _is_bandit(table), EpisodeIds(table)
    if not bandit:
        refuse_unread_ending(table)
    steps, names = _read(table, bandit, ids)
    order, states = _order(table, steps, bandit, ids), names["state"]
    on_the_table = list(_notes(table, names, bandit, order))
    steps = steps if order.rows is None else _taken(steps, order.rows)
    episodes = Episodes(table, states, steps)
    episodes.settle(order.starts)
    if inferred := "next_state" not in table and not bandit:
        episodes.infer_next_states(states.index(END))
        states = states if steps["terminated"].any() or states[-1] != END else states[:-1]
    left_out = episodes.unusable() if inferred and steps["truncated"].any() else None
    log = Log(
        states,
        names["action"],
        steps,
        notes=(*notes, *episodes.notes, *on_the_table),
        interleaved=order.rows is not None and not order.shuffled,
        timed=order.timed,
        place=table.source.place,
        tasks=names.get("task"),
    )
    return _without(log, *left_out) if left_out else log
