"""A constructed assistant that calls a tool, and may retry, verify, escalate or submit."""

from collections.abc import Iterator

from math_ai_agents.worlds.building import Outcome, from_outcomes
from math_ai_agents.worlds.builtin import number_option
from math_ai_agents.worlds.world import World

CALL_COST = -0.05
ENDINGS = {"right": 1.0, "wrong": -1.0, "handed over": 0.3}


def build(draft_right: float = 0.7, outage_clears: float = 0.1) -> World:
    """A right answer pays 1, a wrong one −1 and a hand-over 0.3. Each further call costs 0.05.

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
