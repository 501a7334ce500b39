"""Counting what happened by the context it happened in, for the checks.

A *table* is something that should be one fixed lottery: a row's outcome, an outcome's reward, or
the start state. Its *symbols* are that lottery's prizes. Each step is counted under its symbol
once for each kind of context.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from math_ai_agents.compiled import compiled
from math_ai_agents.methods.logs.counting import Counts, openings, pieces_with_rows
from math_ai_agents.methods.logs.ranges import ROUNDING
from math_ai_agents.worlds.logs import Log
from math_ai_agents.worlds.values import Bools, Floats, Ints

# The first column of each kind of context.
PREVIOUS_STEP, PREVIOUS_REWARD, STEP_NUMBER, PERIOD, COLUMNS = 0, 16, 19, 31, 47
NAMED_ARRIVALS = 11  # a state's commonest ways in get a column each; the rest share four
PERIODS = COLUMNS - PERIOD
BANDS = 4  # of a reward: cut at its mean, and one standard deviation to either side
FEWEST = 5  # rarer prizes are pooled within their table
MOST_SYMBOLS = 100_000  # of each sort; past that, the rarest are pooled or left out


class Lookups(NamedTuple):
    """By outcome, except for `start_symbol`. A symbol of −1 is not tested."""

    symbol: Ints
    reward_symbol: Ints  # that of its lowest band
    mean: Floats
    deviation: Floats
    arrival: Ints  # the context that it gives the next step; 0 is kept for an episode's first
    start_symbol: Ints


@dataclass(frozen=True, eq=False)
class ContextCounts:
    """Table t has the symbols `first[t] : first[t + 1]`."""

    lookups: Lookups
    first: Ints
    about_reward: Bools  # [table]
    cells: Ints  # [symbol, column]


def _common(count: Ints, fewest: int, most: int) -> Bools:
    if len(count) > most:
        fewest = max(fewest, np.partition(count, -most - 1)[-most - 1] + 1)
    return count >= fewest


def _symbols(table: Ints, count: Ints) -> tuple[Ints, Ints]:
    """[prize] -> its symbol, and the number of symbols in each table that has two or more."""
    common = _common(count, FEWEST, MOST_SYMBOLS)
    key = table.astype(np.int64) * (len(count) + 1) + np.where(common, np.arange(len(count)) + 1, 0)
    keys, symbol = np.unique(key, return_inverse=True)
    _, sizes = np.unique(keys // (len(count) + 1), return_counts=True)
    tested = np.repeat(sizes > 1, sizes)
    return np.where(tested, np.cumsum(tested) - 1, -1)[symbol], sizes[sizes > 1]


def _arrivals(counts: Counts) -> Ints:
    seen = counts.seen
    entered = np.where(seen.terminated, -1, seen.next_state)
    order = np.lexsort((-counts.count, entered))
    rank = np.empty(len(order), np.int64)
    rank[order] = np.arange(len(order)) - np.searchsorted(entered[order], entered[order])
    shared = NAMED_ARRIVALS + seen.pair_action[seen.outcome_pair] % 4
    return 1 + np.where(rank < NAMED_ARRIVALS, rank, shared)


@compiled
def _tally(
    outcome: Ints,
    state: Ints,
    reward: Floats,
    opening: Bools,
    periods: Ints,
    lookups: Lookups,
    carry: Ints,
    cells: Ints,
    units: Ints,
) -> None:
    """A count is `cells` plus `units`: one byte, so that the cache holds the part that is touched.

    A symbol of −1 goes to a spare last row. Looking up and counting are separate loops, with few
    branches, so that their slow reads overlap.
    """
    symbols, columns = np.empty((len(outcome), 2), np.int32), np.empty((len(outcome), 4), np.uint8)
    arrival, surprise, age, age_band = carry
    for step in range(len(outcome)):
        if opening[step]:
            arrival = surprise = age = age_band = 0
            cells[lookups.start_symbol[state[step]], PERIOD + periods[step]] += 1
        at = np.uint64(outcome[step])
        excess, edge = reward[step] - lookups.mean[at], lookups.deviation[at]
        lowest, banded = lookups.reward_symbol[at], lookups.reward_symbol[at] >= 0
        band = int(excess > -edge) + int(excess > 0) + int(excess > edge)
        symbols[step, 0], symbols[step, 1] = lookups.symbol[at], lowest + banded * band
        columns[step, 0], columns[step, 1] = PREVIOUS_STEP + arrival, PREVIOUS_REWARD + surprise
        columns[step, 2], columns[step, 3] = STEP_NUMBER + age_band, PERIOD + periods[step]
        arrival, surprise, age = lookups.arrival[at], banded * (1 + int(excess > 0)), age + 1
        age_band = min(age_band + (age >> age_band > 0), PERIOD - STEP_NUMBER - 1)
    for step in range(len(outcome)):
        for symbol in (symbols[step, 0], symbols[step, 1]):
            for kind in range(4):
                column = columns[step, kind]
                units[symbol, column] += 1
                if units[symbol, column] == 0:
                    cells[symbol, column] += 256
    carry[0], carry[1], carry[2], carry[3] = arrival, surprise, age, age_band


def count_contexts(log: Log, counts: Counts, by_row: bool = False) -> ContextCounts:
    """A second pass over the log that `counts` came from.

    Time runs from episode to episode or, with `by_row`, down the rows of an interleaved source.
    """
    seen, deviation = counts.seen, np.sqrt(counts.reward_variance)
    symbol, row_sizes = _symbols(seen.outcome_pair, counts.count)
    starting = np.flatnonzero(counts.starts)
    among_starts, start_sizes = _symbols(0 * starting, counts.starts[starting])
    start_symbol = np.full(seen.n_states, -1)
    start_symbol[starting] = np.where(among_starts < 0, -1, row_sizes.sum() + among_starts)
    rounding = ROUNDING * np.abs(seen.reward) + 1e-12 * np.abs(seen.reward).max()
    varies = counts.most_reward - counts.least_reward > rounding
    banded = _common(counts.count * varies, 2 * FEWEST, MOST_SYMBOLS // BANDS)
    sizes = np.concatenate([row_sizes, start_sizes, np.full(banded.sum(), BANDS)])
    first, plain = np.append(0, np.cumsum(sizes)), len(row_sizes) + len(start_sizes)
    reward_symbol = np.full(len(banded), -1)
    reward_symbol[banded] = first[plain:-1]
    lookups = Lookups(
        symbol, reward_symbol, seen.reward, deviation, _arrivals(counts), start_symbol
    )
    cells, carry = np.zeros((first[-1] + 1, COLUMNS), np.int32), np.zeros(4, np.int64)
    units, ended, done = np.zeros(cells.shape, np.uint8), True, 0
    pieces = zip(pieces_with_rows(log), counts.outcomes(), strict=True)
    for (steps, row), outcome in pieces if first[-1] else ():
        opening = openings(steps, ended)
        place = row if by_row and row is not None else np.arange(done, done + len(outcome))
        periods = place * PERIODS // log.n_steps
        _tally(outcome, steps.state, steps.reward, opening, periods, lookups, carry, cells, units)
        ended, done = steps.terminated[-1] or steps.truncated[-1], done + len(outcome)
    cells = np.add(cells[:-1], units[:-1], order="F")  # the checks add up whole columns
    return ContextCounts(lookups, first, np.arange(len(sizes)) >= plain, cells)
