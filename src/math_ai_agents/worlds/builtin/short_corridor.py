"""The short corridor with switched actions (Sutton and Barto, 2nd edition, Example 13.1)."""

from math_ai_agents.worlds.building import from_outcomes
from math_ai_agents.worlds.world import World

LANDINGS = {"left": (0, 2, 1), "right": (1, 0, 3)}


def build() -> World:
    """Three cells and then the exit, at −1 a step. In the middle cell the controls are swapped."""
    return from_outcomes(
        (state, action, landing, 1.0, -1.0, landing == 3)
        for action, landings in LANDINGS.items()
        for state, landing in enumerate(landings)
    )
