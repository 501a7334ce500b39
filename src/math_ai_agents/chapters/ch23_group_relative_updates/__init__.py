"""What does GRPO really maximise?

For rewards of 0 or 1, the expected update of each group estimator is computed exactly: as a weight
on each prompt, and token by token on a small tree. Training then shows pass@1 and pass@k.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.random import Generator

from math_ai_agents.chapters.ch23_group_relative_updates.experiment import (
    GROUPS,
    NAMES,
    RUNS,
    GroupInputs,
    TreeUpdate,
    sampled_weight,
    train,
    tree_updates,
)
from math_ai_agents.errors import shown
from math_ai_agents.experiments.bands import mean_band, spread_band
from math_ai_agents.experiments.runs import stream
from math_ai_agents.methods.group_updates import Method, TokenTree, wasted_share, weight
from math_ai_agents.panels import Plot, Series, estimate, largest, thinned
from math_ai_agents.reports.findings import Chapter, Findings, Skill, Table, Unknown
from math_ai_agents.reports.wording import counted
from math_ai_agents.values import Floats

MAX_TRAINING = 30_000_000
TRAINED: tuple[Method, ...] = ("rloo", "grpo")
COLOURS: dict[Method, int] = {"rloo": 0, "grpo": 1, "mean_baseline": 2}
SAMPLED = "sampled, with a 95% interval"
NOT_TRAINED = Unknown(
    f"Training is simulated while steps × prompts × (group_size + {RUNS}) is at most "
    f"{MAX_TRAINING:,}. Ask for fewer steps."
)


def _on_weights(success: Floats, grpo: Floats, wasted: Floats, size: int) -> str:
    most, least = grpo.argmax(), grpo.argmin()
    if grpo[most] - grpo[least] < 1e-9:
        favour = f"GRPO gives each of these prompts the same weight, {grpo[most]:.3g}"
    else:
        favour = (
            f"GRPO weights a prompt with a success rate of {success[most]:.3g} by "
            f"{grpo[most]:.3g}, and one of {success[least]:.3g} by {grpo[least]:.3g}"
        )
    return (
        f"With groups of {size:,}, {favour}. Leave-one-out weights every prompt by 1, and so "
        f"follows the gradient of the mean success rate. {wasted.mean():.1%} of groups are all "
        "right or all wrong, and teach neither of them anything."
    )


def _on_training(curves: Mapping[Method, tuple[Floats, Floats]], inputs: GroupInputs) -> str:
    start = curves["rloo"][0][0]
    ends = " and ".join(
        f"{exact[-1, 0]:.3f} and {exact[-1, 1]:.3f} under {NAMES[method]}"
        + "," * (method == "rloo")
        for method, (exact, _) in curves.items()
    )
    return (
        f"Pass@1 and pass@{inputs.k} start at {start[0]:.3f} and {start[1]:.3f}. After "
        f"{counted(inputs.steps, 'mean update')} they are {ends}."
    )


def _on_length(tree: TokenTree, per_token: TreeUpdate) -> str:
    """Speaks of the choice that dividing by length favours most, of those that gain nothing."""
    push = np.where(tree.gradient < 1e-12, per_token.exact, 0)
    if push.max() < 1e-12:
        return "On the tree, dividing by length favours no token that does not raise success."
    *before, token = tree.choices[push.argmax()]
    place = f"after {shown(' '.join(before))}" if before else "at the start"
    return (
        f"On the tree, dividing each response's term by its length raises the logit of "
        f"{shown(token)} {place} by {push.max():.3g} an update, though that does not raise success."
    )


def _weight_panel(success: Floats, size: int, rng: Generator) -> Plot:
    grid = (1 - np.cos(np.linspace(0, np.pi, 81))) / 2
    # Nearer to 0 or 1, too few of the sampled groups would be mixed to give an interval.
    inside = np.unique(success[size * success * (1 - success) > 0.01])
    shown, series = inside[thinned(len(inside), 12)], []
    for method, colour in COLOURS.items():
        exact = weight(method, grid, size)
        series.append(Series(NAMES[method], grid, exact, "exact", colour=colour))
        if len(shown):
            band = replace(sampled_weight(method, shown, size, rng), meaning=SAMPLED)
            series.append(estimate("", shown, band, mark="points", colour=colour))
    axis = "the prompt's chance of success, p"
    return Plot("Which prompts count", axis, "weight w on ∇p", series, y_range=(0, None))


def _tree_panel(tree: TokenTree, updates: Sequence[TreeUpdate]) -> Plot:
    shown = largest(np.abs([each.exact for each in updates]).max(axis=0), 6)
    drawn = [(updates[1], 0), (updates[3], 1), (updates[4], 3)]  # leave-one-out, and both GRPOs
    x, series = np.arange(len(shown)), []
    for each, colour in drawn:
        band = replace(mean_band(each.sampled[:, shown]), meaning=SAMPLED)
        series.append(estimate(each.name, x, band, mark="bars", colour=colour))
    places = np.add.outer(np.array([-0.8, 0, 0.8]) / 3, x).ravel()  # above the three bars
    exact = np.ravel([each.exact[shown] for each, _ in drawn])
    series.append(Series("exact", places, exact, "exact", "points", colour=-1))
    names = [" ".join(tree.choices[choice][-3:]) for choice in shown]
    axes = "text, up to the token", "mean change of its logit"
    return Plot("One update on the tree", *axes, series, x_names=names)


def _training_panels(curves: Mapping[Method, tuple[Floats, Floats]], k: int) -> list[Plot]:
    drawn = []
    for column, name in enumerate(("pass@1", f"pass@{k}")):
        series = []
        for method, (exact, sampled) in curves.items():
            at, colour = thinned(len(exact), 51), COLOURS[method]
            band = spread_band(sampled[:, at, column])
            meaning = f"middle 90% of {len(sampled)} sampled runs"
            line = Series(NAMES[method], at, exact[at, column], "exact", colour=colour)
            series.append(replace(line, lower=band.lower, upper=band.upper, band=meaning))
        drawn.append(Plot(f"{name} in training", "steps", name, series, y_range=(0, 1.02)))
    return drawn


def evaluate(inputs: GroupInputs) -> Findings:
    success, size, rng, tree = inputs.success, inputs.group_size, stream(inputs.seed), inputs.tree()
    weights = {method: weight(method, success, size) for method in NAMES if method != "reinforce"}
    wasted, updates = wasted_share(success, size), tree_updates(tree, size, rng)
    verdict = _on_weights(success, weights["grpo"], wasted, size)
    drawn = [_weight_panel(success, size, rng), _tree_panel(tree, updates)]
    trained: Any = NOT_TRAINED
    if inputs.steps * len(success) * (size + RUNS) <= MAX_TRAINING:
        curves = {each: (train(inputs, each)[0], train(inputs, each, rng)) for each in TRAINED}
        trained = [
            {"method": method, "pass_1": exact[-1, 0], "pass_k": exact[-1, 1]}
            | {"sampled_pass_1": np.median(sampled[:, -1, 0])}
            | {"sampled_pass_k": np.median(sampled[:, -1, 1])}
            for method, (exact, sampled) in curves.items()
        ]
        verdict += " " + _on_training(curves, inputs)
        drawn += _training_panels(curves, inputs.k)
    own, shared = "each prompt has a logit of its own", "one parameter moves every prompt's logit"
    return Findings(
        quantities={
            "weights": weights,
            "wasted_share": wasted.mean(),
            "success": success,
            "grpo_weight": weights["grpo"],
            "wasted": wasted,
            "pass_1": success.mean(),
            "pass_k": 1 - np.mean((1 - success) ** inputs.k),
            "trained": trained,
            "tokens": [
                {"after": " ".join(before), "token": token, "probability": tree.policy[index]}
                | {"action_value": tree.action_value[index], "gradient": tree.gradient[index]}
                for index, (*before, token) in enumerate(tree.choices)
            ],
            "estimators": [
                {
                    "estimator": each.name,
                    "expected_update": each.exact,
                    "sampled_update": each.sampled.mean(axis=0),
                    "bias": np.linalg.norm(each.exact - tree.gradient),
                    "sampling_error": np.linalg.norm(each.sampled.mean(axis=0) - each.exact),
                    "variance": each.sampled.var(axis=0, ddof=1).sum(),
                }
                for each in updates
            ],
        },
        interpretation=[verdict, _on_length(tree, updates[-1])],
        assumptions=[
            "Rewards are 0 or 1, and a group's responses are independent. GRPO divides by the "
            "group's population standard deviation, and gives 0 where that is 0.",
            "Each batch is used for one step, so no ratio is clipped. There is no KL term.",
            f"In training, {own if inputs.shared is None else shared}. The sampled figures are "
            f"medians of {RUNS} runs.",
            f"The tree is {'as given' if inputs.responses else 'constructed'}, and is separate "
            f"from `success`. Its sampled updates are means of {GROUPS:,} groups.",
        ],
        limitations=[
            "A weight multiplies ∇p, which for a softmax vanishes as p nears 0 or 1. A prompt that "
            "is never solved gets no update, whatever its weight.",
            "GRPO's weights exceed 1, so at one step size it also moves faster. Only the ratios "
            "between prompts' weights change where it goes.",
            "Whether pass@k falls in a real model depends on how its prompts share parameters, "
            "which success rates do not show.",
        ],
        panels=drawn,
        tables=[
            Table(["success", "grpo_weight", "wasted"], 4),
            Table(["trained"], 4),
            Table(["tokens"], 4),
            Table(["estimators"], 4, fields=("estimator", "bias", "sampling_error", "variance")),
        ],
    )


EXAMPLE = {"success": [0.01, 0.1, 0.5, 0.9], "group_size": 8}

CHAPTER = Chapter(
    title="Group-relative updates",
    inputs=GroupInputs,
    cases={
        "example": EXAMPLE,
        "changed": EXAMPLE | {"shared": [-1, -1, 1, 1]},
        "transfer": {
            "success": [0.5, 0.04, 0.04, 0.04, 0.04, 0.04],
            "shared": [1, -1, -1, -1, -1, -1],
            "group_size": 16,
            "step_size": 1,
        },
    },
    evaluate=evaluate,
    skill=Skill(
        description=(
            "Computes the exact expected update of REINFORCE, leave-one-out (RLOO) and GRPO for "
            "0/1 rewards: each prompt's weight, wasted groups, and length bias. Use to choose a "
            "group size, or to explain growing responses or a pass@k that falls in training."
        ),
        use_when=[
            "The user asks what GRPO optimises, how it differs from RLOO, or what group size to "
            "use.",
            "Wrong responses grow longer in training, or pass@1 rises while pass@k falls.",
        ],
        reporting=[
            "`weights` and `wasted_share` are exact for the given success rates. Compare weights "
            "between prompts: a common factor is only a step size.",
            "Rates measured from a few samples overstate `wasted_share`, since many come out as 0 "
            "or 1. Say so when the user's are.",
            "`trained` is a model of one logit a prompt. Do not offer it as a forecast.",
        ],
    ),
    playground={"steps": 100},
    headline="wasted_share",
)
