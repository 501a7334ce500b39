"""Worlds from Gymnasium's tables, against plain value iteration on the table itself."""

import sys

import gymnasium
import numpy as np
import pytest

from math_ai_agents import InputError, load_world, solve


def start_value(environment, discount):
    table = environment.unwrapped.P
    values = np.zeros(len(table))
    while True:
        before = values.copy()
        for state, by_action in table.items():
            values[state] = max(
                sum(p * (r + (0 if done else discount * values[s])) for p, s, r, done in row)
                for row in by_action.values()
            )
        if np.abs(values - before).max() < 1e-12:
            return environment.unwrapped.initial_state_distrib @ values


@pytest.mark.parametrize("name", ["Taxi-v4", "CliffWalking-v1", "FrozenLake-v1"])
def test_nothing_follows_a_terminated_outcome(name):
    """The first two tables go on after one; ignoring the flag would give 835.04 and -100."""
    found = solve(load_world(f"gymnasium:{name}"), discount=0.99, tolerance=1e-8).start_value
    assert found == pytest.approx(start_value(gymnasium.make(name), 0.99), abs=1e-7)


def test_options_objects_and_the_time_limit():
    by_options = load_world({"gymnasium": "FrozenLake-v1", "options": {"map_name": "8x8"}})
    by_object = load_world(gymnasium.make("FrozenLake-v1", map_name="8x8"))
    assert by_options.n_states == 64
    assert np.array_equal(by_options.probability, by_object.probability)
    assert "100 steps" in by_object.notes[0]


def test_a_successor_listed_twice_has_both_chances():
    """Going left from the corner, two of the three slips hit a wall."""
    world = load_world("gymnasium:FrozenLake-v1")
    first = slice(*world.first_outcome[:2])
    assert world.next_state[first].tolist() == [0, 4]
    assert world.probability[first] == pytest.approx([2 / 3, 1 / 3])


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("gymnasium:Taxi-v3", "Use 'Taxi-v4'"),
        ("gymnasium:Blackjack-v1", "no transition table"),
        ({"gymnasium": "Taxi-v4", "options": {"fickle_passenger": True}}, "does not describe"),
        ({"gymnasium": "FrozenLake-v1", "options": {"map_name": "9x9"}}, "cannot be made"),
        ({"gymnasium": "FrozenLake-v1", "option": {}}, "Did you mean 'options'"),
    ],
)
def test_refusals_name_the_cause(source, message):
    with pytest.raises(InputError, match=message):
        load_world(source)


def test_a_wrapper_that_changes_rewards_is_refused():
    doubled = gymnasium.wrappers.TransformReward(gymnasium.make("FrozenLake-v1"), lambda r: 2 * r)
    with pytest.raises(InputError, match="TransformReward"):
        load_world(doubled)


def test_an_id_never_imports_a_module(tmp_path, monkeypatch):
    (tmp_path / "my_environments.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(InputError, match="never runs code"):
        load_world("gymnasium:my_environments:Env-v0")
    assert "my_environments" not in sys.modules
