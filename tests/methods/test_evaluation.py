"""Exact policy values, against closed forms and against values that the rewards were made from."""

import numpy as np
import pytest

from math_ai_agents import InputError, load_world, solve
from math_ai_agents.methods.evaluation import following, policy_chain, policy_values
from math_ai_agents.methods.evaluation.chains import Chain, TooSlowToEnd, chain_values
from math_ai_agents.methods.reachability import never_ending, reachable
from math_ai_agents.worlds.building import from_outcomes
from math_ai_agents.worlds.policies import read_policy, uniform_policy


def test_three_routes_to_a_policys_values_agree():
    world = load_world("gymnasium:Taxi-v4")
    policy = np.random.default_rng(0).dirichlet(np.ones(6), 500).ravel()
    chain, reward = policy_chain(world, policy)
    expected = np.linalg.solve(np.eye(500) - 0.99 * chain.toarray(), reward)
    assert policy_values(world, policy, 0.99) == pytest.approx(expected, rel=1e-12)
    assert solve(following(world, policy), 0.99).values == pytest.approx(expected, rel=1e-12)


def test_always_south_never_ends():
    world = load_world("gymnasium:Taxi-v4")
    south = read_policy(world, [0] * 500)
    assert never_ending(world, south).all()
    assert policy_values(world, south, 0.99) == pytest.approx(-100, rel=1e-14)  # −1 / (1 − γ)
    with pytest.raises(InputError, match="never ends from state 400"):  # on the bottom row
        policy_values(world, south, 1)


def test_rewards_on_the_way_into_an_idle_loop_count():
    moves = [("a", "b", 3.0), ("b", "c", 0.0), ("c", "b", 0.0), ("d", "a", 1.0)]
    world = from_outcomes((state, "go", to, 1.0, reward, False) for state, to, reward in moves)
    assert policy_values(world, uniform_policy(world), 1).tolist() == [3, 0, 0, 4]
    assert reachable(world).tolist() == [True, True, True, False]


def test_an_end_too_unlikely_to_subtract_from_one():
    world = from_outcomes([("a", "go", "a", 1.0, 1.0, False), ("a", "go", "a", 1e-20, 1.0, True)])
    assert policy_values(world, np.ones(1), 1) == pytest.approx([1e20], rel=1e-14)


def always_jump(goal):
    options = {"jump_probability": 0.1, "goal": goal}
    world = load_world({"name": "asteroid-hop", "options": options})
    return policy_values(world, read_policy(world, ["JUMP"] * goal), 1)[:-1]


@pytest.mark.parametrize("goal", [20, 60, 300])
def test_an_episode_that_ends_after_an_age_still_pays_its_prize(goal):
    assert always_jump(goal) == pytest.approx(1, abs=1e-12)


def test_an_episode_too_long_for_double_precision_is_refused():
    with pytest.raises(TooSlowToEnd):
        always_jump(3_000)


def edges(kind, rng):
    size = {"tiny": 7, "dense": 400, "core with a corridor": 60_000}.get(kind, 12_100)
    state = np.arange(size)
    anywhere = rng.integers(0, size, (size, 60 if kind == "dense" else 4))
    beside = np.clip(state[:, None] + [-1, 1, -1, 1], 0, size - 1)
    in_core = np.maximum(anywhere[:, :4], 2_999)
    arrival = {
        "one successor": anywhere[:, :1],
        "acyclic": (state[:, None] * rng.random((size, 4)) ** 0.01).astype(int),
        "corridor with resets": np.column_stack([beside, 0 * state]),
        "grid": np.clip(state[:, None] + [-110, -1, 1, 110], 0, size - 1),
        "core with a corridor": np.where(state[:, None] < 3_000, beside, in_core),
    }.get(kind, anywhere)
    origin = np.repeat(state, arrival.shape[1])
    moved = origin != arrival.ravel()
    return size, origin[moved], arrival.ravel()[moved]


@pytest.mark.parametrize(
    "kind",
    [
        "tiny",
        "dense",
        "fast mixing",
        "one successor",
        "acyclic",
        "corridor with resets",
        "grid",
        pytest.param("core with a corridor", marks=pytest.mark.slow),
    ],
)
def test_every_shape_of_chain_gives_back_the_values_that_made_its_rewards(kind):
    # Whole values and flows that are powers of two make the rewards exact.
    rng = np.random.default_rng(0)
    size, origin, arrival = edges(kind, rng)
    chain = Chain(origin, arrival, np.full(len(origin), 2.0**-6), np.full(size, 2.0**-24))
    values = rng.integers(1_000, 2_000, size).astype(float)
    steps = np.bincount(origin, values[origin] - values[arrival], size)
    reward = values / 2**24 + steps / 2**6
    # Large rewards of both signs cancel over 2²⁴ steps, and each step may lose one rounding.
    allowed = np.finfo(float).eps * np.abs(reward).max() * 2**24
    assert np.abs(chain_values(chain, reward) - values).max() <= allowed
