"""The exact floor and curve, against the moment equations written out in full, and simulation."""

import numpy as np
import pytest

from math_ai_agents import load_world
from math_ai_agents.experiments.prediction import prediction_task
from math_ai_agents.experiments.runs import many_runs, stream
from math_ai_agents.methods.noise_floor import OutOfReach, noise_floor
from math_ai_agents.methods.noise_floor.learning_curve import exact_curve, steps_to_forget
from math_ai_agents.methods.noise_floor.step_size_design import alpha_for_noise, forgetting_exponent
from math_ai_agents.methods.policies import resolve_policy
from math_ai_agents.methods.td import td0
from math_ai_agents.worlds.building import from_outcomes
from math_ai_agents.worlds.sampler import joined


def task_of(world, policy="optimal", discount=0.9):
    world = load_world(world)
    return prediction_task(world, resolve_policy(world, policy, discount), discount)


def random_task(seed, ending=0.25):
    """Random rewards, self-loops, repeated successors, a random policy and a random start."""
    rng = np.random.default_rng(seed)
    n = int(rng.integers(1, 6))
    outcomes = [
        (state, action, int(rng.integers(n)), chance, rng.normal(), bool(rng.random() < ending))
        for state in range(n)
        for action in range(2)
        for chance in rng.dirichlet([3] * 3)
    ]
    world = from_outcomes(outcomes, start=rng.dirichlet([3] * n))
    policy = rng.dirichlet([3, 3], n).ravel()
    return prediction_task(world, policy, rng.uniform(0.3, 0.99)), rng.uniform(0.02, 0.9)


def written_out(task, alpha):
    """Hu and Syed's equations, M_s' = Σ p A M_s Aᵀ, as one dense linear system."""
    world, n = task.world, task.world.n_states
    size = (n + 1) ** 2
    system = np.zeros((n, size, n, size))
    for outcome, pair in enumerate(world.outcome_pair):
        state, successor = world.pair_state[pair], world.next_state[outcome]
        reach = 0 if world.terminated[outcome] else task.discount
        values, move = task.true_values, np.eye(n + 1)
        move[state, state] -= alpha
        move[state, successor] += alpha * reach
        move[state, n] = alpha * (world.reward[outcome] + reach * values[successor] - values[state])
        restart = 1 if world.terminated[outcome] else task.cut_chance
        landing = restart * world.start + (1 - restart) * np.eye(n)[successor]
        chance = task.policy[pair] * world.probability[outcome]
        system[:, :, state] += chance * landing[:, None, None] * np.kron(move, move)
    total = np.tile(np.eye(size)[-1], n)
    equations = np.vstack([system.reshape(n * size, -1) - np.eye(n * size), total])
    moments = np.linalg.lstsq(equations, np.eye(n * size + 1)[-1])[0].reshape(n, n + 1, n + 1)
    own = np.arange(n)
    bias = moments[own, own, n] / moments[:, n, n]
    return bias, np.sqrt(moments[own, own, own] / moments[:, n, n] - bias**2)


@pytest.mark.parametrize("ending", [0.25, 0], ids=["episodes end", "episodes are cut"])
def test_the_floor_solves_the_equations_written_out_in_full(ending):
    for seed in range(40):
        task, alpha = random_task(seed, ending)
        floor, (bias, noise) = noise_floor(task.chain, alpha), written_out(task, alpha)
        np.testing.assert_allclose(floor.bias, bias, atol=1e-8)
        np.testing.assert_allclose(floor.noise, noise, rtol=1e-7)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
def test_the_floor_agrees_with_a_long_simulation(seed):
    task, alpha = random_task(seed, ending=0.25 * (seed % 4 > 0))
    steps = joined(task.play(stream(seed), steps=1_000_000))
    trace = td0(task.true_values.copy(), steps, np.full(len(steps.state), alpha), task.discount)
    floor = noise_floor(task.chain, alpha)
    for state, (bias, noise) in enumerate(zip(floor.bias, floor.noise, strict=True)):
        errors = trace[steps.state == state] - task.true_values[state]
        for samples, exact in ((errors, bias), (errors**2, noise**2 + bias**2)):
            batches = np.array([batch.mean() for batch in np.array_split(samples, 30)])
            assert abs(batches.mean() - exact) < 5 * batches.std(ddof=1) / np.sqrt(30)


def test_asteroid_hop_between_episodes():
    """From iterating the full equations; five million simulated episodes agree."""
    floor = noise_floor(task_of("asteroid-hop").chain, 0.1)
    assert floor.bias_between_games[0] == pytest.approx(0.004243, abs=5e-7)


def test_a_periodic_world_settles_where_its_exact_curve_does():
    task = task_of({"name": "random-walk", "options": {"states": 19}}, discount=1)
    steps = np.array([70_000, 70_001])  # the walk has period two
    _, square = exact_curve(task.chain, 0.7, -task.true_values[task.visited], steps)
    np.testing.assert_allclose(square.mean(0), noise_floor(task.chain, 0.7).mean_square, rtol=1e-6)


def test_a_state_visited_once_in_a_trillion_steps_keeps_its_accuracy():
    """With no bootstrapping, the variance is exactly α/(2 − α) of the reward's."""
    outcomes = [(s, "a", s, 0.5, r, True) for s in ("rare", "usual") for r in (0.0, 2.0)]
    task = task_of(from_outcomes(outcomes, start={"rare": 1e-12, "usual": 1}))
    np.testing.assert_allclose(noise_floor(task.chain, 0.1).noise, np.sqrt(0.1 / 1.9), rtol=1e-8)


def test_a_fair_coin_paid_for_ever_has_no_floor():
    world = from_outcomes([(0, "a", 0, 0.5, 1.0, False), (0, "a", 0, 0.5, -1.0, False)])
    chain = task_of(world, "uniform", 1 - 1e-14).chain
    with pytest.raises(OutOfReach, match="wander"):
        noise_floor(chain, 0.1)


def test_the_exact_curve_agrees_with_many_short_runs():
    task, alpha = random_task(3)

    def errors(rng):
        values = np.full(task.world.n_states, 2.0)
        td0(values, joined(task.play(rng, steps=12)), np.full(12, alpha), task.discount)
        return values - task.true_values

    found = np.array(many_runs(errors, 4000, seed=0))
    exact = exact_curve(task.chain, alpha, 2 - task.true_values, np.array([12]))
    for samples, (expected,) in zip((found, found**2), exact, strict=True):
        assert np.all(np.abs(samples.mean(0) - expected) < 5 * samples.std(0) / np.sqrt(4000))


@pytest.mark.parametrize("alpha", [1e-13, 0.003, 0.5])
@pytest.mark.parametrize("seed", range(4))
def test_a_curve_that_stops_once_settled_ends_where_one_long_stride_does(seed, alpha):
    task, steps = random_task(seed)[0], np.unique(np.geomspace(1, 20_000, 40).astype(int))
    for start in (0, 2):
        first_error = np.full(task.chain.size, float(start))
        whole = exact_curve(task.chain, alpha, first_error, steps[-1:])[1][0]
        assert exact_curve(task.chain, alpha, first_error, steps)[1][-1] == pytest.approx(
            whole, rel=1e-8, abs=1e-8 * whole.max()
        )


def test_the_plan_for_one_coin_matches_the_closed_form():
    """Noise² = α/(2 − α) · ¼, and the start of ½ decays as (1 − α)ⁿ."""
    chain = task_of(from_outcomes([(0, "a", 0, 0.5, r, True) for r in (0.0, 1.0)])).chain
    alpha, noise = alpha_for_noise(chain, 0.05)
    assert alpha == 0.0198  # 2/101, rounded down
    assert 0.0499 < noise <= 0.05
    assert alpha_for_noise(chain, 0.6)[0] == 1
    assert forgetting_exponent(chain) == 1
    for alpha, is_exact in ((0.02, True), (1e-9, False)):
        steps, exact = steps_to_forget(chain, alpha, np.array([-0.5]), 0.005)
        assert exact == is_exact
        assert steps == pytest.approx(np.log(0.01) / np.log1p(-alpha), rel=0.015)
