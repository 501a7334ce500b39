"""An audit's one-page report."""

import math
from collections.abc import Iterator
from itertools import islice

from math_ai_agents.chapters.ch16_agent_audit import wording
from math_ai_agents.chapters.ch16_agent_audit.result import Audit, Decision, Value
from math_ai_agents.errors import shown
from math_ai_agents.experiments.audit import AuditedLog
from math_ai_agents.interval import Interval, numeral
from math_ai_agents.reports.page import Badge, Figure, Listing, Page, listing
from math_ai_agents.reports.wording import counted

CHECKS = {
    "markov": "Test for hidden state",
    "stationary": "Test for change over time",
    "propensity": "Test for biased choices",
}
NEEDS = {
    "reward_range": "To get a guarantee, say what an episode could earn at worst and at best: "
    "`--return-range LOW HIGH`.",
    "unconfounded": "Change nothing yet: an action may look good only because it got the easy "
    "cases. Log `action_probability`, or add `--unconfounded` if the agent chose by the logged "
    "state and chance alone.",
}
EVIDENCE = {
    "certified": "proved best",
    "undecided": "not proved",
    "conditional": "may be confounded",
    "only action logged": "nothing else tried",
}


def _is_a_rate(audited: AuditedLog) -> bool:
    """Whether an episode earns 0 or 1, so that its mean reads as a percentage."""
    counts = audited.counts
    mean = counts.seen.reward
    binary = all(set(each) <= {0, 1} for each in (counts.least_reward, counts.most_reward))
    binary = binary and bool((counts.reward_variance > mean * (1 - mean) - 1e-9).all())
    within = audited.limits is not None and audited.limits.returns == (0, 1)
    return within and binary and (audited.discount == 1 or bool(counts.seen.terminated.all()))


def _headline(found: Audit, scale: tuple[float, float] | None, rate: bool) -> str:
    earned = found.logged_return.estimate
    text = "The agent's return has no finite estimate"
    if rate:
        text = f"The agent succeeds in {numeral(earned, percent=True)} of episodes"
    elif not math.isnan(earned):
        text = f"The agent earns {numeral(earned)} an episode"
        if scale and "reward_range" not in found.undeclared:
            text += f", on a scale from {numeral(scale[0])} to {numeral(scale[1])}"
    if not found.passed:
        return f"{text}. The log fails a check, so it cannot say which choices are best."
    if found.losses:
        return f"{text}. Other choices would provably earn more."
    if found.recommends:
        return f"{text}. Other choices look better, but that is not proved."
    return f"{text}. The log does not show that any change would help."


def _figures(found: Audit, scale: tuple[float, float] | None, rate: bool) -> Iterator[Figure]:
    def figure(label: str, value: Value, note: str) -> Figure:
        if value.conditional:
            note = "Not guaranteed: see below."
        return Figure(label, value.supposed or value, scale, note * bool(value.supposed), rate)

    sure = wording.confidence(found.confidence)
    new = ", on new tasks like these" * found.repeats_tasks
    yield figure("The agent today", found.logged_return, f"With {sure}{new}.")
    if found.recommends:
        note = f"That range is for the best actions{wording.scope(found)}."
        yield figure("With the recommended actions", found.start_value, note)


def _advice(found: Audit) -> Iterator[str]:
    for each in wording.clearest(found):
        yield f"{wording.FAILURES[each.check].capitalize()}. {wording.cure(each)}"
    if not found.passed:
        yield from filter(None, [wording.on_reweighting(found)])
        return
    costliest = {each.state: each for each in found.losses[::-1]}
    for loss in islice((each for each in found.losses if costliest[each.state] is each), 2):
        yield (
            f"At {shown(loss.state)}, choose {shown(loss.better)} instead of {shown(loss.action)}. "
            f"That habit costs at least {numeral(loss.loses_at_least)} a time, and came up "
            f"{counted(loss.times, 'time')}{wording.scope(found)}."
        )
    if found.model and found.model.policy_safe is False:
        yield "Do not use the simulator's policy: it provably gives value away."
    if not wording.rivalled(found):
        yield (
            "To learn what to change, let the agent sometimes choose another action at random, and "
            "log `action_probability`."
        )
    elif "unconfounded" in found.undeclared:
        yield NEEDS["unconfounded"]
    elif not found.recommends:
        yield "Keep the agent as it is. To find a better choice, log more, or try fewer actions."
    elif not found.losses:
        yield "Try the recommended actions below on a share of the traffic, and audit again."
    if "reward_range" in found.undeclared:
        yield NEEDS["reward_range"]
    elif found.recommends:
        yield from filter(None, [wording.on_the_widest_doubt(found)])


def _badges(found: Audit) -> Iterator[Badge]:
    for name, label in CHECKS.items():
        check = found.checks.get(name)
        if check is None or not check.tested:
            yield Badge(label, "Not tested")
        else:
            yield Badge(label, check.status.capitalize(), "good" if check.passed else "bad")
    if found.model:
        safe, label = found.model.policy_safe, "Simulator's policy"
        if safe is None:
            yield Badge(label, "Undecided")
        else:
            yield Badge(label, "Safe", "good") if safe else Badge(label, "Not safe", "bad")


def _best_value(each: Decision) -> str | None:
    value = Interval(each.estimate, each.lower, each.upper)
    return value.ends() if value.width < math.inf else None


def _listings(found: Audit) -> Iterator[Listing]:
    yield listing(
        "Where the checks fail",
        "Each event should be as common here as expected. The clearest come first.",
        found.discrepancies[:5],
        lambda each: {
            "State": each.state,
            "Action": each.action,
            "Event": each.event,
            "When": each.when,
            "Seen": f"{each.share:.1%} of {each.steps:,}",
            "Expected": f"{each.otherwise:.1%}",
        },
    )
    yield listing(
        "What each action earns, after correcting for how it was chosen",
        "Each try is weighted by 1 / its logged probability. These are estimates.",
        found.reweighted,
        lambda each: {
            "State": each.state,
            "Action": each.action,
            "Tries": f"{each.visits:,}",
            "As it looks": each.unweighted,
            "Corrected": each.estimate,
            "Standard error": each.standard_error,
        },
    )
    yield listing(
        "Choices that provably lose value",
        "The costliest in total come first. The loss is for each time, with best play afterwards.",
        found.losses,
        lambda each: {
            "State": each.state,
            "The agent chose": each.action,
            "Better": each.better,
            "Times": f"{each.times:,}",
            "Loses at least": each.loses_at_least,
        },
    )
    yield listing(
        "The recommended action in each state",
        "Best means best of the actions logged there. The most visited states come first.",
        sorted(found.decisions, key=lambda each: -each.visits) if found.recommends else (),
        lambda each: {
            "State": each.state,
            "Action": each.action,
            "Evidence": EVIDENCE[each.status],
            "Visits": f"{each.visits:,}",
            "Best value from here": _best_value(each),
            "Loses at most": each.loses_at_most,
        },
    )
    yield listing(
        "Where the simulator disagrees with the log",
        "The largest disagreement for each state and action. Those not listed may be wrong too.",
        found.refuted_rows,
        lambda each: {
            "State": each.state,
            "Action": each.action,
            "About": each.about,
            "In the log": each.logged,
            "In the simulator": each.simulator,
            "Proved wrong": "yes" if each.proved else "no",
        },
    )


def audit_page(found: Audit, audited: AuditedLog) -> Page:
    scale, rate = audited.limits.returns if audited.limits else None, _is_a_rate(audited)
    return Page(
        title="Audit",
        headline=_headline(found, scale, rate),
        figures=list(_figures(found, scale, rate)),
        advice=list(islice(_advice(found), 3)),
        badges=list(_badges(found)),
        listings=list(_listings(found)),
        about=f"{counted(found.steps, 'step')} in {counted(found.episodes, 'episode')}",
    )
