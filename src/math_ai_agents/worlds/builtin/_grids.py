"""What the grid worlds share: cells, four moves, and a layout to draw."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace

import numpy as np

from math_ai_agents.worlds.building import Outcome, from_outcomes
from math_ai_agents.worlds.world import Layout, World

Cell = tuple[int, int]
MOVES = {"up": (-1, 0), "right": (0, 1), "down": (1, 0), "left": (0, -1)}


def grid_world(
    shape: Cell,
    start: Cell,
    rule: Callable[[Cell, Cell], tuple[Cell, float]],
    goals: Collection[Cell] = (),
    walls: Collection[Cell] = (),
    pits: Collection[Cell] = (),
) -> World:
    """A deterministic grid whose states are named "row,column", from the top left.

    `rule(cell, reached)` gives the landing and the reward; a blocked move reaches its own cell.
    A pit can be reached but is not a state, so the rule must land elsewhere.
    """
    cells = (cell for cell in np.ndindex(shape) if cell not in walls and cell not in pits)
    names = {cell: f"{cell[0]},{cell[1]}" for cell in cells}

    def outcomes() -> Iterator[Outcome]:
        for row, column in (cell for cell in names if cell not in goals):
            for action, (down, right) in MOVES.items():
                cell, ahead = (row, column), (row + down, column + right)
                landing, reward = rule(cell, ahead if ahead in names or ahead in pits else cell)
                yield names[cell], action, names[landing], 1.0, reward, landing in goals

    world = from_outcomes(outcomes(), names[start], states=names.values())
    return replace(world, layout=Layout(shape, np.array(list(names)), ("↑", "→", "↓", "←")))
