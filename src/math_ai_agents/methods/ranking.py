"""Whether a model's best action is the true best, and what acting on the model can lose.

Everything is for H rewards to go and optimal play afterwards. The error has a row for each
state–action pair, so ε and ε_r are the largest over states and actions. Arrays over *successors*
have an entry for each state and, if an episode can end, a last one for the ended episode.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csc_array

from math_ai_agents.compiled import compiled
from math_ai_agents.methods.envelope import move_mass
from math_ai_agents.methods.model_error import ModelError, Rows
from math_ai_agents.methods.value_bounds import finite_horizon_bound
from math_ai_agents.values import Bools, Floats, Ints
from math_ai_agents.worlds.world import World


class Dynamics(NamedTuple):
    """A model or a truth. Successor j is reached with `chances[first[j] : first[j + 1]]`."""

    first_pair: Ints
    first: Ints
    pairs: Ints  # from which each of those chances is
    chances: Floats
    least_chance: float
    reward: Floats
    reward_rounding: Floats
    unit: float  # the relative rounding of one sum over outcomes
    discount: float


class Adversary(NamedTuple):
    """[pair] -> how far its next-state distribution may move, and its reward down and up."""

    distance: Floats
    reward_fall: Floats
    reward_rise: Floats


class Ranking(NamedTuple):
    """[pair] -> its value at one horizon, and whether it is its state's best."""

    values: Floats
    rounding: Floats  # how far floating point may have moved the value
    best: Bools  # to within that rounding


class Certificates(NamedTuple):
    """What can be proved at one horizon, from the model and the size of its error alone."""

    ranking: Ranking
    envelope_lead: Floats  # [pair]; above 0, the envelope certifies it
    lower: Floats  # [successor] -> limits on its true optimal value
    upper: Floats
    earned: Floats  # [successor] -> the least that following the model from here can earn
    loss: Floats  # and the most that it can lose


def dynamics(world: World, rows: Rows, discount: float) -> Dynamics:
    """Rows over a world's pairs, in the form that the compiled backups take."""
    matrix, unit = csc_array(rows.transition), (rows.terms + 4) * float(np.finfo(float).eps)
    size = world.sum_by_pair(world.probability * np.abs(world.reward)) + np.abs(rows.reward)
    places = world.first_pair, matrix.indptr, matrix.indices
    first_pair, first, pairs = (each.astype(np.uint32) for each in places)
    chances, reward = matrix.data, np.array(rows.reward)
    return Dynamics(
        first_pair, first, pairs, chances, chances.min(), reward, unit * size, unit, discount
    )


def passes_equation(lead: ArrayLike, error: ModelError, horizon: ArrayLike) -> Bools:
    """Whether a lead at horizon H is more than RεH(H − 1) + 2Hε_r."""
    return np.greater(lead, 2 * finite_horizon_bound(error, horizon))


@compiled
def expected(model: Dynamics, values: Floats) -> Floats:
    """[pair] -> the discounted mean of its successors' values."""
    mean = np.zeros(len(model.reward))
    for successor in range(len(values)):
        for entry in range(model.first[successor], model.first[successor + 1]):
            mean[model.pairs[entry]] += model.chances[entry] * values[successor]
    return model.discount * mean


@compiled
def most_expected(model: Dynamics, adversary: Adversary, values: Floats) -> Floats:
    """[pair] -> the largest such mean, with the distribution moved as far as its error allows."""
    distance, discount = adversary.distance, model.discount
    if np.count_nonzero(distance > model.least_chance):
        order = np.argsort(values, kind="mergesort")
        gain = move_mass(values, order, distance, model.first, model.pairs, model.chances)
        return expected(model, values) + discount * gain
    # Each pair's worst successor has all the mass that may move, so nothing need be sorted.
    mean, worst = np.zeros(len(distance)), np.full(len(distance), np.inf)
    for successor, value in enumerate(values):
        for entry in range(model.first[successor], model.first[successor + 1]):
            pair = model.pairs[entry]
            mean[pair] += model.chances[entry] * value
            worst[pair] = min(worst[pair], value)
    return discount * mean + discount * (distance * (values.max() - worst))


@compiled
def largest(model: Dynamics, per_pair: Floats, among: Bools | None = None) -> Floats:
    """[successor] -> the largest over its pairs, or over the marked ones; 0 where it has none."""
    found = np.zeros(len(model.first) - 1)
    for state in range(len(model.first_pair) - 1):
        empty = True
        for pair in range(model.first_pair[state], model.first_pair[state + 1]):
            if (among is None or among[pair]) and (empty or per_pair[pair] > found[state]):
                found[state], empty = per_pair[pair], False
    return found


@compiled
def lead(first_pair: Ints, lower: Floats, upper: Floats) -> Floats:
    """[pair] -> its lowest value less the highest of any rival. Above 0, it is surely the best."""
    ahead = np.empty(len(lower))
    for state in range(len(first_pair) - 1):
        top = second = -np.inf
        for pair in range(first_pair[state], first_pair[state + 1]):
            top, second = max(top, upper[pair]), max(second, min(top, upper[pair]))
        for pair in range(first_pair[state], first_pair[state + 1]):
            ahead[pair] = lower[pair] - (second if upper[pair] == top else top)
    return ahead


@compiled
def rank(model: Dynamics, later: Ranking) -> Ranking:
    """The optimal action values with one more reward to go.

    A rounding error is carried beside each value, so that 0.1 + 0.2 never beats 0.3.
    """
    worth = largest(model, later.values)
    doubt = largest(model, later.rounding, later.best) + model.unit * np.abs(worth)
    values = model.reward + expected(model, worth)
    rounding = model.reward_rounding + expected(model, doubt)
    best = lead(model.first_pair, values + rounding, values - rounding) >= 0
    return Ranking(values, rounding, best)


@compiled
def action_envelopes(
    model: Dynamics, adversary: Adversary, lower: Floats, upper: Floats
) -> tuple[Floats, Floats]:
    """[pair] -> limits on its true value, from limits on its successors' values."""
    return (
        model.reward - adversary.reward_fall - most_expected(model, adversary, -lower),
        model.reward + adversary.reward_rise + most_expected(model, adversary, upper),
    )


@compiled
def certificates(model: Dynamics, adversary: Adversary, later: Certificates) -> Certificates:
    """The envelope's certificate and the bound on the loss, with one more reward to go.

    The loss is bounded in two ways, and the smaller is kept. It is at most the best policy's
    highest value less our policy's lowest. It is also at most what this one choice may give away,
    plus the loss still to come; that is 0 for as long as every choice is certified. Both hold
    however the model's ties are broken.
    """
    ranking = rank(model, later.ranking)
    low, high = action_envelopes(model, adversary, later.lower, later.upper)
    ahead = lead(model.first_pair, low - ranking.rounding, high + ranking.rounding)
    cost = most_expected(model, adversary, -later.earned) - model.reward + adversary.reward_fall
    earned, upper = -largest(model, cost, ranking.best), largest(model, high)
    given_away = np.maximum(-ahead, 0.0) + most_expected(model, adversary, later.loss)
    loss = np.minimum(largest(model, given_away, ranking.best), np.maximum(upper - earned, 0.0))
    return Certificates(ranking, ahead, largest(model, low), upper, earned, loss)
