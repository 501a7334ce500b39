"""How far a model may be from the truth, row by row: measured against it, or declared.

A *row* is one distribution over successors, with one expected reward. Under a fixed policy there
is a row for each state. Where actions are compared there is a row for each pair.

Every way of ending an episode leads to one extra successor, the last, which pays 0 for ever. It is
there whenever the model or the truth might end an episode.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csc_array, csr_array

from math_ai_agents.values import Floats
from math_ai_agents.worlds.world import World

Matrix = Any  # a dense array or a scipy sparse one; the same operators serve both
SMALL = 10_000  # below this many cells, sparse storage costs more than it saves


@dataclass(frozen=True)
class Rows:
    """`transition[row, successor]` and `reward[row]`. The row of a finished episode is all zero."""

    transition: Matrix
    reward: Floats
    terms: int = 0  # the most outcomes that were added up to make one row
    reward_size: float = 0.0  # the largest mean of |reward| over a row's outcomes

    @property
    def entries(self) -> int:
        """How many probabilities are stored."""
        return int(self.transition.size)


@dataclass(frozen=True)
class ModelError:
    """A model, and how far each of its rows may be from the truth."""

    model: Rows
    distance: Floats  # [row] -> total variation distance
    reward_difference: Floats  # [row] -> absolute difference of expected rewards
    least: float  # every expected reward, the model's or the truth's, lies from here
    most: float  # to here
    truth: Rows | None = None

    @property
    def epsilon(self) -> float:
        """ε: the largest row distance. An average would not give a bound."""
        return float(self.distance.max())

    @property
    def reward_error(self) -> float:
        """ε_r: the largest difference of expected rewards."""
        return float(self.reward_difference.max())

    @property
    def span(self) -> float:
        """S: the span of all rewards."""
        return self.most - self.least

    @property
    def scale(self) -> float:
        """R: the span of all rewards and 0."""
        return max(0.0, self.most) - min(0.0, self.least)

    def rounding(self, discount: float, horizon: ArrayLike) -> Floats:
        """How far floating point can move any value that is computed for this horizon.

        A sum of n products is off by less than n epsilons of the sum of their sizes. No value
        passes the largest reward times Σγᵗ, and each step's error is carried on, discounted.
        """
        both = [rows for rows in (self.model, self.truth) if rows is not None]
        terms = max(rows.terms + (rows.transition != 0).sum(axis=1).max() for rows in both)
        size = max(-self.least, self.most, *(rows.reward_size for rows in both))
        steps = np.cumsum(discount ** np.arange(np.max(horizon)))[np.subtract(horizon, 1)]
        return (terms + 4) * np.finfo(float).eps * size * steps**2

    def reward_moves(self) -> tuple[Floats, Floats]:
        """[row] -> how far the true reward may lie below the model's, and how far above."""
        reward, limit = self.model.reward, self.reward_difference
        return np.clip(reward - self.least, 0, limit), np.clip(self.most - reward, 0, limit)


def row_distances(truth: Matrix, model: Matrix) -> Floats:
    """[row] -> ½ Σ |P − Q|: the share of its probability that the model puts in the wrong place."""
    return np.minimum(abs(truth - model).sum(axis=1) / 2, 1.0)


def measured_error(model: Rows, truth: Rows, ends: bool = False) -> ModelError:
    """The error of a model whose truth is known. `ends` says that an episode may end."""
    rewards = np.concatenate([model.reward, truth.reward, [0.0] * ends])
    model, truth = _compact(model), _compact(truth)
    return ModelError(
        model=model,
        distance=row_distances(truth.transition, model.transition),
        reward_difference=np.abs(truth.reward - model.reward),
        least=float(rewards.min()),
        most=float(rewards.max()),
        truth=truth,
    )


def declared_error(
    model: Rows,
    epsilon: float,
    reward_error: Floats | float = 0.0,
    limits: tuple[float, float] = (-np.inf, np.inf),
    ends: bool = False,
) -> ModelError:
    """The error of a model whose every row is said to be within ε, with rewards within `limits`."""
    playing = model.transition.sum(axis=1) > 0  # a finished episode stays finished
    difference = np.where(playing, reward_error, 0.0)
    rewards = np.concatenate([model.reward - difference, model.reward + difference, [0.0] * ends])
    least, most = np.clip([rewards.min(), rewards.max()], *limits).tolist()
    return ModelError(_compact(model), np.where(playing, epsilon, 0.0), difference, least, most)


def error_between(model: World, truth: World, policy: Floats | None = None) -> ModelError:
    """The measured error of each pair or, under a policy, of each state.

    The two worlds number their states and actions alike: see `in_order_of`.
    """
    both = [world_rows(world, policy) for world in (model, truth)]
    ends = model.terminal.any() or any(rows.transition[:, [-1]].sum() > 0 for rows in both)
    if not ends:
        kept = model.n_pairs if policy is None else model.n_states
        both = [
            replace(rows, transition=rows.transition[:kept, :-1], reward=rows.reward[:kept])
            for rows in both
        ]
    return measured_error(both[0], both[1], bool(ends))


def error_around(
    model: World, epsilon: float, reward_error: float | None = None, policy: Floats | None = None
) -> ModelError:
    """The declared error of each pair or, under a policy, of each state.

    The misplaced share ε may go to any state, or end the episode. Rewards sit on outcomes, so it
    also takes the expected reward with it, by up to ε times their span, unless the caller knows
    better and gives `reward_error`.
    """
    rows = world_rows(model, policy)
    if reward_error is not None:
        return declared_error(rows, epsilon, reward_error, ends=True)
    least, most = min(0.0, model.reward.min()), max(0.0, model.reward.max())
    return declared_error(rows, epsilon, epsilon * (most - least), (least, most), ends=True)


def world_rows(world: World, policy: Floats | None = None) -> Rows:
    """A row for each pair or, with a policy folded in, for each state and for the ended episode."""
    ended = world.n_states
    successor = np.where(world.terminated, ended, world.next_state)
    places = (world.outcome_pair, successor)
    pairs = csr_array((world.probability, places), shape=(world.n_pairs, ended + 1))
    terms = int(np.diff(world.first_outcome).max())
    sizes = world.sum_by_pair(world.probability * np.abs(world.reward))
    if policy is None:
        return Rows(pairs, world.expected_reward, terms, sizes.max())
    used = np.flatnonzero(policy)
    mix = csr_array((policy[used], (world.pair_state[used], used)), shape=(ended + 1, len(policy)))
    terms += int(np.diff(mix.indptr).max())
    return Rows(mix @ pairs, mix @ world.expected_reward, terms, (mix @ sizes).max())


def _compact(rows: Rows) -> Rows:
    """The same rows, stored successor by successor, and densely only where that is faster."""
    matrix = rows.transition
    dense = isinstance(matrix, np.ndarray)
    cells, used = np.prod(matrix.shape), np.count_nonzero(matrix) if dense else matrix.nnz
    if cells <= max(SMALL, 5 * used):
        return replace(rows, transition=np.asfortranarray(matrix if dense else matrix.toarray()))
    return replace(rows, transition=csc_array(matrix))
