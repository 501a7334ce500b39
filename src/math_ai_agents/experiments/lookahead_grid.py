"""A grid of look-aheads and step sizes, and the two batch learners, all on the same games."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

import numpy as np
from numpy.random import Generator

from math_ai_agents.compiled import compiled, stop_if_interrupted
from math_ai_agents.experiments.bands import log_checkpoints
from math_ai_agents.experiments.prediction import PredictionTask
from math_ai_agents.experiments.runs import many_runs
from math_ai_agents.methods.batch import batch_monte_carlo, batch_td
from math_ai_agents.methods.multi_step import (
    n_step_td,
    offline_lambda_return,
    td_lambda,
    true_online_td_lambda,
)
from math_ai_agents.worlds.experience import Experience
from math_ai_agents.worlds.sampler import UNLIMITED, joined
from math_ai_agents.worlds.values import Floats, Ints

Method = Literal["n-step", "td-lambda", "true-online", "lambda-return"]
METHODS = get_args(Method)
BATCH_CHECKPOINTS = 7


class Grid(NamedTuple):
    """What to try. A last look-ahead of infinity stands for Monte Carlo."""

    method: int  # a position in METHODS
    lookaheads: Floats  # each n, or each λ
    alphas: Floats
    kept: int  # the position of the step size whose final values are kept
    discount: float


@dataclass(frozen=True)
class GridRuns:
    """Errors are root mean squares over the states that the policy can visit."""

    error: Floats  # [run, look-ahead, step size], averaged over the ends of all games
    final: Floats  # [run, look-ahead, visited state] -> the signed error after the last game
    games: Ints  # the checkpoints of the batch learners
    batch_td: Floats  # [run, checkpoint]
    batch_monte_carlo: Floats


@compiled
def _learn(values: Floats, game: Experience, grid: Grid, lookahead: float, alpha: float) -> None:
    if grid.method == 0 or lookahead == np.inf:
        n_step_td(values, game, int(min(lookahead, UNLIMITED)), alpha, grid.discount)
    elif grid.method == 1:
        td_lambda(values, game, lookahead, alpha, grid.discount)
    elif grid.method == 2:
        true_online_td_lambda(values, game, lookahead, alpha, grid.discount)
    else:
        offline_lambda_return(values, game, lookahead, alpha, grid.discount)


@compiled
def _try_grid(
    steps: Experience, ends: Ints, grid: Grid, start: Floats, scored: Ints, truth: Floats
) -> tuple[Floats, Floats]:
    """One run. `truth`, the true values of the `scored` states, is not given to a learner."""
    error = np.zeros((len(grid.lookaheads), len(grid.alphas)))
    final = np.empty((len(grid.lookaheads), len(scored)))
    for row, lookahead in enumerate(grid.lookaheads):
        for column, alpha in enumerate(grid.alphas):
            values, first = start.copy(), 0
            for end in ends:
                stop_if_interrupted()
                game = Experience(
                    steps.state[first:end],
                    steps.action[first:end],
                    steps.reward[first:end],
                    steps.next_state[first:end],
                    steps.terminated[first:end],
                    steps.truncated[first:end],
                )
                _learn(values, game, grid, lookahead, alpha)
                first, squares = end, 0.0
                for index, state in enumerate(scored):
                    squares += (values[state] - truth[index]) ** 2
                error[row, column] += np.sqrt(squares / len(scored)) / len(ends)
            if column == grid.kept:
                for index, state in enumerate(scored):
                    final[row, index] = values[state] - truth[index]
    return error, final


def grid_runs(
    task: PredictionTask,
    method: Method,
    lookaheads: Sequence[float],
    alphas: Sequence[float],
    kept_alpha: float,
    start: Floats,
    episodes: int,
    runs: int,
    seed: int,
) -> GridRuns:
    """Each look-ahead, and then Monte Carlo, at each step size, from the values `start`."""
    rows, columns = np.array([*lookaheads, np.inf]), np.array(alphas, float)
    grid = Grid(METHODS.index(method), rows, columns, alphas.index(kept_alpha), task.discount)
    scored, games = np.flatnonzero(task.visited), log_checkpoints(episodes, BATCH_CHECKPOINTS)
    truth = task.true_values[scored]

    def run(rng: Generator) -> tuple[Floats, ...]:
        steps = joined(task.play(rng, episodes=episodes))
        ends = np.flatnonzero(steps.terminated | steps.truncated) + 1
        batches = [Experience._make(column[:end] for column in steps) for end in ends[games - 1]]
        settled = np.array(
            [[f(start, b, task.discount) for b in batches] for f in (batch_td, batch_monte_carlo)]
        )
        batch_errors = np.sqrt(np.mean((settled[..., scored] - truth) ** 2, axis=-1))
        return *_try_grid(steps, ends, grid, start, scored, truth), *batch_errors

    error, final, td, monte_carlo = map(np.array, zip(*many_runs(run, runs, seed), strict=True))
    return GridRuns(error, final, games, td, monte_carlo)


def bias_and_variance(errors: Floats) -> tuple[Floats, Floats]:
    """Split the mean square of `errors[run, ..., state]` into squared bias and variance.

    The square of a mean over runs holds 1/runs of the variance too, which is taken out here.
    """
    variance = errors.var(axis=0, ddof=1).mean(axis=-1)
    squared_bias = (errors.mean(axis=0) ** 2).mean(axis=-1) - variance / len(errors)
    return np.maximum(squared_bias, 0), variance
