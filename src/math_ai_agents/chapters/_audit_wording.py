"""An audit in sentences. Each function gives one paragraph, or nothing."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from math_ai_agents.chapters import _audit_quantities as quantities
from math_ai_agents.chapters._wording import counted
from math_ai_agents.errors import listed, shown
from math_ai_agents.experiments.audit import NEARLY_ONE, Audit, SimulatorAudit
from math_ai_agents.methods.logs.ranges import Range
from math_ai_agents.rounding import rounded

Records = Sequence[Mapping[str, Any]]
MANY_LONE_STEPS = 100  # fewer may be no more than the start of a log
TESTED = "Both are tested, with at most about 1% of false alarms in all."
KNOWN = "Both are true of a world that is played here."
FAILURES = {
    "markov": "the logged state is not all that matters",
    "stationary": "the world changed while it was being logged",
}


def between(ends: Range) -> str:
    width = abs(ends[1] - ends[0])
    lower, upper = rounded(ends[0], False, width=width), rounded(ends[1], True, width=width)
    return f"between {lower} and {upper}"


def confidence(audited: Audit) -> str:
    return f"{100 * (1 - audited.risk):.10g}% confidence"


def _estimated(value: float) -> str:
    return "has no finite estimate" if math.isnan(value) else f"is estimated at {value:z.4g}"


def on_the_best(audited: Audit) -> str:
    """The best policy's value, or why it has no guarantee and what would give it one."""
    estimate = f"The best policy's value {_estimated(audited.start_estimate)}"
    if audited.proven and audited.limits:
        text = f"{estimate}, and lies {between(audited.proven.start)} with {confidence(audited)}."
        if np.ptp(audited.proven.start) > 0.999 * audited.limits.span:
            text += " That is the whole range of returns: the log does not narrow it."
        return text
    if not audited.passed:
        causes = " and ".join(
            FAILURES[n] for n, check in audited.checks.items() if not check.passed
        )
        return (
            f"Nothing is certified: the log shows that {causes}. {estimate}, by a model that "
            "the log itself rejects."
        )
    if audited.bounds is None:
        return (
            f"Nothing is certified: at discount 1 only a declared return range bounds a value. "
            f"{estimate}. Add `--return-range LOW HIGH` (the input `return_range`); for a success "
            "rate that is 0 1."
        )
    low, high = audited.counts.logged_rewards
    return (
        f"Nothing is certified, because no log can rule out a reward that it never saw. "
        f"{estimate}. If every reward lies in the logged {low:.6g} to {high:.6g}, it is "
        f"{between(audited.bounds.start)}. To get a guarantee, declare what could be paid: add "
        "`--reward-range LOW HIGH` or `--return-range LOW HIGH` (the inputs `reward_range` and "
        "`return_range`)."
    )


def on_the_agent(audited: Audit) -> str:
    earned, text = audited.earned, f"The agent's own return {_estimated(audited.earned_estimate)}"
    if earned.interval and audited.declared:
        text += f", and lies {between(earned.interval)}"
        text += "." if audited.passed else "; that interval rests on neither check."
        if audited.proven and audited.proven.start[0] > earned.interval[1]:
            gain = rounded(audited.proven.start[0] - earned.interval[1], False)
            text += f" So better choices would add at least {gain} to an episode."
    else:
        text += "."
    if earned.unfinished:
        tails = "The estimate values what would have followed by the agent's play elsewhere; "
        tails = "Up to the stop" if math.isnan(audited.earned_estimate) else f"{tails}without that"
        text += (
            f" {earned.unfinished:,} of {counted(audited.log.n_episodes, 'episode')} stopped "
            f"before the game ended. {tails}, the mean collected is {earned.collected:z.4g}."
        )
    return text


def on_the_checks(audited: Audit) -> str:
    """The clearest discrepancy of each failed check, and the usual cure."""
    cures = {
        "markov": "Log what is missing from the state, or raise `--memory` (the input `memory`) "
        "to widen it by the last steps.",
        "stationary": "Audit the stretch since the change by itself. If the rows have been "
        "sorted, put them back in the order they were played.",
    }
    sentences = []
    for check, found in {
        each["check"]: each for each in quantities.discrepancies(audited)[::-1]
    }.items():
        subject = f"state {shown(found['state'])}"
        if found["action"] is not None:
            subject = f"action {shown(found['action'])} at {subject}"
        sentences.append(
            f"{found['when'][0].upper()}{found['when'][1:]}, {subject} {found['event']} in "
            f"{found['share']:.1%} of {counted(found['steps'], 'case')}, against "
            f"{found['otherwise']:.1%} otherwise. {cures[check]}"
        )
    if untested := [name for name, check in audited.checks.items() if check.tables == 0]:
        sentences.append(
            f"The {' and '.join(untested)} check{'s' * (len(untested) > 1)} found nothing that "
            "varies often enough to test, so passing says little."
        )
    return " ".join(sentences)


def on_the_decisions(audited: Audit, losses: Records) -> str:
    choices = np.diff(audited.counts.seen.first_pair)
    sentences = []
    if audited.proven and (choices > 1).any():
        sentences.append(
            f"The best action is certified at {audited.certified.sum():,} of the "
            f"{counted((choices > 1).sum(), 'state')} where the agent tried more than one."
        )
    if losses:
        worst, share = (
            losses[0],
            audited.counts.visits[audited.loss > 0].sum() / audited.log.n_steps,
        )
        sentences.append(
            f"In {100 * share:.3g}% of its steps the agent's choice provably loses value. The "
            f"costliest is {shown(worst['action'])} at {shown(worst['state'])}, taken "
            f"{counted(worst['times'], 'time')}: each gives away at least "
            f"{rounded(worst['loses_at_least'], False)} against {shown(worst['better'])}."
        )
    if alone := (choices == 1).sum():
        sentences.append(
            f"At {counted(alone, 'state')} only one action was logged. With nothing to compare it "
            "with, it is listed but never certified."
        )
    return " ".join(sentences)


def _on_needless_width(audited: Audit) -> list[str]:
    """Causes of a wide interval that have a quicker cure than more of the same data."""
    counts, limits, sentences = audited.counts, audited.limits, []
    lone = int((counts.visits == 1).sum())
    if lone > max(audited.log.n_steps / 2, MANY_LONE_STEPS):
        sentences.append(
            f"In {lone:,} of the {audited.log.n_steps:,} steps the (state, action) never comes "
            "round again, and one try proves nothing. Group the states more coarsely."
        )
    beyond_one_step = limits is None or limits.span > np.ptp(limits.rewards)
    if counts.seen.terminated.all() and audited.log.n_steps > 1 and beyond_one_step:
        sentences.append(
            "Every logged episode ends after one step, but a longer one is not ruled out. If "
            "there can be none, use a discount of 0, at which a reward range is enough."
        )
    return sentences


def on_more_data(audited: Audit) -> str:
    seen, shares, sentences = audited.counts.seen, audited.width_shares, []
    if shares is not None and shares.any():
        place = int(shares.argmax())
        where = (
            seen.describe_pair(place)
            if place < seen.n_pairs
            else f"state {shown(seen.states[place - seen.n_pairs])}"
        )
        share = f"about {shares[place]:.0%}" if shares[place] >= 0.01 else "under 1%"
        sentences.append(
            f"More data would help most at {where}, the source of {share} of the doubt about "
            "where steps lead and what they pay."
        )
    if audited.bounds:
        given_the_start = seen.start @ (audited.bounds.upper - audited.bounds.lower)
        if given_the_start < np.ptp(audited.bounds.start) / 2:
            sentences.append(
                f"But {counted(audited.log.n_episodes, 'episode')} cannot pin down where episodes "
                "start, and that is most of the interval's width: each state's own is narrower."
            )
    if unexplored := audited.counts.unexplored_states:
        sentences.append(
            f"The log enters {counted(len(unexplored), 'state')} that it never acts from "
            f"({listed(unexplored, 3)}): the bounds allow any return there, and the estimates "
            "take the return nearest to 0."
        )
    if audited.bounds and not audited.bounds.settled:
        sentences.append(
            "The iteration reached its limit, so the bounds hold but could be narrower."
        )
    return " ".join([*sentences, *_on_needless_width(audited)])


def _on_its_policy(audited: Audit, simulator: SimulatorAudit) -> str:
    seen, rows = audited.counts.seen, simulator.rows[simulator.reached]
    taken = rows[rows >= 0]
    if simulator.safe:
        return "Its policy is safe to use: wherever the log takes it, no logged action is better."
    if simulator.safe is False and audited.loss[taken].any():
        row = taken[audited.loss[taken].argmax()]
        return (
            f"Its policy is not safe to use: it gives away at least "
            f"{rounded(audited.loss[row], False)} at {seen.describe_pair(row)}."
        )
    if simulator.safe is False:
        return "Its policy is not safe to use: it is provably worth less than the best."
    text = "Whether its policy is safe to use is undecided"
    if audited.proven and simulator.bounds:
        most = max(0.0, audited.proven.start[1] - simulator.bounds.start[0])
        text += f": it loses at most {rounded(most, True)} against the best"
    if untried := len(rows) - len(taken):
        text += f"; at {counted(untried, 'state')} on its way the log does not show its action"
    return f"{text}."


def on_the_simulator(audited: Audit, simulator: SimulatorAudit, refuted: Records) -> str:
    known, proved = simulator.matched.pair >= 0, sum(row["proved"] for row in refuted)
    tried = counted(known.sum(), "logged row")
    text = f"The simulator is refuted in {proved or 'none'} of the {tried} that it covers."
    if len(refuted) > proved:
        text += f" In {len(refuted) - proved:,} the mean reward looks wrong; a proof needs a range."
    if not known.all():
        text += f" The simulator lacks {counted((~known).sum(), 'logged row')}."
    text += f" The simulator promises {simulator.promised:z.4g} for its own best policy"
    if audited.proven and simulator.bounds:
        text += f", whose true value is {between(simulator.bounds.start)}"
    return f"{text}. {_on_its_policy(audited, simulator)}"


def assumptions(audited: Audit) -> list[str]:
    found = [
        f"γ is {audited.discount:g}. The logged state is all that matters, and the world did not "
        f"change. {KNOWN if audited.simulated else TESTED}",
        "Best means best over the actions logged at each state. The agent may have learned as it "
        "went, and the log may have been stopped at any time, but no step was left out because of "
        "how it turned out.",
    ]
    if audited.declared and audited.limits:
        low, high = audited.limits.returns
        found.append(
            f"By the declared range, every discounted return from any step onwards, under any "
            f"policy, lies in {low:.6g} to {high:.6g}. Then all the bounds and certificates hold "
            f"together with {confidence(audited)}."
        )
    plans = [audited.estimate, *([audited.as_logged] if audited.earned.tail_weight.any() else [])]
    if any(plan.discount < audited.discount for plan in plans):
        found.append(
            f"Some logged loop never ends, so some estimates use a discount of {NEARLY_ONE}."
        )
    return [*found, *audited.log.notes]


def limitations(audited: Audit) -> list[str]:
    unseen = (
        "A passed check is not a proof: a small or long-delayed dependence can go unnoticed, and "
        "no check can see that the agent chose its actions by something that it did not log."
    )
    found = [
        *([] if audited.simulated else [unseen]),
        "The best policy's estimate leans high, since planning picks the actions that were lucky.",
        "An action that was never logged may be better than any that was.",
    ]
    if audited.discount == 1:
        found.append(
            "At discount 1 an action that only loops could hide a tiny chance of anything, which "
            "patience would collect. Where one exists, a bound stays at the end of the range."
        )
    return found
