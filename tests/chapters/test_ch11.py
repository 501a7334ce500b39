"""Chapter 11 as its users call it.

Tiger is from Kaelbling, Littman and Cassandra (1998). Its values and the count of 47 are the
reference solutions of AI-Toolbox and R's pomdp; the other counts were computed in exact rationals.
"""

import json

import numpy as np
import pytest

from math_ai_agents import InputError, analyze, solve
from math_ai_agents.chapters.ch11_belief_states import experiment as hidden_values
from math_ai_agents.worlds.hidden import tiger

LEFT, RIGHT = ["listen", "hear-left"], ["listen", "hear-right"]


def found(**changes):
    return analyze(11, **changes)["quantities"]


@pytest.mark.parametrize(
    ("discount", "counts", "values"),
    [
        (
            0.95,
            [3, 5, 9, 7, 13, 15, 19, 25, 27, 27, 37, 35, 39, 47, 47],
            [-1, -1.95, 2.3098, 1.79554421875, 2.763096193125],
        ),
        (1, [3, 5, 7, 5, 9], [-1, -2, 2.72, 2.42125, 3.60915]),
        (0.75, [3, 5, 9, 9, 15], [-1, -1.75, 0.905, 0.483125, 0.62822890625]),
    ],
)
def test_tigers_counts_and_values(discount, counts, values):
    quantities = found(discount=discount, horizon=len(counts))
    assert quantities["vector_counts"] == counts
    assert quantities["values"][:5] == pytest.approx(values, abs=1e-9)


@pytest.mark.parametrize(
    ("discount", "horizon", "value", "within"),
    [(0.95, 15, 9.728424744677675, 1e-9), (0.95, 400, 19.371368, 1e-6), (0.75, 80, 1.933439, 1e-6)],
)
def test_tigers_published_values(discount, horizon, value, within):
    assert found(discount=discount, horizon=horizon)["value"] == pytest.approx(value, abs=within)


def test_tigers_ladder_by_hand():
    quantities, steps = found(), (1 - 0.95**15) / 0.05
    assert quantities["seen_value"] == pytest.approx(10 * steps)
    assert quantities["blind_value"] == quantities["memoryless_value"] == pytest.approx(-steps)
    perfect = found(model={"name": "tiger", "options": {"accuracy": 1}})
    rounds = sum(0.95**t for t in range(0, 14, 2))
    assert perfect["value"] == pytest.approx(8.5 * rounds - 0.95**14)
    assert found(model=tiger(0.5))["value_of_observations"] == 0


def test_two_growls_open_a_door():
    assert found(history=[LEFT])["best_actions"] == ["listen"]
    twice = found(history=[LEFT, RIGHT, LEFT, LEFT])
    assert twice["belief"][0] == pytest.approx(0.7225 / 0.745)
    assert twice["best_actions"] == ["open-right"]
    assert found(belief=[0.9, 0.1], horizon=1)["best_actions"] == ["listen", "open-right"]


@pytest.mark.parametrize("case", ["example", "changed"])
def test_a_door_takes_about_96_per_cent(case):
    assert found(case=case, belief=[0.955, 0.045])["best_actions"] == ["listen"]
    assert found(case=case, belief=[0.965, 0.035])["best_actions"] == ["open-right"]


def test_the_pump_is_tested_only_in_doubt():
    assert found(case="transfer")["best_actions"] == ["test"]
    for state, action in (("sound", "run"), ("worn", "run"), ("failing", "replace")):
        assert found(case="transfer", history=[], belief=state)["best_actions"] == [action]


def test_the_corridor_gives_sutton_and_bartos_coin():
    """Example 13.1: p = 2 − √2, worth −6 − 4√2."""
    quantities = found(model={"world": "short-corridor"}, discount=1, horizon=300)
    assert quantities["value"] == pytest.approx(-3)
    assert quantities["memoryless_value"] == pytest.approx(-6 - 4 * 2**0.5, abs=1e-6)
    assert quantities["memoryless_rule"] == {
        "nothing": pytest.approx({"right": 2 - 2**0.5, "left": 2**0.5 - 1}, abs=1e-4)
    }


def test_a_world_that_shows_every_state_is_chapter_1():
    quantities = found(
        model={"world": "asteroid-hop", "shows": {s: s for s in range(10)}}, horizon=6
    )
    exact = solve("asteroid-hop", 0.95, horizon=6).start_value
    assert quantities["value"] == pytest.approx(exact)
    assert quantities["seen_value"] == pytest.approx(exact)


def test_a_file_and_other_spellings_give_the_same_answer(tmp_path):
    model = tiger() | {"start": {"tiger-left": "50%", "tiger-right": "1/2"}}
    model["reward"] |= {"listen": [[-1, 7], [7, -1]]}
    (tmp_path / "tiger.json").write_text(json.dumps(model), encoding="utf-8-sig")
    assert found(model=tmp_path / "tiger.json") == found()


def test_a_large_constant_in_the_rewards_changes_no_choice():
    shifted = tiger() | {"reward": {a: np.add(r, 1e6) for a, r in tiger()["reward"].items()}}
    assert found(model=shifted, horizon=10)["vector_counts"] == found(horizon=10)["vector_counts"]


def test_past_the_work_limit_it_names_the_horizon_that_fits(monkeypatch):
    exact = found(case="transfer")
    monkeypatch.setattr(hidden_values, "MAX_WORK", 1e7)
    with pytest.raises(InputError, match=r"horizon: .* (\d+) steps fit.*`tolerance`"):
        found(case="transfer")
    rough = found(case="transfer", tolerance=0.003)
    assert -1e-9 <= exact["value"] - rough["value"] <= rough["error_bound"]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        (
            {"model": tiger(1), "history": [LEFT, RIGHT]},
            r"history\[1\].*'hear-right' is impossible",
        ),
        ({"history": [["listen", "hear-lft"]]}, r"history\[0\].*Did you mean 'hear-left'"),
        ({"history": LEFT}, r"history\[0\].*expected \[action, observation\]"),
        ({"belief": [0.5, 0.3, 0.2]}, "belief: found 3 probabilities for 2 states"),
        ({"belief": [0.5, 0.6]}, "belief: the probabilities sum to 1.1"),
        ({"model": tiger() | {"reward": {"listen": -1}}}, "no entry for action 'open-left'"),
        ({"model": tiger() | {"states": ["a", "a"]}}, "listed twice"),
        ({"model": tiger() | {"states": list("abc")}}, r"transition\['listen'\]: found 2 rows"),
        ({"model": tiger() | {"transition": [[[1, 0], [0, 1]]] * 3}}, "for each action, by name"),
        ({"model": tiger() | {"rewards": 1}}, "Did you mean 'reward'"),
        ({"model": tiger() | {"states": range(5_000)}}, "past the limit"),
        ({"model": "cliff"}, "To hide the state of a world"),
        ({"model": {"world": "tool-assistant"}}, "'draft' lacks some of the actions"),
    ],
)
def test_refusals(changes, words):
    with pytest.raises(InputError, match=words):
        analyze(11, **changes)


ONE_STATE = {
    "states": ["$x_$"],
    "actions": ["<b>"],
    "observations": [0],
    "transition": {"<b>": [[1]]},
    "observation": {"<b>": [[1]]},
    "reward": {"<b>": 2},
}


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"model": ONE_STATE, "history": [["<b>", 0]]}, {"memoryless_loss": 0}),
        (
            {"model": tiger() | {"reward": dict.fromkeys(tiger()["actions"], 0)}},
            {"best_actions": tiger()["actions"]},
        ),
        ({"discount": 0, "horizon": 1, "runs": 1}, {"value": -1}),
        ({"belief": "tiger-left"}, {"best_actions": ["open-right"]}),
    ],
)
def test_edge_cases(changes, expected, has_figure):
    report = analyze(11, **changes)
    assert {name: report["quantities"][name] for name in expected} == expected
    assert has_figure(report)


def test_a_loose_tolerance_is_said_to_blur_the_differences():
    assert "may be off by" in analyze(11, tolerance=0.01)["interpretation"]
