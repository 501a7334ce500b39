"""What `budget` finds: in plain words, on one page, and as a figure."""

from collections.abc import Iterator

import numpy as np

from math_ai_agents.chapters.ch19_budgets_and_retries.budgeting import (
    Budget,
    BudgetInputs,
    Recommendation,
)
from math_ai_agents.chapters.ch19_budgets_and_retries.experiment import Curse
from math_ai_agents.chapters.ch19_budgets_and_retries.rules import Rule
from math_ai_agents.chapters.common.result_wording import (
    gap_badges,
    interval_series,
    quoted,
    sampling_assumptions,
)
from math_ai_agents.interval import numeral
from math_ai_agents.panels import Plot, Series, thinned
from math_ai_agents.reports.page import Badge, Figure, Listing, Page, listing
from math_ai_agents.reports.wording import counted

LIMITATIONS = (
    "Only the recommended rule's score and gain have intervals. The frontier is picked from many "
    "rules on all the tasks, so it looks better than it is.",
    "Costs are estimates. An attempt that is cut short is charged in proportion to its steps.",
    "Nothing is known of caps beyond the longest attempt, or of more tries than there are trials.",
)
_SHARES_OF_BEST = (1, 0.99, 0.97, 0.95, 0.9, 0.8, 0.7, 0.5)
_MOST_AGENTS = 4


def assumptions(inputs: BudgetInputs) -> Iterator[str]:
    yield from sampling_assumptions(inputs)
    yield "The agent is not told its cap, and an attempt that is cut short gets the lowest score."
    if inputs.failure_visible:
        yield (
            "You declared that every failure can be seen as the agent runs, at no cost. Each try "
            "starts afresh, and a failed one does no harm."
        )


def _amount(number: str, unit: str) -> str:
    if unit == "cost":
        return f"a cost of {number}"
    return f"{number} {unit.removesuffix('s') if number == '1' else unit}"


def spent(found: Budget, cost: float) -> str:
    """A mean cost, with its unit."""
    return _amount(numeral(cost), found.cost_unit)


def rule_text(found: Budget, rule: Rule | Recommendation) -> str:
    """A rule as a phrase."""
    text = quoted(rule.agent) if len(found.agents) > 1 else "the agent"
    if rule.tries > 1:
        text += f", up to {rule.tries} tries"
    if rule.cap is not None:
        limit = _amount(f"{rule.cap:,.10g}", found.cap_unit)
        text += f", {'each ' * (rule.tries > 1)}stopped at {limit}"
    if rule.then:
        text += f", then {quoted(rule.then)} if that fails"
    return text


def headline(inputs: BudgetInputs, found: Budget) -> str:
    if rule := found.recommended:
        return f"Use {rule_text(found, rule)}{', as it ran' * rule.is_plain}."
    if inputs.max_cost and found.tasks > 1:
        cheapest = spent(found, found.frontier[0].mean_cost)
        return f"No rule fits the most that you allow; the cheapest needs about {cheapest} a task."
    return "No rule is recommended: it takes one task or group to choose, and another to check."


def on_the_rule(inputs: BudgetInputs, found: Budget) -> str:
    rule, spec = found.recommended, inputs.score_format
    if rule is None:
        return ""
    text = (
        f"On the {counted(rule.held_out_tasks, 'task')} that did not choose it, this rule scores "
        f"{rule.score:{spec}} on a scale of {inputs.scale}, with {inputs.sureness} confidence, "
        f"for {spent(found, rule.mean_cost)} a task."
    )
    if not rule.is_plain:
        text += (
            f" Against {quoted(rule.plain_agent)} as it ran, for {spent(found, rule.plain_cost)}, "
            f"the score changes by {rule.gain:+{spec}}."
        )
        if rule.gain.upper < 0:
            text += " So the saving does cost some score."
        elif rule.gain.lower < 0:
            text += " A gain is not shown." if rule.gain.estimate > 0 else " A loss is possible."
    if inputs.max_cost and rule.mean_cost > inputs.max_cost:
        text += " On these tasks it cost more than you allow."
    return text


def on_the_choice(inputs: BudgetInputs, found: Budget) -> str:
    if found.recommended is None:
        return ""
    within = inputs.tolerance * (inputs.span)
    return (
        f"On a random half of the tasks it was the cheapest rule within {within:g} of the best "
        f"{'that you can afford' if inputs.max_cost else 'score'}, and scored "
        f"{found.recommended.chosen_score:{inputs.score_format}}."
    )


def advice(inputs: BudgetInputs, found: Budget) -> Iterator[str]:
    """How to apply the rule, and what else could be tried."""
    if found.recommended is None:
        yield "Allow more with `--max-cost`." if inputs.max_cost else "Run more tasks."
    elif found.recommended.cap is not None:
        yield "Enforce the cap from outside. An agent that is told of it may act differently."
    elif found.caps:
        yield "Set no cap: none that was tried is worth it."
    if not inputs.failure_visible:
        yield (
            "If you can see a failure in use, without a benchmark's hidden tests, add "
            "`--failure-visible` to try retries and hand-overs."
        )
    elif all(rule.tries == 1 for rule in found.retries or ()):
        yield "To price retries, run every task at least twice."
    if not found.caps:
        yield "To price a cap, give each attempt's steps or cost, above 0."
    if len(found.frontier) > 1 and not inputs.max_cost:
        yield "To spend less, give the most that a task may cost on average as `--max-cost`."


def on_the_curse(curse: Curse) -> str:
    mean = " on average" * (curse.runs > 1)
    return (
        f"In {counted(curse.runs, 'more evaluation')} like this one, the recommended rule scored "
        f"{curse.chosen_score:.3f}{mean} where it was chosen, and {curse.held_out_score:.3f} "
        f"on the other tasks. Its true score was {curse.true_score:.3f}{mean}."
    )


def _figures(inputs: BudgetInputs, found: Budget) -> Iterator[Figure]:
    if rule := found.recommended:
        cost = spent(found, rule.mean_cost)
        note = f"With {inputs.sureness} confidence. It takes {cost} a task."
        yield Figure("Its score on new tasks like these", rule.score, inputs.score_range, note)
        if not rule.is_plain:
            reach = float(f"{1.25 * max(-rule.gain.lower, rule.gain.upper):.2g}")
            label = f"Change from {quoted(rule.plain_agent)} as it ran"
            note = f"That takes {spent(found, rule.plain_cost)} a task."
            yield Figure(label, rule.gain, (-reach, reach), note, mark=0)


def _landmarks(inputs: BudgetInputs, found: Budget) -> list[Rule]:
    """A few rules of the frontier: the cheapest that keep most of the best score."""
    low, best = inputs.score_range[0], found.frontier[-1].score
    cheapest = (
        next(rule for rule in found.frontier if rule.score - low >= share * (best - low))
        for share in _SHARES_OF_BEST
    )
    return list(dict.fromkeys(cheapest))


def _listings(inputs: BudgetInputs, found: Budget) -> Iterator[Listing]:
    def row(rule: Rule) -> dict[str, object]:
        score, cost = f"{rule.score:{inputs.score_format}}", f"mean {found.cost_unit}"
        return {"rule": rule_text(found, rule), "score": score, cost: rule.mean_cost}

    yield listing(
        "What spending less would do",
        "The cheapest rule for each score. Picked with hindsight, so expect a little less.",
        _landmarks(inputs, found) if len(found.frontier) > 1 else [],
        row,
    )
    if retried := [rule for rule in found.retries or () if rule.tries > 1]:
        ordered = sorted((*found.agents, *retried), key=lambda rule: (rule.agent, rule.tries))
        yield listing("Retries", "With no cap.", ordered, row)
    else:
        yield listing("As they ran", "One try, and no cap.", found.agents, row)
    if found.cascades:
        ordered = sorted(found.cascades, key=lambda rule: (-round(rule.score, 12), rule.mean_cost))
        yield listing("Hand-overs", "With no cap, the best score first.", ordered, row)


def page(inputs: BudgetInputs, found: Budget) -> Page:
    declared = "declared visible" if inputs.failure_visible else "not declared visible"
    unscored = int(np.isnan(inputs.attempts.score).sum())
    return Page(
        "Budget",
        headline(inputs, found),
        list(_figures(inputs, found)),
        list(advice(inputs, found))[:3],
        [Badge("Failure", declared), *gap_badges(unscored, len(found.unshared_tasks))],
        list(_listings(inputs, found)),
        f"{counted(found.rules_tried, 'rule')} replayed on {counted(found.tasks, 'task')}",
    )


def _frontier(inputs: BudgetInputs, found: Budget) -> Iterator[Series]:
    best = [found.frontier[place] for place in thinned(len(found.frontier))]
    costs, scores = [rule.mean_cost for rule in best], [rule.score for rule in best]
    yield Series("best rules found", costs, scores, "estimate", colour=6)
    for colour, rule in enumerate(found.agents[:_MOST_AGENTS]):
        label = f"{rule.agent}, as it ran"
        yield Series(label, [rule.mean_cost], [rule.score], "estimate", "points", colour=colour)
    if chosen := found.recommended:
        label = "recommended, on held-out tasks"
        yield interval_series(inputs, label, [chosen.mean_cost], [chosen.score], "points", -1)


def _caps(found: Budget) -> Iterator[Series]:
    for colour, rule in enumerate(found.agents[:_MOST_AGENTS]):
        caps = [cap for cap in found.caps if cap.agent == rule.agent]
        if kept := [caps[place] for place in thinned(len(caps))]:
            x, y = [cap.cap for cap in kept], [cap.score for cap in kept]
            yield Series(rule.agent, x, y, "estimate", colour=colour)


def panels(inputs: BudgetInputs, found: Budget) -> Iterator[Plot]:
    score, cost = f"score ({inputs.scale})", f"mean {found.cost_unit} for a task"
    yield Plot("The frontier: score against cost", cost, score, list(_frontier(inputs, found)))
    if curves := list(_caps(found)):
        yield Plot("One try, stopped at a cap", f"cap ({found.cap_unit})", score, curves)
