"""A world from a table with one row for each outcome."""

from dataclasses import replace
from typing import Any

import numpy as np

from math_ai_agents.errors import InputError, listed
from math_ai_agents.worlds.building import check_size, from_columns
from math_ai_agents.worlds.tables.cells import Table
from math_ai_agents.worlds.tables.names import Names
from math_ai_agents.worlds.tables.numbers import Numbers
from math_ai_agents.worlds.tables.schema import WORLD
from math_ai_agents.worlds.tables.sources import read_table
from math_ai_agents.worlds.values import wrong_sums
from math_ai_agents.worlds.world import World


def read_world_table(source: Any, start: Any = None) -> World:
    """From a CSV, TSV, Parquet or JSON Lines file, a data frame, or a mapping of columns."""
    return read_table(source, WORLD, lambda table: _read_world(table, start))


def _read_world(table: Table, start: Any) -> World:
    states, actions, numbers = Names(), Names(), Numbers(table)
    batches = []
    for part in table.columns():
        size = len(part["state"].cells)
        check_size(0, part["state"].first_row + size)
        ended = (
            part["terminated"].flags(blank=False) if "terminated" in part else np.zeros(size, bool)
        )
        probability = numbers.read(part["probability"])
        part["probability"].refuse_any(probability < 0, probability, "one that is not negative")
        batches.append(
            (
                states.read(part["state"]),
                actions.read(part["action"]),
                states.read(part["next_state"], ended),
                probability,
                numbers.read(part["reward"]),
                ended,
            )
        )
    numbers.refuse_ambiguous()
    state, action, next_state, *rest = map(np.concatenate, zip(*batches, strict=True))
    batches.clear()
    state_names, state_at = states.ordered()
    action_names, action_at = actions.ordered()
    state, action, next_state = state_at[state], action_at[action], state_at[next_state]
    probability, reward, ended = rest
    try:
        world = from_columns(
            state_names, action_names, state, action, next_state, probability, reward, ended, start
        )
    except InputError as error:
        # The message names the first pair at fault, sums before dead ends. Add its line.
        pair = np.unique(state.astype(np.int64) * len(action_names) + action, return_inverse=True)[
            1
        ]
        wrong_sum = wrong_sums(np.bincount(pair, probability).astype(float))[pair]
        dead_end = ~np.isin(next_state, state) & ~ended & (probability > 0)
        for rows in map(np.flatnonzero, (wrong_sum, dead_end)):
            if rows.size:
                table.refuse(rows[pair[rows].argmin()], str(error))
        raise InputError(f"{table.name}: {error}") from None
    if table.others and "terminated" not in table.headings:
        note = (
            "The table has no column 'terminated', so no game ends. These columns were not read: "
            f"{listed(table.others)}."
        )
        return replace(world, notes=(note,))
    return world
