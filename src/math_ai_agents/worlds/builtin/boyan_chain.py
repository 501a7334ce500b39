"""The chain of Boyan (2002), whose values four tent-shaped features fit exactly."""

from math_ai_agents.worlds.building import Outcome, from_outcomes
from math_ai_agents.worlds.builtin import whole_option
from math_ai_agents.worlds.world import World


def build(start: int = 12) -> World:
    """Each step goes one or two states down, for −3. From state 1 the last step costs 2."""
    top = whole_option(start, "start", 1, 100_000)
    outcomes: list[Outcome] = [(1, "go", 0, 1.0, -2.0, True)]
    for state in range(2, top + 1):
        outcomes += [(state, "go", state - hop, 0.5, -3.0, state == hop) for hop in (1, 2)]
    return from_outcomes(outcomes, start=top)
