"""Chapter 8's sentences and panels."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.special import bdtr

from math_ai_agents.chapters.ch08_off_policy_evaluation.evaluation import OffPolicyEvaluation
from math_ai_agents.experiments.bands import spread_band
from math_ai_agents.experiments.off_policy import (
    ESTIMATORS,
    Estimates,
    checkpoints,
    covers,
)
from math_ai_agents.panels import Panel, Plot, Rule, Series, estimate
from math_ai_agents.reports.wording import counted, error_text, in_words

Rows = Sequence[Mapping[str, Any]]

VALUE = "value (reward units)"
NAMES = [name.replace("doubly-", "doubly ") for name in ESTIMATORS]
ASSUMPTIONS = (
    "Each estimator's interval is the estimate ± t standard errors. The doubly robust model for "
    "each half of the log is counted from the other half.",
)


def _valued(horizon: int | None) -> str:
    return "The policy" if horizon is None else f"Up to step {horizon:,}, the policy"


def world_verdict(
    rows: Rows, truth: float, runs: int, episodes: int, horizon: int | None, misleading: bool
) -> str:
    """The truth, and the estimator that came closest among those that always answered."""
    text = f"{_valued(horizon)} is worth exactly {truth:.4g}."
    errors = np.array([np.inf if row["no_estimate"] else row["rms_error"] for row in rows])
    if not np.isfinite(errors).any():
        return f"{text} No estimator gave a finite answer on every log."
    if misleading:
        return (
            f"{text} Episodes too rare for these logs carry much of the weight, so the errors "
            "measured here cannot rank the estimators."
        )
    best = np.flatnonzero(errors <= errors.min() + 1e-9 * abs(truth)).tolist()
    coverages = {rows[each]["coverage"] for each in best}
    return (
        f"{text} Over {counted(runs, 'log')} of {episodes:,} episodes, the least "
        f"root-mean-square error is {error_text(errors.min(), 1e-10 * abs(truth))}, for "
        f"{in_words([NAMES[each] for each in best])}. There, the interval held the truth in "
        f"{'up to ' * (len(coverages) > 1)}{max(coverages):.0%} of the logs."
    )


def on_coverage(rows: Rows, runs: int, confidence: float) -> str:
    """Which intervals miss more often than chance allows."""
    short = [
        f"{name} ({row['coverage']:.0%})"
        for name, row in zip(NAMES, rows, strict=True)
        if bdtr(round(row["coverage"] * runs), runs, confidence) < 0.005
    ]
    if short:
        return f"These intervals cover less than they claim: {', '.join(short)}."
    if runs < 100:
        return "It takes about 100 runs or more to check an interval's coverage."
    return "No interval's coverage is below its claim by more than the luck of these runs explains."


def on_the_bounds(coverage: float, median_width: float) -> str:
    return (
        f"The guaranteed bounds held the truth in {coverage:.0%} of the logs, with a median width "
        f"of {median_width:.3g}."
    )


def on_the_weights(moment: float, size: float, episodes: int) -> str:
    """The exact variance of the weights, beside what a log would suggest."""
    typical = f"A typical log shows an effective sample size of {size:,.1f} out of {episodes:,}"
    if moment == np.inf:
        return (
            f"The weights' variance is infinite, or too large to compute. {typical}, and cannot "
            "reveal that: the episodes that cause it are too rare to be in it. A discount can "
            "still keep an estimator's variance finite."
        )
    text = f"{typical}. The weights' exact variance puts it at {episodes / moment:,.4g}."
    return text + " The log flatters itself: it lacks the heaviest episodes." * bool(
        size > 2 * episodes / moment
    )


def log_verdict(found: OffPolicyEvaluation) -> str:
    """The value with its bounds, unless the diagnostics forbid it."""
    if (value := found.value) is None:
        return f"This log cannot say what the policy is worth. {found.reason}"
    level = f"{100 * found.confidence:g}%"
    if found.guaranteed:
        claim = f"{value.ends()}, with {level} confidence that holds at any sample size"
        if not np.isnan(value.estimate):
            claim += f". The doubly robust estimate is {value.estimate:.3g}"
    else:
        claim = (
            f"about {value.estimate:.3g} (doubly robust; approximate {level} interval "
            f"{value.ends()})"
        )
    units = counted(found.tasks, "task") if found.tasks else counted(found.episodes, "episode")
    return (
        f"{_valued(found.horizon)} is worth {claim}. The logged agent collected "
        f"{found.logged_return:.3g}. Of {units}, the effective sample size is "
        f"{found.effective_sample_size:,.0f}."
    )


def on_cuts(found: OffPolicyEvaluation) -> str:
    """What was done about episodes whose recording stopped before they terminated."""
    text = f"Only the first {found.horizon:,} steps are valued. " if found.horizon else ""
    if found.unfinished_episodes:
        allowed = "any return in the range" if found.guaranteed else "any logged reward at each"
        text += (
            f"Episodes that were cut short: {found.unfinished_episodes:,}. The estimates count "
            f"nothing for their missing steps, and the bounds allow {allowed}. With `horizon` "
            f"{found.shortest_unfinished:,} none would be missing."
        )
    return text.strip()


def _weight_panel(episodes: int, held: Series) -> Plot:
    counts = checkpoints(episodes)
    equal = Series("equal weights", counts, 100 * counts / episodes, "reference", colour=-1)
    axes = "number of heaviest episodes", "share of all weight (%)"
    return Plot("Where the weight lies", *axes, [held, equal], x_scale="log")


def world_panels(found: Estimates, truth: float, episodes: int, confidence: float) -> list[Panel]:
    """Where the estimates land, how often the intervals hold, and why."""
    counts, exact = checkpoints(episodes), [Rule("exact value", truth, kind="exact")]
    landings = [
        estimate("", [place], spread_band(each[~np.isnan(each), None]), mark="points", colour=place)
        for place, each in enumerate(found.intervals[..., 0].T)
        if not np.isnan(each).all()
    ]
    coverage = 100 * covers(found.intervals, truth).mean(axis=0)
    bars = [Series("", range(4), coverage, "measured", "bars", colour=5)]
    claim = [Rule("claimed", 100 * confidence)]
    running = [
        estimate(NAMES[place], counts, spread_band(found.running[:, place]), colour=place)
        for place in range(2)
    ]
    weighed = found.held[~np.isnan(found.held[:, 0])] if found.effective_size.any() else found.held
    held = estimate("median log", counts, spread_band(100 * weighed), colour=7)
    return [
        Plot("Where one log's estimate lands", "estimator", VALUE, landings, exact, x_names=NAMES),
        Plot("Intervals that hold the truth", "estimator", "logs (%)", bars, claim, x_names=NAMES),
        Plot("The median log, as it grows", "episodes", VALUE, running, exact, x_scale="log"),
        _weight_panel(episodes, held),
    ]


def log_panels(found: OffPolicyEvaluation) -> list[Panel]:
    """The four estimates, and how few episodes they rest on."""
    rows = np.array([(each.estimate, each.lower, each.upper) for each in found.estimators.values()])
    value, lower, upper = np.where(np.isfinite(rows), rows, np.nan).T
    label = f"estimate and approximate {100 * found.confidence:g}% interval"
    series = [Series(label, range(4), value, "estimate", "points", lower, upper)]
    if found.guaranteed and found.value:
        for label, end in (("guaranteed bounds", found.value.lower), ("", found.value.upper)):
            series.append(Series(label, [-0.3, 3.3], [end, end], "bound", colour=2))
    rules = [Rule("the logged agent", found.logged_return)]
    if found.true_value is not None:
        rules.append(Rule("exact value", found.true_value, kind="exact"))
    counts = checkpoints(found.episodes)
    held = Series("this log", counts, 100 * found.weight_shares, "measured", colour=7)
    return [
        Plot("The policy's value", "estimator", VALUE, series, rules, x_names=NAMES),
        _weight_panel(found.episodes, held),
    ]
