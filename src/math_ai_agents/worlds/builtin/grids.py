"""Worlds that can be drawn as a grid. Examples and figures are Sutton and Barto's (2nd edition)."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace

import numpy as np

from math_ai_agents.worlds.building import Outcome, from_outcomes
from math_ai_agents.worlds.builtin.options import number_option, whole_option, word_option
from math_ai_agents.worlds.pairs import Pairs
from math_ai_agents.worlds.world import Layout, World

Cell = tuple[int, int]
MOVES = {"up": (-1, 0), "right": (0, 1), "down": (1, 0), "left": (0, -1)}
ARROWS = ("↑", "→", "↓", "←")


def _grid_world(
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
    return replace(world, layout=Layout(shape, np.array(list(names)), ARROWS))


def grid_5x5() -> World:
    """The 5×5 grid (Figures 3.2 and 3.5). It never ends.

    Any move from a portal pays and lands far below it. Walking into the edge costs 1.
    """
    portals = {(0, 1): ((4, 1), 10.0), (0, 3): ((2, 3), 5.0)}

    def rule(cell: Cell, reached: Cell) -> tuple[Cell, float]:
        return portals.get(cell, (reached, -1.0 if reached == cell else 0.0))

    return _grid_world((5, 5), (0, 0), rule)


def cliff() -> World:
    """Cliff walking (Example 6.6).

    Every step costs 1. Stepping off the cliff costs 100 and leads back to the start. The cliff is
    the bottom row between the start and the goal. Nobody ever stands there, so its cells are not
    states.
    """
    start, edge = (3, 0), {(3, column) for column in range(1, 11)}

    def rule(cell: Cell, reached: Cell) -> tuple[Cell, float]:
        return (start, -100.0) if reached in edge else (reached, -1.0)

    return _grid_world((4, 12), start, rule, goals=[(3, 11)], pits=edge)


def dyna_maze(door: str = "none") -> World:
    """The maze of Example 8.1, with an optional door of our own.

    Reaching the goal pays 1. The way round the walls takes 14 steps. The wall left of the goal may
    be a door. "open" makes a way of 10 steps. "shut" blocks it like the wall, but keeps its cell as
    a state, so that the two mazes have the same states.
    """
    door, goal, doorway = word_option(door, "door", "none", "shut", "open"), (0, 8), (0, 7)

    def rule(cell: Cell, reached: Cell) -> tuple[Cell, float]:
        return (cell if reached == doorway and door == "shut" else reached), float(reached == goal)

    walls = [(1, 2), (2, 2), (3, 2), (4, 5), (1, 7), (2, 7)] + [doorway] * (door == "none")
    return _grid_world((6, 9), (2, 0), rule, goals=[goal], walls=walls)


def slippery_grid(
    size: int = 8,
    slip: float = 0.2,
    goal: str = "corner",
    step_reward: float = -1.0,
    goal_reward: float = 0.0,
) -> World:
    """A square grid of any size on which a move may slip sideways. It is constructed for teaching.

    From the top left to a goal in the far "corner" or the "centre". States count along rows. A move
    goes to one side or the other with probability `slip`, and the edge blocks it. Every step pays
    `step_reward`; the one that reaches the goal adds `goal_reward` and ends the episode.
    """
    size = whole_option(size, "size", 2, 2_000)
    slip = number_option(slip, "slip", 0, 1)
    step_reward = number_option(step_reward, "step_reward", -1e12, 1e12)
    goal_reward = number_option(goal_reward, "goal_reward", -1e12, 1e12)
    goal = word_option(goal, "goal", "corner", "centre")
    target = (size + 1) * (size - 1 if goal == "corner" else size // 2)
    cells = np.argwhere(np.ones((size, size), bool)).astype(np.int32)
    acting = np.delete(np.arange(size * size), target)
    reached = np.clip(cells[acting, None] + np.array(list(MOVES.values()), np.int32), 0, size - 1)
    neighbours = reached[..., 0] * size + reached[..., 1]
    ahead_left_right = np.array([[move, (move - 1) % 4, (move + 1) % 4] for move in range(4)])
    landing = neighbours[:, ahead_left_right].ravel()
    pairs = Pairs(
        range(size * size),
        tuple(MOVES),
        np.repeat(acting, 4),
        np.tile(np.arange(4), len(acting)),
        np.arange(0, len(landing) + 1, 3),
        landing,
        np.tile([1 - slip, slip / 2, slip / 2], 4 * len(acting)),
        np.where(landing == target, step_reward + goal_reward, step_reward),
        landing == target,
    )
    return replace(World.from_pairs(pairs), layout=Layout((size, size), cells, ARROWS))
