"""Chapter 2's inputs, and runs of constant-step TD(0) beside the exact answers."""

from typing import Annotated, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from math_ai_agents.chapters.common.log_input import LogInput
from math_ai_agents.errors import shown
from math_ai_agents.experiments.bands import log_checkpoints
from math_ai_agents.experiments.prediction import prediction_task
from math_ai_agents.experiments.runs import in_threads, stacked, stream
from math_ai_agents.experiments.td_runs import ErrorCurve, RecentRecords, learn, worst_state_share
from math_ai_agents.methods.noise_floor import OutOfReach, noise_floor, rule_of_thumb
from math_ai_agents.methods.policies import resolve_policy
from math_ai_agents.reports.inputs import (
    ColumnsInput,
    Discount,
    Inputs,
    PolicyInput,
    Runs,
    Seed,
    Slider,
    WorldInput,
)
from math_ai_agents.values import Floats
from math_ai_agents.worlds.world import World

STAND_IN_RUNS = 30


class TDInputs(Inputs):
    displaces: ClassVar = {"log": ("world", "policy", "episodes", "runs"), "world": ("log",)}

    world: WorldInput | None = Field(None, description="The world to act in. Give this or `log`.")
    log: LogInput | None = Field(None, description="Recorded episodes, in place of a world.")
    columns: ColumnsInput = None
    policy: PolicyInput = Field("optimal", description="The policy whose values are learned.")
    discount: Discount
    alpha: Annotated[float, Slider(0.002, 1, log=True)] = Field(
        0.1, gt=0, le=1, description="α: the share of each surprise that is believed."
    )
    episodes: Annotated[int, Slider(10, 20_000, log=True)] = Field(
        50_000,
        ge=1,
        le=10**9,
        description="Whole episodes to play, not steps. A log is used whole.",
    )
    window: int = Field(
        2_000, ge=1, le=10**7, description="A state's last updates that give its bias and noise."
    )
    seed: Annotated[Seed, Slider(0, 20)] = 0
    runs: Runs = 1

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        self.require_one_of("world", "log")
        if self.log is not None:
            self.refuse_with_a_log("policy", "episodes", "runs")
        return self


class Study:
    """TD(0) in a world. Arrays are by state and from run 0, and NaN marks the undetermined."""

    def __init__(self, inputs: TDInputs, world: World) -> None:
        policy = resolve_policy(world, inputs.policy, inputs.discount)
        self.inputs, self.task = inputs, prediction_task(world, policy, inputs.discount)
        task, visited, runs = self.task, self.task.visited, inputs.runs
        steps = inputs.episodes * task.episode_length
        task.check_work(steps, runs)

        self.exact_bias = self.exact_noise = np.full(world.n_states, np.nan)
        self.no_exact = ""  # why those two are missing, if they are
        try:
            floor = noise_floor(task.chain, inputs.alpha)
            self.exact_bias, self.exact_noise = map(task.by_state, (floor.bias, floor.noise))
        except OutOfReach as reason:
            self.no_exact = f"{reason} The estimate over many runs stands in."
            if "runs" not in inputs.model_fields_set:
                runs = int(np.clip(1e9 / steps, 2, STAND_IN_RUNS))
                task.check_work(steps, runs)

        self.checkpoints, self.runs = log_checkpoints(inputs.episodes), runs
        self.recent = RecentRecords(world.n_states, inputs.window)
        # A lone run stays on this thread, where it reports its steps as it goes.
        results = in_threads(self._run, runs) if runs > 1 else [self._run(0)]
        values, self.worst_errors = stacked(results)  # [run, state] and [run, checkpoint]
        self.values = values[0]
        self.final_errors = (values - task.true_values)[:, visited]  # [run, visited state]
        self.error = task.by_state(np.abs(self.final_errors[0]))
        self.worst_share = task.by_state(worst_state_share(self.final_errors))  # of all runs
        self.visits, mean, noise = self.recent.summary()
        self.bias = task.by_state((mean - task.true_values)[visited])
        self.noise = task.by_state(noise[visited])
        self.rule = task.by_state(rule_of_thumb(inputs.alpha, task.target_variance)[visited])
        self.worst = int(np.where(visited, self.error, -1).argmax())
        self.least_visited = int(np.where(visited, self.visits, np.inf).argmin())

    def _run(self, run: int) -> tuple[Floats, Floats]:
        task, inputs, recent = self.task, self.inputs, None if run else self.recent
        curve = ErrorCurve(self.checkpoints, task.true_values, task.visited)
        experience = task.play(stream(inputs.seed, run), episodes=inputs.episodes)
        values = learn(experience, task.world.n_states, inputs.alpha, task.discount, curve, recent)
        return values, curve.worst

    def name(self, state: int) -> str:
        return f"state {shown(self.task.world.states[state])}"
