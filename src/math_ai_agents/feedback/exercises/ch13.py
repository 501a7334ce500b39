"""Chapter 13's exercise: counting a model, two kinds of doubt, and a pessimist's backup."""

import math
from collections.abc import Sequence
from typing import Any

from math_ai_agents.feedback.exercise import Exercise, Mistake, Run, Switches

EXERCISE = Exercise(13, "a model from logs", run={"runs": 20})

Step = tuple[int, str, float, int, bool]
Outcome = tuple[float, int, float, bool]


def _in_order(model: Any) -> list[Any]:
    rows = ((*row, *outcome) for row in model for outcome in model[row])
    listed = [(s, a, after, bool(done), p, r) for s, a, p, after, r, done in rows]
    return [[s, a, (p, after, r, done)] for s, a, after, done, p, r in sorted(listed)]


@EXERCISE.task(
    Mistake(
        "wrong-total",
        "A pair's probabilities must add up to 1, so each count is a share of the tries of that "
        "action at that state. Another total mixes the agent's habits into the rules.",
        praise="Each pair's probabilities add up to 1.",
        forms=("state", "log", "none"),
    ),
    Mistake(
        "reward-not-averaged",
        "An outcome that came up more than once may have paid different amounts. The model needs "
        "what it pays on average.",
        forms=("last", "first", "sum"),
    ),
    Mistake(
        "merges-endings",
        "Reaching a state with the episode over is not the same outcome as reaching it with the "
        "episode still going: only one of them has a future.",
    ),
    inputs=[
        [(0, "a", 0.0, 1, False), (0, "a", 0.0, 1, False), (0, "a", 0.0, 2, False)],
        [(0, "a", 0.0, 1, False), (0, "b", 0.0, 1, False), (1, "a", 1.0, 2, True)],
        [(0, "a", 1.0, 1, True), (0, "a", 4.0, 1, True)],
        [(0, "a", 0.0, 1, False), (0, "a", 0.0, 1, True)],
        [(0, "a", 1.0, 1, False), (0, "a", 7.0, 2, True), (0, "a", 4.0, 1, False)],
    ],
    read=_in_order,
)
def count_model(on: Switches, steps: Sequence[Step]) -> dict[tuple[int, str], list[Outcome]]:
    groups: dict[Any, list[Step]] = {}
    for step in steps:
        state, action, _, next_state, done = step
        groups.setdefault(
            (state, action, next_state, done and "merges-endings" not in on), []
        ).append(step)
    model: dict[tuple[int, str], list[Outcome]] = {}
    for (state, action, next_state, _), group in groups.items():
        total = sum(step[:2] == (state, action) for step in steps)
        if "wrong-total:state" in on:
            total = sum(step[0] == state for step in steps)
        elif "wrong-total" in on:
            total = len(steps) if "wrong-total:log" in on else 1
        rewards = [step[2] for step in group]
        reward = sum(rewards) / (1 if "reward-not-averaged:sum" in on else len(rewards))
        if on & {"reward-not-averaged:last", "reward-not-averaged:first"}:
            reward = rewards[-1 if "reward-not-averaged:last" in on else 0]
        outcome = len(group) / total, next_state, reward, group[-1][4]
        model.setdefault((state, action), []).append(outcome)
    return model


@EXERCISE.task(
    Mistake(
        "no-union-bound",
        "Every pair gets the whole risk. Each is then another chance to be wrong, and the model as "
        "a whole fails far more often than you promised.",
        praise="The pairs share the risk.",
    ),
    Mistake(
        "half-radius",
        "You give half of the radius. That is the ε of chapter 14, the probability that has moved; "
        "the radius counts it both where it left and where it arrived.",
    ),
    Mistake(
        "wrong-subsets",
        "The bound guards against an error in every set of outcomes except the empty one and the "
        "full one, whose probabilities are known. You count some other number of sets.",
        forms=("all", "two"),
    ),
    inputs=[(200, 2, 1, 0.05), (200, 2, 20, 0.05), (3_000, 11, 20, 0.01)],
)
def weissman_radius(on: Switches, visits: int, outcomes: int, rows: int, risk: float) -> float:
    subsets = 2**outcomes - 2
    if "wrong-subsets" in on:
        subsets = 2**outcomes if "wrong-subsets:all" in on else 2
    logarithm = math.log(subsets * (1 if "no-union-bound" in on else rows) / risk)
    return math.sqrt(2 * logarithm / visits) / (2 if "half-radius" in on else 1)


@EXERCISE.task(
    Mistake(
        "confidence-for-risk",
        "You used the confidence where the risk belongs. That keeps only the chances under which "
        "the run was very likely, when all that were not very unlikely must be kept.",
    ),
    Mistake(
        "untried-is-known",
        "A pair that was never tried has shown no surprise, but it has shown nothing else either. "
        "All of its probability is unseen.",
        praise="A pair that was never tried could do anything.",
    ),
    Mistake(
        "approximate-form",
        "This is the approximation for many visits. It is safe, but too large for a rare pair.",
    ),
    inputs=[(10, 0.05), (500, 0.05), (1, 0.25), (0, 0.05)],
)
def unseen_mass(on: Switches, visits: int, risk: float) -> float:
    if visits == 0:
        return 0.0 if "untried-is-known" in on else 1.0
    if "confidence-for-risk" in on:
        risk = 1 - risk
    if "approximate-form" in on:
        return min(-math.log(risk) / visits, 1)
    return 1 - risk ** (1 / visits)


@EXERCISE.task(
    Mistake(
        "unseen-worth-nothing",
        "You value the unseen share at 0. Where steps can cost something, that is hope and not "
        "pessimism.",
    ),
    Mistake(
        "reward-for-return",
        "You charge the unseen share one bad step. It could lead somewhere that charges the same "
        "at every step, for ever.",
        praise="An unseen outcome may go on costing for ever.",
    ),
    Mistake(
        "game-never-ends",
        "You pay the lowest reward for ever, even when it is a gain. Then the worst that can "
        "happen is that the episode ends at once.",
    ),
    Mistake(
        "mass-added",
        "The known outcomes keep all their probability, so with the unseen share the total adds up "
        "to more than 1.",
    ),
    Mistake(
        "terminal-leak",
        "Nothing follows an outcome that is done, whatever its next state is worth.",
    ),
    inputs=[
        ([(1.0, 1, 4.0, True)], 0.25, [0.0, 0.0], 0.5, 0.0),
        ([(1.0, 1, 4.0, True)], 0.0, [0.0, 8.0], 0.5, 0.0),
        ([(1.0, 1, 0.0, True)], 0.25, [0.0, 0.0], 0.5, -1.0),
        ([(1.0, 1, 4.0, True)], 0.25, [0.0, 0.0], 0.5, 1.0),
        ([(0.6, 0, -1.0, False), (0.4, 1, 2.0, True)], 0.1, [3.0, 5.0], 0.9, -2.0),
        ([(0.7, 1, 1.0, False), (0.3, 2, 0.0, False)], 0.2, [3.0, 5.0, -4.0], 0.8, -1.0),
    ],
)
def pessimistic_value(
    on: Switches,
    outcomes: Sequence[Outcome],
    unseen: float,
    values: Sequence[float],
    gamma: float,
    lowest_reward: float,
) -> float:
    known = sum(
        chance * (reward + gamma * values[state] * (not done or "terminal-leak" in on))
        for chance, state, reward, done in outcomes
    )
    floor = min(lowest_reward, lowest_reward / (1 - gamma))
    if "reward-for-return" in on:
        floor = lowest_reward
    elif "game-never-ends" in on:
        floor = lowest_reward / (1 - gamma)
    elif "unseen-worth-nothing" in on:
        floor = 0
    return known * (1 if "mass-added" in on else 1 - unseen) + unseen * floor


@EXERCISE.prediction("Does a plan from 100 steps promise more than it earns?")
def _promises_too_much(run: Run) -> tuple[bool, str]:
    first = run["optimism"][0]
    return first["gap"] > 0, (
        f"On average it promises {first['promised']:.3f} and earns {first['earned']:.3f}. Planning "
        "picks the pairs that were lucky."
    )


@EXERCISE.prediction("Is Weissman's bound on V*(0) below 1?")
def _weissman_is_useful(run: Run) -> tuple[bool, str]:
    bound = run["weissman_bound"]
    return bound < 1, f"It is ± {bound:.2f}, for a value of {run['true_start_value']:.2f}."
