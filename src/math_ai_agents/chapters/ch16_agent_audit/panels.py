"""The pictures of an audit."""

from collections.abc import Sequence

import numpy as np

from math_ai_agents.chapters.ch16_agent_audit.result import Audit, Discrepancy, Doubt, Value
from math_ai_agents.chapters.ch16_agent_audit.wording import confidence
from math_ai_agents.experiments.audit import AuditedLog
from math_ai_agents.methods.logs.simulator import Comparison
from math_ai_agents.panels import MAX_POINTS, Plot, Series, largest

VALUE = "value (reward units)"
MOST_STATES, MOST_ACTIONS = 12, 6


def _bars_are(found: Audit) -> str:
    if found.logged_return.supposed is None:
        return "estimates only"
    return "conditional bounds" if found.undeclared else confidence(found.confidence)


def _tail(name: object, room: int = 20) -> str:
    """The end of a long name, which is where a widened state keeps the present one."""
    text = str(name)
    return text if len(text) <= room else f"…{text[1 - room :]}"


def _pair_names(records: Sequence[Doubt | Discrepancy], no_action: str) -> list[str]:
    return [_tail(f"{r.state}: {no_action if r.action is None else r.action}") for r in records]


def start_panel(found: Audit) -> Plot:
    values: dict[str, Value] = {
        "logged agent": found.logged_return,
        "best policy": found.start_value,
    }
    marks = []
    if not found.passed:
        del values["best policy"]
    if found.model:
        promise = [len(values)], [found.model.promised_value]
        marks = [Series("simulator's promise", *promise, "reference", "points", colour=1)]
        values["simulator's policy"] = found.model.policy_value
    ends = [each.supposed for each in values.values()]
    lower, upper = np.array([(e.lower, e.upper) if e else (np.nan, np.nan) for e in ends]).T
    x, y = np.arange(len(values)), [each.estimate for each in values.values()]
    bars = Series("estimate", x, y, "estimate", "bars", lower, upper, colour=5)
    title = f"What an episode is worth ({_bars_are(found)})"
    return Plot(title, "policy", VALUE, [bars, *marks], x_names=list(values))


def actions_panel(found: Audit, audited: AuditedLog) -> Plot:
    """The busiest states, with a mark for each of the commonest actions there."""
    seen, bounds, visits = audited.counts.seen, audited.bounds, audited.counts.visits
    states = largest(np.where(seen.terminal, np.nan, audited.counts.state_visits), MOST_STATES)
    there = np.isin(seen.pair_state, states)
    use = np.bincount(seen.pair_action[there], visits[there])
    later = seen.value_ahead(audited.values)
    values = seen.sum_by_pair(seen.probability * (seen.reward + audited.discount * later))
    if audited.reweighted:
        values = audited.reweighted.estimate
    actions, series = largest(np.where(use > 0, use, np.nan), MOST_ACTIONS), []
    for place, action in enumerate(actions):
        pairs = np.flatnonzero(there & (seen.pair_action == action))
        x = np.searchsorted(states, seen.pair_state[pairs]) + 0.6 * (
            (place + 0.5) / len(actions) - 0.5
        )
        value, lower, upper = values[pairs], None, None
        if bounds:
            lower, upper = bounds.action_lower[pairs], bounds.action_upper[pairs]
            value = np.clip(value, lower, upper)
        name = seen.actions[action]
        label = name if isinstance(name, str) else f"action {name}"
        series.append(Series(label, x, value, "estimate", "points", lower, upper))
    sure = seen.sum_by_state(audited.certified.astype(float))[states] > 0
    names = [
        f"{'★ ' * ok}{_tail(seen.states[s], 18)}"
        for s, ok in zip(states, sure.tolist(), strict=True)
    ]
    axis = "state" if len(states) == (~seen.terminal).sum() else "state (the most visited)"
    axis += "; ★ marks a certified best action" * bool(sure.any())
    title = f"What each action is worth ({_bars_are(found)})"
    if not audited.passed:
        title = f"What followed each action ({'reweighted' if audited.reweighted else 'as logged'})"
    return Plot(title, axis, VALUE, series, x_names=names)


def width_panel(found: Audit) -> Plot | None:
    if not found.sample_next:
        return None
    shares = [100 * each.share_of_width for each in found.sample_next]
    bars = [Series("", np.arange(len(shares)), shares, "estimate", "bars", colour=5)]
    axes, names = ("state: action", "share of the width (%)"), _pair_names(found.sample_next, "any")
    return Plot("Where more data would help", *axes, bars, x_names=names)


def discrepancy_panel(found: Audit) -> Plot | None:
    if not found.discrepancies:
        return None
    shares = 100 * np.array([(each.share, each.otherwise) for each in found.discrepancies])
    x, names = np.arange(len(shares)), _pair_names(found.discrepancies, "start")
    bars = [
        Series("in the context that differs", x, shares[:, 0], "measured", "bars", colour=1),
        Series("otherwise", x, shares[:, 1], "measured", "bars", colour=6),
    ]
    return Plot("Where the checks fail", "state: action", "share of cases (%)", bars, x_names=names)


def simulator_panel(audited: AuditedLog, compared: Comparison) -> Plot:
    pair = audited.counts.seen.outcome_pair[compared.outcome]
    series = [Series("agreement", [0, 1], [0, 1], "reference", colour=6)]
    for label, colour, among in (
        ("agrees", 0, ~compared.wrong_outcomes & (compared.pair >= 0)),
        ("disagrees", 1, compared.wrong_outcomes),
    ):
        events = largest(
            np.where(among[pair], audited.counts.visits[pair], np.nan), MAX_POINTS // 2
        )
        if len(events):
            x, y = compared.simulated[events], compared.logged[events]
            series.append(Series(label, x, y, "measured", "points", colour=colour))
    return Plot(
        "Each outcome, simulated and logged",
        "probability in the simulator",
        "share in the log",
        series,
    )
