"""When does learning with a function diverge?

The eigenvalues of linear TD's expected update give an exact verdict for the reader's features and
policies. Sampled TD, TDC and LSTD run beside it. Divergence is a result like any other.
"""

from typing import Any

import numpy as np

from math_ai_agents.chapters.ch09_deadly_triad.experiment import (
    CEILING,
    LEARNERS,
    MANY_FEATURES,
    Study,
    TriadInputs,
)
from math_ai_agents.chapters.ch09_deadly_triad.wording import interpretation, weighting_note
from math_ai_agents.experiments.bands import spread_band
from math_ai_agents.experiments.prediction import NOT_VALUED
from math_ai_agents.methods.linear_td.stability import fitted_iteration_growth
from math_ai_agents.panels import Panel, Plot, Rule, Series, estimate, largest, thinned
from math_ai_agents.reports.findings import Chapter, Findings, Gaps, Skill, Table, Unknown

COLUMNS = ("states", "update_share", "true_values", "fixed_point_values")
DISCOUNTS = np.linspace(0, 1, 41)
OVERFLOWED = "It grew past the largest floating-point number."
NO_TRUTH = "At discount 1 the target policy's rewards go on for ever."
NO_FIXED_POINT = "No weights make the expected update zero."

BAIRD: dict[str, Any] = {
    "features": [
        [2, 0, 0, 0, 0, 0, 0, 1],
        [0, 2, 0, 0, 0, 0, 0, 1],
        [0, 0, 2, 0, 0, 0, 0, 1],
        [0, 0, 0, 2, 0, 0, 0, 1],
        [0, 0, 0, 0, 2, 0, 0, 1],
        [0, 0, 0, 0, 0, 2, 0, 1],
        [0, 0, 0, 0, 0, 0, 1, 2],
    ],
    "policy": ["solid"] * 7,
    "behaviour": [{"dashed": "6/7", "solid": "1/7"}] * 7,
}


def _tidy(numbers: Any, scale: float) -> Any:
    """Without the last few digits, where rounding would show as a tiny number in place of 0."""
    return np.where(np.abs(numbers) <= 1e-12 * scale, 0.0, numbers)[()]


def _threshold(study: Study) -> Any:
    if study.features.count > MANY_FEATURES:
        return Unknown(f"Discounts are scanned for up to {MANY_FEATURES} features.")
    found = study.first_unstable_discount(np.union1d(DISCOUNTS, [study.inputs.discount]))
    return Unknown("No discount tried, from 0 to 1, is unstable.") if found is None else found


def _exact(study: Study) -> dict[str, Any]:
    found, truth, point = study.stability, study.true_values, study.stability.fixed_point
    frozen, scale = study.features.count - len(found.eigenvalues), study.scale
    eigenvalues = np.sort_complex(np.append(found.eigenvalues, np.zeros(frozen)))
    step: Any = Unknown("No step size is known to make the expected update converge.")
    if found.verdict in ("stable", "neutral"):
        step = Gaps(found.largest_step, "The expected update is zero, so any step size will do.")
    weights: Any = Unknown(NO_FIXED_POINT)
    values = error = weights
    best_fit = Unknown(NO_TRUTH) if truth is None else _tidy(study.best_fit_error, study.value_size)
    if point is not None:
        weights = _tidy(point, max(np.abs(point).max(), np.abs(study.start).max()))
        values = _tidy(study.features.matrix @ point, scale)
        error = Unknown(NO_TRUTH) if truth is None else _tidy(study.error(point), scale)
    return {
        "verdict": found.verdict,
        "on_policy": study.on_policy,
        "covered": not study.uncovered.any(),
        "eigenvalues": {
            "real": eigenvalues.real,
            "imaginary": _tidy(eigenvalues.imag, np.abs(eigenvalues).max()),
        },
        "frozen_directions": frozen,
        "largest_stable_alpha": step,
        "cautious_alpha": Gaps(study.cautious_step, "No update changes the weights."),
        "diverges_above_discount": _threshold(study),
        "fitted_iteration_growth": fitted_iteration_growth(study.updates, study.inputs.discount),
        "feature_names": study.features.names,
        "fixed_point": weights,
        "expected_weights": Gaps(study.expected[-1], OVERFLOWED),
        "fixed_point_error": error,
        "best_fit_error": best_fit,
        "states": study.world.states,
        "update_share": study.shares,
        "true_values": Unknown(NO_TRUTH) if truth is None else Gaps(truth, NOT_VALUED),
        "fixed_point_values": values,
    }


def _learners(study: Study) -> Any:
    if study.true_values is None:
        return Unknown(NO_TRUTH)
    rows = []
    for name, errors, blown in zip(LEARNERS, study.errors[..., -1].T, study.blown_up, strict=True):
        ends = spread_band(errors).summary(("median_error", "error_5%", "error_95%"))
        finite = {key: error if error < CEILING / 100 else None for key, error in ends.items()}
        rows.append({"learner": name, **finite, "share_blown_up": blown})
    return Gaps(rows, OVERFLOWED)


def _error_panel(study: Study) -> Plot:
    counts, errors, scale = study.counts, study.errors, study.scale or 1.0
    low, high = 1e-4 * scale, 1e12 * scale
    path = np.clip(study.error(study.expected), low, high)
    series = [Series("expected update", counts, path, "exact", colour=-1)]
    for index, name in enumerate(LEARNERS):
        solved_once = name == "LSTD" and study.features.count > MANY_FEATURES
        at, mark = (slice(-1, None), "points") if solved_once else (slice(None), "line")
        band = spread_band(np.clip(errors[:, index, at], low, high))
        series.append(estimate(name, counts[at], band, mark=mark, colour=(1, 0, 2)[index]))
    edges = {
        "too small to draw": (low, errors.min() < low),
        "too large to draw": (high, errors.max() > high),
    }
    rules = [Rule(label, at) for label, (at, reached) in edges.items() if reached]
    measure = "size of the values" if study.true_values is None else "error"
    y_label = f"RMS {measure} (reward units)"
    return Plot("Three learners on one stream", "steps", y_label, series, rules, y_scale="log")


def _values_panel(study: Study) -> Plot:
    updated = np.flatnonzero(study.shares)
    picked = updated[thinned(len(updated), 16)]
    x, rows, series = np.arange(len(picked)), study.features.dense[picked], []
    if (point := study.stability.fixed_point) is not None:
        values = _tidy(rows @ point, np.abs(rows).max() * np.abs(study.start).max())
        series.append(Series("TD's fixed point", x, values, "exact", colour=5))
    if study.true_values is not None:
        series.append(Series("true", x, study.true_values[picked], "exact", "points", colour=-1))
    if study.error(study.expected[-1]) < CEILING:
        label, values = "expected update, at the end", rows @ study.expected[-1]
        series.append(Series(label, x, values, "reference", "points", colour=1))
    axis = "state" if len(picked) == len(updated) else "state (an even selection)"
    names = [study.world.states[state] for state in picked]
    return Plot("Where the values go", axis, "value (reward units)", series, x_names=names)


def _stability_panels(study: Study) -> list[Panel]:
    eigenvalues = study.stability.eigenvalues
    if not len(eigenvalues):
        return []
    # Where a theorem gave the verdict, a tiny eigenvalue's computed sign may be only rounding.
    pulls = (eigenvalues.real > 0) | (study.stability.verdict == "stable")
    kinds = {"stable": (pulls, 0), "not stable": (~pulls, 1)}
    turning = _tidy(eigenvalues.imag, np.abs(eigenvalues).max())
    points = [
        Series(label, eigenvalues.real[mask], turning[mask], "exact", "points", colour=colour)
        for label, (mask, colour) in kinds.items()
        if mask.any()
    ]
    panels: list[Panel] = [
        Plot("The eigenvalues of A", "real part", "imaginary part", points, [Rule("", 0, "x")])
    ]
    if study.features.count <= MANY_FEATURES:
        growth = Series("", DISCOUNTS, study.growth_by_discount(DISCOUNTS), "exact", colour=-1)
        rules = [Rule("no growth", 0, colour=1), Rule("this γ", study.inputs.discount, "x")]
        y_label = "fastest growth (per step ÷ α)"
        panels.append(Plot("The same policies at other discounts", "γ", y_label, [growth], rules))
    return panels


def evaluate(inputs: TriadInputs) -> Findings:
    study = Study(inputs)
    return Findings(
        quantities=_exact(study) | {"learners": _learners(study)},
        interpretation=interpretation(study),
        assumptions=[
            f"Values are linear in {inputs.features.source}, {inputs.features.count:,} in all, and "
            f"γ is {inputs.discount:g}. Each update is weighted by π(a|s)/b(a|s).",
            weighting_note(study),
            *inputs.world.notes,
        ],
        limitations=[
            "The verdict is about the expected update. Sampled updates follow it as α shrinks; "
            "with a constant α they scatter, and can blow up well below `largest_stable_alpha`.",
            "It holds for linear one-step TD and a fixed policy. It proves nothing about a deep "
            "network, eligibility traces or Q-learning.",
            "Stable does not mean accurate: compare `fixed_point_error` with `best_fit_error`.",
        ],
        panels=[_error_panel(study), _values_panel(study), *_stability_panels(study)],
        tables=[Table(COLUMNS, 4, largest(study.shares, 16).tolist()), Table(["learners"], 4)],
    )


EXAMPLE = {
    "world": "baird",
    **BAIRD,
    "discount": 0.99,
    "weights": [1, 1, 1, 1, 1, 1, 10, 1],
    "alpha": 0.01,
    "steps": 1_000,
}

CHAPTER = Chapter(
    title="The deadly triad",
    inputs=TriadInputs,
    cases={
        "example": EXAMPLE,
        "changed": EXAMPLE | {"policy": BAIRD["behaviour"]},
        "transfer": {
            "world": "boyan-chain",
            "features": "tents:4",
            "policy": "uniform",
            "discount": 1,
            "alpha": 0.05,
            "beta": 0.05,
            "steps": 3_000,
        },
    },
    evaluate=evaluate,
    skill=Skill(
        description=(
            "Says exactly whether linear TD converges or diverges for given features, target and "
            "behaviour policies, and runs TD, TDC and LSTD beside the verdict. Use when value "
            "estimates blow up, or before training off-policy or from a replay buffer."
        ),
        use_when=[
            "Weights or values grow without limit, and the user asks whether the step size is why.",
            "The user wants to know if features are safe to bootstrap with on off-policy data.",
        ],
        reporting=[
            "Lead with `verdict`. Only `stable` promises convergence, and only for the expected "
            "update with α below `largest_stable_alpha`.",
            "If `covered` is false, say that no learner here estimates the target policy's values.",
            "Give `fixed_point_error` beside a stable verdict: converging is not being right.",
            "Do not carry the verdict over to a neural network or to Q-learning.",
        ],
    ),
    playground={"runs": 10},
    headline="learners.TD.median_error",
)
