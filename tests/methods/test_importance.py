"""The estimators, against hand calculations and against every possible episode, enumerated."""

import numpy as np
import pytest

from math_ai_agents import World, load_world
from math_ai_agents.experiments.off_policy import Study, covers
from math_ai_agents.methods.importance import (
    Guess,
    Steps,
    cross_fitted_guess,
    effective_sample_size,
    estimator_terms,
    weigh,
)
from math_ai_agents.methods.overlap import start_value, weight_second_moment
from math_ai_agents.methods.policies import resolve_policy


def as_steps(episodes):
    """Each step is (state, pair, reward, next state, terminated, ratio)."""
    rows = [(number, number, *step) for number, episode in enumerate(episodes) for step in episode]
    kinds = (np.int64, np.int64, np.int32, np.int32, float, np.int32, bool, float)
    *columns, ratio = (np.array(c, k) for c, k in zip(zip(*rows, strict=True), kinds, strict=True))
    with np.errstate(divide="ignore"):
        return Steps(*columns, np.log(ratio))


def both_halves(q, v):
    return Guess(np.array([q, q], float), np.array([v, v], float))


def every_episode(world, target, behaviour, horizon):
    """Steps for all episodes of up to `horizon` steps, and their chances under the behaviour."""
    done, going = [], [([], s, chance) for s, chance in enumerate(world.start) if chance]
    while going:
        steps, state, chance = going.pop()
        for k in range(world.first_pair[state], world.first_pair[state + 1]):
            for o in range(world.first_outcome[k], world.first_outcome[k + 1]):
                arrival, ends = world.next_state[o], world.terminated[o]
                longer = [
                    *steps,
                    (state, k, world.reward[o], arrival, ends, target[k] / behaviour[k]),
                ]
                entry = longer, arrival, chance * behaviour[k] * world.probability[o]
                (done if ends or len(longer) == horizon else going).append(entry)
    return as_steps([entry[0] for entry in done]), np.array([entry[2] for entry in done])


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("discount", [0.0, 0.7, 1.0])
def test_three_estimators_are_exactly_unbiased_with_any_guess(seed, discount):
    rng = np.random.default_rng(seed)
    world = World.from_arrays(rng.dirichlet(np.ones(3), (3, 2)), rng.normal(size=(3, 2, 3)))
    target, behaviour = rng.dirichlet(np.ones(2), (2, 3)).reshape(2, 6)
    target[:2] = 1, 0
    steps, chances = every_episode(world, target, behaviour, 3)
    q = rng.normal(0, 10, 6)
    weighed = weigh(steps, both_halves(q, world.sum_by_state(target * q)), discount)
    terms, truth = estimator_terms(weighed), start_value(world, target, discount, 3)
    for name in ("ordinary", "per-decision", "doubly-robust"):
        assert chances @ terms[name] == pytest.approx(truth)
    moment = chances @ np.exp(2 * weighed.log_weight)
    assert weight_second_moment(world, target, behaviour, 3) == pytest.approx(moment)
    no_guess = weigh(steps, both_halves(np.zeros(6), np.zeros(3)), discount)
    assert no_guess.doubly_robust == pytest.approx(no_guess.per_decision)


def test_the_infinite_variance_example():
    """Sutton and Barto, Example 5.5: the second moment's terms are 0.2 × 1.8^k."""
    world, target, coin = load_world("one-state-loop"), np.array([1.0, 0]), np.full(2, 0.5)
    for horizon, partial_sum in ((10, 89.01168066560001), (20, 31870.34054099021)):
        steps, chances = every_episode(world, target, coin, horizon)
        terms = estimator_terms(weigh(steps, both_halves([0, 0], [0, 0]), 1.0))["ordinary"]
        assert chances @ terms**2 == pytest.approx(partial_sum, abs=1e-9)
        assert chances @ terms == pytest.approx(1 - 0.9**horizon, abs=1e-9)
    assert start_value(world, target, 1.0, None) == pytest.approx(1, abs=1e-9)
    assert weight_second_moment(world, target, coin, None) == np.inf
    weighted = Study(world, target, coin, 1.0).runs(500, 20, 0).running[:, 1]
    assert (weighted[:, -1] == 1).all()
    assert set(weighted[~np.isnan(weighted)]) == {1}


@pytest.mark.parametrize(("left", "moment"), [(1, 1), (0.95, 2), (0.9, np.inf), (0.89, np.inf)])
def test_where_the_variance_becomes_finite(left, moment):
    """By hand, the second moment is 0.1 / (left − 0.9)."""
    policies = np.array([1.0, 0]), np.array([left, 1 - left])
    found = weight_second_moment(load_world("one-state-loop"), *policies, None)
    assert found == pytest.approx(moment)


def test_the_second_moment_is_the_limit_over_horizons():
    world = load_world("asteroid-hop")
    target = resolve_policy(world, "optimal", 0.9)
    moments = [weight_second_moment(world, target, 0.8 * target + 0.1, h) for h in (None, 2_000)]
    assert moments[0] == pytest.approx(moments[1])


def test_doubly_robust_by_hand():
    go, stop = (0, 0, 1, 1, False, 2), (1, 3, 0, 2, True, 0)
    episodes = [[go, (1, 2, 3, 2, True, 2)], [go, stop], [(0, 1, 0, 2, True, 0)]]
    steps = as_steps([*episodes, [go, (1, 2, 5, 2, True, 2)]])
    weighed = weigh(steps, both_halves([5, 0, 4, 0], [5, 4, 0]), 1.0)
    assert weighed.doubly_robust == pytest.approx([1, 5, 5, 9])


def test_a_weight_may_overflow_and_come_back():
    up, down = (0, 0, 0, 0, False, 1e100), (0, 0, 0, 0, False, 1e-100)
    last = (0, 0, 3, 0, True, 1)
    steps = as_steps([[*[up] * 5, *[down] * 5, last], [*[up] * 5, last], [*[up] * 5, last]])
    weighed = weigh(steps, both_halves([0], [0]), 1.0)
    terms = estimator_terms(weighed)
    assert terms["ordinary"][0] == terms["doubly-robust"][0] == pytest.approx(3)
    assert terms["weighted"].mean() == pytest.approx(3)
    assert effective_sample_size(weighed.log_weight) == pytest.approx(2)


def test_each_half_is_guessed_from_the_other():
    steps = as_steps([[(0, 0, reward, 0, True, 1)] for reward in (1, 10, 3, 30)])
    guess = cross_fitted_guess([steps], np.array([0.5, 0.5]), np.zeros(2, np.int32), 1, 1.0, None)
    assert guess.q.tolist() == [[20, 20], [2, 2]]
    assert guess.v[:, 0].tolist() == [20, 2]


@pytest.mark.slow
def test_fitting_on_the_same_episodes_spoils_the_coverage():
    """It takes small counts: here most pairs are seen once, or never."""
    world = load_world("asteroid-belt")
    target = resolve_policy(world, "optimal", 0.9)
    study = Study(world, target, 0.8 * target + 0.1, 0.9)
    truth = start_value(world, target, 0.9, None)
    crossed, own = (covers(study.runs(50, 400, 0, same).intervals, truth) for same in (0, 1))
    assert crossed[:, 3].mean() > 0.92 > 0.5 > own[:, 3].mean()
