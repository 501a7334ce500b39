"""One run's episodes, learned from at every look-ahead and step size."""

from typing import Literal, NamedTuple, get_args

import numpy as np

from math_ai_agents.compiled import compiled, stop_if_interrupted
from math_ai_agents.methods.multi_step import (
    first_visit_monte_carlo,
    n_step_td,
    offline_lambda_return,
    td_lambda,
    true_online_td_lambda,
)
from math_ai_agents.values import Floats, Ints
from math_ai_agents.worlds.experience import Experience
from math_ai_agents.worlds.sampler import UNLIMITED

Method = Literal["n-step", "td-lambda", "true-online", "lambda-return"]
METHODS = get_args(Method)
EVERY_VISIT, FIRST_VISIT = np.inf, -1.0  # the look-aheads that stand for Monte Carlo


class Grid(NamedTuple):
    """What to try."""

    method: int  # a position in METHODS
    lookaheads: Floats  # each n, or each λ
    alphas: Floats
    kept: int  # the position of the step size whose final values are kept
    discount: float


@compiled
def _learn(values: Floats, episode: Experience, grid: Grid, lookahead: float, alpha: float) -> None:
    if lookahead == FIRST_VISIT:
        first_visit_monte_carlo(values, episode, alpha, grid.discount)
    elif grid.method == 0 or lookahead == EVERY_VISIT:
        n_step_td(values, episode, int(min(lookahead, UNLIMITED)), alpha, grid.discount)
    elif grid.method == 1:
        td_lambda(values, episode, lookahead, alpha, grid.discount)
    elif grid.method == 2:
        true_online_td_lambda(values, episode, lookahead, alpha, grid.discount)
    else:
        offline_lambda_return(values, episode, lookahead, alpha, grid.discount)


@compiled
def try_grid(
    steps: Experience,
    ends: Ints,
    grid: Grid,
    start: Floats,
    truth: Floats,
    unmet: tuple[int, float],
) -> tuple[Floats, Floats]:
    """[look-ahead, step size] -> the mean error; and [look-ahead, state] -> the last, signed.

    No learner is given `truth`. `unmet` is the number of scored states that these tables leave out,
    and their squared error.
    """
    scored = len(truth) + unmet[0]
    error = np.zeros((len(grid.lookaheads), len(grid.alphas)))
    final = np.empty((len(grid.lookaheads), len(truth)))
    for row, lookahead in enumerate(grid.lookaheads):
        for column, alpha in enumerate(grid.alphas):
            values, first = start.copy(), 0
            for end in ends:
                stop_if_interrupted()
                episode = Experience(
                    steps.state[first:end],
                    steps.action[first:end],
                    steps.reward[first:end],
                    steps.next_state[first:end],
                    steps.terminated[first:end],
                    steps.truncated[first:end],
                )
                _learn(values, episode, grid, lookahead, alpha)
                first, squares = end, unmet[1]
                for state, true in enumerate(truth):
                    squares += (values[state] - true) ** 2
                error[row, column] += np.sqrt(squares / scored) / len(ends)
            if column == grid.kept:
                for state, true in enumerate(truth):
                    final[row, state] = values[state] - true
    return error, final
