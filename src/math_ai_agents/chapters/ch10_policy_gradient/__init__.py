"""Can the policy be improved directly?

At the starting policy, the mean and the variance of three estimators are set beside the true
gradient. Then each of them learns, and the policies that it reaches are valued exactly.
"""

import math
from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np

from math_ai_agents.chapters.ch10_policy_gradient.experiment import (
    BATCHES,
    METHODS,
    UNDISCOUNTED,
    GradientInputs,
    Study,
)
from math_ai_agents.errors import InputError, shown
from math_ai_agents.experiments.bands import Band, mean_band, spread_band
from math_ai_agents.interval import numeral
from math_ai_agents.panels import Panel, Plot, Rule, Series, estimate, largest
from math_ai_agents.reports.findings import Chapter, Findings, Gaps, Skill, Table, Unknown
from math_ai_agents.reports.wording import counted, in_words
from math_ai_agents.solver import solve
from math_ai_agents.values import Floats

MAX_FIRST_MOVES = 8
COLOURS = (1, 0, 2, 3)
NO_GRADIENT = (
    "At this discount, episodes that are never cut go on too long for their value to have a "
    "gradient. The estimators are compared with the gradient of a cut episode."
)


def _estimator_rows(study: Study) -> list[dict[str, Any]]:
    return [
        {
            "estimator": each.name,
            "exact_bias": study.length(each.exact_mean - study.gradient),
            "cosine": study.cosine(each),
            "measured_error": study.length(each.batch_means.mean(axis=0) - study.gradient),
            "standard_error": np.linalg.norm(each.batch_means.std(axis=0, ddof=1)) / BATCHES**0.5,
            "variance": each.variance.centre,
            "variance_interval": each.variance.limits,
            "exact_mean": each.exact_mean.reshape(study.theta.shape),
            "measured_mean": each.batch_means.mean(axis=0).reshape(study.theta.shape),
        }
        for each in study.estimators
    ]


def _learner_rows(study: Study) -> list[dict[str, Any]]:
    return [
        {"learner": name, **spread_band(final).summary(("median_value", "value_5%", "value_95%"))}
        | {"mean_value": final.mean(), "share_stuck": stuck, "share_diverged": diverged}
        for name, final, stuck, diverged in zip(
            METHODS, study.values[..., -1].T, study.stuck, study.diverged, strict=True
        )
    ]


def _optimal_value(inputs: GradientInputs) -> Any:
    try:
        return solve(inputs.world, inputs.discount, tolerance=1e-8).start_value
    except InputError as error:
        return Unknown(str(error))


def _on_learning(study: Study) -> str:
    world, limit = study.inputs.world, counted(study.inputs.max_steps, "step")
    start, final = study.episodes.value, study.values[:, :, -1]
    ends = (f"{np.median(final[:, row]):.4g} with {name}" for row, name in enumerate(METHODS))
    rounding = 1e-12 * np.abs(world.expected_reward).max()
    cut_matters = (
        study.truth is None or abs(start - study.truth[0]) > 0.01 * abs(study.truth[0]) + rounding
    )
    opening = f"In an episode cut at {limit}, the" if cut_matters else "The"
    verdict = (
        f"{opening} starting policy is worth {start:.4g}. After "
        f"{counted(study.inputs.episodes, 'episode')} the median run's is worth {', '.join(ends)}."
    )
    stuck, worse = study.stuck, np.mean(final < start - 0.01 * abs(start) - rounding, axis=0)
    fate = "still have" if study.episodes.cut_chance > 0.5 else "drifted to"
    troubles = defaultdict(list)  # what went wrong -> the learners that it happened to
    for index, name in enumerate(METHODS):
        if share := study.diverged[index]:
            troubles[f"the critic diverged in {share:.0%} of runs, which stopped"].append(name)
        if stuck[index] and world.terminated.any():
            failing = f"a policy that usually fails to finish in {limit}"
            troubles[f"{stuck[index]:.0%} of runs {fate} {failing}"].append(name)
        elif worse[index]:
            troubles[f"{worse[index]:.0%} of runs ended worse than they began"].append(name)
    return " ".join(
        [verdict, *(f"With {in_words(who)}, {what}." for what, who in troubles.items())]
    )


def _on_bias(study: Study) -> str:
    size = study.length(study.gradient)
    plain, _, critic, *undiscounted = study.estimators

    def gap(a: Floats, b: Floats) -> float:
        distance = study.length(a - b)
        return distance if distance > 1e-6 * size else 0.0

    text = [f"At the start the true gradient has length {size:.4g}."]
    if study.truth is None:
        text = [
            f"Uncut episodes have no gradient here. That of a cut episode has length {size:.4g}, "
            "and bias is measured against it."
        ]
    if cut := gap(plain.exact_mean, study.gradient):
        text.append(
            f"An episode is cut at {counted(study.inputs.max_steps, 'step')} with chance "
            f"{study.episodes.cut_chance:.2g}, which biases REINFORCE and the baseline alike, by "
            f"{numeral(cut)}."
        )
    else:
        text.append("REINFORCE and the baseline are unbiased.")
    if bias := gap(critic.exact_mean, study.gradient):
        downhill = ", and points downhill" * (study.cosine(critic) < -1e-9)
        text.append(f"Actor–critic, with its critic settled, is off by {numeral(bias)}{downhill}.")
    else:
        text.append("Actor–critic is unbiased, once its critic has settled.")
    for each in undiscounted:
        if shift := gap(each.exact_mean, plain.exact_mean):
            text.append(f"Leaving out the factor γ^t moves the mean by {numeral(shift)}.")
    return " ".join(text)


def _on_variance(study: Study) -> str:
    variances = {each.name: each.variance.centre for each in study.estimators[:3]}
    if not any(variances.values()):
        return "Every sampled episode gave the same estimate, so the measured variances are 0."
    ends = ", ".join(f"{numeral(variance)} with {name}" for name, variance in variances.items())
    text = f"One episode's estimate has a measured variance of {ends}."
    if size := study.length(study.gradient):
        episodes = np.ceil((variances["REINFORCE"] ** 0.5 / size) ** 2)
        if episodes > 1:
            mean = f"a mean of {numeral(episodes)} episodes"
            text += f" REINFORCE's noise matches the gradient in {mean}."
    return text


def _estimator_panels(study: Study) -> list[Panel]:
    inputs, means = study.inputs, [each.exact_mean for each in study.estimators]
    picked = largest(np.abs([study.gradient, *means]).max(axis=0), 4)
    x, series, spreads = np.arange(len(picked)), [], []
    for index, each in enumerate(study.estimators):
        band = replace(mean_band(each.batch_means[:, picked]), meaning="95% interval")
        series.append(estimate(each.name, x, band, mark="bars", colour=COLOURS[index]))
        variance = each.variance
        spread = Band([variance.centre], [variance.lower], [variance.upper], band.meaning)
        spreads.append(estimate("", [index], spread, mark="points", colour=COLOURS[index]))
    # One diamond above each bar, which the plot lays out over 0.8 of a unit.
    places = np.add.outer(x, 0.8 * (np.arange(len(means)) - (len(means) - 1) / 2) / len(means))
    label = "true gradient" if study.truth else "a cut episode's gradient"
    heights = np.repeat(study.gradient[picked], len(means))
    series.append(Series(label, places.ravel(), heights, "exact", "points", colour=-1))
    names = [
        f"{inputs.world.actions[action]}, {inputs.features.names[feature]}"
        for action, feature in zip(*np.unravel_index(picked, study.theta.shape), strict=True)
    ]
    axis = "parameter" if len(picked) == study.theta.size else "parameter (the largest slopes)"
    labels, unit = [each.name for each in study.estimators], "(reward units per unit of θ)"
    title, y_label = "Each estimator's variance", "variance of one episode's estimate"
    return [
        Plot("Each estimator's mean", axis, f"slope {unit}", series, x_names=names),
        Plot(title, "estimator", y_label, spreads, y_scale="log", x_names=labels),
    ]


def _learning_panels(study: Study, best: Any) -> list[Panel]:
    values, cuts, counts = [], [], study.counts
    for index, name in enumerate(METHODS):
        colour, cut = COLOURS[index], 100 * study.cut_chances[:, index]
        values.append(estimate(name, counts, spread_band(study.values[:, index]), colour=colour))
        cuts.append(estimate(name, counts, spread_band(cut), colour=colour))
    rules = [Rule("best with the state in view", best)] if isinstance(best, float) else []
    panels: list[Panel] = [
        Plot("Learning", "episodes", "policy's value (reward units)", values, rules)
    ]
    if np.quantile(study.cut_chances, 0.95, axis=0).max() >= 0.01:
        panels.append(
            Plot("Episodes that do not finish", "episodes", "chance of being cut (%)", cuts)
        )
    return panels


def evaluate(inputs: GradientInputs) -> Findings:
    study, world = Study(inputs), inputs.world
    truth, best, state = study.truth, _optimal_value(inputs), int(world.start.argmax())
    first_moves = study.final_policy[:, slice(*world.first_pair[state : state + 2])]
    likeliest, names = largest(first_moves.max(axis=0), MAX_FIRST_MOVES), world.actions_at(state)
    fields = ("estimator", "exact_bias", "cosine", "measured_error", "standard_error", "variance")
    return Findings(
        quantities={
            "actions": world.actions,
            "feature_names": inputs.features.names,
            "start_value": Unknown(NO_GRADIENT) if truth is None else truth[0],
            "true_gradient": Unknown(NO_GRADIENT) if truth is None else truth[1],
            "cut_game_value": study.episodes.value,
            "cut_chance": study.episodes.cut_chance,
            "optimal_value": best,
            "estimators": Gaps(_estimator_rows(study), "A vector of length 0 has no direction."),
            "learners": _learner_rows(study),
            "mean_first_move": {
                name: {names[action]: chances[action] for action in likeliest}
                for name, chances in zip(METHODS, first_moves, strict=True)
            },
        },
        interpretation=[_on_learning(study), _on_bias(study), _on_variance(study)],
        assumptions=[
            f"The policy is a softmax over {inputs.features.source}, the critic is linear in "
            f"{inputs.critic_features.source}, and γ is {inputs.discount:g}. `mean_first_move` is "
            f"the learned policy at state {shown(world.states[state])}, averaged over runs."
            + f" It lists the {len(likeliest)} likeliest actions."
            * (len(likeliest) < len(names)),
            f"Episodes are cut after {inputs.max_steps:,} steps, and policies are valued exactly "
            "on such episodes. A return stops at the cut; the critic bootstraps through it.",
            "Estimators are measured at the starting policy, with each critic frozen where it "
            "would settle. Learners start with a critic of 0, and update after each episode.",
            *[f"'{UNDISCOUNTED}' is the baseline estimator without that factor."]
            * (inputs.discount < 1),
            *world.notes,
        ],
        limitations=[
            "Bias and variance are for the starting policy, and change as it learns. Rare long "
            "episodes can make a measured variance, and its interval, too small.",
            "A gradient leads to a local peak among the policies that the features can express, "
            "which may lie far below `optimal_value`.",
        ],
        panels=[*_estimator_panels(study), *_learning_panels(study, best)],
        tables=[Table(["estimators"], 4, fields=fields), Table(["learners"], 4)],
    )


EXAMPLE = {
    "world": "short-corridor",
    "features": "constant",
    "critic_features": "constant",
    "discount": 1,
    "theta": [[math.log(19)], [0]],  # left 19 times in 20
    "max_steps": 1_000,
    "samples": 20_000,
    "alpha": 0.0005,
    "episodes": 2_000,
}

CHAPTER = Chapter(
    title="Policy gradients",
    inputs=GradientInputs,
    cases={
        "example": EXAMPLE,
        "changed": EXAMPLE | {"critic_features": "one-hot"},
        "transfer": {
            "world": "asteroid-hop",
            "features": "one-hot",
            "critic_features": "one-hot",
            "discount": 0.9,
            "alpha": 1,
            "beta": 0.1,
            "episodes": 3_000,
        },
    },
    evaluate=evaluate,
    skill=Skill(
        description=(
            "Computes the true policy gradient of a softmax policy in a finite world, and the bias "
            "and variance of REINFORCE, a baseline and actor-critic, then trains all three. Use "
            "when policy-gradient training is noisy, stalls or collapses, or to vet a critic."
        ),
        use_when=[
            "The user asks whether a baseline or a critic helps, or what it costs in bias.",
            "A policy-gradient learner gets worse, or its episodes stop ending.",
        ],
        reporting=[
            "`exact_bias` is computed; `measured_error` is mostly noise unless it is well above "
            "`standard_error`. Never rank estimators by variance without their bias.",
            "Give each learner's `median_value` with its spread and `share_stuck`.",
            "Learners' values are for episodes cut at `max_steps`. Say so when `cut_chance` or "
            "`share_stuck` is not small.",
        ],
    ),
    playground={"samples": 4_000, "runs": 8, "episodes": 1_000},
    headline="learners.baseline.median_value",
)
