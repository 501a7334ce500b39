"""Chapter 13's own sentences and pictures. The rest are the audit's."""

import numpy as np

from math_ai_agents.chapters.ch13_model_from_logs.experiment import Plans, Truth
from math_ai_agents.chapters.ch16_agent_audit.panels import VALUE
from math_ai_agents.experiments.audit import AuditedLog
from math_ai_agents.experiments.bands import mean_band
from math_ai_agents.interval import AtMost, numeral
from math_ai_agents.panels import Plot, Rule, Series, estimate, largest
from math_ai_agents.reports.wording import counted
from math_ai_agents.values import Floats, Ints


def on_the_truth(truth: Truth) -> str:
    text = f"The exact value is {numeral(truth.value)}."
    if truth.untried:
        pairs = counted(truth.untried, "state–action pair")
        text += f" That may use the {pairs} that the log never tried, which the audit leaves out."
    return text


def on_weissman(audited: AuditedLog, bound: AtMost | None) -> str:
    counts = audited.counts
    thinnest = int(counts.visits.argmin())
    text = (
        f"The least tried pair is {counts.seen.describe_pair(thinnest)}, with "
        f"{counted(counts.visits[thinnest], 'visit')}."
    )
    if bound is None:
        return text
    text += " Weissman's radius there, with the simulation lemma, gives"
    width = np.ptp(audited.bounds.start) if audited.bounds else 0
    if 0 < width <= bound:
        return f"{text} only ± {numeral(bound)}: {2 * bound / width:,.0f} times as wide."
    return f"{text} ± {numeral(bound)}, which is no guarantee: it takes the rewards as exact."


def on_optimism(truth: Truth | None) -> str:
    if truth is None or truth.plans is None or len(truth.plans.promised) < 2:
        return ""
    gap = mean_band(truth.plans.promised - truth.plans.earned)
    clear = gap.lower > 1e-6 * np.abs(truth.plans.promised).max()
    if not clear.any():
        return "At no size tried does a plan clearly promise more, on average, than it earns."
    at = int(np.where(clear, gap.centre, -np.inf).argmax())
    return (
        f"Planning on an estimate is optimistic. Over {len(truth.plans.promised):,} logs of "
        f"{truth.sizes[at]:,} steps, the plan promised {gap.centre[at]:.2g} more than it earns, on "
        f"average (± {gap.upper[at] - gap.centre[at]:.2g})."
    )


def coverage_panel(audited: AuditedLog) -> Plot:
    seen, visits = audited.counts.seen, audited.counts.visits
    by_state = np.where(seen.terminal, np.nan, -seen.max_by_state(-visits.astype(float)))
    states = largest(-by_state)
    axis = "state" if len(states) == (~seen.terminal).sum() else "state (the thinnest)"
    bars = [Series("", np.arange(len(states)), by_state[states], "measured", "bars", colour=5)]
    names = [seen.states[state] for state in states]
    return Plot("The least tried action of each state", axis, "visits", bars, x_names=names)


def width_panel(sizes: Ints, curve: Floats) -> Plot:
    series = [
        Series("Weissman's radius", sizes, 2 * curve[:, 2], "bound", colour=1),
        Series("confidence sets", sizes, curve[:, 1] - curve[:, 0], "bound", colour=0),
    ]
    return Plot(
        "Width of the start's interval",
        "steps logged",
        "width (reward units)",
        series,
        x_scale="log",
        y_scale="log",
    )


def optimism_panel(truth: Truth, plans: Plans) -> Plot:
    series = [
        estimate("promised by the plan", truth.sizes, mean_band(plans.promised), colour=1),
        estimate("earned by the plan", truth.sizes, mean_band(plans.earned), colour=0),
    ]
    best = [Rule("the best policy", truth.value, kind="exact")]
    return Plot("Planning on an estimate", "steps logged", VALUE, series, best, x_scale="log")
