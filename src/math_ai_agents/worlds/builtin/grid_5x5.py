"""The 5×5 grid of Sutton and Barto (2nd edition, Figures 3.2 and 3.5). It never ends."""

from math_ai_agents.worlds.builtin._grids import Cell, grid_world
from math_ai_agents.worlds.world import World

_PORTALS = {(0, 1): ((4, 1), 10.0), (0, 3): ((2, 3), 5.0)}


def build() -> World:
    """Any move from a portal pays and lands far below it. Walking into the edge costs 1."""

    def rule(cell: Cell, reached: Cell) -> tuple[Cell, float]:
        return _PORTALS.get(cell, (reached, -1.0 if reached == cell else 0.0))

    return grid_world((5, 5), (0, 0), rule)
