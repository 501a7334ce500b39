"""Features from a table with a `state` column, in which every other column is a feature."""

from typing import Any

import numpy as np

from math_ai_agents.errors import InputError, shown
from math_ai_agents.worlds.tables.cells import Table, coded, name_in
from math_ai_agents.worlds.tables.numbers import Numbers
from math_ai_agents.worlds.tables.schema import Column, Schema
from math_ai_agents.worlds.tables.sources import read_table
from math_ai_agents.worlds.values import Floats, Label, is_integer_label
from math_ai_agents.worlds.world import World

_STATE = {"state": Column("name", "states")}
_WHAT = "table of features"


def read_feature_table(source: Any, world: World) -> tuple[dict[Label, Floats], list[str]]:
    """Each listed state's row, and the names of the features."""
    headings = read_table(source, Schema(_WHAT, _STATE), lambda table: table.others)
    # "Unnamed: 0" is the row number that pandas leaves behind, and not a feature.
    names = [str(each).strip() for each in headings if not str(each).startswith("Unnamed: ")]
    schema = Schema(_WHAT, _STATE | dict.fromkeys(names, Column("number")))
    return read_table(source, schema, lambda table: _rows(table, names, world)), names


def _rows(table: Table, names: list[str], world: World) -> dict[Label, Floats]:
    if not names:
        raise InputError(f"{table.name} needs a column for each feature, beside `state`.")

    numbered = all(map(is_integer_label, world.states))

    def state_in(cell: Any, where: str) -> Label:
        name = name_in(cell, where)
        if numbered:  # a table of floats writes state 7 as 7.0
            name = name.removesuffix(".0")
        return world.states[world.state_index(name, where)]

    numbers = Numbers(table)
    rows: dict[Label, Floats] = {}
    for part in table.columns():
        cells = coded(part["state"].cells)
        states = part["state"].read(cells, state_in)
        block = np.column_stack([numbers.read(part[name]) for name in names])
        for cell, code in enumerate(cells.codes.tolist()):
            if states[code] in rows:
                part["state"].refuse(cell, f"state {shown(states[code])} already has a row.")
            rows[states[code]] = block[cell]
    numbers.refuse_ambiguous()
    return rows
