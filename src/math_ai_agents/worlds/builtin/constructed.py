"""Worlds that are constructed for this course."""

from collections.abc import Iterator

import numpy as np

from math_ai_agents.worlds.building import Outcome, from_columns, from_outcomes
from math_ai_agents.worlds.builtin.options import number_option, whole_option
from math_ai_agents.worlds.world import World

# action, distance as a share of the belt, probability
BELT_MOVES = ((0, 0.1, 1.0), (1, 0.3, 0.6), (1, -0.2, 0.4))
DRIFTS = (-0.037, -0.016, 0.0, 0.019, 0.034)  # uneven, so that flights do not fall into a lattice
CALL_COST = -0.05
ENDINGS = {"right": 1.0, "wrong": -1.0, "handed over": 0.3}


def asteroid_hop(jump_probability: float = 0.6, misfire: int = 2, goal: int = 10) -> World:
    """Asteroid Hop: creep towards the last asteroid, or jump and risk a misfire.

    THRUST moves one up. JUMP moves three up, or else `misfire` down. The goal pays 1.
    """
    success = number_option(jump_probability, "jump_probability", 0, 1)
    misfire = whole_option(misfire, "misfire", 0, 100_000)
    goal = whole_option(goal, "goal", 1, 100_000)

    def outcomes() -> Iterator[Outcome]:
        for state in range(goal):
            for action, move, probability in (
                ("THRUST", 1, 1.0),
                ("JUMP", 3, success),
                ("JUMP", -misfire, 1 - success),
            ):
                landing = min(max(state + move, 0), goal)
                yield state, action, landing, probability, float(landing == goal), landing == goal

    return from_outcomes(outcomes(), start=0)


def asteroid_belt(states: int = 1_000) -> World:
    """Asteroid Belt: Asteroid Hop with far more places to be than any pilot will visit.

    THRUST moves a tenth of the belt up. JUMP moves three tenths up, or misfires two down. Every
    move drifts a little. Play starts anywhere from 1 to `states`. Passing the top pays 1, and
    falling off the bottom pays −1; both end the episode.
    """
    top = whole_option(states, "states", 10, 5_000) + 1
    moves = [(a, round((far + off) * (top - 1)), p) for a, far, p in BELT_MOVES for off in DRIFTS]
    action, distance, chance = (np.tile(column, top - 1) for column in zip(*moves, strict=True))
    state = np.repeat(np.arange(1, top), len(moves))
    landing = np.clip(state + distance, 0, top)
    reward = (landing == top) - 1.0 * (landing == 0)
    start = np.pad(np.full(top - 1, 1 / (top - 1)), 1)
    names = tuple(range(top + 1)), ("THRUST", "JUMP")
    probability = chance / len(DRIFTS)
    return from_columns(*names, state, action, landing, probability, reward, reward != 0, start)


def tool_assistant(draft_right: float = 0.7, outage_clears: float = 0.1) -> World:
    """A constructed assistant that calls a tool, and may retry, verify, escalate or submit.

    A right answer pays 1, a wrong one −1 and a hand-over 0.3. Each further call costs 0.05.
    `draft_right` is the chance that an unverified draft is right, and `outage_clears` the chance
    that a retry works after two or more errors in a row.
    """
    right = number_option(draft_right, "draft_right", 0, 1)
    clears = number_option(outage_clears, "outage_clears", 0, 1)
    rules = {
        "draft": {
            "submit": {"right": right, "wrong": 1 - right},
            "verify": {"verified": right, "flagged": 1 - right},
        },
        "verified": {
            "submit": {"right": 0.96, "wrong": 0.04},
            "verify": {"verified": 0.97, "flagged": 0.03},
        },
        "flagged": {"submit": {"right": 0.1, "wrong": 0.9}, "retry": {"draft": 0.7, "error": 0.3}},
        "error": {"retry": {"draft": 0.7, "outage": 0.3}},
        "outage": {"retry": {"draft": clears, "outage": 1 - clears}},
    }

    def outcomes() -> Iterator[Outcome]:
        for state, actions in rules.items():
            for action, results in (actions | {"escalate": {"handed over": 1.0}}).items():
                for result, chance in results.items():
                    reward = ENDINGS.get(result, CALL_COST)
                    yield state, action, result, chance, reward, result in ENDINGS

    return from_outcomes(outcomes(), start={"draft": 0.6, "error": 0.4}, states=rules)
