"""Cliff walking, from Sutton and Barto (2nd edition, Example 6.6)."""

from math_ai_agents.worlds.builtin._grids import Cell, grid_world
from math_ai_agents.worlds.world import World

_START, _GOAL = (3, 0), (3, 11)


def build() -> World:
    """Every step costs 1. Stepping off the cliff costs 100 and leads back to the start.

    The cliff is the bottom row between the start and the goal. Nobody ever stands there, so its
    cells are not states.
    """

    def rule(cell: Cell, reached: Cell) -> tuple[Cell, float]:
        return (_START, -100.0) if reached in cliff else (reached, -1.0)

    cliff = {(3, column) for column in range(1, 11)}
    return grid_world((4, 12), _START, rule, goals=[_GOAL], pits=cliff)
