"""The sampler, against Python's own generator and against the probabilities that it hides."""

import random
from pathlib import Path

import numpy as np
from scipy.stats import chisquare

import math_ai_agents
from math_ai_agents import load_world
from math_ai_agents.experiments.runs import stream
from math_ai_agents.worlds.building import from_outcomes
from math_ai_agents.worlds.policies import uniform_policy
from math_ai_agents.worlds.sampler import CHUNK_STEPS, joined, make_sampler, play


def played(world, **length):
    return joined(play(make_sampler(world), uniform_policy(world), stream(7), **length))


def test_outcomes_are_drawn_against_cumulative_probabilities_in_listed_order():
    for count in range(2, 12):
        chances = np.random.default_rng(count).dirichlet([1] * count)
        world = from_outcomes((0, 0, 0, p, float(-i), True) for i, p in enumerate(chances))
        plain = random.Random(7)
        expected = np.searchsorted(chances.cumsum(), [plain.random() for _ in range(500)], "right")
        assert (-played(world, episodes=500).reward).tolist() == expected.tolist()


def test_starts_and_actions_have_their_probabilities():
    outcomes = [(state, action, 0, 1.0, 0.0, True) for state in range(3) for action in range(2)]
    steps = played(from_outcomes(outcomes, start=[0.2, 0.5, 0.3]), episodes=20_000)
    counts = np.bincount(2 * steps.state + steps.action)
    assert chisquare(counts, 10_000 * np.repeat([0.2, 0.5, 0.3], 2)).pvalue > 1e-4


def test_games_run_on_across_chunks_and_are_cut_at_their_limit():
    steps = played(load_world("asteroid-hop"), steps=2 * CHUNK_STEPS + 5, max_steps=9)
    ends = steps.terminated | steps.truncated
    assert len(ends) == 2 * CHUNK_STEPS + 5 and ends[-1]
    assert np.array_equal(steps.state[1:], np.where(ends, 0, steps.next_state)[:-1])
    assert np.diff(np.flatnonzero(ends)).max() == 9
    assert not (steps.terminated & steps.truncated).any()


def test_no_method_looks_behind_the_wall():
    methods = Path(math_ai_agents.__file__).parent / "methods"
    sources = {path.name: path.read_text(encoding="utf-8") for path in methods.rglob("*.py")}
    assert [name for name, text in sources.items() if "sampler.hidden" in text] == []
