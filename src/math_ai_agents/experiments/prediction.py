"""A prediction task: play for a learner to watch, and the exact values that score it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator

from math_ai_agents.errors import InputError, check_limit, shown
from math_ai_agents.experiments.limits import MAX_TOTAL_STEPS, check_reward_scale
from math_ai_agents.methods.episode_length import stopwatch
from math_ai_agents.methods.evaluation import policy_values
from math_ai_agents.methods.multi_step.target_moments import mean_by_state
from math_ai_agents.methods.noise_floor import check_size
from math_ai_agents.methods.noise_floor.stream_chain import StreamChain, stream_chain, surprises
from math_ai_agents.methods.reachability import moves, never_ending, reachable, spread
from math_ai_agents.values import Bools, Floats
from math_ai_agents.worlds.experience import Experience
from math_ai_agents.worlds.sampler import (
    Categorical,
    Sampler,
    make_sampler,
    play,
    policy_distribution,
)
from math_ai_agents.worlds.world import World

CUT_CHANCE = 0.01
MAX_STORED_VALUES = 200_000_000
NOT_VALUED = "The policy never reaches the state, and at discount 1 some such states have no value."


@dataclass(frozen=True)
class PredictionTask:
    """Make one with `prediction_task`. A learner is given only what `play` yields."""

    world: World
    policy: Floats
    discount: float
    true_values: Floats  # 0 where not `valued`
    valued: Bools  # see `values_needed`
    visited: Bools  # where the policy can go; other states are left out of every score
    endless: Bools  # the visited states from which no episode can end
    sampler: Sampler
    distribution: Categorical

    @property
    def cut_chance(self) -> float:
        """Episodes that may never end are cut at random. Unlike a time limit, that stays Markov."""
        return CUT_CHANCE if self.endless.any() else 0.0

    def play(self, rng: Generator, **length: int) -> Iterator[Experience]:
        """So many `episodes` or `steps` of the policy, a chunk at a time."""
        return play(self.sampler, self.distribution, rng, cut_chance=self.cut_chance, **length)

    @cached_property
    def episode_length(self) -> float:
        """The mean length of an episode."""
        counting = stopwatch(self.world, self.visited)
        return float(self.world.start @ policy_values(counting, self.policy, 1 - self.cut_chance))

    @cached_property
    def largest_value(self) -> float:
        """The largest true value, in size, among the visited states."""
        return float(np.abs(self.true_values[self.visited]).max())

    @cached_property
    def target_variance(self) -> Floats:
        """[state] -> the variance of r + γV(s') under the true values."""
        squares = surprises(self.world, self.true_values, self.discount) ** 2
        return mean_by_state(self.world, self.policy, squares)

    @cached_property
    def chain(self) -> StreamChain:
        """The stream as a Markov chain, for the exact methods. It may raise OutOfReach."""
        check_size(int(self.visited.sum()))
        return stream_chain(
            self.world, self.policy, self.visited, self.true_values, self.discount, self.cut_chance
        )

    def by_state(self, per_visited_state: Floats) -> Floats:
        """Numbers for the visited states, spread over the world's: 0 if terminal, else NaN."""
        spread = np.where(self.world.terminal, 0.0, np.nan)
        spread[self.visited] = per_visited_state
        return spread

    def notes(self) -> list[str]:
        """What a report must say about how the episodes were played."""
        if not self.endless.any():
            return list(self.world.notes)
        state = self.world.states[int(self.endless.argmax())]
        return [
            f"The policy never ends from state {shown(state)}, so each step has a "
            f"{CUT_CHANCE:.0%} chance of cutting the episode short. A cut is not an ending: "
            "its target still counts the next state's value.",
            *self.world.notes,
        ]

    def check_work(self, steps: float, runs: int) -> None:
        """Refuse an experiment that would take more than some minutes, or too much memory."""
        advice = f"An episode here lasts {self.episode_length:,.1f} steps on average. Ask for less."
        check_limit("Steps over all runs", steps * runs, MAX_TOTAL_STEPS, advice)
        check_limit("States × runs", self.world.n_states * runs, MAX_STORED_VALUES)


def values_needed(
    world: World, policy: Floats, discount: float, needed: Bools
) -> tuple[Floats, Bools]:
    """A policy's values, and the states that have one: all, or else at least the `needed` ones.

    A written policy often holds any action where play never goes. At discount 1 that may be a
    loop that costs for ever, which does the other states no harm.
    """
    try:
        return policy_values(world, policy, discount), np.ones(world.n_states, bool)
    except InputError:
        valued = spread(needed, *moves(world, policy > 0)) | world.terminal
        return policy_values(world, policy * valued[world.pair_state], discount), valued


def prediction_task(world: World, policy: Floats, discount: float) -> PredictionTask:
    """The task of learning this policy's values."""
    check_reward_scale(world)
    visited, sampler = reachable(world, policy), make_sampler(world)
    true_values, valued = values_needed(world, policy, discount, visited)
    return PredictionTask(
        world=world,
        policy=policy * valued[world.pair_state],
        discount=discount,
        true_values=true_values,
        valued=valued,
        visited=visited,
        endless=never_ending(world, policy) & visited,
        sampler=sampler,
        distribution=policy_distribution(sampler, policy),
    )
