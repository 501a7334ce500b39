"""How far should an update look ahead?

Every look-ahead, from one step to the whole episode, learns from the same episodes at every step
size. The error is then split into bias and variance, beside the exact bias and variance of the
target.
"""

from typing import Any

import numpy as np

from math_ai_agents.chapters.ch05_multi_step_returns.experiment import (
    MultiStepInputs,
    Study,
    held_out,
)
from math_ai_agents.experiments.bands import mean_band
from math_ai_agents.panels import Panel, Plot, Rule, Series, estimate
from math_ai_agents.reports.findings import Chapter, Findings, Gaps, Skill, Table, Unknown
from math_ai_agents.reports.wording import error_text
from math_ai_agents.values import Floats

COLUMNS = ("lookahead", "tuned_alpha", "error", "margin", "squared_bias", "variance")
DIVERGED = "The values blew up in at least one run at that step size."
ONE_RUN = "It takes more than one run to tell bias from variance."
ENDLESS_NOISE = "It is infinite: at discount 1, random rewards go on for ever."


def _quantities(study: Study) -> dict[str, Any]:
    tuned = mean_band(study.tuned)
    over_runs: list[Any] = [Unknown(ONE_RUN)] * 3
    if study.split:
        over_runs = [Gaps(each, DIVERGED) for each in (tuned.upper - tuned.centre, *study.split)]
    return {
        "best_lookahead": study.names[study.best],
        "best_alpha": study.alphas[study.best],
        "best_error": mean_band(study.tuned[:, study.best]).summary(),
        "first_visit_error": mean_band(held_out(study.first_visit)).summary(),
        "first_visit_alpha": study.inputs.step_sizes[study.first_visit.mean(axis=0).argmin()],
        "starting_error": study.starting_error,
        "batch_td_error": mean_band(study.batch_td[:, -1]).summary(),
        "batch_monte_carlo_error": mean_band(study.batch_monte_carlo[:, -1]).summary(),
        "steps_per_game": study.task.episode_length,
        "lookahead": study.names,
        "tuned_alpha": Gaps(study.alphas, DIVERGED),
        "error": Gaps(tuned.centre, DIVERGED),
        **dict(zip(("margin", "squared_bias", "variance"), over_runs, strict=True)),
        "target_squared_bias": study.targets[0],
        "target_variance": Gaps(study.targets[1], ENDLESS_NOISE),
    }


def _verdict(study: Study) -> str:
    inputs, best, names = study.inputs, study.best, study.names
    means = study.tuned.mean(axis=0)
    if study.starting_error == 0 and means[best] == 0:
        return "The starting values are already the true ones, and no look-ahead can improve them."
    text = (
        f"Up to episode {inputs.episodes:,} the least mean error is {means[best]:.3g}, with "
        f"{names[best]} and α = {study.alphas[best]:g}. The table started "
        f"{study.starting_error:.3g} off."
    )
    if means[best] >= study.starting_error:
        text += " No setting improved on that."
    if inputs.runs == 1:
        return f"{text} One run cannot rank the settings."
    # Every row saw the same episodes, so their differences are known far better than they are.
    behind = mean_band(study.tuned - study.tuned[:, [best]]).lower - 1e-12 * study.starting_error
    if close := [name for row, name in enumerate(names) if row != best and behind[row] <= 0]:
        return f"{text} These runs do not separate it from {', '.join(close)}."
    return f"{text} Every other look-ahead is clearly worse."


def _on_monte_carlo(study: Study) -> str:
    return (
        f"Monte Carlo's error is {study.tuned[:, -1].mean():.3g} if it learns from every visit to "
        f"a state, and {held_out(study.first_visit).mean():.3g} if only from the first in each "
        "episode."
    )


def _on_the_split(study: Study) -> str:
    if study.split is None:
        return ""
    squared_bias, variance = study.split
    total = squared_bias + variance
    shares = [
        f"{squared_bias[row] / total[row]:.0%} with {study.names[row]}"
        for row in sorted({0, study.best, len(total) - 1})
        if total[row] > 0
    ]
    return (
        f"After the last episode at α = {study.inputs.alpha:g}, bias makes up this share of the "
        f"squared error: {', '.join(shares)}. The rest is variance."
    ) * bool(shares)


def _on_the_grid(study: Study) -> str:
    sizes, alpha = study.inputs.step_sizes, study.alphas[study.best]
    sentences = []
    if len(sizes) > 1 and alpha in (sizes[0], sizes[-1]) and alpha < 1 and study.starting_error:
        sentences.append("The best step size is at the edge of `alphas`, so try some beyond it.")
    if blown := np.isnan(study.errors[0]).sum():
        sentences.append(
            f"The values blew up at {blown} of the {study.errors[0].size} settings, which are "
            "left out."
        )
    return " ".join(sentences)


def _on_batches(study: Study) -> str:
    td, monte_carlo = study.batch_td[:, -1], study.batch_monte_carlo[:, -1]
    gap, rounding = mean_band(td - monte_carlo), 1e-9 * study.task.largest_value
    text = (
        "Replaying the same episodes until the values settle leaves an error of "
        f"{error_text(td.mean(), rounding)} with TD(0), and "
        f"{error_text(monte_carlo.mean(), rounding)} with Monte Carlo."
    )
    if not gap.limits or gap.above(rounding) or gap.below(-rounding):
        return text
    return f"{text} That is no clear difference."


def _grid_panel(study: Study) -> Plot:
    *others, monte_carlo = range(len(study.names))
    rows = [*sorted(sorted(others, key=lambda row: abs(row - study.best))[:6]), monte_carlo]
    sizes = study.inputs.step_sizes
    curves = [estimate(study.names[row], sizes, mean_band(study.errors[:, row])) for row in rows]
    first_visit = mean_band(study.first_visit)
    curves.append(estimate("first-visit Monte Carlo", sizes, first_visit, colour=-1))
    least = study.tuned[:, study.best].mean()
    top = 1.05 * max(study.starting_error, 1.5 * least)
    return Plot(
        "Error by look-ahead and step size",
        "step size α",
        "mean RMS error (reward units)",
        curves,
        [Rule("never learning", study.starting_error)],
        y_range=(0.85 * least, top) if top else None,
    )


def _split_panel(title: str, study: Study, parts: tuple[Floats, Floats], kind: Any) -> Plot:
    x = np.arange(len(study.names))
    series = [
        Series("squared bias", x, parts[0], kind, "bars", colour=1),
        Series("variance", x, parts[1], kind, "bars", colour=0),
    ]
    names = [*(f"{each:g}" for each in study.inputs.lookaheads), "MC"]
    axis, unit = f"{study.symbol} (MC is Monte Carlo)", "mean over states (reward units²)"
    return Plot(title, axis, unit, series, x_names=names)


def _panels(study: Study) -> list[Panel]:
    curves = [
        estimate("batch TD(0)", study.checkpoints, mean_band(study.batch_td)),
        estimate("batch Monte Carlo", study.checkpoints, mean_band(study.batch_monte_carlo)),
    ]
    panels: list[Panel] = [
        _grid_panel(study),
        Plot("Replayed until settled", "episodes in the batch", "RMS error (reward units)", curves),
        _split_panel("One target, from the first table (exact)", study, study.targets, "exact"),
    ]
    if study.split:
        title = f"The last table, at α = {study.inputs.alpha:g}"
        panels.append(_split_panel(title, study, study.split, "estimate"))
    return panels


def evaluate(inputs: MultiStepInputs) -> Findings:
    study = Study(inputs)
    paragraphs = _verdict, _on_monte_carlo, _on_the_split, _on_the_grid, _on_batches
    return Findings(
        quantities=_quantities(study),
        interpretation=[paragraph(study) for paragraph in paragraphs],
        assumptions=[
            f"The policy is fixed, γ is {inputs.discount:g}, every value starts at "
            f"{inputs.initial_value:g}, and every setting of {inputs.method} sees the same "
            "episodes.",
            "`error` is the root mean square over the states that the policy can visit, averaged "
            "over the ends of all episodes and over runs. `margin` is half its 95% interval.",
            "Each run is scored at the step size that did best on the other runs, if there are "
            "any. The row for Monte Carlo is the every-visit method.",
            "The two `target_` columns are exact, for one target read from the starting table in "
            "an episode that is not cut short. The two before them are estimates from the runs.",
            *study.task.notes(),
        ],
        limitations=[
            "The best setting belongs to this world, this start and this number of episodes. A "
            "worse start tends to favour longer look-aheads, and more experience smaller steps.",
        ],
        panels=_panels(study),
        tables=[Table((*COLUMNS, "target_squared_bias", "target_variance"), digits=3)],
    )


EXAMPLE = {
    "world": {"name": "random-walk", "options": {"states": 19, "left_reward": -1}},
    "discount": 1,
    "method": "n-step",
    "episodes": 10,
    "runs": 100,
    "seed": 0,
}

CHAPTER = Chapter(
    title="Multi-step returns: bias against variance",
    inputs=MultiStepInputs,
    cases={
        "example": EXAMPLE,
        "changed": EXAMPLE | {"method": "td-lambda"},
        "transfer": {
            "world": {"gymnasium": "FrozenLake-v1", "options": {"map_name": "4x4"}},
            "policy": "optimal",
            "discount": 0.99,
            "method": "n-step",
            "n": [1, 2, 4, 8, 16, 32, 64],
            "episodes": 30,
            "runs": 100,
            "seed": 0,
        },
    },
    evaluate=evaluate,
    skill=Skill(
        description=(
            "Compares n-step TD, TD(λ) and Monte Carlo on a finite world over a grid of step "
            "sizes, against the exact values, and splits the error into bias and variance. Use "
            "when asked which n or λ to pick, or whether TD or Monte Carlo will learn faster."
        ),
        use_when=[
            "The user has a world and a policy, and must choose n or λ, and a step size.",
            "Values are slow to leave their start, or too noisy, and the user asks which it is.",
        ],
        reporting=[
            "Give `best_lookahead` with `best_alpha` and the number of episodes: none holds alone.",
            "Name the look-aheads that the verdict says the runs do not separate from the best.",
            "`squared_bias` and `variance` are estimates at `alpha`, not at each tuned step size.",
        ],
    ),
    playground={"n": [1, 2, 4, 8, 16, 32], "runs": 30},
    headline="best_error.estimate",
)
