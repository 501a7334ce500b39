"""Asteroid Hop: creep towards the last asteroid, or jump and risk a misfire."""

from collections.abc import Iterator

from math_ai_agents.worlds.building import Outcome, from_outcomes
from math_ai_agents.worlds.builtin import number_option, whole_option
from math_ai_agents.worlds.world import World


def build(jump_probability: float = 0.6, misfire: int = 2, goal: int = 10) -> World:
    """THRUST moves one up. JUMP moves three up, or else `misfire` down. The goal pays 1."""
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
