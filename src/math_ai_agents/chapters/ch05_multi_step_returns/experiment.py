"""Chapter 5's inputs, and its grid of runs scored: the best settings, and each error's parts."""

from typing import Annotated, Any, Self

import numpy as np
from numpy.random import Generator
from pydantic import Field, model_validator

from math_ai_agents.chapters.ch05_multi_step_returns.grid import (
    EVERY_VISIT,
    FIRST_VISIT,
    METHODS,
    Grid,
    Method,
    try_grid,
)
from math_ai_agents.chapters.common.world_inputs import PredictionInputs
from math_ai_agents.errors import InputError, check_limit
from math_ai_agents.experiments.bands import log_checkpoints
from math_ai_agents.experiments.limits import MAX_TOTAL_STEPS
from math_ai_agents.experiments.prediction import PredictionTask
from math_ai_agents.experiments.runs import many_runs, stacked
from math_ai_agents.methods.batch import batch_monte_carlo, batch_td
from math_ai_agents.methods.multi_step.target_moments import lambda_moments, n_step_moments
from math_ai_agents.reports.inputs import ONE_OR_MORE, Runs, Seed, Slider
from math_ai_agents.values import Bools, Floats, Ints
from math_ai_agents.worlds.experience import Experience, part_of
from math_ai_agents.worlds.sampler import joined

ALPHAS = [0.005, 0.01, 0.02, 0.03, *(k / 20 for k in range(1, 21))]
BATCH_CHECKPOINTS = 7
MAX_RUN_STEPS = 10_000_000
MAX_KEPT = 50_000_000
BLOWN_UP = 10  # times the largest true value, starting value, reward or spread of returns

StepSize = Annotated[float, Field(gt=0, le=1)]


class MultiStepInputs(PredictionInputs):
    method: Method = Field(
        "n-step", description="The learner. Monte Carlo is always run beside it."
    )
    n: Annotated[list[Annotated[int, Field(ge=1, le=10_000)]], ONE_OR_MORE] = Field(
        [2**power for power in range(10)],
        min_length=1,
        max_length=20,
        description="For `n-step`: how many real rewards a target holds.",
    )
    lambdas: Annotated[list[Annotated[float, Field(ge=0, le=1)]], ONE_OR_MORE] = Field(
        [0, 0.4, 0.8, 0.9, 0.95, 0.975, 0.99, 1],
        min_length=1,
        max_length=20,
        description="For the other methods: λ, the weight that each further step keeps.",
    )
    alphas: Annotated[list[StepSize], ONE_OR_MORE] = Field(
        ALPHAS, min_length=1, max_length=100, description="The step sizes to try."
    )
    alpha: Annotated[StepSize, Slider(0.01, 1, log=True)] = Field(
        0.1, description="The step size at which the error is split. It is tried as well."
    )
    episodes: Annotated[int, Slider(1, 50, log=True)] = Field(
        10, ge=1, le=10**6, description="Episodes in each run. The error is read after every one."
    )
    initial_value: Annotated[float, Slider(-2, 2, 0.25)] = Field(
        0, ge=-1e12, le=1e12, description="What every value starts at."
    )
    runs: Runs = 100
    seed: Seed = 0

    @model_validator(mode="after")
    def _lambdas_are_used(self) -> Self:
        if self.method == "n-step" and "lambdas" in self.model_fields_set:
            raise InputError("lambdas: n-step has no λ. Set `method` too, such as td-lambda.")
        return self

    @property
    def lookaheads(self) -> list[Any]:
        return sorted(self.n if self.method == "n-step" else self.lambdas)

    @property
    def step_sizes(self) -> list[float]:
        return sorted({*self.alphas, self.alpha})


def _check_work(inputs: MultiStepInputs, task: PredictionTask) -> None:
    world, rows, columns = task.world, len(inputs.lookaheads) + 1, len(inputs.step_sizes)
    advice = (
        f"An episode here lasts {task.episode_length:,.1f} steps on average. Ask for fewer "
        "episodes, runs or settings."
    )
    steps = inputs.episodes * task.episode_length
    check_limit("Steps in one run", steps, MAX_RUN_STEPS, advice)
    per_step = 1.0
    if inputs.method in ("td-lambda", "true-online"):
        # A trace fades to nothing in about 40 / (1 − γλ) steps.
        lifetime = 40 / np.maximum(1 - task.discount * np.array(inputs.lookaheads), 1e-9)
        per_step = np.minimum(lifetime, min(task.visited.sum(), task.episode_length)).mean()
    per_episode = task.episode_length * per_step + min(task.visited.sum(), steps)
    updates = inputs.runs * inputs.episodes * rows * columns * per_episode
    check_limit("Updates over the whole grid", updates, MAX_TOTAL_STEPS, advice)
    kept = inputs.runs * rows * (columns + task.visited.sum())
    check_limit("Errors to keep over all runs", kept, MAX_KEPT, "Lower runs.")
    if inputs.method == "n-step":
        work = max(inputs.n) * len(world.probability)
        check_limit("The largest n × the world's outcomes", work, 2e9, "Lower n.")


def _renumbered(steps: Experience, scored: Ints, n_states: int) -> tuple[Experience, Bools]:
    """The steps with only the states that they meet, numbered from 0, and which those are.

    A run's work then does not grow with the parts of the world that it never sees.
    """
    met = np.zeros(n_states, bool)
    met[steps.state] = met[steps.next_state[~steps.terminated]] = True
    number = np.maximum(np.cumsum(met) - 1, 0).astype(steps.state.dtype)
    steps = steps._replace(state=number[steps.state], next_state=number[steps.next_state])
    return steps, met[scored]


def held_out(errors: Floats) -> Floats:
    """Each of `errors[run, ..., step size]` at the step size that is best on the other runs.

    A step size scored on the runs that chose it would look better than it is.
    """
    others = errors.sum(axis=0) - errors if len(errors) > 1 else errors
    chosen = np.nan_to_num(others, nan=np.inf).argmin(axis=-1, keepdims=True)
    return np.take_along_axis(errors, chosen, axis=-1)[..., 0]


def bias_and_variance(errors: Floats) -> tuple[Floats, Floats]:
    """Split the mean square of `errors[run, ..., state]` into squared bias and variance.

    The square of a mean over runs holds 1/runs of the variance too, which is taken out here.
    """
    variance = errors.var(axis=0, ddof=1).mean(axis=-1)
    squared_bias = (errors.mean(axis=0) ** 2).mean(axis=-1) - variance / len(errors)
    return np.maximum(squared_bias, 0), variance


class Study:
    """There is a row for each look-ahead, and a last one for Monte Carlo.

    An error is a root mean square over the states that the policy can visit. Those of the grid
    are averaged over the ends of all episodes.
    """

    def __init__(self, inputs: MultiStepInputs) -> None:
        self.inputs, self.task = inputs, inputs.task()
        _check_work(inputs, self.task)
        self.symbol = "n" if inputs.method == "n-step" else "λ"
        self.names = [*(f"{self.symbol} = {each:g}" for each in inputs.lookaheads), "Monte Carlo"]
        self.start = np.where(inputs.world.terminal, 0.0, inputs.initial_value)
        self.first_error = (self.start - self.task.true_values)[self.task.visited]
        self.starting_error = float(np.sqrt(np.mean(self.first_error**2)))
        self.targets = self._targets()

        self.checkpoints = log_checkpoints(inputs.episodes, BATCH_CHECKPOINTS)
        kept, sizes = inputs.step_sizes.index(inputs.alpha), np.array(inputs.step_sizes, float)
        rows = np.array([*inputs.lookaheads, EVERY_VISIT, FIRST_VISIT])
        self.grid = Grid(METHODS.index(inputs.method), rows, sizes, kept, inputs.discount)
        runs = many_runs(self._run, inputs.runs, inputs.seed)
        errors, final, self.batch_td, self.batch_monte_carlo = stacked(runs)
        self.errors, self.first_visit = self._sound(errors[:, :-1]), errors[:, -1]

        self.tuned = held_out(self.errors)  # [run, row] -> the error at the row's best step size
        self.best = int(np.nanargmin(self.tuned.mean(axis=0)))
        best_columns = np.nan_to_num(self.errors.mean(axis=0), nan=np.inf).argmin(axis=1)
        self.alphas = np.where(np.isnan(self.tuned[0]), np.nan, sizes[best_columns])  # [row]
        blown = np.isnan(self.errors[0, :, kept, None])
        self.split = None  # [row] -> the squared bias and variance of the last values, at `alpha`
        if inputs.runs > 1:
            self.split = bias_and_variance(np.where(blown, np.nan, final[:, :-1]))

    def _run(self, rng: Generator) -> tuple[Floats, ...]:
        """`try_grid`'s two results, and each batch learner's error at the checkpoints."""
        task, scored = self.task, np.flatnonzero(self.task.visited)
        steps = joined(task.play(rng, episodes=self.inputs.episodes))
        steps, met = _renumbered(steps, scored, len(self.start))
        table, truth = self.start[scored[met]], task.true_values[scored[met]]
        unmet = len(scored) - len(table), float(np.sum(self.first_error[~met] ** 2))
        ends = np.flatnonzero(steps.terminated | steps.truncated) + 1
        batches = [part_of(steps, slice(end)) for end in ends[self.checkpoints - 1]]
        settled = np.array(
            [[f(table, b, task.discount) for b in batches] for f in (batch_td, batch_monte_carlo)]
        )
        batch_errors = np.sqrt((np.sum((settled - truth) ** 2, axis=-1) + unmet[1]) / len(scored))
        final = np.tile(self.first_error, (len(self.grid.lookaheads), 1))
        error, final[:, met] = try_grid(steps, ends, self.grid, table, truth, unmet)
        return error, final, *batch_errors

    def _sound(self, errors: Floats) -> Floats:
        """The errors by [run, row, step size], with NaN in every run where any run blew up."""
        task, world = self.task, self.task.world
        taken = (task.policy > 0) & task.visited[world.pair_state]
        paid = world.reward[taken[world.outcome_pair]]
        # Where a whole return's variance is infinite, that of a cut episode is about this.
        variance = np.nan_to_num(self.targets[1][-1], posinf=task.episode_length * np.max(paid**2))
        sizes = (task.largest_value, self.start, paid, np.sqrt(variance))
        sound = errors <= BLOWN_UP * max(np.abs(each).max() for each in sizes)
        sound[:, -1] = True  # Monte Carlo only ever moves towards returns that really happened
        return np.where(sound.all(axis=0), errors, np.nan)

    def _targets(self) -> tuple[Floats, Floats]:
        """[row] -> the exact squared bias and variance of a target read from the starting table."""
        task, lookaheads = self.task, self.inputs.lookaheads
        fixed = task.world, task.policy, task.discount, self.start
        if self.inputs.method == "n-step":
            moments = list(n_step_moments(*fixed, lookaheads))
        else:
            moments = [lambda_moments(*fixed, lam) for lam in lookaheads]
        mean, variance = np.swapaxes([*moments, lambda_moments(*fixed, 1.0)], 0, 1)
        squared_bias = (mean - task.true_values) ** 2
        return squared_bias[:, task.visited].mean(axis=1), variance[:, task.visited].mean(axis=1)
