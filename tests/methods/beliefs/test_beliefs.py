"""Tiger's published solutions, and plain searches through every history of small random models."""

from itertools import product

import numpy as np
import pytest

from math_ai_agents.chapters.ch11_belief_states.experiment import play_plans
from math_ai_agents.methods.beliefs import (
    Pruner,
    bayes_filter,
    belief_action_values,
    blindfolded,
    plans_by_horizon,
    value_error_bound,
    values_when_seen,
)
from math_ai_agents.methods.memoryless import MemorylessProblem, best_deterministic, best_found
from math_ai_agents.worlds.hidden import HiddenWorld, load_hidden_world

TIGER = load_hidden_world("tiger")


def random_world(seed, states, actions=2, sights=2):
    rng = np.random.default_rng(seed)
    return HiddenWorld(
        range(states),
        range(actions),
        range(sights),
        rng.dirichlet(np.full(states, 0.3), (actions, states)),
        rng.dirichlet(np.full(sights, 0.5), (actions, states)),
        rng.normal(size=(actions, states)),
        rng.dirichlet(np.ones(states)),
    )


def planned(world, discount, horizon, tolerance=1e-9):
    return plans_by_horizon(world, discount, horizon, Pruner(tolerance, 1e10))


def searched(world, mass, discount, horizon):
    """[action] -> its value, by trying everything. `mass` is a belief times its chance."""
    worth = world.reward @ mass
    for a, o in product(world.actions, world.observations) if horizon > 1 else ():
        later = mass @ world.transition[a] * world.observation[a, :, o]
        worth[a] += discount * searched(world, later, discount, horizon - 1).max()
    return worth


def test_tiger_has_the_same_vectors_with_a_third_state_that_repeats_one():
    """Linear programs must find what the two-state pruner does."""
    twin = [0, 1, 1]
    moves = TIGER.transition[:, twin][:, :, twin] * [1, 0.5, 0.5]
    arrays = moves, TIGER.observation[:, twin], TIGER.reward[:, twin], np.array([0.5, 0.25, 0.25])
    stages = planned(HiddenWorld(range(3), TIGER.actions, TIGER.observations, *arrays), 0.95, 15)
    assert [len(s.vectors) for s in stages] == [len(s.vectors) for s in planned(TIGER, 0.95, 15)]


@pytest.mark.parametrize("states", [1, 2, 3, 5])
@pytest.mark.parametrize("seed", range(4))
def test_plans_match_a_search_of_every_history(states, seed):
    world = random_world(seed, states, 3, 2)
    stages, truth = planned(world, 0.9, 4), searched(world, world.start, 0.9, 4)
    assert stages[4].value(world.start) == pytest.approx(truth.max(), abs=1e-8)
    assert belief_action_values(world, stages[3], 0.9, world.start) == pytest.approx(truth)
    rough = planned(world, 0.9, 4, 0.05)[4].value(world.start)
    assert -1e-12 <= truth.max() - rough <= value_error_bound(world, 0.9, 4, 0.05)
    blind = planned(blindfolded(world), 0.9, 4)[4].value(world.start)
    assert blind - 1e-8 <= truth.max() <= values_when_seen(world, 0.9, 4)[4] @ world.start + 1e-8


def test_the_filter_matches_a_sum_over_every_path():
    world, history = random_world(0, 3, 2, 3), [(0, 2), (1, 0), (1, 1), (0, 1)]
    joint = np.zeros(3)
    for path in product(range(3), repeat=5):
        moves = zip(history, path, path[1:], strict=False)
        factors = [world.transition[a, s, t] * world.observation[a, t, o] for (a, o), s, t in moves]
        joint[path[-1]] += world.start[path[0]] * np.prod(factors)
    beliefs, chances = zip(*bayes_filter(world, world.start, history), strict=True)
    assert beliefs[-1] == pytest.approx(joint / joint.sum())
    assert np.prod(chances) == pytest.approx(joint.sum())


def test_the_filter_comes_back_from_near_certainty():
    *_, (belief, _) = bayes_filter(TIGER, TIGER.start, [(0, 0)] * 1_000 + [(0, 1)] * 1_000)
    assert belief == pytest.approx([0.5, 0.5])


@pytest.mark.parametrize("seed", range(3))
def test_play_earns_the_planned_value(seed):
    world = random_world(seed, 3, 3, 3)
    stages = planned(world, 0.9, 4)
    returns = play_plans(world, stages, world.start, 0.9, 20_000, np.random.default_rng(0))
    error = returns.std() / np.sqrt(len(returns))
    assert returns.mean() == pytest.approx(stages[-1].value(world.start), abs=4 * error)


@pytest.mark.parametrize("seed", range(3))
def test_a_rules_value_and_slope(seed):
    """Against a plain recursion, and against finite differences."""
    world, rng = random_world(seed, 3), np.random.default_rng(seed)
    problem, rule = MemorylessProblem(world, world.start, None, 0.9, 4), rng.dirichlet([1, 1], 3)

    def earned(mass, seen, left):
        total = rule[seen] @ world.reward @ mass
        for a, o in product(range(2), range(2)) if left > 1 else ():
            later = rule[seen, a] * mass @ world.transition[a] * world.observation[a, :, o]
            total += 0.9 * earned(later, o, left - 1)
        return total

    value, slope = problem.value_and_slope(rule)
    assert value == pytest.approx(earned(world.start, 2, 4))
    nudge = 1e-7 * rng.normal(size=rule.shape)
    change = problem.value_and_slope(rule + nudge)[0] - value
    assert change == pytest.approx((slope * nudge).sum(), rel=1e-4)
    best = searched(world, world.start, 0.9, 4).max()
    assert max(best_deterministic(problem)[0], best_found(problem, rng)[0]) <= best + 1e-9
