"""`model_error_bound`, and what it returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from math_ai_agents.chapters.ch14_transition_model_bound.inputs import (
    BoundInputs,
    from_matrices,
    from_worlds,
)
from math_ai_agents.experiments.bands import log_checkpoints
from math_ai_agents.interval import AtMost
from math_ai_agents.methods.envelope import envelope_history
from math_ai_agents.methods.model_error import ModelError
from math_ai_agents.methods.value_bounds import (
    discounted_bound,
    finite_horizon_bound,
    rounding_allowance,
    tight_bounds,
    value_range,
)
from math_ai_agents.panels import thinned
from math_ai_agents.values import Floats, Ints, Label


@dataclass(frozen=True, eq=False)
class ValueEnvelope:
    """[state] -> limits on its true value."""

    lower: Floats
    upper: Floats


@dataclass(frozen=True, eq=False)
class ByHorizon:
    """The measured error and the bounds at some horizons. The last is the one asked for."""

    horizons: Ints
    measured: Floats
    finite: Floats
    tight: Floats
    envelope: Floats
    error: ModelError
    rounding: float  # in any one value, at the last horizon


@dataclass(frozen=True, eq=False)
class ModelErrorBound:
    """How far one policy's values in a model can be from the truth.

    All four bounds hold at every state, and `envelope_bound` is the smallest. Arrays follow
    `states`. The true values and the measured error are None when only ε was given.
    """

    uniform_tv_error: float  # ε
    true_values: Floats | None
    model_values: Floats
    max_finite_value_error: float | None
    discounted_infinite_bound: AtMost | None  # None at discount 1
    finite_horizon_bound: AtMost
    tight_bound: AtMost
    envelope_bound: AtMost
    value_envelope: ValueEnvelope
    states: Sequence[Label]
    reward_error: float  # ε_r
    reward_scale: float  # R
    reward_span: float  # S
    value_range: float
    tighter_classical_bound: str  # its name here, or "equal"
    uninformative_bounds: Sequence[str]  # those wider than `value_range`
    tv_error_over_all_actions: float | None  # for worlds: ε over every action, taken or not
    assumptions: Sequence[str] = field(repr=False)
    by_horizon: ByHorizon = field(repr=False)


def model_error_bound(
    model: Any = None,
    *,
    discount: float,
    horizon: int,
    truth: Any = None,
    policy: Any = None,
    epsilon: float | None = None,
    reward_error: float | None = None,
    model_transition: Any = None,
    true_transition: Any = None,
    rewards: ArrayLike | None = None,
    model_rewards: ArrayLike | None = None,
) -> ModelErrorBound:
    """Bound how far a model's errors can move the sum of `horizon` discounted rewards.

    Give a world as `model`, with `truth` or `epsilon`, and a `policy` unless it is the model's
    optimal one. Or give the matrix `model_transition` and `rewards`, with `true_transition` or
    `epsilon`.
    """
    return bounded(BoundInputs.of(locals()))


def bounded(inputs: BoundInputs) -> ModelErrorBound:
    """`model_error_bound`, from checked inputs."""
    discount, horizon = inputs.discount, inputs.horizon
    problem = from_matrices(inputs) if inputs.model is None else from_worlds(inputs, inputs.model)
    error, listed = problem.error, slice(len(problem.states))  # leaves out the ended episode
    horizons = np.union1d(thinned(horizon, 100) + 1, log_checkpoints(horizon, 100))
    last, measured, envelope = envelope_history(error, discount, horizons)
    allowance = rounding_allowance(error, discount, horizon)
    curves = ByHorizon(
        horizons=horizons,
        measured=measured,
        finite=finite_horizon_bound(error, horizons) + allowance,
        tight=tight_bounds(error, discount, horizon)[horizons - 1] + allowance,
        envelope=envelope + allowance,
        error=error,
        rounding=float(error.rounding(discount, horizon)),
    )
    finite, discounted = curves.finite[-1], discounted_bound(error, discount) + allowance
    classical = {"finite_horizon_bound": finite, "discounted_infinite_bound": discounted}
    equal = np.isclose(finite, discounted, rtol=1e-12, atol=0)
    widest, margin = value_range(error, discount, horizon), 2 * curves.rounding
    lower, upper = last.model - last.below - margin, last.model + last.above + margin
    return ModelErrorBound(
        uniform_tv_error=error.epsilon,
        true_values=None if last.true is None else last.true[listed],
        model_values=last.model[listed],
        max_finite_value_error=None if last.true is None else last.measured,
        discounted_infinite_bound=AtMost(discounted) if discount < 1 else None,
        finite_horizon_bound=AtMost(finite),
        tight_bound=AtMost(curves.tight[-1]),
        envelope_bound=AtMost(curves.envelope[-1]),
        value_envelope=ValueEnvelope(lower[listed], upper[listed]),
        states=problem.states,
        reward_error=error.reward_error,
        reward_scale=error.scale,
        reward_span=error.span,
        value_range=widest,
        tighter_classical_bound="equal" if equal else min(classical, key=classical.__getitem__),
        uninformative_bounds=[n for n, b in classical.items() if widest + 2 * margin < b < np.inf],
        tv_error_over_all_actions=problem.all_actions,
        assumptions=(
            f"A value adds up the first {horizon:,} of an episode's rewards, with γ = "
            f"{discount:g}. The current state is all that matters to the next step.",
            *problem.assumptions,
        ),
        by_horizon=curves,
    )
