"""Chapter 8's sentences and panels."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from math_ai_agents.chapters._wording import counted, error_text, in_words
from math_ai_agents.experiments.bands import spread_band
from math_ai_agents.experiments.off_policy import (
    ESTIMATORS,
    Estimates,
    LogResult,
    checkpoints,
    covers,
)
from math_ai_agents.panels import Panel, Plot, Rule, Series, estimate
from math_ai_agents.worlds.values import Floats

Rows = Sequence[Mapping[str, Any]]

LEAST_EFFECTIVE = 30  # a convention: below it, a normal interval has little behind it
VALUE = "value (reward units)"
NAMES = [name.replace("doubly-", "doubly ") for name in ESTIMATORS]
ASSUMPTIONS = (
    "Each 95% interval is the estimate ± t standard errors. The doubly robust model for the even "
    "episodes is counted from the odd ones, and the other way round.",
)


def _valued(horizon: int | None) -> str:
    return "The policy" if horizon is None else f"Up to step {horizon:,}, the policy"


def world_verdict(rows: Rows, truth: float, runs: int, episodes: int, horizon: int | None) -> str:
    """The truth, and the estimator that came closest among those that always answered."""
    text = f"{_valued(horizon)} is worth exactly {truth:.4g}."
    errors = np.array([np.inf if row["no_estimate"] else row["rms_error"] for row in rows])
    if not np.isfinite(errors).any():
        return f"{text} No estimator gave a finite answer on every log."
    best = np.flatnonzero(errors <= errors.min() + 1e-9 * abs(truth)).tolist()
    coverages = {rows[each]["coverage"] for each in best}
    return (
        f"{text} Over {counted(runs, 'log')} of {episodes:,} games, the least "
        f"root-mean-square error is {error_text(errors.min(), 1e-10 * abs(truth))}, for "
        f"{in_words([NAMES[each] for each in best])}. There, the 95% interval held the truth in "
        f"{'up to ' * (len(coverages) > 1)}{max(coverages):.0%} of the logs."
    )


def on_coverage(rows: Rows, runs: int) -> str:
    """Which intervals miss more often than chance allows a true 95% interval to."""
    from scipy.special import bdtr

    short = [
        f"{name} ({row['coverage']:.0%})"
        for name, row in zip(NAMES, rows, strict=True)
        if bdtr(round(row["coverage"] * runs), runs, 0.95) < 0.005
    ]
    if short:
        return f"These intervals cover less than they claim: {', '.join(short)}."
    if runs < 100:
        return "It takes about 100 runs or more to check that an interval covers 95% of the time."
    return "No interval's coverage is below 95% by more than the luck of these runs explains."


def on_the_weights(moment: float, size: float, episodes: int) -> str:
    """The exact variance of the weights, beside what a log would suggest."""
    typical = f"A typical log shows an effective sample size of {size:,.1f} out of {episodes:,}"
    if moment == np.inf:
        return (
            f"The weights' variance is infinite, or past floating point. {typical}, and cannot "
            "reveal that: the games that cause it are too rare to be in it. A discount can "
            "still keep an estimator's variance finite."
        )
    text = f"{typical}. The weights' exact variance puts it at {episodes / moment:,.4g}."
    return text + " The log flatters itself: it lacks the heaviest games." * bool(
        size > 2 * episodes / moment
    )


def doubts(result: LogResult, episodes: int, intervals: Floats) -> list[str]:
    """The reasons, if any, not to believe a log's estimate."""
    size, weight, found = float(result.found.effective_size), float(result.found.mean_weight), []
    if not result.usable:
        return ["No logged episode is one that the policy could have played from start to end."]
    if size < LEAST_EFFECTIVE:
        found.append(f"Its effective sample size is only {size:.1f}, under {LEAST_EFFECTIVE}.")
    if np.isnan(weight) or (not found and np.isnan(intervals[-1]).any()):
        return [*found, "Its weights are too large for floating point."]
    error = weight * np.sqrt(max(episodes / size - 1, 0) / episodes)
    if abs(weight - 1) > 4 * error + 0.05:
        found.append(
            f"Its weights average {weight:.3g}, and should average 1: either the probabilities are "
            "wrong, or it lacks games that the policy would play."
        )
    sampling, whole = np.ptp(result.found.intervals[-1]), np.ptp(intervals[-1])
    if whole - sampling > max(sampling, 0.05 * abs(intervals[-1, 0])):
        found.append("Too much depends on the missing steps of episodes that were cut short.")
    return found


def log_verdict(result: LogResult, episodes: int, intervals: Floats, why: Sequence[str]) -> str:
    """The doubly robust estimate, unless the diagnostics forbid it."""
    if why:
        return (
            f"This log cannot say what the policy is worth. {' '.join(why)} Try more episodes, a "
            "policy nearer to the logged one, or a short `horizon`."
        )
    value, lower, upper = intervals[-1]
    caution = ""
    if upper - lower <= 1e-9 * abs(value):
        caution = " The interval has no width only because the log shows no variation."
    return (
        f"{_valued(result.horizon)} is worth about {value:.4g} (doubly robust; approximate 95% "
        f"interval {lower:.4g} to {upper:.4g}). The logged agent collected "
        f"{result.logged_return:.4g}. The {episodes:,} episodes have an effective sample size of "
        f"{float(result.found.effective_size):,.0f}.{caution}"
    )


def on_cuts(result: LogResult, chosen: bool) -> str:
    """What was done about episodes whose recording stopped before their game did."""
    text = ""
    if chosen and result.horizon is not None:
        text = (
            f"Some episodes were cut short, so only the first {result.horizon:,} steps are valued: "
            "no episode is longer. "
        )
    if len(result.unfinished):
        text += (
            f"Episodes that stop before the horizon: {len(result.unfinished):,}. The estimates "
            "count nothing for their missing steps, and the intervals allow any logged reward at "
            f"each. With `horizon` {result.unfinished.min():,} none would be missing."
        )
    return text.strip()


def _weight_panel(episodes: int, held: Series) -> Plot:
    counts = checkpoints(episodes)
    equal = Series("equal weights", counts, 100 * counts / episodes, "reference", colour=-1)
    axes = "number of heaviest episodes", "share of all weight (%)"
    return Plot("Where the weight lies", *axes, [held, equal], x_scale="log")


def world_panels(found: Estimates, truth: float, episodes: int) -> list[Panel]:
    """Where the estimates land, how often the intervals hold, and why."""
    counts, exact = checkpoints(episodes), [Rule("exact value", truth, kind="exact")]
    landings = [
        estimate("", [place], spread_band(each[~np.isnan(each), None]), mark="points", colour=place)
        for place, each in enumerate(found.intervals[..., 0].T)
        if not np.isnan(each).all()
    ]
    coverage = 100 * covers(found.intervals, truth).mean(axis=0)
    bars = [Series("", range(4), coverage, "measured", "bars", colour=5)]
    claim = [Rule("claimed", 95)]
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


def log_panels(
    result: LogResult, intervals: Floats, episodes: int, truth: float | None
) -> list[Panel]:
    """The four estimates, and how few episodes they rest on."""
    value, lower, upper = intervals.T
    points = Series(
        "estimate and 95% interval", range(4), value, "estimate", "points", lower, upper
    )
    rules = [Rule("the logged agent", result.logged_return)]
    if truth is not None:
        rules.append(Rule("exact value", truth, kind="exact"))
    held = Series("this log", checkpoints(episodes), 100 * result.found.held, "measured", colour=7)
    return [
        Plot("The policy's value", "estimator", VALUE, [points], rules, x_names=NAMES),
        _weight_panel(episodes, held),
    ]
