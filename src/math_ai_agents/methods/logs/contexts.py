"""Counting what happened by the context it happened in, for the checks.

A contingency *table* is of something that should have one fixed distribution: a pair's outcome, an
outcome's reward, or the start state. Its *symbols* are that distribution's categories. Each step is
counted under its symbol once for each kind of context.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from math_ai_agents.compiled import compiled
from math_ai_agents.methods.logs.counting import Counts, task_runs
from math_ai_agents.methods.logs.ranges import ROUNDING
from math_ai_agents.values import Bools, Floats, Ints
from math_ai_agents.worlds.logs import Log
from math_ai_agents.worlds.logs.log import slices

# The first column of each kind of context.
PREVIOUS_STEP, PREVIOUS_REWARD, STEP_NUMBER, PERIOD = 0, 16, 19, 31
PROBABILITY, EARLIER_PROBABILITY, COLUMNS = 47, 51, 53
NAMED_ARRIVALS = 11  # a state's commonest ways in get a column each; the rest share four
PERIODS = PROBABILITY - PERIOD
BANDS = 4  # of a reward: cut at its mean, and one standard deviation to either side
GOLDEN = (5**0.5 - 1) / 2
FEWEST = 5  # rarer categories are pooled within their table
MOST_SYMBOLS = 100_000  # of each sort; past that, the rarest are pooled or left out


class Lookups(NamedTuple):
    """By outcome, except for `start_symbol`. A symbol of −1 is not tested."""

    symbol: Ints
    reward_symbol: Ints  # that of its lowest band
    mean: Floats
    deviation: Floats
    arrival: Ints  # the context that it gives the next step; 0 is kept for an episode's first
    start_symbol: Ints
    cuts: Floats  # [outcome] -> the three that part its action's probabilities into bands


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
    """[category] -> its symbol, and the number of symbols in each table that has two or more."""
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
    probability: Floats,
    lookups: Lookups,
    carry: Ints,
    cells: Ints,
    units: Ints,
) -> None:
    """A count is `cells` plus `units`: one byte, so that the cache holds the part that is touched.

    A symbol of −1 goes to a spare last row. Looking up and counting are separate loops, with few
    branches, so that their slow reads overlap. `probability` is empty if it never varies.
    """
    symbols, columns = np.empty((len(outcome), 2), np.int32), np.empty((len(outcome), 6), np.uint8)
    arrival, surprise, age, age_band, unlikely = carry
    for step in range(len(outcome)):
        if opening[step]:
            arrival = surprise = age = age_band = unlikely = 0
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
        if len(probability):
            band = 0
            for cut in range(3):
                band += probability[step] >= lookups.cuts[at, cut]
            columns[step, 4], columns[step, 5] = PROBABILITY + band, EARLIER_PROBABILITY + unlikely
            unlikely |= band < 2
    for step in range(len(outcome)):
        for symbol in (symbols[step, 0], symbols[step, 1]):
            for kind in range(6 if len(probability) else 4):
                column = columns[step, kind]
                units[symbol, column] += 1
                if units[symbol, column] == 0:
                    cells[symbol, column] += 256
    carry[:] = arrival, surprise, age, age_band, unlikely


def _periods(log: Log, by_row: bool) -> Ints:
    """[step] -> the sixteenth of the log, or of its task's episodes, that it lies in."""
    if log.repeats is not None:
        task, run = task_runs(log)
        # An offset spreads even a task of two episodes evenly over the periods.
        periods = (run + np.arange(len(run)) * GOLDEN % 1) * PERIODS / log.repeats[task]
        return np.repeat(periods.astype(np.uint8), np.diff(np.flatnonzero(log.last), prepend=-1))
    edges = np.ceil(np.linspace(0, log.n_steps, PERIODS + 1)).astype(np.int64)
    periods = np.repeat(np.arange(PERIODS, dtype=np.uint8), np.diff(edges))
    return periods.take(log.steps["row"], mode="clip") if by_row else periods


def count_contexts(
    counts: Counts, cuts: Floats | None = None, by_row: bool = False
) -> ContextCounts:
    """A second pass over the log. `cuts` are those of `Propensities`.

    Time runs from episode to episode or, with `by_row`, down the rows of an interleaved source.
    Where tasks are repeated it runs within each task, so that their order does not matter.
    """
    seen, deviation = counts.seen, np.sqrt(counts.reward_variance)
    symbol, pair_sizes = _symbols(seen.outcome_pair, counts.count)
    starting = np.flatnonzero(counts.starts)
    among_starts, start_sizes = _symbols(0 * starting, counts.starts[starting])
    start_symbol = np.full(seen.n_states, -1)
    start_symbol[starting] = np.where(among_starts < 0, -1, pair_sizes.sum() + among_starts)
    rounding = ROUNDING * np.abs(seen.reward) + 1e-12 * np.abs(seen.reward).max()
    varies = counts.most_reward - counts.least_reward > rounding
    banded = _common(counts.count * varies, 2 * FEWEST, MOST_SYMBOLS // BANDS)
    sizes = np.concatenate([pair_sizes, start_sizes, np.full(banded.sum(), BANDS)])
    first, plain = np.append(0, np.cumsum(sizes)), len(pair_sizes) + len(start_sizes)
    reward_symbol = np.full(len(banded), -1)
    reward_symbol[banded] = first[plain:-1]
    cuts = cuts[seen.outcome_pair] if cuts is not None and cuts.any() else np.empty((0, 3))
    lookups = Lookups(
        symbol, reward_symbol, seen.reward, deviation, _arrivals(counts), start_symbol, cuts
    )
    cells, carry = np.zeros((first[-1] + 1, COLUMNS), np.int32), np.zeros(5, np.int64)
    units = np.zeros(cells.shape, np.uint8)
    log, periods = counts.log, _periods(counts.log, by_row)
    columns = counts.outcome, log.steps["state"], log.steps["reward"], log.first, periods
    probability = log.steps["action_probability"] if len(cuts) else np.empty(0)
    for part in slices(log.n_steps) if first[-1] else ():
        _tally(*(each[part] for each in (*columns, probability)), lookups, carry, cells, units)
    cells = np.add(cells[:-1], units[:-1], order="F")  # the checks add up whole columns
    return ContextCounts(lookups, first, np.arange(len(sizes)) >= plain, cells)
