"""A table and a network study one recording, and are scored on states seen and unseen apart."""

from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from numpy.random import Generator
from pydantic import Field, WithJsonSchema, model_validator

from math_ai_agents.chapters.ch03_neural_network_by_hand.one_step import read_layers
from math_ai_agents.chapters.common.world_inputs import FeaturesInput
from math_ai_agents.errors import InputError, check_limit, refuse_unknown
from math_ai_agents.experiments.bands import Band, log_checkpoints, mean_band
from math_ai_agents.experiments.prediction import prediction_task
from math_ai_agents.experiments.runs import many_runs, stacked
from math_ai_agents.methods.network import Layer
from math_ai_agents.methods.network_td import fresh_network, semi_gradient_td, values_of
from math_ai_agents.methods.policies import resolve_policy
from math_ai_agents.methods.td import td0
from math_ai_agents.panels import thinned
from math_ai_agents.reports.inputs import (
    Inputs,
    PolicyInput,
    Runs,
    Seed,
    Slider,
    Vector,
    WorldInput,
    reader,
)
from math_ai_agents.values import Bools, Floats, Ints
from math_ai_agents.worlds.experience import part_of
from math_ai_agents.worlds.sampler import joined
from math_ai_agents.worlds.world import World

LEARNERS = ("table", "network", "flat guess")
TABLE, NETWORK, FLAT = range(3)
GROUPS = ("seen", "unseen", "unseen, inside", "unseen, outside")
SEEN, UNSEEN, INSIDE, OUTSIDE = range(4)
MAX_WORK = 200_000_000_000
RUNAWAY = 10  # a value this many times the largest reward and true value has diverged


class NetworkInputs(Inputs):
    layers: Annotated[list[Layer], *reader(read_layers, "list of layers")] | None = Field(
        None,
        description="A small network to step by hand. A layer has `weights` (a row for each "
        "unit), `biases` (0) and `activation` (sigmoid, or tanh, relu or linear).",
    )
    input: Vector | None = Field(None, description="What goes into `layers`.")
    target: Vector | None = Field(None, description="What should come out of `layers`.")
    rate: float = Field(0.5, gt=0, le=1e6, description="The step size for `layers`.")
    train_biases: bool = Field(True, description="Whether that step moves the biases too.")
    world: WorldInput | None = Field(None, description="A world to value. Give this or `layers`.")
    features: FeaturesInput = Field("position", description="What the value network sees.")
    policy: PolicyInput = Field("optimal", description="The policy whose values are learned.")
    discount: float | None = Field(None, ge=0, le=1, description="γ. A world needs it.")
    steps: Annotated[int, Slider(50, 5_000, log=True)] = Field(
        2_000, ge=1, le=5_000_000, description="Steps in the recording."
    )
    withheld: Annotated[Any, WithJsonSchema({"format": "states"})] = Field(
        None,
        description='States whose steps are struck out: a list, or `{"from": …, "to": …}`.',
    )
    passes: int = Field(40, ge=1, le=100_000, description="Shuffled replays of the recording.")
    hidden: Annotated[int, Slider(1, 32)] = Field(
        8, ge=1, le=1_000, description="Tanh units in the value network's one hidden layer."
    )
    alpha: Annotated[float, Slider(0.001, 0.5, log=True)] = Field(
        0.01, gt=0, le=10, description="α: the value network's step size."
    )
    table_alpha: float = Field(0.2, gt=0, le=1, description="The table's step size.")
    seed: Seed = 0
    runs: Runs = 20

    @model_validator(mode="after")
    def _whole_parts(self) -> Self:
        if self.layers is None and self.world is None:
            raise InputError("Give `layers` (with `input` and `target`), a `world`, or both.")
        for part in (("layers", "input", "target"), ("world", "discount")):
            given = [name for name in part if getattr(self, name) is not None]
            for name in part:
                if given and name not in given:
                    raise InputError(f"{name}: this input is missing; `{given[0]}` needs it.")
        for name in ("features", "policy", "withheld"):
            if self.world is None and name in self.model_fields_set:
                raise InputError(f"world: this input is missing; `{name}` needs it.")
        if self.layers is not None:
            sizes = {
                "input": self.layers[0].weights.shape[1],
                "target": len(self.layers[-1].biases),
            }
            for name, size in sizes.items():
                if (found := len(getattr(self, name))) != size:
                    raise InputError(
                        f"{name}: found {found} numbers; the layers need {size}. "
                        "A row of weights holds the weights into one unit."
                    )
        return self


def _withheld(world: World, spec: Any) -> Bools:
    struck = np.zeros(world.n_states, bool)
    if isinstance(spec, Mapping):
        refuse_unknown(spec, ("from", "to"), "withheld")
        ends = spec.get("from", world.states[0]), spec.get("to", world.states[-1])
        first, last = sorted(world.state_index(end, "withheld") for end in ends)
        struck[first : last + 1] = True
    elif spec is not None:
        names = spec if isinstance(spec, list | tuple | range | np.ndarray) else [spec]
        struck[[world.state_index(name, "withheld") for name in names]] = True
    return struck


def standardised(features: Floats, scored: Bools) -> Floats:
    """Each feature centred, with a range of 2, so that its units do not matter."""
    spans = np.ptp(features[scored], axis=0)
    varies = spans > 0
    centred = (features - features[scored].mean(axis=0))[:, varies] * 2 / spans[varies]
    return np.ascontiguousarray(centred * scored[:, None])


def groups_of(x: Floats, seen: Bools, scored: Bools) -> Bools:
    """[group, state]. A state is outside if a feature of it is beyond that of every seen state."""
    low, high = x[seen].min(axis=0, initial=np.inf), x[seen].max(axis=0, initial=-np.inf)
    inside, unseen = np.all((low <= x) & (x <= high), axis=1), scored & ~seen
    return np.array([seen, unseen, unseen & inside, unseen & ~inside])


class Run(NamedTuple):
    """One run or, with a first axis for the run, all of them."""

    counts: Ints  # [group] -> its states
    errors: Floats  # [checkpoint, learner, group]; NaN for an empty group or a diverged network
    values: Floats  # [learner, plotted state]
    diverged: Any
    rewarded: Any  # whether any recorded step paid anything


class Study:
    """Both learners replay the same steps, in the same shuffled orders, in each of many runs."""

    def __init__(self, inputs: NetworkInputs, world: World, discount: float) -> None:
        self.inputs, self.withheld = inputs, _withheld(world, inputs.withheld)
        self.passes = log_checkpoints(inputs.passes, 12)  # after which errors are measured
        cost = inputs.hidden * (inputs.features.count + 10)
        visits = inputs.passes * (inputs.steps + 500) + len(self.passes) * world.n_states
        advice = "Ask for fewer steps, passes, runs, hidden units or features."
        check_limit("Arithmetic over all runs", inputs.runs * visits * cost, MAX_WORK, advice)
        self.task = prediction_task(world, resolve_policy(world, inputs.policy, discount), discount)
        scored = np.flatnonzero(self.task.visited)
        if self.withheld[scored].all():
            raise InputError(
                "withheld: that is every state that the policy reaches; leave some in."
            )
        self.x = standardised(inputs.features.dense, self.task.visited)
        self.plotted = scored[thinned(len(scored), 150)]
        self.runs = Run(*stacked(many_runs(self._run, inputs.runs, inputs.seed)))

    def _run(self, rng: Generator) -> Run:
        task, inputs, x, truth = self.task, self.inputs, self.x, self.task.true_values
        steps = joined(task.play(rng, steps=inputs.steps))
        steps = part_of(steps, ~self.withheld[steps.state])
        seen = np.bincount(steps.state, minlength=len(x)) > 0
        groups = groups_of(x, seen, task.visited)
        counts = groups.sum(axis=1)
        # Both learn in units of the largest reward, so that one step size suits any currency.
        unit = np.abs(steps.reward).max(initial=0) or 1.0
        steps = steps._replace(reward=steps.reward / unit)
        table, net = np.zeros(len(x)), fresh_network(x[task.visited], inputs.hidden, rng)
        flat = np.full(len(x), truth[seen].mean() if seen.any() else 0.0)
        step_sizes, errors = np.full(len(steps.state), inputs.table_alpha), []
        diverged, ceiling = False, RUNAWAY * max(1, task.largest_value / unit)
        for more in np.diff(self.passes, prepend=0):
            for _ in range(more):
                order = rng.permutation(len(steps.state))
                td0(table, part_of(steps, order), step_sizes, task.discount)
                semi_gradient_td(net, x, steps, order, inputs.alpha, task.discount)
            learned = values_of(net, x)
            diverged = diverged or not np.abs(learned).max() <= ceiling
            values = np.array([table * unit, learned * (np.nan if diverged else unit), flat])
            squares = np.einsum("ls,gs->lg", (values - truth) ** 2, groups)
            errors.append(np.sqrt(squares / np.where(counts, counts, np.nan)))
        return Run(counts, np.array(errors), values[:, self.plotted], diverged, steps.reward.any())

    def curves(self, learner: int, group: int) -> Floats:
        """[run, checkpoint] -> the error, in the runs that have one at the end."""
        errors = self.runs.errors[:, :, learner, group]
        return errors[np.isfinite(errors).all(axis=1)]

    def error(self, learner: int, group: int) -> Band:
        final = self.curves(learner, group)[:, -1]
        return mean_band(final).at_least(0) if len(final) else Band(np.nan, None, None, "")
