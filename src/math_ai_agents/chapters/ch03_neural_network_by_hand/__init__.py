"""Can a function value states that it never saw?

Two parts, either of which may be left out. `layers` shows one step of a small network, number by
number. `world` trains a network by semi-gradient TD beside a table, and scores both against the
true values, on seen and unseen states apart.
"""

from typing import Any

import numpy as np

from math_ai_agents.chapters.ch03_neural_network_by_hand.experiment import (
    FLAT,
    GROUPS,
    INSIDE,
    LEARNERS,
    NETWORK,
    OUTSIDE,
    SEEN,
    TABLE,
    UNSEEN,
    NetworkInputs,
    Study,
)
from math_ai_agents.chapters.ch03_neural_network_by_hand.one_step import one_step
from math_ai_agents.errors import shown
from math_ai_agents.experiments.bands import Band, mean_band, spread_band
from math_ai_agents.panels import MAX_NAMED, Panel, Plot, Series, estimate
from math_ai_agents.reports.findings import Chapter, Findings, Gaps, Skill, Table

KINDS = {
    INSIDE: "inside the range of the seen features (interpolation)",
    OUTSIDE: "outside the seen range (extrapolation)",
}
NO_SCORE = "No run had a state of this kind, or the network diverged in every run that did."


def _against(study: Study, rival: int, group: int) -> str:
    """How the network compares with a rival, run by run."""
    final = study.runs.errors[:, -1, :, group]
    gaps = final[:, NETWORK] - final[:, rival]
    gap, tie = mean_band(gaps[np.isfinite(gaps)]), 1e-9 * study.task.largest_value
    verb = "not clearly different from" if gap.limits else "against"
    if gap.below(-tie) or gap.above(tie):
        verb = "better than" if gap.centre < 0 else "worse than"
    return f"{verb} the {LEARNERS[rival]}'s {study.error(rival, group).centre:.3g}"


def _interpretation(study: Study) -> list[str]:
    runs, reachable, verdict = study.inputs.runs, study.task.visited.sum(), []
    error = [study.error(NETWORK, group).centre for group in range(len(GROUPS))]
    count = [f"{n:,.0f}" if n >= 10 else f"{n:.2g}" for n in study.runs.counts.mean(axis=0)]

    def compared(group: int) -> str:
        table, flat = (_against(study, rival, group) for rival in (TABLE, FLAT))
        return f"{error[group]:.3g}: {table}, and {flat}"

    if diverged := study.runs.diverged.sum():
        verdict.append(
            f"The network diverged in {diverged:,} of {runs:,} runs, which its scores leave out. "
            f"Try an α below {study.inputs.alpha:g}."
        )
    if 2 * (complete := np.sum(study.runs.counts[:, UNSEEN] == 0)) > runs:
        verdict.append(
            f"Every reachable state was seen in {complete:,} of {runs:,} runs, "
            "so this is no test of generalisation. Use `withheld`, or fewer steps."
        )
    elif np.isfinite(error[UNSEEN]):
        verdict.append(
            f"On average {count[UNSEEN]} of the {reachable:,} reachable states go unseen. The "
            f"network's error on them is {compared(UNSEEN)}."
        )
        verdict += [
            f"It is {error[group]:.3g} on those {kind}: {count[group]} in an average run."
            for group, kind in KINDS.items()
            if np.isfinite(error[group])
        ]
    if (unpaid := np.sum(~study.runs.rewarded)) and study.task.largest_value:
        verdict.append(f"In {unpaid:,} of {runs:,} runs no recorded step paid anything.")
    if np.isnan(error[SEEN]):
        return [" ".join(verdict)]
    return [" ".join(verdict), f"On seen states the network's error is {compared(SEEN)}."]


def _values_panel(study: Study) -> Plot:
    task, plotted, runs = study.task, study.plotted, study.runs
    names = [task.world.states[state] for state in plotted]
    few = len(plotted) <= MAX_NAMED
    x = np.arange(len(plotted)) if few else plotted
    mark: Any = "points" if few else "line"
    series = [
        Series("table, first run", x, runs.values[0, TABLE], "measured", "points", colour=1),
        Series("true", x, task.true_values[plotted], "exact", mark, colour=-1),
    ]
    if len(learned := runs.values[~runs.diverged, NETWORK]):
        series.append(estimate("network", x, spread_band(learned), mark=mark, colour=0))
    axis = "state" if few else "state, by its place in the world's order"
    unit = "value (reward units)"
    return Plot("Learned and true values", axis, unit, series, x_names=names if few else None)


def _panels(study: Study) -> list[Panel]:
    unit, groups, bars, curves = "RMS error (reward units)", [SEEN, INSIDE, OUTSIDE], [], []
    for learner, colour in ((TABLE, 1), (NETWORK, 0), (FLAT, 2)):
        bands = [study.error(learner, group) for group in groups]
        ends = np.array([[band.centre, band.lower, band.upper] for band in bands], float).T
        band = Band(*ends, "95% interval" * (study.inputs.runs > 1))  # type: ignore[call-arg]
        bars.append(estimate(LEARNERS[learner], range(3), band, mark="bars", colour=colour))
    for learner, group, colour in ((TABLE, 0, 3), (TABLE, 1, 1), (NETWORK, 0, 5), (NETWORK, 1, 0)):
        if len(errors := study.curves(learner, group)):
            label = f"{LEARNERS[learner]}, {GROUPS[group]}"
            curves.append(estimate(label, study.passes, mean_band(errors), colour=colour))
    names, axis = ["seen", "inside", "outside"], "seen states, and unseen ones by the seen range"
    return [
        _values_panel(study),
        Plot("Error, by kind of state", axis, unit, bars, x_names=names),
        Plot("Learning from replay", "passes", unit, curves, x_scale="log", y_range=(0, None)),
    ]


def _error_row(study: Study, group: int) -> dict[str, Any]:
    network = study.error(NETWORK, group)
    return {
        "states": GROUPS[group],
        "count": study.runs.counts[:, group].mean(),
        "table": study.error(TABLE, group).centre,
        "flat_guess": study.error(FLAT, group).centre,
        "network": network.centre,
        "network_lower": network.lower,
        "network_upper": network.upper,
    }


def _generalisation(study: Study) -> Findings:
    inputs, world, struck = study.inputs, study.task.world, study.withheld
    rows = [_error_row(study, group) for group in range(len(GROUPS))]
    blackout = (
        f"Steps from {struck.sum():,} states, the first being "
        f"{shown(world.states[int(struck.argmax())])}, are struck out. Steps into them still "
        "bootstrap from their values, so errors there spread to seen states."
    )
    return Findings(
        quantities={
            "start_value": world.start @ study.task.true_values,
            "runs": inputs.runs,
            "diverged_runs": study.runs.diverged.sum(),
            "errors": Gaps(rows, f"{NO_SCORE} An interval takes two such runs."),
        },
        interpretation=_interpretation(study),
        assumptions=[
            f"Each run records {inputs.steps:,} steps, which both learners replay "
            f"{inputs.passes:,} times from values of 0, with γ = {inputs.discount:g}. The network "
            f"has {inputs.hidden:,} tanh units and sees {inputs.features.source}, rescaled.",
            "An error is the root mean square over a group's states, averaged over runs, with a "
            "95% interval. The flat guess gives every state the mean true value of the seen ones.",
            *[blackout] * bool(struck.any()),
            *study.task.notes(),
        ],
        limitations=[
            "The errors are measured against true values that no learner has. A small error on "
            "seen states bounds nothing on unseen ones.",
            "Inside means within each feature's seen range, which can still be far from any data.",
        ],
        panels=_panels(study),
        tables=[Table(["errors"], 3)],
    )


def evaluate(inputs: NetworkInputs) -> Findings:
    parts = []
    if inputs.layers is not None and inputs.input is not None and inputs.target is not None:
        parts.append(
            one_step(inputs.layers, inputs.input, inputs.target, inputs.rate, inputs.train_biases)
        )
    if inputs.world is not None and inputs.discount is not None:
        parts.insert(0, _generalisation(Study(inputs, inputs.world, inputs.discount)))
    lists: dict[str, Any] = {
        name: [item for part in parts for item in getattr(part, name)]
        for name in ("interpretation", "assumptions", "limitations", "panels", "tables")
    }
    return Findings({name: v for part in parts for name, v in part.quantities.items()}, **lists)


# The worked example of Matt Mazur, "A Step by Step Backpropagation Example" (2015).
BY_HAND = {
    "layers": [
        {"weights": [[0.15, 0.20], [0.25, 0.30]], "biases": 0.35},
        {"weights": [[0.40, 0.45], [0.50, 0.55]], "biases": 0.60},
    ],
    "input": [0.05, 0.10],
    "target": [0.01, 0.99],
    "rate": 0.5,
    "train_biases": False,
}
BELT = {
    "world": "asteroid-belt",
    "features": "position",
    "policy": "uniform",
    "discount": 0.9,
    "steps": 1_000,
    "runs": 30,
}

CHAPTER = Chapter(
    title="A neural network by hand",
    inputs=NetworkInputs,
    cases={
        "example": BY_HAND | BELT,
        "changed": BELT | {"withheld": {"from": 1, "to": 300}},
        "transfer": {
            "layers": [
                {"weights": [[0.5], [-1.0]], "biases": [0.0, 0.5], "activation": "tanh"},
                {"weights": [[1.0, -0.5]], "biases": 0.1, "activation": "linear"},
            ],
            "input": [0.4],
            "target": [0.9],
            "rate": 0.1,
            "world": "gymnasium:Taxi-v4",
            "features": "position",
            "policy": "optimal",
            "discount": 0.9,
            "steps": 500,
            "runs": 20,
        },
    },
    evaluate=evaluate,
    skill=Skill(
        description=(
            "Shows every number of one forward and backward pass of a small network, with a "
            "gradient check, and scores a TD-trained value network against a table on seen and "
            "unseen states. Use to check backpropagation by hand, or to ask whether features "
            "generalise."
        ),
        use_when=[
            "The user wants a backward pass worked through, or their own numbers checked.",
            "The user has a world and features, and asks how well unseen states would be valued.",
        ],
        reporting=[
            "Quote `errors` for seen and unseen states apart, each beside `flat_guess`. Beating "
            "the table on unseen states proves little, as the table never moves from 0 there.",
            "Never offer the error on `unseen, inside` as evidence about `unseen, outside`.",
            "Mention `diverged_runs` if there are any: the network's scores leave them out.",
        ],
    ),
    playground={"runs": 6, **dict.fromkeys(BY_HAND)},
    headline="errors.unseen.network",
)
