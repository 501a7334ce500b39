"""An audit in sentences. Each `on_` function gives one paragraph, or nothing."""

import math

import numpy as np

from math_ai_agents.chapters.ch16_agent_audit.discrepancies import CHOSEN
from math_ai_agents.chapters.ch16_agent_audit.result import Audit, Discrepancy, Simulator
from math_ai_agents.errors import listed, shown
from math_ai_agents.experiments.audit import AuditedLog
from math_ai_agents.experiments.held_out import NEARLY_ONE
from math_ai_agents.interval import AtLeast, Interval, numeral
from math_ai_agents.reports.wording import counted, in_words

MANY_LONE_STEPS = 100  # fewer may be no more than the start of a log
FAILURES = {
    "markov": "the logged state is not all that matters",
    "stationary": "the world changed while it was being logged",
    "propensity": "the tries of an action are not a fair sample of what it would do",
}
CURES = {
    "markov": "Log what is missing from the state, or widen it by the last steps with `--memory`.",
    "stationary": "Audit the stretch since the change by itself. If the rows were sorted, put them "
    "back in order; if tasks are repeated, name them in a column `task`.",
    "propensity": "The agent chose by something that the state does not show: add it to the state.",
    CHOSEN: "Look for dropped episodes or wrong probabilities. If the action was at times "
    "impossible, for reasons that do not affect outcomes, declare `--unconfounded`.",
}
DECLARATIONS = {
    "reward_range": "No log can rule out a reward that it never saw: declare what could happen, "
    "with `--return-range LOW HIGH` (0 1 for a success rate) or, below discount 1, "
    "`--reward-range LOW HIGH`.",
    "unconfounded": "The log does not show why each action was chosen, and one that got the easy "
    "cases would look better than it is: log `action_probability`, or declare `--unconfounded` if "
    "the agent chose by the logged state and chance alone.",
}


def between(interval: Interval) -> str:
    return "between {} and {}".format(*interval.numerals())


def confidence(level: float) -> str:
    return f"{100 * level:.10g}% confidence"


def failures(found: Audit) -> str:
    return in_words([FAILURES[name] for name, check in found.checks.items() if not check.passed])


def cure(discrepancy: Discrepancy) -> str:
    return CURES[CHOSEN if discrepancy.event == CHOSEN else discrepancy.check]


def clearest(found: Audit) -> list[Discrepancy]:
    """One discrepancy for each check that failed."""
    return list({each.check: each for each in found.discrepancies[::-1]}.values())[::-1]


def rivalled(found: Audit) -> int:
    """The states at which the agent tried more than one action."""
    return sum(each.status != "only action logged" for each in found.decisions)


def proved_gain(found: Audit) -> AtLeast | None:
    """What the best policy provably adds to the agent's return."""
    gain = found.start_value.lower - found.logged_return.upper
    return AtLeast(gain) if gain > 0 and not found.repeats_tasks else None


def scope(found: Audit) -> str:
    return f", for these {counted(found.tasks or 0, 'task')} only" * found.repeats_tasks


def on_the_agent(found: Audit) -> str:
    earned = found.logged_return
    text = "The agent's return has no finite estimate"
    if not math.isnan(earned.estimate):
        text = f"The agent earns {numeral(earned.estimate)} an episode"
    if earned.width < math.inf:
        new = " on new tasks like these" * found.repeats_tasks
        text += f" ({between(earned)}{new}, with {confidence(found.confidence)})"
    text += "."
    if found.repeats_tasks:
        text += f" Each of its {counted(found.tasks or 0, 'task')} counts once."
    if any(each.event == CHOSEN for each in found.discrepancies):
        text += " That is for the episodes in the log, and some may have been left out."
    if earned.unfinished_episodes and not math.isclose(
        earned.collected, earned.estimate, rel_tol=0.01
    ):
        text += (
            f" {earned.unfinished_episodes:,} of {counted(found.episodes, 'episode')} were cut "
            "short, and the agent's play elsewhere values what would have followed. Without that, "
            f"the mean is {numeral(earned.collected)}."
        )
    return text


def _on_the_advice(found: Audit) -> str:
    if not rivalled(found):
        return "It took one action in each state, so the log cannot show a better policy."
    if not found.recommends:
        return (
            "Nothing is recommended: on held-out episodes, a policy planned on this log does not "
            "clearly beat the agent. The log is too small for that, or there is little to gain."
        )
    provided = ", if the choices were unconfounded" * ("unconfounded" in found.undeclared)
    value = found.start_value.estimate
    earns = "has no finite value" if math.isnan(value) else f"earns {numeral(value)}"
    return f"On held-out episodes the recommended policy {earns}{provided}."


def on_the_best(found: Audit) -> str:
    """The best policy's value, or why it has no guarantee and what would give it one."""
    if not found.passed:
        return f"Nothing is certified or recommended: the log shows that {failures(found)}."
    sentences, best = [_on_the_advice(found)], found.start_value
    if found.undeclared:
        sentences += ["Nothing is certified.", *map(DECLARATIONS.__getitem__, found.undeclared)]
    else:
        sentences.append(f"The best policy's value is {between(best)}{scope(found)}.")
    if best.conditional and best.supposed and found.recommends:
        suppositions = {
            "reward_range": "every reward lies in the logged {:.6g} to {:.6g}".format(
                *best.conditional.reward_range
            ),
            "unconfounded": "the choices were unconfounded",
        }
        supposing = in_words([suppositions[name] for name in found.undeclared])
        sentences.append(f"If {supposing}, the best policy's value is {between(best.supposed)}.")
    if gain := proved_gain(found):
        sentences.append(f"So better choices would add at least {numeral(gain)} to an episode.")
    return " ".join(sentences)


def on_a_discrepancy(each: Discrepancy) -> str:
    subject = f"action {shown(each.action)} at " * (each.action is not None)
    subject += f"state {shown(each.state)} {each.event} in {each.share:.1%}"
    subject += f" of {counted(each.steps, 'case')}"
    if each.event == CHOSEN:
        return f"The {subject}, where its logged probabilities say {each.otherwise:.1%}."
    return (
        f"{each.when[0].upper()}{each.when[1:]}, {subject}, against {each.otherwise:.1%} otherwise."
    )


def on_reweighting(found: Audit) -> str:
    """The reweighted answer where the check fails most clearly, or else at the busiest state."""
    failing = [each.state for each in found.discrepancies if each.check == "propensity"][:1]
    answers = [each for each in found.reweighted if not math.isnan(each.estimate)]
    answers.sort(key=lambda each: each.state not in failing)
    there = [each for each in answers if each.state == answers[0].state]
    values = [
        f"{shown(each.action)} earns {numeral(each.estimate)} (standard error "
        f"{each.standard_error:.2g})"
        for each in sorted(there, key=lambda each: -each.visits)[:3]
    ]
    if not values:
        return ""
    state = shown(there[0].state)
    return f"With each try weighted by 1 / its probability: at state {state}, {in_words(values)}."


def on_the_checks(found: Audit) -> str:
    """The clearest discrepancy of each failed check, and the usual cure."""
    sentences = [f"{on_a_discrepancy(each)} {cure(each)}" for each in clearest(found)]
    sentences.append(on_reweighting(found))
    if untested := [name for name, check in found.checks.items() if not check.tested]:
        sentences.append(f"Not tested, as nothing varies often enough: {in_words(untested)}.")
    return " ".join(filter(None, sentences))


def on_the_decisions(found: Audit) -> str:
    sentences, choices = [], rivalled(found)
    if choices and found.passed and not found.undeclared:
        sentences.append(
            f"The best action is certified at {sum(each.certified for each in found.decisions):,} "
            f"of the {counted(choices, 'state')} where the agent tried more than one{scope(found)}."
        )
    for worst in found.losses[:1]:
        share = sum(each.times for each in found.losses) / found.steps
        sentences.append(
            f"In {numeral(share, percent=True)} of its steps the agent's choice provably loses "
            f"value. The costliest is {shown(worst.action)} at {shown(worst.state)}, taken "
            f"{counted(worst.times, 'time')}: each gives away at least "
            f"{numeral(worst.loses_at_least)} against {shown(worst.better)}."
        )
    if choices and (alone := len(found.decisions) - choices):
        sentences.append(
            f"At {counted(alone, 'state')} only one action was logged, with nothing to compare."
        )
    return " ".join(sentences)


def on_the_simulator(found: Audit, model: Simulator) -> str:
    proved = sum(row.proved for row in found.refuted_rows)
    tried = counted(model.rows_compared, "logged state–action pair")
    text = f"The simulator is refuted at {proved or 'none'} of the {tried} that it covers."
    if unproved := len(found.refuted_rows) - proved:
        text += (
            f" At {unproved:,} it looks wrong, but a proof needs a declared range, and tries that "
            "are a fair sample."
        )
    if model.rows_missing:
        text += f" It lacks {model.rows_missing:,} more."
    text += f" It promises {numeral(model.promised_value)} for its own best policy"
    if model.policy_value.width < math.inf:
        text += f", whose true value is {between(model.policy_value)}{scope(found)}"
    return f"{text}. {on_its_policy(model)}"


def on_its_policy(model: Simulator) -> str:
    if model.policy_safe:
        return "Its policy is safe to use: wherever the log takes it, no logged action is better."
    if model.policy_safe is False:
        return "Its policy is not safe to use: it provably gives value away."
    loss = model.policy_loss
    cap = f": it loses at most {numeral(loss.upper)} against the best" if loss else ""
    return f"Whether its policy is safe to use is undecided{cap}."


def on_the_widest_doubt(found: Audit) -> str:
    if not found.sample_next or not rivalled(found):
        return ""
    most = found.sample_next[0]
    where = f"state {shown(most.state)}" + f", action {shown(most.action)}" * (
        most.action is not None
    )
    share = f"about {most.share_of_width:.0%}" if most.share_of_width >= 0.01 else "under 1%"
    return f"More data would help most at {where}, the source of {share} of the doubt."


def on_more_data(found: Audit, audited: AuditedLog) -> str:
    """Why the interval is wide, where there is a quicker cure than more of the same data."""
    counts, limits, bounds = audited.counts, audited.limits, audited.bounds
    sentences = [on_the_widest_doubt(found)]
    if audited.proven and limits and found.start_value.width > 0.999 * limits.span:
        sentences.append("The interval is the whole range of returns: the log does not narrow it.")
    if bounds and counts.seen.start @ (bounds.upper - bounds.lower) < np.ptp(bounds.start) / 2:
        sentences.append(
            f"With {counted(found.episodes, 'episode')}, doubt about where they start is most of "
            "the interval's width: each state's own is narrower."
        )
    if unexplored := found.unexplored_states:
        sentences.append(
            f"The log enters {counted(len(unexplored), 'state')} that it never acts from "
            f"({listed(unexplored, 3)}): the bounds allow any return there, and the estimates "
            "take the return nearest to 0."
        )
    if bounds and not bounds.settled:
        sentences.append("The iteration reached its limit, so the bounds could be narrower.")
    if (lone := int((counts.visits == 1).sum())) > max(found.steps / 2, MANY_LONE_STEPS):
        sentences.append(
            f"In {lone:,} of the {found.steps:,} steps the state and action never come round "
            "again, and one try proves nothing. Group the states more coarsely."
        )
    beyond_one_step = limits is None or limits.span > np.ptp(limits.rewards)
    if counts.seen.terminated.all() and found.steps > 1 and beyond_one_step:
        sentences.append(
            "Every logged episode ends after one step, but a longer one is not ruled out. If "
            "there can be none, use a discount of 0, at which a reward range is enough."
        )
    return " ".join(filter(None, sentences))


def assumptions(audited: AuditedLog) -> list[str]:
    known = "true of a world that is played here" if audited.simulated else "checked on the log"
    found = [
        f"The discount γ is {audited.discount:g}. The logged state is all that matters, and the "
        f"world did not change. Both are {known}.",
        "Best means best over the actions logged at each state. The agent may have learned as it "
        "went, and the log may have been stopped at any time, but no step was left out because of "
        "how it turned out.",
    ]
    if audited.unconfounded and not audited.log.played:
        found.append("As declared, the agent chose by nothing that affects outcomes but the state.")
    if audited.log.repeats is not None:
        found.append(
            "The tasks are independent draws. The interval for the agent's return is for new "
            "tasks, and has a risk of its own."
        )
    if audited.earned.first_runs:
        found.append(
            "Tasks may have been rerun because of how they went, so the agent's return is "
            f"that of the first {counted(audited.earned.first_runs, 'run')} of each."
        )
    if audited.declared and audited.limits:
        low, high = audited.limits.returns
        found.append(
            f"By the declared range, every discounted return from any step onwards, under any "
            f"policy, lies in {low:.6g} to {high:.6g}. Then all the bounds and certificates hold "
            f"together with {confidence(audited.confidence)}."
        )
    plans = [audited.as_logged, *([audited.plug_in] if audited.recommends else [])]
    if any(plan.discount < audited.discount for plan in plans):
        found.append(
            f"Some logged loop never ends, so some estimates use a discount of {NEARLY_ONE}."
        )
    return [*found, *audited.log.notes]


def limitations(audited: AuditedLog) -> list[str]:
    unseen = "A passed check is not a proof: a small or long-delayed dependence can go unnoticed."
    found = [
        *([] if audited.simulated else [unseen]),
        "The estimate is for the recommended policy, or for the agent if there is none. The best "
        "policy may earn more: only the bounds speak of it.",
        "An action that was never logged may be better than any that was.",
    ]
    if audited.discount == 1:
        found.append(
            "At discount 1 an action that only loops could hide a tiny chance of anything, which "
            "patience would collect. Where one exists, a bound stays at the end of the range."
        )
    return found
