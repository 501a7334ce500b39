"""Rows into episode order: episodes by first appearance, and each one's steps in turn."""

from collections.abc import Iterable, Iterator

import numpy as np

from math_ai_agents.worlds.logs.store import Columns, Store
from math_ai_agents.worlds.tables import database

MAX_EPISODES_IN_MEMORY = 20_000_000  # past this, sorting on disk is the way to know the order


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


def _sorted_in_memory(rows: Store) -> Iterator[Columns]:
    batches = list(_numbered(rows))
    steps = {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}
    _, first_row, episode = np.unique(steps["episode"], return_index=True, return_inverse=True)
    order = np.lexsort((steps.get("step", steps["row"]), first_row[episode]))
    yield {name: column[order] for name, column in steps.items()}


def _sorted_on_disk(rows: Store, n_rows: int) -> Iterator[Columns]:
    with database.connection() as connection:
        database.load(connection, "steps", _numbered(rows))
        step = "step, " if "step" in next(iter(rows)) else ""
        connection.execute(f"""
            CREATE TABLE ordered AS SELECT steps.* FROM steps
            JOIN (SELECT episode, min("row") AS first_row FROM steps GROUP BY episode)
            USING (episode) ORDER BY first_row, {step} "row"
        """)
        for some in database.row_ranges("ordered", n_rows):
            columns = connection.execute(some).fetchnumpy()
            yield {name: np.asarray(column) for name, column in columns.items()}


def in_episode_order(rows: Store, n_rows: int) -> Iterable[Columns]:
    """The rows in order. If any had to move, each batch gains the column `row`."""
    if _is_ordered(rows):
        return rows
    if n_rows <= database.BATCH_ROWS:
        return _sorted_in_memory(rows)
    return _sorted_on_disk(rows, n_rows)
