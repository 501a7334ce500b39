"""`certify_ranking`: its inputs, and what it returns."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from math_ai_agents.chapters.ch15_ranking_certificate.experiment import Certification
from math_ai_agents.chapters.common.model_inputs import (
    Epsilon,
    RewardError,
    TrueWorld,
    world_assumptions,
    world_error,
)
from math_ai_agents.errors import InputError
from math_ai_agents.experiments.runs import interruptibly
from math_ai_agents.interval import AtLeast, AtMost
from math_ai_agents.reports.inputs import Discount, Inputs, Slider, WorldInput
from math_ai_agents.values import Bools, Floats, Ints, Label
from math_ai_agents.worlds.world import World


class RankingInputs(Inputs):
    displaces: ClassVar = {"epsilon": ("truth",), "truth": ("epsilon", "reward_error")}

    model: WorldInput = Field(description="The model that would choose the actions.")
    truth: TrueWorld = None
    epsilon: Epsilon = None
    reward_error: RewardError = None
    discount: Annotated[Discount, Slider(0, 1, 0.01)]
    max_horizon: Annotated[int, Slider(1, 50)] = Field(
        ge=1, le=100_000, description="Every horizon up to this is tried. Decisions are for this."
    )

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        self.require_one_of("truth", "epsilon")
        if self.truth is not None and self.reward_error is not None:
            raise InputError("reward_error: leave this out with `truth`; it is measured.")
        return self


@dataclass(frozen=True, eq=False)
class Decision:
    """The model's best action at one state, at the last horizon.

    An action that is neither certified nor tied comes with errors that would be small enough, if
    every error shrank in proportion: for equation 14.4, and for the envelope down to ε/1024.
    """

    state: Label
    action: Label
    certified: bool
    argument: str | None  # "equation 14.4", "envelope" or "only action"
    tied: bool
    gap_by_horizon: Floats | None  # None where the state has one action
    epsilon_needed: AtLeast | None
    reward_error_needed: AtLeast | None
    epsilon_for_envelope: AtLeast | None
    true_action: Label | None  # this and `flipped` need a truth
    flipped: bool | None


@dataclass(frozen=True, eq=False)
class RankingCertificate:
    """Where a model's best action is surely the true best, and what following it can lose.

    The five lists after `states` follow it. `certified_horizons` are those that pass equation 14.4,
    `envelope_horizons` those that pass the sharper test, and each singular name is their last.
    """

    states: Sequence[Label]
    certified_horizon: Sequence[int | None]
    certified_horizons: Sequence[Sequence[int]]
    envelope_horizon: Sequence[int | None]
    envelope_horizons: Sequence[Sequence[int]]
    action_gap: Sequence[float | None]
    decisions: Sequence[Decision]  # for each state that has an action
    policy_loss_bound: AtMost
    classical_loss_bound: AtMost
    real_policy_loss: float | None  # this and `flipped_states` need a truth
    flipped_states: Sequence[Label] | None
    required_gap: AtMost  # by equation 14.4
    uniform_tv_error: float
    reward_error: float
    reward_scale: float
    assumptions: Sequence[str] = field(repr=False)
    by_horizon: Certification = field(repr=False)


def certify_ranking(
    model: Any,
    discount: float,
    max_horizon: int,
    *,
    truth: Any = None,
    epsilon: float | None = None,
    reward_error: float | None = None,
) -> RankingCertificate:
    """Certify a model's best actions, against the `truth` or a declared error `epsilon`.

    `model` and `truth` are worlds, or anything that `load_world` takes. Every horizon up to
    `max_horizon` is tested, and `decisions` are for that one.
    """
    return certified(RankingInputs.of(locals()))


def certified(inputs: RankingInputs) -> RankingCertificate:
    """`certify_ranking`, from checked inputs."""
    world, known = inputs.model, inputs.truth is not None
    error = world_error(world, inputs.truth, inputs.epsilon, inputs.reward_error)
    found = Certification(world, error, inputs.discount, inputs.max_horizon)
    by_equation, by_envelope = (_horizons(found, t) for t in (found.by_equation, found.by_envelope))
    flipped = [world.states[state] for state in found.acting[found.flipped[-1]].tolist()]
    gaps = (gap if gap < np.inf else None for gap in found.gap[-1].tolist())
    return RankingCertificate(
        states=world.states,
        certified_horizon=[each[-1] if each else None for each in by_equation],
        certified_horizons=by_equation,
        envelope_horizon=[each[-1] if each else None for each in by_envelope],
        envelope_horizons=by_envelope,
        action_gap=_by_state(found, gaps),
        decisions=_decisions(found),
        policy_loss_bound=AtMost(found.loss_bound[-1]),
        classical_loss_bound=AtMost(found.classical_loss_bound),
        real_policy_loss=float(found.real_loss[-1]) if known else None,
        flipped_states=flipped if known else None,
        required_gap=AtMost(found.required_gap[-1]),
        uniform_tv_error=error.epsilon,
        reward_error=error.reward_error,
        reward_scale=error.scale,
        assumptions=(
            f"An action's value counts H rewards, with γ = {inputs.discount:g} and optimal play "
            "afterwards. ε and ε_r are the largest over all states and actions.",
            "Acting on the model means taking its best action for the number of rewards left, at "
            "every step. The loss is the largest over starting states.",
            *world_assumptions(world, inputs.truth, inputs.reward_error),
        ),
        by_horizon=found,
    )


def _by_state(found: Certification, per_acting: Iterable[Any], terminal: Any = None) -> list[Any]:
    entries = iter(per_acting)
    return [terminal if over else next(entries) for over in found.world.terminal.tolist()]


def _horizons(found: Certification, passed: Bools) -> list[list[int]]:
    """[state] -> its certified horizons."""
    horizons = np.arange(1, len(passed) + 1).astype(object)  # one int each, shared by the lists
    return _by_state(found, (horizons[column].tolist() for column in passed.T), [])


def _actions(world: World, pairs: Ints) -> list[Label]:
    return [world.actions[action] for action in world.pair_action[pairs].tolist()]


def _enough(errors: Floats) -> list[AtLeast | None]:
    return [AtLeast(each) if math.isfinite(each) else None for each in errors.tolist()]


def _decisions(found: Certification) -> list[Decision]:
    world, error, chosen, gap = found.world, found.error, found.chosen, found.gap[-1]
    by_equation, by_envelope, tied = found.by_equation[-1], found.by_envelope[-1], found.tied[-1]
    arguments = [np.isinf(gap), by_equation, by_envelope]
    argument = np.select(arguments, ["only action", "equation 14.4", "envelope"], "")
    # A smaller error shrinks ε and ε_r together, as it does when rewards sit on outcomes.
    lacking = (argument == "") & ~tied
    epsilon = error.epsilon or np.nan  # where it is 0 already, no smaller one would help
    share = np.full(len(gap), np.nan)
    share[lacking] = gap[lacking] / found.required_gap[-1]
    true_best, unknown = found.last.true.best, [None] * len(gap)
    best_pairs = np.flatnonzero(true_best)
    first_best = best_pairs[np.searchsorted(best_pairs, world.first_pair[found.acting])]
    true_actions = _actions(world, np.where(true_best[chosen], chosen, first_best))
    columns: tuple[Sequence[Any], ...] = (
        [world.states[state] for state in found.acting.tolist()],
        _actions(world, chosen),
        (argument != "").tolist(),
        [name or None for name in argument.tolist()],
        tied.tolist(),
        [None if gaps[0] == np.inf else gaps for gaps in found.gap.T],
        _enough(share * epsilon),
        _enough(share * error.reward_error),
        _enough(interruptibly(found.certifying_shares, lacking) * epsilon),
        unknown if error.truth is None else true_actions,
        unknown if error.truth is None else found.flipped[-1].tolist(),
    )
    return [Decision(*row) for row in zip(*columns, strict=True)]
