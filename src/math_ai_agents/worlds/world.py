"""The one type that holds every finite decision process.

Three levels, each stored flat and in order:

- a *state* s owns the *pairs* `first_pair[s] : first_pair[s + 1]`, one for each available action;
- a pair k owns the *outcomes* `first_outcome[k] : first_outcome[k + 1]`;
- an outcome has a probability, a next state, a reward and a flag `terminated`.

A state with no pair is terminal. Nothing follows a terminated outcome, whatever its next state.
A policy is an array of probabilities over the pairs, and action values are an array over them too.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from math_ai_agents.errors import InputError, nearest, shown
from math_ai_agents.values import (
    EPSILON,
    Bools,
    Floats,
    Ints,
    Label,
    NameIndex,
    as_label,
    as_number,
    as_probabilities,
    places_in,
)
from math_ai_agents.worlds import arrays
from math_ai_agents.worlds.pairs import Pairs, checked, describe_pair

OTHER_OPERATIONS = 4  # see `World.rounding`


@dataclass(frozen=True)
class Layout:
    """Where the states of a grid world lie, so that it can be drawn as a grid."""

    shape: tuple[int, int]
    cells: Ints  # [state] -> (row, column), from the top left
    arrows: tuple[str, ...]  # [action] -> its glyph


@dataclass(frozen=True, eq=False, repr=False)
class World:
    """A finite decision process. Make one with `load_world` or a `from_` method."""

    states: Sequence[Label]
    actions: Sequence[Label]
    first_pair: Ints
    pair_action: Ints
    first_outcome: Ints
    probability: Floats
    next_state: Ints
    reward: Floats
    terminated: Bools
    start: Floats
    layout: Layout | None = None
    notes: tuple[str, ...] = ()  # what the table leaves out; reports repeat these
    origin: Mapping[str, str] = field(default_factory=dict, compare=False)  # for provenance

    @staticmethod
    def from_arrays(
        transition: Any, reward: Any, start: Any = None, order: str | None = None, copy: bool = True
    ) -> "World":
        """From `transition[state, action, next state]` and `reward` by [s], [s, a] or [s, a, s'].

        A reward of minus infinity at [s, a] marks an action that is not available there.
        `start` is a state, or a probability for each state. With `order="action-first"`, arrays of
        three dimensions are indexed [action, state, next state], as in MDPtoolbox.
        `copy=False` promises that `transition` will never change, so that the world may share it.
        """
        return _assembled(arrays.read_dense(transition, reward, order, copy), start)

    @staticmethod
    def from_state_action(
        reward: Any, transition: Any, states: Any, actions: Any, start: Any = None
    ) -> "World":
        """From one row for each available pair; `transition` may be a scipy sparse matrix."""
        return _assembled(arrays.read_sparse(reward, transition, states, actions), start)

    @staticmethod
    def from_pairs(pairs: Pairs, start: Any = None) -> "World":
        """From outcomes listed by pair. The world takes the pairs' arrays for its own."""
        return _assembled(checked(pairs), start)

    @property
    def n_states(self) -> int:
        return len(self.states)

    @property
    def n_pairs(self) -> int:
        return len(self.pair_action)

    @property
    def action_counts(self) -> Ints:
        """[state] -> how many actions it has."""
        return np.diff(self.first_pair)

    @cached_property
    def terminal(self) -> Bools:
        """[state] -> whether it has no action."""
        return self.first_pair[1:] == self.first_pair[:-1]

    @cached_property
    def spent(self) -> Bools:
        """[state] -> whether nothing more can happen there: every outcome stays or ends, unpaid.

        That is how arrays write a goal, and how Gymnasium writes FrozenLake's holes.
        """
        state = self.outcome_state
        matters = (self.reward != 0) | ((self.next_state != state) & ~self.terminated)
        return np.bincount(state[matters], minlength=self.n_states) == 0

    @cached_property
    def pair_state(self) -> Ints:
        """[pair] -> its state."""
        return np.repeat(np.arange(self.n_states, dtype=np.int32), self.action_counts)

    @cached_property
    def outcome_pair(self) -> Ints:
        """[outcome] -> its pair."""
        return np.repeat(np.arange(self.n_pairs, dtype=np.int32), np.diff(self.first_outcome))

    @property
    def outcome_state(self) -> Ints:
        """[outcome] -> the state that it leaves."""
        return self.pair_state[self.outcome_pair]

    @cached_property
    def expected_reward(self) -> Floats:
        """[pair] -> the mean reward of one step."""
        return self.sum_by_pair(self.probability * self.reward)

    @cached_property
    def rewards_cancel(self) -> bool:
        """Whether gains and losses may hide each other in a pair's mean reward."""
        return bool(self.reward.min() < 0 < self.reward.max())

    @cached_property
    def reward_size(self) -> Floats:
        """[pair] -> the mean of |reward|, which sets the rounding in the mean."""
        if self.rewards_cancel:
            return self.sum_by_pair(self.probability * np.abs(self.reward))
        return np.abs(self.expected_reward)

    @cached_property
    def rounding(self) -> Floats:
        """[pair] -> a bound on the relative rounding of a sum over its outcomes.

        A sum of n products is off by at most n half-epsilons of the sum of their sizes. As much
        again covers the probabilities, which sum to 1 only as nearly as that, and the rest covers
        the discount, the reward and the last few operations.
        """
        return (np.diff(self.first_outcome) + OTHER_OPERATIONS) * EPSILON

    @cached_property
    def can_end(self) -> bool:
        """Whether some outcome ends the episode."""
        return bool(self.terminated.any())

    @cached_property
    def run_start(self) -> Ints:
        """[pair] -> its first next state, if the others follow one by one; otherwise −1.

        It is empty unless the world was made from a large matrix with long rows.
        """
        return np.empty(0, np.int32)

    @cached_property
    def peak(self) -> float:
        """No pair has a greater chance of any one next state. It is 1 but for a full matrix."""
        return 1.0

    @cached_property
    def continuation(self) -> csr_array:
        """[pair, state] -> the chance of arriving there with the episode still going.

        It shares the world's arrays, so a row may be unsorted and hold zeros and repeated
        columns. Copy it before any operation that works in place.
        """
        going_on = self.probability
        if self.can_end:
            going_on = np.where(self.terminated, 0.0, going_on)
        shape = (self.n_pairs, self.n_states)
        return csr_array((going_on, self.next_state, self.first_outcome), shape=shape)

    def value_ahead(self, values: Floats) -> Floats:
        """[outcome] -> the value of its next state; 0 where it ends the episode."""
        return np.where(self.terminated, 0.0, values[self.next_state])

    def sum_by_pair(self, per_outcome: Floats) -> Floats:
        """[pair] -> the sum over its outcomes."""
        return np.add.reduceat(per_outcome, self.first_outcome[:-1])

    def sum_by_state(self, per_pair: Floats) -> Floats:
        """[state] -> the sum over its pairs; 0 at a terminal state."""
        return np.bincount(self.pair_state, per_pair, self.n_states).astype(np.float64)

    def max_by_state(self, per_pair: Floats) -> Floats:
        """[state] -> the largest over its pairs; 0 at a terminal state."""
        best, (states, first) = np.zeros(self.n_states), self._acting
        best[states] = np.maximum.reduceat(per_pair, first)
        return best

    @cached_property
    def _acting(self) -> tuple[Ints, Ints]:
        states = np.flatnonzero(~self.terminal)
        return states, self.first_pair[states].astype(np.intp)

    @cached_property
    def _state_numbers(self) -> NameIndex:
        return NameIndex(self.states, "state")

    def state_index(self, name: Any, where: str = "state") -> int:
        """The position of the state with this name."""
        return self._state_numbers.position(name, where)

    def actions_at(self, state: int) -> list[Label]:
        """The names of the actions available at the state with this position."""
        pairs = slice(self.first_pair[state], self.first_pair[state + 1])
        return [self.actions[action] for action in self.pair_action[pairs].tolist()]

    def pair_index(self, state: int, name: Any, where: str = "action") -> int:
        """The pair for the action with this name, at the state with this position."""
        label, available = as_label(name, where), self.actions_at(state)
        for offset, action in enumerate(available):
            if str(action) == str(label):
                return int(self.first_pair[state]) + offset
        hint = nearest(label, available) if available else "It is terminal."
        raise InputError(
            f"{where}: state {shown(self.states[state])} has no action {shown(label)}. {hint}"
        )

    def pairs_of(self, state: Ints, action: Ints) -> Ints:
        """The pair for each state and action, given by position; −1 if there is none."""
        width = np.int64(len(self.actions) + 1)
        return places_in(self.pair_state * width + self.pair_action, state * width + action)

    def describe_pair(self, pair: int) -> str:
        """A pair as a message names it."""
        return describe_pair(
            self.states[self.pair_state[pair]], self.actions[self.pair_action[pair]]
        )

    def __repr__(self) -> str:
        return (
            f"World({self.n_states} states, {len(self.actions)} actions, "
            f"{len(self.probability)} outcomes)"
        )


class _FromMatrices(World):
    """Planning needs only the probabilities, so the other outcomes' arrays are made when asked."""

    @cached_property
    def reward(self) -> Floats:
        return _locked(np.repeat(self.expected_reward, np.diff(self.first_outcome)))

    @cached_property
    def next_state(self) -> Ints:
        return _locked(np.tile(np.arange(self.n_states, dtype=np.int32), self.n_pairs))

    @cached_property
    def terminated(self) -> Bools:
        return _locked(np.zeros(len(self.probability), bool))


def _locked(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        value.setflags(write=False)  # derived arrays are cached, so edits would be missed
    return value


def _assembled(known: Mapping[str, Any], start: Any) -> World:
    """Every form of input ends here, checked. `known` has fields, and any cached properties."""
    world = object.__new__(_FromMatrices if "expected_reward" in known else World)
    if "expected_reward" in known:
        vars(world).update(can_end=False, rewards_cancel=False)
    vars(world).update({name: _locked(value) for name, value in known.items()}, origin={})
    vars(world)["start"] = _locked(_start_distribution(world, start))
    return world


def _start_distribution(world: World, start: Any) -> Floats:
    chances = np.zeros(world.n_states)
    if start is None:
        chances[world.terminal.argmin()] = 1
        return chances
    if isinstance(start, Mapping):
        for name, chance in start.items():
            chances[world.state_index(name, "start")] += as_number(chance, f"start[{shown(name)}]")
    elif isinstance(start, list | tuple) or np.ndim(start):
        chances = as_probabilities(start, "start")
        if len(chances) != world.n_states:
            raise InputError(
                f"start: found {len(chances)} probabilities for {world.n_states} states."
            )
    else:
        chances[world.state_index(np.asarray(start).item(), "start")] = 1
    chances = as_probabilities(chances, "start")
    ended = np.flatnonzero((chances > 0) & world.terminal)
    if ended.size:
        raise InputError(
            f"start: state {shown(world.states[ended[0]])} has no action, "
            "so no episode can start there."
        )
    return chances
