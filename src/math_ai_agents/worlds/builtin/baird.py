"""Baird's counterexample (Sutton and Barto, 2nd edition, Figure 11.1)."""

from math_ai_agents.worlds.building import Outcome, from_outcomes
from math_ai_agents.worlds.world import World


def build() -> World:
    """`dashed` lands on any of 1 to 6, and `solid` on 7. Nothing pays, and nothing ends."""
    outcomes: list[Outcome] = []
    for state in range(1, 8):
        outcomes += [(state, "dashed", landing, 1 / 6, 0.0, False) for landing in range(1, 7)]
        outcomes.append((state, "solid", 7, 1.0, 0.0, False))
    return from_outcomes(outcomes, start=dict.fromkeys(range(1, 8), 1 / 7))
