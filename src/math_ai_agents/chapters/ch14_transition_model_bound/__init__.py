"""How far can an approximate model move the values?

One policy is valued in a model and, where it is known, in the truth. The gap is set beside a
ladder of bounds: the two classical ones, the tightest that ε allows, and the model's own envelope.
"""

import numpy as np

from math_ai_agents.chapters.ch14_transition_model_bound.bound import ModelErrorBound, bounded
from math_ai_agents.chapters.ch14_transition_model_bound.inputs import BoundInputs
from math_ai_agents.chapters.common.model_inputs import ESTIMATED_TRUTH, NO_TRUTH
from math_ai_agents.errors import shown
from math_ai_agents.panels import Panel, Plot, Scale, Series, largest
from math_ai_agents.reports.findings import Chapter, Findings, Skill, quantities_of
from math_ai_agents.values import Floats

HORIZON, VALUE = "horizon (rewards counted)", "value (reward units)"
NAMES = {
    "finite_horizon_bound": "finite-horizon bound",
    "discounted_infinite_bound": "discounted bound",
}
UNDISCOUNTED = "The discounted bound divides by 1 − γ, so there is none at discount 1."


def _worst_state(found: ModelErrorBound, scores: Floats) -> str:
    return f"state {shown(found.states[int(scores[: len(found.states)].argmax())])}"


def _verdict(found: ModelErrorBound) -> str:
    opening, bound = f"At horizon {found.by_horizon.horizons[-1]:,}", found.envelope_bound
    if found.uniform_tv_error == 0 and found.reward_error == 0:
        source = "is declared to match" if found.true_values is None else "matches"
        used = " that this policy uses" * (found.tv_error_over_all_actions is not None)
        return f"The model {source} the truth in every row and reward{used}, so every bound is 0."
    size = f"ε = {found.uniform_tv_error:.3g}"
    if found.reward_error > 0:
        size += f" and ε_r = {found.reward_error:.3g}"
    if found.true_values is None:
        return (
            f"{opening}, with {size}, no true value can be further than {bound:.3g} from the "
            "model's. That is the envelope bound; the real error is not known."
        )
    errors = np.abs(found.true_values - found.model_values)
    measured = (
        f"are wrong by up to {errors.max():.3g}, at {_worst_state(found, errors)}"
        if errors.max() > 2 * found.by_horizon.rounding
        else "agree with the true ones to within rounding"
    )
    return (
        f"{opening} the model's values {measured}. That is measured. The model has {size}, and "
        f"with each row moved by its own error, in any direction, no value could move by more than "
        f"{bound:.3g}. That is the envelope bound."
    )


def _on_the_bounds(found: ModelErrorBound) -> str:
    finite, tighter = found.finite_horizon_bound, found.tighter_classical_bound
    if tighter == "equal":
        text = f"The two classical bounds are equal, at {finite:.3g}."
    elif found.discounted_infinite_bound is None:
        text = f"Of the classical bounds, discount 1 leaves the finite one: {finite:.3g}."
    else:
        (other,) = set(NAMES) - {tighter}
        text = (
            f"Both classical bounds hold. The {NAMES[tighter]}, {getattr(found, tighter):.3g}, is "
            f"tighter than the {NAMES[other]}, {getattr(found, other):.3g}."
        )
    return (
        f"{text} The tight bound, {found.tight_bound:.3g}, is the best that can be said from ε and "
        "the rewards' range and error alone. The envelope also uses the model's own rows."
    )


def _on_what_says_nothing(found: ModelErrorBound) -> str:
    names = [NAMES[name] for name in found.uninformative_bounds]
    if not names:
        return ""
    subject = f"The {names[0]} is" if len(names) == 1 else "Both classical bounds are"
    return (
        f"{subject} wider than any value could be: all values lie in a range of width "
        f"{found.value_range:.3g}, whatever the model. Such a bound is true and says nothing."
    )


def _on_the_worst_row(found: ModelErrorBound) -> str:
    error = found.by_horizon.error
    average = error.distance[error.model.transition.sum(axis=1) > 0].mean()
    if error.epsilon <= 2 * average:
        return ""
    return (
        f"The worst row is that of {_worst_state(found, error.distance)}. The average row is wrong "
        f"by only {average:.3g}, but an average gives no bound."
    )


def _envelope_panel(found: ModelErrorBound) -> Plot:
    """With no truth there is no error to measure, so show where it could lie."""
    envelope = found.value_envelope
    picked = largest(envelope.upper - envelope.lower, 16)
    x, lower, upper = np.arange(len(picked)), envelope.lower[picked], envelope.upper[picked]
    series = [
        Series("model's value", x, found.model_values[picked], "exact", "points", colour=-1),
        Series("envelope", x, lower, "bound", "points", lower, upper, colour=2),
        Series("", x, upper, "bound", "points", colour=2),
    ]
    axis = "state" if len(picked) == len(found.states) else "state (the least certain)"
    names = [found.states[state] for state in picked]
    return Plot("Where the true values can lie", axis, VALUE, series, x_names=names)


def _panels(found: ModelErrorBound) -> list[Panel]:
    """The measured error has a panel to itself, so that a large bound cannot flatten it."""
    curves, discounted = found.by_horizon, found.discounted_infinite_bound
    x = curves.horizons
    bounds = [Series("finite-horizon", x, curves.finite, "bound", colour=1)]
    if discounted is not None:
        bounds.append(Series("discounted", x, np.full(len(x), discounted), "bound", colour=3))
    bounds.append(Series("tight", x, curves.tight, "bound", colour=4))
    bounds.append(Series("envelope", x, curves.envelope, "bound", colour=2))
    widest = max(found.finite_horizon_bound, discounted or 0)
    across: Scale = "log" if x[-1] > 200 else "linear"
    up: Scale = "log" if widest > 30 * found.envelope_bound > 60 * curves.rounding else "linear"
    right = Plot("Guaranteed bounds", HORIZON, "bound (reward units)", bounds, (), across, up)
    if found.true_values is None:
        return [_envelope_panel(found), right]
    measured = [Series("largest over states", x, curves.measured, "measured", colour=0)]
    return [Plot("Measured error", HORIZON, "error (reward units)", measured, (), across), right]


def evaluate(inputs: BoundInputs) -> Findings:
    found = bounded(inputs)
    paragraphs = _verdict, _on_the_bounds, _on_what_says_nothing, _on_the_worst_row
    return Findings(
        quantities=quantities_of(
            found,
            true_values=NO_TRUTH,
            max_finite_value_error=NO_TRUTH,
            discounted_infinite_bound=UNDISCOUNTED,
        ),
        interpretation=[paragraph(found) for paragraph in paragraphs],
        assumptions=found.assumptions,
        limitations=[
            "A bound is a worst case, not a forecast. The real error may be far smaller, and a "
            "small error seen once guarantees nothing at another horizon or with other rewards.",
            "This is one policy's value. An ε taken under it says nothing of other actions, and "
            "close values can still rank actions wrongly: choosing needs chapter 15.",
            f"Every bound allows for expected rewards that are wrong by ε_r = "
            f"{found.reward_error:.4g}, and for no more.",
            ESTIMATED_TRUTH,
        ],
        panels=_panels(found),
    )


EXAMPLE = {
    "true_transition": [[0.9, 0.1], [0.2, 0.8]],
    "model_transition": [[0.88, 0.12], [0.22, 0.78]],
    "rewards": [0, 1],
    "discount": 0.9,
    "horizon": 5,
}

CHAPTER = Chapter(
    title="How far a wrong model moves the values",
    inputs=BoundInputs,
    cases={
        "example": EXAMPLE,
        "changed": EXAMPLE | {"horizon": 20},
        "transfer": {
            "true_transition": [[1, 0], [0, 1]],
            "model_transition": [[1, 0], [0, 1]],
            "rewards": [1, 2],
            "discount": 0.5,
            "horizon": 4,
        },
    },
    evaluate=evaluate,
    skill=Skill(
        description=(
            "Bounds how far errors in a transition model or simulator can move a policy's values, "
            "from the true world or a declared row error. Use when asked how far a model's values "
            "can be trusted, over what horizon, or what the simulation lemma gives."
        ),
        use_when=[
            "The user has true and approximate transition probabilities, as matrices or worlds.",
            "The user has only a model, and can state how wrong its worst row may be.",
        ],
        reporting=[
            "Give `max_finite_value_error` as measured and the bounds as worst cases. Lead with "
            "`envelope_bound`, the smallest, and name any of `uninformative_bounds`.",
            "`epsilon` is the largest row distance, half the L1 distance. Never supply an average, "
            "and never guess it.",
            "Close values do not show that the model picks the right action: use chapter 15.",
        ],
    ),
    playground={"epsilon": 0.02, "horizon": 20},
    headline="envelope_bound",
)
