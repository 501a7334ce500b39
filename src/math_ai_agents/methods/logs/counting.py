"""From steps to counts, and from counts to a model."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from math_ai_agents.compiled import compiled
from math_ai_agents.errors import check_limit
from math_ai_agents.methods.logs.numbering import Numbering, packed, unpacked
from math_ai_agents.progress import report_progress
from math_ai_agents.worlds.building import from_pairs
from math_ai_agents.worlds.experience import Experience
from math_ai_agents.worlds.logs import Log
from math_ai_agents.worlds.logs.store import Store
from math_ai_agents.worlds.values import Bools, Floats, Ints, Label
from math_ai_agents.worlds.world import World

MAX_STEPS = 2_000_000_000
MAX_OUTCOMES = 5_000_000
MAX_REWARD = 1e100  # its square must be finite
_COARSER = "Use coarser states, or less memory: an audit needs states that come round again."
PIECE_STEPS = 1 << 16  # few enough for a piece and its keys to stay in the processor's cache


def pieces_with_rows(log: Log) -> Iterator[tuple[Experience, Ints | None]]:
    """A log's steps, a few at a time; with their rows in the source, if that was interleaved."""
    for batch in log.batches:
        for first in range(0, len(batch["state"]), PIECE_STEPS):
            cut = slice(first, first + PIECE_STEPS)
            steps = Experience._make(batch[name][cut] for name in Experience._fields)
            yield steps, batch["row"][cut] if log.interleaved else None


def pieces(log: Log) -> Iterator[Experience]:
    """A log's steps, a few at a time."""
    return (steps for steps, _ in pieces_with_rows(log))


def openings(steps: Experience, after_an_end: bool) -> Bools:
    """[step] -> whether it is the first of its episode."""
    return np.append(after_an_end, (steps.terminated | steps.truncated)[:-1])


@dataclass(frozen=True, eq=False)
class Counts:
    """All that the intervals need from a log. They do not depend on the order of its steps.

    `seen` holds the logged shares and mean rewards. Unlike any other world, it may enter a state
    that has no action without ending the game: the log stopped there.
    """

    seen: World
    count: Ints  # [outcome]
    reward_variance: Floats
    least_reward: Floats
    most_reward: Floats
    starts: Ints  # [state] -> the episodes that began there
    numbered: Store  # for each of the log's pieces, [step] -> its outcome's number
    position: Ints  # [an outcome's number] -> its place in these arrays

    @cached_property
    def visits(self) -> Ints:
        """[row] -> how often it was tried."""
        return np.add.reduceat(self.count, self.seen.first_outcome[:-1])

    @cached_property
    def state_visits(self) -> Ints:
        """[state] -> how often the log acted from it."""
        return np.diff(np.append(0, np.cumsum(self.visits))[self.seen.first_pair])

    @cached_property
    def unexplored(self) -> Bools:
        """[state] -> whether the log entered it with the game still going, but never acted."""
        entered = np.zeros(self.seen.n_states, bool)
        entered[self.seen.next_state[~self.seen.terminated]] = True
        return entered & self.seen.terminal

    @property
    def unexplored_states(self) -> list[Label]:
        return [self.seen.states[state] for state in np.flatnonzero(self.unexplored).tolist()]

    @property
    def logged_rewards(self) -> tuple[float, float]:
        return float(self.least_reward.min()), float(self.most_reward.max())

    def outcomes(self) -> Iterator[Ints]:
        """For each of the log's pieces, [step] -> the place of its outcome."""
        return (self.position.take(piece["outcome"]) for piece in self.numbered)


@compiled
def _tally(outcome: Ints, reward: Floats, table: Floats) -> None:
    """Sums are taken from an outcome's first reward, so a large offset costs no precision."""
    for step in range(len(outcome)):
        at, paid = np.uint64(outcome[step]), reward[step]
        if table[at, 0] == 0:
            table[at, 1] = table[at, 4] = table[at, 5] = paid
        table[at, 0] += 1
        table[at, 2] += paid - table[at, 1]
        table[at, 3] += (paid - table[at, 1]) ** 2
        table[at, 4] = min(table[at, 4], paid)
        table[at, 5] = max(table[at, 5], paid)


def count_log(log: Log) -> Counts:
    """Count each outcome of each row, with the mean, variance and range of its rewards."""
    check_limit("log: steps", log.n_steps, MAX_STEPS)
    rows, outcomes, numbered, table = Numbering(), Numbering(), Store(), np.zeros((0, 6))
    starts, ended, done = np.zeros(len(log.states), np.int64), True, 0
    for steps in pieces(log):
        row = rows(packed(steps.state, steps.action))
        outcome = outcomes(packed(row, 2 * steps.next_state + steps.terminated))
        numbered.append({"outcome": outcome})
        found = len(outcomes.keys)
        check_limit("log: distinct (state, action, next state)", found, MAX_OUTCOMES, _COARSER)
        if found > len(table):
            table = np.pad(table, ((0, found * 3 // 2 - len(table)), (0, 0)))
        _tally(outcome, steps.reward, table)
        np.add.at(starts, steps.state[openings(steps, ended)], 1)
        ended, done = steps.terminated[-1] or steps.truncated[-1], done + len(outcome)
        report_progress(f"{done:,} of {log.n_steps:,} steps counted")
    return _arranged(log, rows.keys, outcomes.keys, numbered, table, starts)


def _arranged(
    log: Log, row_keys: Ints, outcome_keys: Ints, numbered: Store, table: Floats, starts: Ints
) -> Counts:
    row, arrival = unpacked(outcome_keys)
    row_key = row_keys[row]
    order = np.lexsort((arrival, row_key))
    first_outcome = np.append(np.flatnonzero(np.diff(row_key[order], prepend=-1)), len(order))
    state, action = unpacked(row_key[order[first_outcome[:-1]]])
    count, origin, total, squares, least, most = (column[order] for column in table.T)
    check_limit("log: the size of a reward", max(most.max(), -least.min()), MAX_REWARD)
    visits = np.add.reduceat(count, first_outcome[:-1])
    seen = World(
        states=log.states,
        actions=log.actions,
        first_pair=np.searchsorted(state, np.arange(len(log.states) + 1)).astype(np.int32),
        pair_action=action.astype(np.int32),
        first_outcome=first_outcome.astype(np.int32),
        probability=count / np.repeat(visits, np.diff(first_outcome)),
        next_state=(arrival[order] // 2).astype(np.int32),
        reward=np.clip(origin + total / count, least, most),
        terminated=arrival[order] % 2 == 1,
        start=starts / starts.sum(),
    )
    variance = np.maximum(squares / count - (total / count) ** 2, 0)
    position = np.argsort(order).astype(np.int32)
    return Counts(seen, count.astype(np.int64), variance, least, most, starts, numbered, position)


def estimated_world(counts: Counts, leftover: float = 0.0, as_logged: bool = False) -> World:
    """The model that takes the logged shares for probabilities.

    Entering an unexplored state ends its game, and pays `leftover` for whatever would follow.
    With `as_logged`, each state has one action: the mixture that the agent played there.
    """
    seen = counts.seen
    cut_short = counts.unexplored[seen.next_state] & ~seen.terminated
    state, action, first = seen.pair_state, seen.pair_action, seen.first_outcome
    if as_logged:
        state = np.flatnonzero(~seen.terminal)
        action, first = 0 * state, np.append(first[seen.first_pair[state]], first[-1])
    share = counts.count / np.repeat(np.add.reduceat(counts.count, first[:-1]), np.diff(first))
    return from_pairs(
        seen.states,
        seen.actions,
        state,
        action,
        first,
        seen.next_state.copy(),
        share,
        seen.reward + leftover * cut_short,
        seen.terminated | cut_short,
        seen.start,
    )
