"""The model and its planners, against hand counts, Q-learning, `solve` and a plain search tree."""

from collections import Counter

import numpy as np
import pytest

from math_ai_agents import load_world, solve
from math_ai_agents.chapters.ch12_planning_with_a_model.experiment import (
    Design,
    PlanningInputs,
    largest_row_error,
)
from math_ai_agents.experiments.runs import stream
from math_ai_agents.methods.control import Settings, q_learning
from math_ai_agents.methods.dyna import look_ahead, play_and_plan
from math_ai_agents.methods.dyna.priority_queue import empty_queue, pop, set_priority
from math_ai_agents.methods.learned_model import ENDED, empty_model, imagine, remember
from math_ai_agents.worlds.building import from_outcomes
from math_ai_agents.worlds.sampler import make_sampler

SEEN = [(1, 2.0, 0), (1, 5.0, ENDED), (1, 4.0, 0), (1, 6.0, 0)]


def trained(world, planner, n, episodes, settings, bonus=0.0):
    inputs = PlanningInputs.parse({"world": world, "discount": settings.discount, "bonus": bonus})
    agent = Design(inputs).new_agent(planner, n)
    sampler, rng = make_sampler(world), stream(0, 1)
    for _ in range(episodes):
        play_and_plan(sampler, agent, settings, rng)
    return agent


def model_of(steps, latest_only):
    model = empty_model(2, 2, 2, latest_only)
    for step in steps:
        remember(model, *step)
    return model


@pytest.mark.parametrize(
    ("latest_only", "shares"),
    [(False, {(1, 4.0, 0): 0.75, (1, 5.0, ENDED): 0.25}), (True, {(1, 6.0, 0): 1})],
)
def test_imagined_steps_come_as_often_as_the_model_says(latest_only, shares):
    model, rng = model_of(SEEN, latest_only), stream(0, 1)
    counts = Counter(imagine(model, rng) for _ in range(3_000))
    assert {step: n / 3_000 for step, n in counts.items()} == pytest.approx(shares, abs=0.03)


def test_the_row_error_by_hand():
    """The truth is half and half. The counts say 3 to 1, and the latest outcome says 1 to 0."""
    rows = [("a", "x", "z", 1, 0, True), ("a", "y", "a", 0.5, 0, False)]
    world = from_outcomes([*rows, ("a", "y", "z", 0.5, 0, True)])
    assert [largest_row_error(model_of(SEEN, each), world) for each in (False, True)] == [0.25, 0.5]


@pytest.mark.parametrize("items", [1, 2, 7, 50])
def test_the_queue_gives_its_items_back_sorted(items):
    tree, rng = empty_queue(items), np.random.default_rng(items)
    for _ in range(2):
        priorities = rng.random(items) * (rng.random(items) < 0.8)
        for item, priority in enumerate(priorities):
            set_priority(tree, item, priority)
    order = np.argsort(-priorities)[: np.count_nonzero(priorities)]
    assert [pop(tree) for _ in range(len(order) + 1)] == [*order, -1]


@pytest.mark.parametrize("planner", ["dyna-q", "dyna-q-plus"])
def test_dyna_without_planning_is_q_learning(planner):
    world, settings = load_world("asteroid-hop"), Settings(0.3, 0.1, 0.9, 7)
    sampler, rng, q = make_sampler(world), stream(0, 1), np.zeros(world.n_pairs)
    for _ in range(100):
        q_learning(sampler, q, settings, rng)
    assert q.any() and trained(world, planner, 0, 100, settings, 1.0).q.tolist() == q.tolist()


@pytest.mark.parametrize("planner", ["dyna-q", "dyna-q-plus", "prioritised-sweeping"])
def test_planning_solves_an_endless_world_through_its_cuts(planner):
    """Dyna-Q+'s bonus must not leak into `q`."""
    world = load_world("grid-5x5")
    agent = trained(world, planner, 20, 20, Settings(1.0, 1.0, 0.9, 500), bonus=0.5)
    assert agent.q == pytest.approx(solve(world, 0.9, 1e-10).action_values, abs=1e-8)


def counted_world(agent, world):
    rows = []
    for o in agent.model.outcomes[: agent.model.totals[0]["outcomes"]]:
        pair, ended = o["pair"], o["next_state"] == ENDED
        chance = o["count"] / agent.model.pairs[pair]["visits"]
        names = int(world.pair_state[pair]), world.actions[world.pair_action[pair]]
        rows.append(
            (pair, (*names, 10 if ended else int(o["next_state"]), chance, o["reward"], ended))
        )
    return from_outcomes(row for _, row in sorted(rows))


def test_sweeping_and_deep_search_both_solve_the_counted_model():
    world = load_world("asteroid-hop")
    agent = trained(world, "prioritised-sweeping", 10_000, 30, Settings(0.1, 1.0, 0.9, 100))
    exact = solve(counted_world(agent, world), 0.9, 1e-10).action_values
    assert agent.q == pytest.approx(exact, abs=1e-8)
    searched = look_ahead(agent.model, np.zeros(20), world.first_pair, 300, 0.9)
    assert searched == pytest.approx(exact, abs=1e-8)


def test_look_ahead_is_a_search_tree():
    world = load_world("asteroid-hop")
    agent = trained(world, "dyna-q", 0, 30, Settings(0.1, 1.0, 0.9, 100))
    model = counted_world(agent, world)

    def search(pair, depth):
        if depth == 0:
            return agent.q[pair]
        total = 0
        for o in range(model.first_outcome[pair], model.first_outcome[pair + 1]):
            choices = () if model.terminated[o] else 2 * model.next_state[o] + np.arange(2)
            future = max((search(each, depth - 1) for each in choices), default=0)
            total += model.probability[o] * (model.reward[o] + 0.9 * future)
        return total

    found = look_ahead(agent.model, agent.q, world.first_pair, 3, 0.9)
    assert found == pytest.approx([search(pair, 3) for pair in range(20)])
