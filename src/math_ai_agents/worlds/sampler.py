"""The model-free wall: a world that can be played but not read.

A learner that chooses its own actions calls `reset` and `step`. One that only watches takes the
Experience that `play` yields. Neither touches `Sampler.hidden`.

Every draw takes one uniform number and compares it with cumulative probabilities in listed order.
A draw with only one possibility takes none.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from math_ai_agents.compiled import (
    compiled,
    compiled_in_place,
    compiled_inline,
    stop_if_interrupted,
)
from math_ai_agents.values import Bools, Floats, Ints
from math_ai_agents.worlds.experience import Experience, part_of
from math_ai_agents.worlds.world import World

CHUNK_STEPS = 1 << 16
UNLIMITED = 1 << 62


class Categorical(NamedTuple):
    """Rows of possibilities to draw from: row i holds entries `first[i] : first[i + 1]`."""

    first: Ints
    cumulative: Floats
    value: Ints


class Dynamics(NamedTuple):
    """What the wall hides."""

    start: Categorical
    outcomes: Categorical  # a row for each pair, whose values are next states
    reward: Floats
    terminated: Bools


class Sampler(NamedTuple):
    """A learner may see which actions exist: state s has `first_pair[s] : first_pair[s + 1]`."""

    first_pair: Ints
    pair_action: Ints
    hidden: Dynamics


def make_sampler(world: World) -> Sampler:
    """Put a world behind the wall."""
    start = _categorical(np.array([0, world.n_states]), world.start, np.arange(world.n_states))
    outcomes = _categorical(world.first_outcome, world.probability, world.next_state)
    hidden = Dynamics(start, outcomes, world.reward.copy(), world.terminated.copy())
    return Sampler(world.first_pair.copy(), world.pair_action.copy(), hidden)


def policy_distribution(sampler: Sampler, policy: Floats) -> Categorical:
    """A policy in the form that `choose` draws from."""
    return _categorical(sampler.first_pair, policy, np.arange(len(policy)))


def _categorical(first: Ints, probability: Floats, value: Ints) -> Categorical:
    possible = probability > 0
    first = np.append(0, np.cumsum(possible))[first].astype(np.uint32)
    cumulative = probability[possible].astype(np.float64, copy=False)
    _accumulate_rows(first, cumulative)
    return Categorical(first, cumulative, value[possible].astype(np.uint32))


@compiled
def _accumulate_rows(first: Ints, chances: Floats) -> None:
    for row in range(len(first) - 1):
        for entry in range(first[row] + 1, first[row + 1]):
            chances[entry] += chances[entry - 1]


@compiled_inline
def _draw(distribution: Categorical, row: int, rng: Generator) -> int:
    """Bisect for the first entry whose cumulative probability exceeds a uniform number."""
    one = np.uint64(1)  # unsigned indices spare numba its test for negative ones
    entry = np.uint64(distribution.first[np.uint64(row)])
    count = np.uint64(distribution.first[np.uint64(row) + one]) - entry
    if count > one:
        uniform = rng.random()
        while count > one:
            half = count >> one
            entry += half * np.uint64(uniform >= distribution.cumulative[entry + half - one])
            count -= half
    return entry  # type: ignore[return-value]


@compiled_inline
def reset(sampler: Sampler, rng: Generator) -> int:
    """The state in which a new episode starts."""
    start = sampler.hidden.start
    return int(np.int64(start.value[_draw(start, 0, rng)]))


@compiled_inline
def step(sampler: Sampler, pair: int, rng: Generator) -> tuple[int, float, bool]:
    """Take a pair's action: (next state, reward, terminated). Ctrl-C is noticed here."""
    stop_if_interrupted()
    hidden = sampler.hidden
    outcome = _draw(hidden.outcomes, pair, rng)
    next_state = int(np.int64(hidden.outcomes.value[outcome]))
    return next_state, hidden.reward[outcome], hidden.terminated[outcome]


@compiled_inline
def choose(policy: Categorical, state: int, rng: Generator) -> int:
    """The pair that a policy takes at a state."""
    return int(np.int64(policy.value[_draw(policy, state, rng)]))


@compiled_in_place
def _record(
    sampler: Sampler,
    policy: Categorical,
    rng: Generator,
    out: Experience,
    progress: tuple[int, int, int],
    max_steps: int,
    cut_chance: float,
) -> tuple[int, tuple[int, int, int]]:
    """Fill `out` with play. `progress` is (episodes left, state, steps left in this episode)."""
    episodes, state, steps_left = progress
    filled = 0
    while filled < len(out.state) and episodes > 0:
        if steps_left == 0:
            state, steps_left = reset(sampler, rng), max_steps
        pair = choose(policy, state, rng)
        next_state, reward, terminated = step(sampler, pair, rng)
        steps_left -= 1
        cut = steps_left == 0 or (cut_chance > 0 and rng.random() < cut_chance)
        out.state[filled] = state
        out.action[filled] = sampler.pair_action[np.uint64(pair)]
        out.reward[filled] = reward
        out.next_state[filled] = state = next_state
        out.terminated[filled] = terminated
        out.truncated[filled] = cut and not terminated
        filled += 1
        if terminated or cut:
            episodes, steps_left = episodes - 1, 0
    return filled, (episodes, state, steps_left)


def play(
    sampler: Sampler,
    policy: Floats | Categorical,
    rng: Generator,
    *,
    episodes: int = UNLIMITED,
    steps: int = UNLIMITED,
    max_steps: int = UNLIMITED,
    cut_chance: float = 0.0,
) -> Iterator[Experience]:
    """Play a policy for so many `episodes` or `steps`, a chunk at a time.

    An episode is truncated after `max_steps` steps, and after any step with chance `cut_chance`.
    The caller makes sure that episodes end, or gives one of these limits.
    """
    if not isinstance(policy, Categorical):
        policy = policy_distribution(sampler, policy)
    progress = (episodes, 0, 0)
    while steps > 0 and progress[0] > 0:
        size = min(steps, CHUNK_STEPS)
        kinds = (np.int32, np.int32, np.float64, np.int32, np.bool_, np.bool_)
        chunk = Experience._make(np.empty(size, kind) for kind in kinds)
        filled, progress = _record(
            sampler, policy, rng, chunk, progress, max_steps, float(cut_chance)
        )
        steps -= filled
        if steps == 0:
            chunk.truncated[filled - 1] = not chunk.terminated[filled - 1]
        yield chunk if filled == size else part_of(chunk, slice(filled))


def joined(chunks: Iterator[Experience]) -> Experience:
    """All the chunks as one, for experience that is known to fit in memory."""
    return Experience._make(np.concatenate(columns) for columns in zip(*chunks, strict=True))
