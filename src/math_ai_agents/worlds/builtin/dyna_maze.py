"""The maze of Sutton and Barto (2nd edition, Example 8.1), with an optional door of our own."""

from math_ai_agents.errors import InputError, shown
from math_ai_agents.worlds.builtin._grids import Cell, grid_world
from math_ai_agents.worlds.world import World

_GOAL, _DOOR = (0, 8), (0, 7)
_WALLS = ((1, 2), (2, 2), (3, 2), (4, 5), (1, 7), (2, 7))


def build(door: str = "none") -> World:
    """Reaching the goal pays 1. The way round the walls takes 14 steps.

    The wall left of the goal may be a door. "open" makes a way of 10 steps. "shut" blocks it like
    the wall, but keeps its cell as a state, so that the two mazes have the same states.
    """
    if not isinstance(door, str) or door not in ("none", "shut", "open"):
        raise InputError(f"options.door: found {shown(door)}; expected 'none', 'shut' or 'open'.")

    def rule(cell: Cell, reached: Cell) -> tuple[Cell, float]:
        return (cell if reached == _DOOR and door == "shut" else reached), float(reached == _GOAL)

    walls = (*_WALLS, _DOOR) if door == "none" else _WALLS
    return grid_world((6, 9), (2, 0), rule, goals=[_GOAL], walls=walls)
