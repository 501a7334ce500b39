"""From steps to counts, and from counts to a model."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from math_ai_agents.compiled import compiled
from math_ai_agents.errors import check_limit
from math_ai_agents.methods.logs.numbering import Numbering, packed, unpacked
from math_ai_agents.progress import report_progress
from math_ai_agents.values import Bools, Floats, Ints, Label
from math_ai_agents.worlds.logs import Log
from math_ai_agents.worlds.logs.log import slices
from math_ai_agents.worlds.pairs import Pairs
from math_ai_agents.worlds.world import World

MAX_STEPS = 2_000_000_000
MAX_OUTCOMES = 5_000_000
MAX_REWARD = 1e100  # its square must be finite
_COARSER = "Use coarser states, or less memory: an audit needs states that come round again."


@compiled
def _earlier(task: Ints, seen: Ints) -> Ints:
    earlier = np.empty(len(task), np.int32)
    for episode in range(len(task)):
        earlier[episode] = seen[task[episode]]
        seen[task[episode]] += 1
    return earlier


def task_runs(log: Log) -> tuple[Ints, Ints]:
    """[episode] -> its task, and how many episodes of that task came before it."""
    task = log.steps["task"][log.last]
    return task, _earlier(task, np.zeros(task.max() + 1, np.int32))


class Sample(NamedTuple):
    """For each outcome: how often it came in some part of a log, and its mean reward there."""

    tries: Floats
    reward: Floats


@dataclass(frozen=True, eq=False)
class Counts:
    """A log, counted. The counts do not depend on the order of its steps.

    `seen` holds the logged shares and mean rewards. Unlike any other world, it may enter a state
    that has no action without ending the episode: the log stopped there.
    """

    log: Log
    seen: World
    outcome: Ints  # [step]
    count: Ints  # [outcome]
    reward_variance: Floats
    least_reward: Floats
    most_reward: Floats
    starts: Ints  # [state] -> the episodes that began there

    @cached_property
    def visits(self) -> Ints:
        """[pair] -> how often it was tried."""
        return np.add.reduceat(self.count, self.seen.first_outcome[:-1])

    @cached_property
    def state_visits(self) -> Ints:
        """[state] -> how often the log acted from it."""
        return np.diff(np.append(0, np.cumsum(self.visits))[self.seen.first_pair])

    @cached_property
    def unexplored(self) -> Bools:
        """[state] -> whether the log entered it with the episode still going, but never acted."""
        entered = np.zeros(self.seen.n_states, bool)
        entered[self.seen.next_state[~self.seen.terminated]] = True
        return entered & self.seen.terminal

    @property
    def unexplored_states(self) -> list[Label]:
        return [self.seen.states[state] for state in np.flatnonzero(self.unexplored).tolist()]

    @property
    def sample(self) -> Sample:
        return Sample(self.count.astype(float), self.seen.reward)

    def named(self, pairs: Ints, *columns: NDArray[Any]) -> Iterator[tuple[Any, ...]]:
        """For each of these pairs: its state's name, its action's, and its entry in each column."""
        seen = self.seen
        states = map(seen.states.__getitem__, seen.pair_state[pairs].tolist())
        actions = map(seen.actions.__getitem__, seen.pair_action[pairs].tolist())
        return zip(states, actions, *(column[pairs].tolist() for column in columns), strict=True)

    def pairs(self, steps: slice) -> Ints:
        """[one of these steps] -> its (state, action) pair."""
        return self.seen.outcome_pair.take(self.outcome[steps])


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
    """Count each outcome of each pair, with the mean, variance and range of its rewards."""
    check_limit("log: steps", log.n_steps, MAX_STEPS)
    pairs, outcomes, table = Numbering(), Numbering(), np.zeros((0, 6))
    outcome = np.empty(log.n_steps, np.int32)
    for part, steps in zip(slices(log.n_steps), log.experience(), strict=True):
        pair = pairs(packed(steps.state, steps.action))
        outcome[part] = outcomes(packed(pair, 2 * steps.next_state + steps.terminated))
        found = len(outcomes.keys)
        check_limit("log: distinct (state, action, next state)", found, MAX_OUTCOMES, _COARSER)
        if found > len(table):
            table = np.pad(table, ((0, found * 3 // 2 - len(table)), (0, 0)))
        _tally(outcome[part], steps.reward, table)
        report_progress(f"{part.stop:,} of {log.n_steps:,} steps counted")
    starts = np.bincount(log.steps["state"][log.first], minlength=len(log.states))
    pair, arrival = unpacked(outcomes.keys)
    pair_key = pairs.keys[pair]
    order = np.lexsort((arrival, pair_key))
    first_outcome = np.append(np.flatnonzero(np.diff(pair_key[order], prepend=-1)), len(order))
    state, action = unpacked(pair_key[order[first_outcome[:-1]]])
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
    for part in slices(log.n_steps):
        outcome[part] = position.take(outcome[part])
    return Counts(log, seen, outcome, count.astype(np.int64), variance, least, most, starts)


def estimated_world(
    counts: Counts, leftover: float = 0.0, as_logged: bool = False, sample: Sample | None = None
) -> World:
    """The model that takes the shares of the log, or of a sample of it, for probabilities.

    Entering a state that was never acted from ends the episode, and pays `leftover` for whatever
    would follow. With `as_logged`, each state has one action: the mixture that was played there.
    """
    seen, (count, reward) = counts.seen, sample or counts.sample
    kept = np.flatnonzero(count)
    pair, count, arrival = seen.outcome_pair[kept], count[kept], seen.next_state[kept]
    state = seen.pair_state[pair]
    cut_short = (np.bincount(state, minlength=seen.n_states) == 0)[arrival] & ~seen.terminated[kept]
    heads = np.flatnonzero(np.diff(state if as_logged else pair, prepend=-1))
    first = np.append(heads, len(kept))
    pairs = Pairs(
        seen.states,
        seen.actions,
        state[heads],
        seen.pair_action[pair[heads]] * (not as_logged),
        first,
        arrival,
        count / np.repeat(np.add.reduceat(count, heads), np.diff(first)),
        reward[kept] + leftover * cut_short,
        seen.terminated[kept] | cut_short,
    )
    return World.from_pairs(pairs, None if sample else seen.start)
