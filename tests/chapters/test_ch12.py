"""Chapter 12 against Example 8.1 of Sutton and Barto, 2nd edition, and against hand results."""

import numpy as np
import pytest

from math_ai_agents import InputError, analyze, load_world, solve
from math_ai_agents.chapters.ch12_planning_with_a_model.experiment import (
    AgentRuns,
    Design,
    PlanningInputs,
)
from math_ai_agents.experiments.policy_scores import typical_length

MAZE = load_world("dyna-maze")


def agents(**changes):
    return analyze(12, **changes)["quantities"]["agents"]


def test_the_maze():
    """47 states, as in the book, and 14 steps. A separate solve gives a random walk 868.7."""
    solution = solve(MAZE, 0.95, 1e-10)
    assert MAZE.n_states == 47
    assert solution.start_value == pytest.approx(0.95**13, abs=1e-9)
    assert typical_length(solution, 10**11) == pytest.approx(868.7254, abs=0.01)


@pytest.mark.slow
@pytest.mark.parametrize(("n", "episodes", "tolerance"), [(0, 25, 3), (5, 5, 1), (50, 3, 1)])
def test_figure_8_2(n, episodes, tolerance):
    """The book's episodes to near-optimal play, read as the first whose mean is under 25 steps."""
    given = {"world": MAZE, "discount": 0.95, "episodes": 30, "max_steps": 10**6, "runs": 300}
    design = Design(PlanningInputs.parse(given | {"memory": "latest", "depth": 0}))
    steps = AgentRuns(design, "dyna-q", n).steps.mean(axis=0)
    assert np.argmax(steps < 25) + 1 == pytest.approx(episodes, abs=tolerance)
    assert steps[0] == pytest.approx(868.7, abs=3 * 789 / np.sqrt(300))


def test_only_the_bonus_finds_a_door_that_opens():
    """The way round takes 14 steps and the door 10. A door believed shut is a row wholly wrong."""
    plain, plus = agents(case="changed")
    assert (plain["real_value"], plain["row_error"]) == pytest.approx((0.95**13, 1))
    assert (plus["real_value"], plus["row_error"]) == pytest.approx((0.95**9, 0))


def test_a_model_that_ignores_chance_is_worse_than_none_and_counts_are_better():
    none, wrong = agents(case="transfer")
    (right,) = agents(case="transfer", memory="counts", planning_steps=10)
    assert wrong["real_value"] < none["real_value"] < right["real_value"]
    assert wrong["believed_value"] > 2 * wrong["real_value"]
    assert wrong["row_error"] == pytest.approx(2 / 3)  # one of three equal outcomes is kept


def test_a_plan_that_loops_is_reported():
    report = analyze(12, world="cliff", discount=1, episodes=2, planning_steps=0, runs=5)
    assert report["quantities"]["best_real_value"] is None
    assert report["quantities"]["agents"][0]["loop_share"] == 1


def test_another_world_drops_the_later_one():
    assert len(agents(case="changed", world="asteroid-hop", runs=2, episodes=3)) == 2


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"later_world": "cliff"}, "Only later_world has the states '0,7', '0,9'"),
        (
            {
                "world": "random-walk",
                "later_world": {"name": "asteroid-hop", "options": {"goal": 6}},
            },
            r"State 0 has the actions \(none\) in world, but 'THRUST', 'JUMP' in later_world",
        ),
        ({"later_episodes": 5}, "needs a `later_world`"),
        ({"planners": ["dyna-q", "dyna-q-plus", "prioritised-sweeping"]}, "limit of 8"),
        ({"planning_steps": 10_000, "episodes": 10_000}, "Updates over all runs"),
        ({"runs": 10**5}, "Values to keep"),
    ],
)
def test_refusals(changes, message):
    with pytest.raises(InputError, match=message):
        analyze(12, **changes)


@pytest.mark.slow
def test_the_figures_in_the_worked_solutions():
    """These pin solutions/ch12.md to the seeded runs that it quotes."""
    more = agents(planning_steps=[50, 500], runs=100)
    assert [each["optimal_share"] for each in more] == [0.68, 0.66]
    opened, shut = ({"name": "dyna-maze", "options": {"door": door}} for door in ("open", "shut"))
    for memory, steps in (("latest", 15_800), ("counts", 25_200)):
        changes = {"world": opened, "later_world": shut, "memory": memory, "planners": "dyna-q"}
        assert agents(case="changed", **changes)[0]["real_steps"] == pytest.approx(steps, abs=50)
    calm, restless = (
        agents(case="changed", planners="dyna-q-plus", bonus=bonus, runs=3)[0]
        for bonus in (0.001, 0.01)
    )
    assert restless["real_steps"] > 30 * calm["real_steps"]
    assert (restless["optimal_share"], restless["row_error"]) == (1, 0)


def test_a_deep_search_of_the_wrong_model_promises_a_lake_with_no_slips():
    earned, promised, *_ = analyze(12, case="transfer")["panels"][2]["series"]
    assert promised["y"][-1] == pytest.approx(0.95**5)  # the goal is six steps away
    assert round(earned["y"][-1], 2) == 0.03


def test_the_later_world_is_matched_by_name():
    fields = ("state", "action", "next_state", "probability", "reward", "terminated")
    steps = [
        ("a", "go", "b", 1, 0, False),
        ("b", "go", "end", 1, 1, True),
        ("b", "back", "a", 1, 0, False),
    ]
    rows = [dict(zip(fields, step, strict=True)) for step in steps]
    found = [
        agents(world=rows, later_world={"transitions": later, "start": "a"}, runs=2)
        for later in (rows, rows[::-1])
    ]
    assert found[0] == found[1]
