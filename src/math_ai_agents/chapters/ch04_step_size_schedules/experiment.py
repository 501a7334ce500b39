"""Four step-size schedules that learn from the very same steps, and the constant one's theory."""

import math
from collections.abc import Callable
from itertools import compress
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.random import Generator
from pydantic import Field

from math_ai_agents.chapters.common.world_inputs import PredictionInputs
from math_ai_agents.experiments.bands import log_checkpoints, root_mean_square_band
from math_ai_agents.experiments.runs import many_runs, stacked
from math_ai_agents.experiments.td_runs import ErrorCurve
from math_ai_agents.methods.noise_floor import OutOfReach, noise_floor
from math_ai_agents.methods.noise_floor.learning_curve import exact_curve, steps_to_forget
from math_ai_agents.methods.noise_floor.step_size_design import alpha_for_noise, forgetting_exponent
from math_ai_agents.methods.td import running_average, shrinking_steps, td0
from math_ai_agents.reports.findings import Unknown
from math_ai_agents.reports.inputs import Runs, Seed, Slider
from math_ai_agents.values import Floats, Ints

SCHEDULES = ("constant", "harmonic", "polynomial", "averaged")
LEFTOVER = 0.1  # the start counts as forgotten when it adds this share of the target noise


class ScheduleInputs(PredictionInputs):
    alpha: Annotated[float, Slider(0.005, 0.7, log=True)] = Field(
        0.1, gt=0, le=1, description="α: the constant step size, which is also averaged."
    )
    power: Annotated[float, Slider(0.3, 1.2, 0.05)] = Field(
        0.7, gt=0, le=2, description="ω: a state's n-th update has the step size n^(−ω)."
    )
    initial_value: Annotated[float, Slider(-5, 5, 0.5)] = Field(
        0, ge=-1e9, le=1e9, description="Where every value starts, in reward units."
    )
    target_noise: float = Field(
        0.01, gt=0, description="The highest noise floor wanted at any state, in reward units."
    )
    steps: int = Field(200_000, ge=1, le=10**9, description="Steps in a run, not episodes.")
    runs: Runs = 100
    seed: Seed = 0


class Plan(NamedTuple):
    """The constant step that meets the target for the noise, and how long it takes."""

    alpha: float
    noise: float
    steps: int
    episodes: int
    method: str


def _attempt(compute: Callable[[], Any]) -> Any:
    try:
        return compute()
    except OutOfReach as reason:
        return Unknown(str(reason))


class Study:
    """TD(0) with steps α, 1/n and n^(−power), and the running average of the first.

    Only visited states are scored. An exact part that is out of reach is Unknown.
    """

    def __init__(self, inputs: ScheduleInputs) -> None:
        self.inputs, self.task = inputs, inputs.task()
        self.task.check_work(inputs.steps, inputs.runs * len(SCHEDULES))
        self.labels = [f"constant {inputs.alpha:g}", "1/n", f"n^(−{inputs.power:g})", "averaged"]
        self.checkpoints = log_checkpoints(inputs.steps)
        curves, self.errors, visits = stacked(many_runs(self._run, inputs.runs, inputs.seed))
        self.bands = [root_mean_square_band(curve) for curve in curves.swapaxes(0, 1)]
        self.final_error = np.sqrt(np.mean(self.errors**2, axis=0))  # [schedule, state]
        self.visits = visits.mean(axis=0)
        self.names = list(compress(inputs.world.states, self.task.visited))

        self.first_error = inputs.initial_value - self.task.true_values[self.task.visited]
        self.plan, self.floors, self.curve = map(_attempt, (self._plan, self._floors, self._curve))
        self.exponent = _attempt(lambda: forgetting_exponent(self.task.chain))

    def _run(self, rng: Generator) -> tuple[list[Floats], Floats, Ints]:
        """Errors by [schedule, checkpoint]; the last by [schedule, state]; and visits by state."""
        task, inputs = self.task, self.inputs
        tables = np.full((len(SCHEDULES), task.world.n_states), inputs.initial_value)
        constant, harmonic, polynomial, averaged = tables
        visits = np.zeros(task.world.n_states, np.int64)
        curves = [ErrorCurve(self.checkpoints, task.true_values, task.visited) for _ in SCHEDULES]
        for chunk in task.play(rng, steps=inputs.steps):
            before = tables.copy()
            one_over_n = shrinking_steps(visits, chunk.state, 1.0)
            traces = [
                td0(constant, chunk, np.full(len(chunk.state), inputs.alpha), task.discount),
                td0(harmonic, chunk, one_over_n, task.discount),
                td0(polynomial, chunk, one_over_n**inputs.power, task.discount),
            ]
            traces.append(running_average(averaged, chunk.state, traces[0], one_over_n))
            for curve, table, trace in zip(curves, before, traces, strict=True):
                curve.watch(table, chunk.state, trace)
        errors = (tables - task.true_values)[:, task.visited]
        return [curve.root_mean_square for curve in curves], errors, visits[task.visited]

    def _plan(self) -> Plan:
        chain, wanted = self.task.chain, self.inputs.target_noise
        alpha, noise = alpha_for_noise(chain, wanted)
        steps, exact = steps_to_forget(chain, alpha, self.first_error, LEFTOVER * wanted)
        episodes = math.ceil(steps / self.task.episode_length)
        method = "exact recursion" if exact else "small-step approximation"
        return Plan(alpha, noise, math.ceil(steps), episodes, method)

    def _floors(self) -> dict[str, float]:
        floor = noise_floor(self.task.chain, self.inputs.alpha)
        squares = {"constant": floor.mean_square, "averaged": floor.bias**2}
        return {schedule: np.sqrt(each.mean()) for schedule, each in squares.items()}

    def _curve(self) -> Floats:
        """[checkpoint] -> the constant schedule's root-mean-square error."""
        chain, alpha = self.task.chain, self.inputs.alpha
        return np.sqrt(exact_curve(chain, alpha, self.first_error, self.checkpoints)[1].mean(1))
