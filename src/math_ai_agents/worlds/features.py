"""Features: the numbers x(s) by which a learner sees a state, as people write them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array, diags_array, eye_array

from math_ai_agents.errors import InputError, check_limit, nearest, shown
from math_ai_agents.files import names_a_file, read_json
from math_ai_agents.values import Floats, as_array, is_integer_label
from math_ai_agents.worlds.feature_table import read_feature_table
from math_ai_agents.worlds.matching import entries_by_state
from math_ai_agents.worlds.world import World

MAX_ENTRIES = 20_000_000
MAX_SIZE = 1e15
NAMES = ("one-hot", "constant", "position", "groups:N", "tents:N", "powers:N")


@dataclass(frozen=True, eq=False)
class Features:
    """A sparse matrix with a row for each state. A terminal state's row is zero."""

    matrix: csr_array
    names: Sequence[str]
    source: str  # how a report refers to them

    @property
    def count(self) -> int:
        return len(self.names)

    @cached_property
    def dense(self) -> Floats:
        advice = "Use fewer features, such as 'tents:10'."
        check_limit("States × features", self.matrix.shape[0] * self.count, MAX_ENTRIES, advice)
        return self.matrix.toarray()

    @cached_property
    def sizes(self) -> Floats:
        """[feature] -> its largest size at any state."""
        return abs(self.matrix).max(axis=0).toarray().ravel()

    @property
    def widest(self) -> int:
        """The most features that are not 0 at one state."""
        return int(np.diff(self.matrix.indptr).max())

    def fingerprint(self) -> Any:
        return self.matrix.indptr, self.matrix.indices, self.matrix.data


def read_features(world: World, spec: Any, where: str = "features") -> Features:
    """From one of NAMES, rows in state order, a mapping from states to rows, or a file.

    A row may be one number. Terminal states may be left out; their rows are ignored.
    """
    if isinstance(spec, str) and not names_a_file(spec):
        matrix, names = _named(world, spec, where)
        source = f"the features {shown(spec.strip())}"
    else:
        matrix, names = _written(world, spec, where)
        source = "the given features"
    matrix = csr_array(diags_array(1.0 - world.terminal) @ csr_array(matrix))
    matrix.eliminate_zeros()
    matrix.sort_indices()
    if not matrix.nnz:
        raise InputError(f"{where}: every one is 0 at every state, so nothing could be learned.")
    features = Features(matrix, names, source)
    sizes = features.sizes
    extreme = (sizes > MAX_SIZE) | ((sizes > 0) & (sizes < 1 / MAX_SIZE))
    if extreme.any():
        raise InputError(
            f"{where}: the largest value of {shown(names[extreme.argmax()])} has size "
            f"{sizes[extreme][0]:g}; drop it, or rescale it to between {1 / MAX_SIZE:g} and "
            f"{MAX_SIZE:g}."
        )
    return features


def coordinates(world: World) -> dict[str, Floats]:
    """Where each state lies, from 0 to 1: by row and column, by number, or else by order."""
    if world.layout is not None:
        axes = dict(zip(("row", "column"), world.layout.cells.T.astype(float), strict=True))
    elif all(map(is_integer_label, world.states)):
        axes = {"position": np.array([float(state) for state in world.states])}
    else:
        axes = {"position": np.arange(world.n_states, dtype=float)}
    return {name: (at - at.min()) / (np.ptp(at) or 1) for name, at in axes.items()}


def _named(world: World, spec: str, where: str) -> tuple[Any, list[str]]:
    name = re.sub(r"[\s_]+", "-", spec.strip().lower())
    if name == "one-hot":
        acting = np.flatnonzero(~world.terminal)
        table = eye_array(world.n_states, format="csr")[:, acting]
        return table, [f"state {world.states[state]}" for state in acting.tolist()]
    if name == "constant":
        return np.ones((world.n_states, 1)), ["constant"]
    if name == "position":
        return _powers(world, 1)
    sized = re.fullmatch(r"(groups|tents|powers)-?:-?([0-9]{1,4})", name)
    if not sized or int(sized[2]) < 1 + (sized[1] == "tents"):
        raise InputError(
            f"{where}: found {shown(spec)}; expected a row of numbers for each state, a file, or "
            f"a name, in which N is 1 to 9999 (2 or more tents). {nearest(spec, NAMES)}"
        )
    size = int(sized[2])
    if sized[1] == "powers":
        check_limit(f"{where}: states × powers", world.n_states * size, MAX_ENTRIES)
        return _powers(world, size)
    check_limit(f"{where}: their number", size ** len(coordinates(world)), MAX_ENTRIES // 20)
    return _local(world, sized[1], size)


def _powers(world: World, degree: int) -> tuple[Floats, list[str]]:
    """A constant, and the powers of each coordinate as it runs from −1 to 1."""
    columns = {"constant": np.ones(world.n_states)}
    for axis, at in coordinates(world).items():
        for power in range(1, degree + 1):
            columns[axis if power == 1 else f"{axis}^{power}"] = (2 * at - 1) ** power
    return np.column_stack(list(columns.values())), list(columns)


def _local(world: World, kind: str, size: int) -> tuple[Any, list[str]]:
    """Equal groups, or tents that fall from 1 at their own knot to 0 at the next, on each axis."""
    corners, count = [(np.zeros(world.n_states, int), np.ones(world.n_states))], 1
    for at in coordinates(world).values():
        if kind == "groups":
            shares = [(np.minimum(at * size + 1e-9, size - 1).astype(int), np.ones(len(at)))]
        else:
            below = np.minimum(at * (size - 1), size - 2).astype(int)
            beyond = np.round(at * (size - 1) - below, 14)  # exactly 0 or 1 at a knot
            shares = [(below, 1 - beyond), (below + 1, beyond)]
        corners = [(size * i + j, a * b) for i, a in corners for j, b in shares]
        count *= size
    column, entry = map(np.concatenate, zip(*corners, strict=True))
    row = np.tile(np.arange(world.n_states), len(corners))
    matrix = csr_array((entry, (row, column)), shape=(world.n_states, count))
    return matrix, [f"{kind[:-1]} {number + 1}" for number in range(count)]


def _written(world: World, spec: Any, where: str) -> tuple[Floats, list[str]]:
    names = None
    if names_a_file(spec):
        where = f"{where}: {spec}"
    if names_a_file(spec) and Path(spec).suffix.lower() == ".json":
        spec = read_json(spec)
    elif names_a_file(spec) or hasattr(spec, "columns"):
        spec, names = read_feature_table(spec, world)
    elif hasattr(spec, "toarray"):
        check_limit(f"Entries in {where}", spec.shape[0] * spec.shape[-1], MAX_ENTRIES)
        spec = spec.toarray()
    by_name = isinstance(spec, Mapping) or hasattr(spec, "to_list")
    rows = (_from_mapping if by_name else _from_rows)(world, spec, where)
    return rows, names or [f"x{number + 1}" for number in range(rows.shape[1])]


def _from_rows(world: World, spec: Any, where: str) -> Floats:
    rows = as_array(spec, where, [1, 2])
    rows = rows.reshape(len(rows), -1)
    check_limit(f"Entries in {where}", rows.size, MAX_ENTRIES)
    if len(rows) == world.n_states:
        return rows
    acting = np.count_nonzero(~world.terminal)
    if len(rows) != acting:
        hint = " It looks transposed." if rows.shape[1] in (acting, world.n_states) else ""
        raise InputError(
            f"{where}: found {len(rows):,} rows; expected one for each of the world's "
            f"{world.n_states:,} states ({acting:,} without the terminal ones), or a name such as "
            f"'position'.{hint}"
        )
    full = np.zeros((world.n_states, rows.shape[1]))
    full[~world.terminal] = rows
    return full


def _from_mapping(world: World, spec: Any, where: str) -> Floats:
    given = entries_by_state(world, spec, where, "a row for each state")
    rows: list[Floats] = []
    for state in np.flatnonzero(~world.terminal).tolist():
        place = f"{where}, state {shown(world.states[state])}"
        if state not in given:
            raise InputError(f"{place}: it has no features; every state with an action needs them.")
        row = given[state]
        rows.append(as_array([row] if np.isscalar(row) else row, place, [1]))
        if len(rows[-1]) != len(rows[0]):
            raise InputError(
                f"{place}: found {len(rows[-1])} features; earlier states have {len(rows[0])}."
            )
    return _from_rows(world, rows, where)
