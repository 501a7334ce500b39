"""The exact verdict on linear TD, and sampled learners scored beside it."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Annotated, Any, ClassVar

import numpy as np
from numpy.random import Generator
from pydantic import Field, WithJsonSchema

from math_ai_agents.chapters.common.world_inputs import FeaturesInput
from math_ai_agents.errors import InputError, check_limit, nearest, shown
from math_ai_agents.experiments.limits import check_reward_scale
from math_ai_agents.experiments.prediction import values_needed
from math_ai_agents.experiments.runs import many_runs
from math_ai_agents.methods.linear_td import linear_td, lstd_sums, solve_nearest, tdc
from math_ai_agents.methods.linear_td.stability import (
    Stability,
    Updates,
    expected_path,
    expected_updates,
    stability,
)
from math_ai_agents.methods.long_run import long_run_shares, recurrent_classes
from math_ai_agents.methods.multi_step.target_moments import mean_by_state
from math_ai_agents.methods.policies import resolve_policy
from math_ai_agents.methods.reachability import never_ending, reachable
from math_ai_agents.methods.sparse_rows import rows_of
from math_ai_agents.panels import thinned
from math_ai_agents.reports.inputs import (
    Discount,
    Inputs,
    PolicyInput,
    Runs,
    Seed,
    Slider,
    Vector,
    WorldInput,
)
from math_ai_agents.values import Bools, Floats
from math_ai_agents.worlds.experience import part_of
from math_ai_agents.worlds.matching import numbers_by_state
from math_ai_agents.worlds.sampler import UNLIMITED, make_sampler, play, policy_distribution
from math_ai_agents.worlds.world import World

CEILING = 1e150  # an error that has overflowed counts as this
LEARNERS = ("TD", "TDC", "LSTD")
MANY_FEATURES = 50  # past this, LSTD solves its equations at the last checkpoint only
MAX_FEATURES, MAX_CLASSES, MAX_WORK = 1_000, 1_000, 200_000_000_000
CHECKPOINTS = 31
BLOWN_UP = 10  # a run has blown up if its error ends this many times `Study.scale`, and the rewards
_WORST_FIRST = ("unstable", "circling", "drifting", "undecided", "neutral", "stable")
FOR_ANY_WORLD = {"features": "position", "policy": "optimal", "behaviour": "uniform"}


class TriadInputs(Inputs):
    made_for: ClassVar = {"world": ("weights",), "features": ("weights",)}

    world: WorldInput = Field(description="The world whose values are learned.")
    features: FeaturesInput = Field(description="x(s): a state's value is w · x(s).")
    policy: PolicyInput = Field(description="π: the target policy, whose values are wanted.")
    behaviour: PolicyInput = Field(None, description="b: the policy that is played, if not π.")
    weighting: Annotated[Any, WithJsonSchema({"format": "name, list or mapping"})] = Field(
        "behaviour",
        description='How often each state is updated: as the `"behaviour"` meets it, `"uniform"` '
        "over the reachable states, or by a number for each, such as its count in a replay buffer.",
    )
    discount: Annotated[Discount, Slider(0.7, 1, step=0.01)]
    weights: Vector | None = Field(None, description="The weights at the start; otherwise all 1.")
    alpha: Annotated[float, Slider(0.0005, 0.1, log=True)] = Field(
        0.01, gt=0, le=1e6, description="α: the step size of TD and TDC."
    )
    beta: float = Field(0.02, gt=0, le=1e6, description="β: the step size of TDC's helper weights.")
    steps: Annotated[int, Slider(100, 20_000, log=True)] = Field(
        10_000, ge=1, le=10_000_000, description="Updates in each run."
    )
    seed: Seed = 0
    runs: Runs = 30

    @classmethod
    def borrowed(cls, case: Mapping[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
        """Baird's features and policies fit no other world."""
        if case.get("world") == "baird" and str(own.get("world", "baird")) != "baird":
            case = {**case, **FOR_ANY_WORLD}
        return super().borrowed(case, own)


def _shares(world: World, spec: Any) -> Floats | None:
    """[state] -> its share of the updates, or None to follow the behaviour."""
    if isinstance(spec, str):
        if spec in ("behaviour", "behavior"):
            return None
        if spec != "uniform":
            raise InputError(
                f"weighting: found {shown(spec)}; expected a name, or a number for each state. "
                + nearest(spec, ["behaviour", "uniform"])
            )
        visited = reachable(world)
        return visited / visited.sum()
    counts, acting = np.nan_to_num(numbers_by_state(world, spec, "weighting")), ~world.terminal
    if counts.min() < 0 or not counts[acting].any():
        raise InputError(
            f"weighting: found {shown(spec)}; expected no negative number, and a positive one for "
            "some state that has an action."
        )
    return counts * acting / counts[acting].sum()


def _check_work(inputs: TriadInputs) -> None:
    matrix, size = inputs.features.matrix, inputs.features.count
    check_limit("features: their number", size, MAX_FEATURES)
    solving = size**3 / 10 + CHECKPOINTS * (100_000 + 3 * matrix.nnz + 10 * inputs.world.n_states)
    work = inputs.runs * (inputs.steps * (inputs.features.widest + 7) ** 2 + solving)
    check_limit("Arithmetic over all runs", work, MAX_WORK, "Ask for fewer steps or runs.")
    if inputs.weights is not None and (found := len(inputs.weights)) != size:
        raise InputError(f"weights: found {found}; expected one for each of {size} features.")
    check_reward_scale(inputs.world)


def _mildness(found: Stability) -> tuple[int, float]:
    return _WORST_FIRST.index(found.verdict), found.largest_step


class Study:
    """The verdict when states turn up by `weighting`, and the three learners on one stream."""

    def __init__(self, inputs: TriadInputs) -> None:
        _check_work(inputs)
        world, discount = inputs.world, inputs.discount
        self.inputs, self.world, self.features = inputs, world, inputs.features
        self.start = np.ones(self.features.count) if inputs.weights is None else inputs.weights
        self.policy = self.behaviour = resolve_policy(world, inputs.policy, discount)
        if inputs.behaviour is not None:
            self.behaviour = resolve_policy(world, inputs.behaviour, discount, "behaviour")
        self._judge(_shares(world, inputs.weighting))
        self._compare_policies()

        self.true_values = None  # if an updated state has none, as its rewards go on for ever
        with suppress(InputError):
            values, valued = values_needed(world, self.policy, discount, self.updated)
            self.true_values = np.where(valued, values, np.nan)
        self.value_size = float(self.error(0 * self.start))
        self.scale = float(self.error(self.start)) + self.value_size

        self.counts = thinned(inputs.steps + 1, CHECKPOINTS)
        self.expected = expected_path(self.updates, discount, inputs.alpha, self.start, self.counts)
        self.errors = self._sampled_errors()
        reward_size = math.sqrt(self.shares @ mean_by_state(world, self.behaviour, world.reward**2))
        blown_up = self.errors[..., -1] > BLOWN_UP * max(self.scale, reward_size)
        self.blown_up = blown_up.mean(axis=0)  # [learner] -> the share of runs

    def _judge(self, given: Floats | None) -> None:
        """The verdict under these shares, or else in the worst class that the stream may enter."""
        world, x = self.world, self.features.dense
        self.independent = given is not None  # states are drawn afresh, and not along a stream
        self.classes = [] if self.independent else recurrent_classes(world, self.behaviour)
        check_limit("Separate loops that trap the behaviour", len(self.classes), MAX_CLASSES)

        def verdict_under(shares: Floats) -> tuple[Stability, Updates, Floats]:
            updates = expected_updates(world, x, self.policy, self.behaviour, shares)
            return stability(updates, self.inputs.discount, self.start), updates, shares

        shares = long_run_shares(world, self.behaviour, self.classes) if given is None else [given]
        worst = min(map(verdict_under, shares), key=lambda each: _mildness(each[0]))
        self.stability, self.updates, self.shares = worst
        self.updated: Bools = self.shares > 0

    def _compare_policies(self) -> None:
        """How the behaviour stands to the target, at the states that are updated."""
        world = self.world
        met = self.updated[world.pair_state]
        self.uncovered = (self.policy > 0) & (self.behaviour == 0) & met  # [pair]
        differs = np.abs(self.policy - self.behaviour) > 1e-12
        self.on_policy = not self.independent and not differs[met].any()
        self.endless = never_ending(world, self.behaviour)[self.updated].all()
        self.ratios = self.policy / np.where(self.behaviour > 0, self.behaviour, np.inf)  # ρ
        # Below this α, no single update carries a value past its own target.
        lengths = self.features.matrix.power(2).sum(axis=1)[world.pair_state]
        push = np.max(self.ratios * lengths * met)
        self.cautious_step = float(1 / push) if push else np.inf

    def _sampled_errors(self) -> Floats:
        """[run, learner, checkpoint]"""
        inputs, world, start, counts = self.inputs, self.world, self.start, self.counts
        alpha, beta, discount, size = inputs.alpha, inputs.beta, inputs.discount, len(start)
        sampler = make_sampler(replace(world, start=self.shares) if self.independent else world)
        behaviour, x = policy_distribution(sampler, self.behaviour), rows_of(self.features)
        max_steps, scale = 1 if self.independent else UNLIMITED, self.features.sizes

        def run(rng: Generator) -> Floats:
            plain, corrected, helper = start.copy(), start.copy(), np.zeros(size)
            matrix, vector, done = np.zeros((size, size)), np.zeros(size), 0
            weights = np.tile(start, (len(LEARNERS), len(counts), 1))
            for chunk in play(sampler, behaviour, rng, steps=inputs.steps, max_steps=max_steps):
                ratios = self.ratios[world.pairs_of(chunk.state, chunk.action)]
                stops = np.unique(np.clip(counts - done, 0, len(ratios)))
                for part in map(slice, stops[:-1], stops[1:]):
                    steps, ratio = part_of(chunk, part), ratios[part]
                    linear_td(plain, x, steps, ratio, alpha, discount)
                    tdc(corrected, helper, x, steps, ratio, alpha, beta, discount)
                    lstd_sums(matrix, vector, x, steps, ratio, discount)
                    done += len(ratio)
                    index = counts.searchsorted(done)  # a later part may yet overwrite this
                    weights[:2, index] = plain, corrected
                    if done == inputs.steps or (size <= MANY_FEATURES and done == counts[index]):
                        weights[2, index] = solve_nearest(matrix, vector, start, scale)
            return self.error(weights)

        return np.array(many_runs(run, inputs.runs, inputs.seed))

    def error(self, weights: Floats) -> Floats:
        """The root mean square error, weighted by the shares, of each row of weights.

        With no true values it is the size of the values themselves.
        """
        truth = 0 if self.true_values is None else self.true_values
        with np.errstate(over="ignore", invalid="ignore"):
            values = (self.features.matrix @ weights.reshape(-1, len(self.start)).T).T
            errors = np.sqrt(((values - truth)[:, self.updated] ** 2) @ self.shares[self.updated])
        return np.fmin(errors, CEILING).reshape(weights.shape[:-1])

    @cached_property
    def best_fit_error(self) -> float:
        """The least error that any weights have. The true values must exist."""
        assert self.true_values is not None
        root, scale = np.sqrt(self.shares), np.where(self.features.sizes, self.features.sizes, 1)
        wanted = root * np.nan_to_num(self.true_values)
        fit = np.linalg.lstsq(root[:, None] * self.features.dense / scale, wanted)
        return float(self.error(fit[0] / scale))

    def growth_by_discount(self, discounts: Floats) -> Floats:
        """The largest real part of an eigenvalue of −A. Above 0, the weights diverge."""
        found = (stability(self.updates, discount, self.start) for discount in discounts)
        return np.array([-each.eigenvalues.real[:1].sum() for each in found])

    def first_unstable_discount(self, discounts: Floats) -> float | None:
        """Bisect below the first of these rising discounts that is unstable. Zero never is."""

        def unstable(discount: float) -> bool:
            return stability(self.updates, discount, self.start).verdict == "unstable"

        if (high := next(filter(unstable, discounts), None)) is None:
            return None
        low = discounts[discounts < high].max(initial=0.0)
        while high - low > 1e-10:
            middle = (low + high) / 2
            low, high = (low, middle) if unstable(middle) else (middle, high)
        return round(float(high), 8)
