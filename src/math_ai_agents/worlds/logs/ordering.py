"""Rows into episode order: episodes by first appearance, and each one's steps in turn.

If steps are out of order, the rows were shuffled and long episodes tend to appear first. Episodes
then go by their ids if those are whole numbers, or else by the row of their first step.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from math_ai_agents.worlds.logs.store import Columns, Store
from math_ai_agents.worlds.tables import database
from math_ai_agents.worlds.tables.arrow import stream
from math_ai_agents.worlds.values import INTEGER_LIMIT, Ints

MAX_EPISODES_IN_MEMORY = 20_000_000  # past this, sorting on disk is the way to know the order
MAX_ROWS_SORTED_IN_MEMORY = 12_000_000
BATCH_ROWS = 1 << 17


def _numbered(rows: Store) -> Iterator[Columns]:
    first = 0
    for batch in rows:
        size = len(batch["episode"])
        yield {**batch, "row": np.arange(first, first + size)}
        first += size


def _is_ordered(rows: Store) -> bool:
    """Whether each episode is one run of rows, with no step number falling."""
    runs, before = [], None
    n_runs = 0
    for batch in rows:
        episode = batch["episode"]
        step = batch.get("step", np.zeros(len(episode), np.int8))
        goes_on = before is not None and before[0] == episode[0]
        starts = np.append(not goes_on, episode[1:] != episode[:-1])
        falls = np.append(before is not None and step[0] < before[1], step[1:] < step[:-1])
        runs.append(np.sort(episode[starts]))
        n_runs += len(runs[-1])
        if (falls & ~starts).any() or _repeats(runs[-1]) or n_runs > MAX_EPISODES_IN_MEMORY:
            return False
        before = episode[-1], step[-1]
    return not _repeats(np.sort(np.concatenate(runs)))


def _repeats(ascending: np.ndarray) -> bool:
    return bool((ascending[1:] == ascending[:-1]).any())


def _are_numbers(least: int, most: int) -> bool:
    return bool(least > -INTEGER_LIMIT and most < INTEGER_LIMIT)


def _order(episode: Ints, step: Ints | None) -> Ints:
    """[place in episode order] -> row."""
    n_rows = len(episode)
    grouped = np.argsort(episode)
    episode = episode[grouped]
    starts = np.flatnonzero(np.append(True, episode[1:] != episode[:-1]))
    first_rows = np.minimum.reduceat(grouped, starts)  # by episode, in the order of their ids
    numbered = _are_numbers(episode[0], episode[-1])
    del episode
    first_row = np.repeat(first_rows, np.diff(starts, append=n_rows))
    # Sorting one number that holds both is many times quicker than sorting by two.
    packed = first_row << 32 | grouped
    del first_row, grouped
    packed.sort()
    first_row, order = packed >> 32, packed & (2**32 - 1)
    if step is not None:
        step = step[order]
        if ((step[1:] < step[:-1]) & (first_row[1:] == first_row[:-1])).any():
            order = order[np.lexsort((step, first_row))]
            starts = np.flatnonzero(np.diff(first_row, prepend=-1))
            place = np.argsort(first_rows) if numbered else order[starts]
            lengths = np.diff(starts, append=n_rows)
            return order[np.argsort(np.repeat(place, lengths), kind="stable")]
    return order


def _sorted_in_memory(rows: Store) -> Iterator[Columns]:
    def whole(name: str) -> Any:
        return np.concatenate([batch[name] for batch in rows])

    names = next(iter(rows)).keys()
    order = _order(whole("episode"), whole("step") if "step" in names else None)
    steps = {name: whole(name).take(order) for name in names} | {"row": order}
    for first in range(0, len(order), BATCH_ROWS):
        yield {name: column[first : first + BATCH_ROWS] for name, column in steps.items()}


def _sorted_on_disk(rows: Store) -> Iterator[Columns]:
    with database.connection() as connection:
        database.load(connection, "steps", _numbered(rows))
        step, place = "", 'min("row")'
        if "step" in next(iter(rows)):
            step = "step, "
            ((shuffled, least, most),) = connection.sql("""
                SELECT bool_or(falls), min(episode), max(episode) FROM (
                    SELECT episode, step < lag(step) OVER game AS falls FROM steps
                    WINDOW game AS (PARTITION BY episode ORDER BY "row"))
            """).fetchall()
            if shuffled:
                place = "episode" if _are_numbers(least, most) else 'arg_min("row", step)'
        ordered = connection.sql(f"""
            SELECT steps.* FROM steps
            JOIN (SELECT episode, {place} AS place FROM steps GROUP BY episode)
            USING (episode) ORDER BY place, {step} "row"
        """)
        for batch in stream(ordered):
            yield {name: np.array(column) for name, column in batch.items()}  # writable copies


def in_episode_order(rows: Store, n_rows: int) -> Store:
    """The rows in order. If any had to move, each batch gains the column `row`."""
    if _is_ordered(rows):
        return rows
    fits = n_rows <= MAX_ROWS_SORTED_IN_MEMORY
    ordered = Store(spills=not fits)
    for batch in (_sorted_in_memory if fits else _sorted_on_disk)(rows):
        ordered.append(batch)
    return ordered
