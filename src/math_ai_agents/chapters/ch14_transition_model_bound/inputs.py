"""Chapter 14's two forms of input: matrices, or worlds and a policy."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from math_ai_agents.chapters.common.model_inputs import (
    Epsilon,
    RewardError,
    TrueWorld,
    world_assumptions,
    world_error,
)
from math_ai_agents.errors import InputError, listed
from math_ai_agents.methods.model_error import (
    Matrix,
    ModelError,
    Rows,
    declared_error,
    measured_error,
)
from math_ai_agents.methods.policies import resolve_policy
from math_ai_agents.reports.inputs import (
    Discount,
    Inputs,
    PolicyInput,
    Slider,
    Vector,
    WorldInput,
    reader,
)
from math_ai_agents.values import Floats, Label, as_probabilities
from math_ai_agents.worlds.policies import read_policy
from math_ai_agents.worlds.world import World

MATRICES = ("true_transition", "model_transition", "rewards", "model_rewards")
WORLDS = ("model", "truth", "policy")
FORMS = (
    "Give `model_transition` and `rewards`, with `true_transition` or `epsilon`; "
    "or give `model` and `policy`, with `truth` or `epsilon`."
)


def _read_transition(value: Any, where: str) -> Floats | World:
    """A scipy sparse matrix is checked and kept as a world with one action, never made dense."""
    if not hasattr(value, "tocsr"):
        return as_probabilities(value, where, [2])
    size = value.shape[0]
    if value.shape != (size, size):
        raise InputError(f"{where}: found shape {value.shape}; expected a square matrix.")
    return World.from_state_action(np.zeros(size), value, np.arange(size), np.zeros(size))


def _array(checked: Floats | World) -> Matrix:
    return checked.continuation.copy() if isinstance(checked, World) else checked


Transition = Annotated[Floats | World, *reader(_read_transition, "matrix whose rows sum to 1")]


class BoundInputs(Inputs):
    displaces: ClassVar = {
        "model": MATRICES,
        "model_transition": WORLDS,
        "epsilon": ("true_transition", "truth"),
        "truth": ("epsilon", "reward_error"),
        "true_transition": ("epsilon", "reward_error"),
    }

    true_transition: Transition | None = Field(
        None, description="P[state, next state] in the true world, under one fixed policy."
    )
    model_transition: Transition | None = Field(
        None, description="Q[state, next state] in the model, under the same policy."
    )
    rewards: Vector | None = Field(None, description="What a step from each state pays.")
    model_rewards: Vector | None = Field(
        None, description="What the model says that it pays, if that differs."
    )
    discount: Annotated[Discount, Slider(0, 1, 0.01)]
    horizon: Annotated[int, Slider(1, 500, log=True)] = Field(
        ge=1, le=100_000, description="H: how many rewards are added up."
    )
    model: WorldInput | None = Field(None, description="The model, in place of the matrices.")
    truth: TrueWorld = None
    policy: PolicyInput = Field(
        "optimal",
        description="With `model`: the policy to value. The optimal one is the model's, with no "
        "horizon.",
    )
    epsilon: Epsilon = None
    reward_error: RewardError = None

    @model_validator(mode="before")
    @classmethod
    def _labels_in_one_order(cls, given: dict[str, Any]) -> dict[str, Any]:
        """Matrices go by position, so pandas labels that say otherwise must not be ignored."""
        first: dict[frozenset[Any], tuple[str, list[Any]]] = {}
        for name in MATRICES:
            axes = getattr(given.get(name), "axes", ())
            for side, axis in zip(("rows", "columns"), axes, strict=False):
                labels, place = list(map(str, axis)), f"the {side} of {name}"
                earlier, order = first.setdefault(frozenset(labels), (place, labels))
                if labels != order:
                    raise InputError(
                        f"The states are in one order in {earlier} ({listed(order)}), and in "
                        f"another in {place} ({listed(labels)}). Put them all in one order."
                    )
        return given

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        given = {name for name in self.model_fields_set if getattr(self, name) is not None}
        matrices, worlds = ([name for name in form if name in given] for form in (MATRICES, WORLDS))
        if matrices and worlds:
            raise InputError(f"`{matrices[0]}` and `{worlds[0]}` do not go together. {FORMS}")
        for name in ("model",) if worlds else ("model_transition", "rewards"):
            if name not in given:
                raise InputError(f"{name}: this input is missing. {FORMS}")
        truth = "truth" if worlds else "true_transition"
        self.require_one_of(truth, "epsilon")
        for name in (truth, "model_rewards"):
            if {"reward_error", name} <= given:
                raise InputError(f"reward_error: leave this out with `{name}`; it is measured.")
        shapes = {name: _array(getattr(self, name)).shape for name in matrices}
        for name, shape in shapes.items():
            size = shapes["model_transition"][0]
            if shape != (size,) * len(shape):
                raise InputError(
                    f"{name}: found shape {shape}; expected {(size,) * len(shape)}, since "
                    f"model_transition has a row for each of {size:,} states."
                )
        return self


@dataclass(frozen=True)
class Problem:
    """Either form of input, as rows under one policy."""

    error: ModelError
    states: Sequence[Label]
    assumptions: list[str]
    all_actions: float | None = None  # ε over every action of a world, taken or not


def from_matrices(inputs: Any) -> Problem:
    differ = inputs.model_rewards is not None
    rewards = inputs.model_rewards if differ else inputs.rewards
    model = Rows(_array(inputs.model_transition), rewards)
    assumptions = ["One fixed policy is already folded into the transition probabilities."]
    if inputs.epsilon is None:
        error = measured_error(model, Rows(_array(inputs.true_transition), inputs.rewards))
    else:
        assumptions.append("ε is declared, not checked. The truth has just the model's states.")
        if differ:  # the rewards are measured, though the rows are not
            error = measured_error(model, replace(model, reward=inputs.rewards))
            error = replace(error, distance=error.distance + inputs.epsilon, truth=None)
        else:
            error = declared_error(model, inputs.epsilon, inputs.reward_error or 0.0)
    return Problem(error, range(len(model.reward)), assumptions)


def _best_policy(model: World, discount: float) -> Floats:
    if model.action_counts.max() == 1:  # nothing to choose, even where values have no limit
        return read_policy(model, "uniform")
    try:
        return resolve_policy(model, "optimal", discount)
    except InputError as error:
        if discount < 1:
            raise
        raise InputError(
            "policy: the optimal policy is found with no horizon, and at discount 1 some episodes "
            "in the model last too long to have a total. Give `policy` as 'uniform' or as an "
            "action for each state, or use a discount below 1."
        ) from error


def from_worlds(inputs: BoundInputs, model: World) -> Problem:
    given = model, inputs.truth, inputs.epsilon, inputs.reward_error
    all_actions = world_error(*given).epsilon if inputs.epsilon is None else inputs.epsilon
    if isinstance(inputs.policy, str) and inputs.policy == "optimal":
        policy = _best_policy(model, inputs.discount)
        which = "The policy that is optimal in the model with no horizon"
    else:
        policy, which = read_policy(model, inputs.policy), "The given policy"
    assumptions = [
        f"{which} is followed in both worlds. A row is a state's successors under that policy.",
        *world_assumptions(model, inputs.truth, inputs.reward_error),
    ]
    return Problem(world_error(*given, policy), model.states, assumptions, all_actions)
