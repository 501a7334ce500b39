"""From an audit's arrays to its result, in the log's own names, and to a report's quantities."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from math_ai_agents.chapters.ch16_agent_audit import result
from math_ai_agents.chapters.ch16_agent_audit.discrepancies import discrepancies, outcome_text
from math_ai_agents.errors import InputError
from math_ai_agents.experiments.audit import AuditedLog
from math_ai_agents.experiments.held_out import solved
from math_ai_agents.interval import AtLeast, AtMost, Interval
from math_ai_agents.methods.logs.checks import Check
from math_ai_agents.methods.logs.decisions import best_pairs, possible_loss
from math_ai_agents.methods.logs.ranges import Range
from math_ai_agents.methods.logs.simulator import Comparison
from math_ai_agents.methods.reachability import first_pairs, spread
from math_ai_agents.reports.findings import Gaps, quantities_of
from math_ai_agents.values import Floats, Ints

MOST_SUGGESTED = 5
NO_RANGE = "No range is declared, and no log can rule out a reward that it never saw."
NO_RETURN_RANGE = "At discount 1 nothing bounds a return until `return_range` is declared."
CHECK_FAILED = "A check failed, so the bounds are withheld."
UNIDENTIFIED = (
    "Nothing in the log shows why each action was chosen. Log `action_probability`, or declare "
    "`unconfounded`."
)
ONLY_UNPROVEN = "It is given only when an assumption is neither declared nor tested."
NO_ADVICE = "The log does not show that any change would help."
UNWEIGHABLE = "The weights at that state do not add up to its visits, so reweighting cannot help."
UNDECIDED = "The log does not settle it, or lacks an action that the simulator's policy takes."


def _descending(among: Ints, score: Floats | Ints) -> Ints:
    return among[np.argsort(-score[among], kind="stable")]


def _undeclared(audited: AuditedLog) -> tuple[result.Assumption, ...]:
    known: dict[result.Assumption, bool] = {
        "reward_range": audited.declared,
        "unconfounded": audited.identified,
    }
    return tuple(name for name in known if not known[name])


def _bounds(
    audited: AuditedLog, ends: Range | None, of_agent: bool = False
) -> tuple[float, float, result.Conditional | None]:
    """A `Value`'s lower and upper bound, and its conditional ones."""
    if ends is None or audited.limits is None:
        return -math.inf, math.inf, None
    if audited.declared and (of_agent or audited.identified):
        return *ends, None
    supposed = result.Conditional(AtLeast(ends[0]), AtMost(ends[1]), audited.limits.rewards)
    return -math.inf, math.inf, supposed


def _check(check: Check) -> result.Check:
    status: Any = "failed" if not check.passed else "passed" if check.tables else "not tested"
    return result.Check(check.passed, status, check.p_value, check.tables)


def _decisions(audited: AuditedLog) -> Iterator[result.Decision]:
    seen, proven = audited.counts.seen, audited.proven
    states = np.flatnonzero(~seen.terminal)
    pairs, unbounded = audited.recommended[states], np.full(len(states), np.inf)
    advised = pairs >= 0
    status = np.select(
        [seen.action_counts[states] == 1, ~advised, audited.certified[pairs]],
        ["only action logged", "undecided", "certified"],
        "undecided" if audited.identified else "conditional",
    )
    columns = (
        states,
        np.where(advised, seen.pair_action[pairs], -1),
        status,
        audited.counts.state_visits[states],
        audited.values[states],
        proven.lower[states] if proven else -unbounded,
        proven.upper[states] if proven else unbounded,
        np.where(advised, possible_loss(seen, proven)[pairs], np.inf) if proven else unbounded,
    )
    actions = [*seen.actions, None]
    for state, action, verdict, visits, value, lower, upper, loss in zip(
        *(column.tolist() for column in columns), strict=True
    ):
        advice = seen.states[state], actions[action], verdict == "certified", verdict, visits
        yield result.Decision(*advice, value, AtLeast(lower), AtMost(upper), AtMost(loss))


def _losses(audited: AuditedLog) -> Iterator[result.Loss]:
    """The costliest in total first."""
    if audited.proven is None:
        return
    counts, safest = audited.counts, best_pairs(audited.counts.seen, audited.proven.action_lower)
    pairs = _descending(np.flatnonzero(audited.loss), counts.visits * audited.loss)
    better = counts.seen.pair_action[safest[counts.seen.pair_state]]
    for state, action, times, loss, other in counts.named(
        pairs, counts.visits, audited.loss, better
    ):
        yield result.Loss(state, action, times, AtLeast(loss), counts.seen.actions[other])


def _reweighted(audited: AuditedLog) -> Iterator[result.ReweightedAction]:
    """Each action that has a rival, at the busiest states first."""
    if audited.reweighted is None:
        return
    counts, state = audited.counts, audited.counts.seen.pair_state
    rivalled = np.flatnonzero((counts.seen.action_counts > 1)[state])
    pairs = _descending(rivalled, counts.state_visits[state])
    for cells in counts.named(pairs, counts.visits, *audited.reweighted):
        yield result.ReweightedAction(*cells)


def _doubts(audited: AuditedLog, shares: Floats) -> Iterator[result.Doubt]:
    """The pairs, or unexplored states, that give the start's interval most of its width."""
    counts, seen = audited.counts, audited.counts.seen
    for place in _descending(np.flatnonzero(shares), shares)[:MOST_SUGGESTED]:
        if place < seen.n_pairs:
            yield result.Doubt(*next(counts.named(place[None], counts.visits, shares)))
        else:
            yield result.Doubt(seen.states[place - seen.n_pairs], None, 0, shares.item(place))


def _refuted(audited: AuditedLog, compared: Comparison) -> Iterator[result.RefutedRow]:
    """The most visited first, each with its largest disagreement."""
    counts, model = audited.counts, compared.model
    # Shares and means speak of a pair only if its tries were a fair sample of it.
    fair = audited.passed and audited.identified and audited.log.repeats is None
    wrong = compared.wrong_outcomes | compared.wrong_reward & (audited.rewards is not None)
    pairs = _descending(
        np.flatnonzero(compared.wrong_outcomes | compared.wrong_reward), counts.visits
    )
    rewards = counts.seen.expected_reward, model.expected_reward[compared.pair]
    rows = counts.named(pairs, counts.visits, compared.impossible | wrong & fair, *rewards)
    gap = np.abs(compared.logged - compared.simulated) + (compared.simulated == 0)
    for pair, (state, action, visits, proved, logged, simulated) in zip(pairs, rows, strict=True):
        about = "mean reward"
        if compared.wrong_outcomes[pair]:
            first, last = compared.first_event[pair : pair + 2]
            event = first + gap[first:last].argmax()
            about = outcome_text(audited, compared.outcome[event])
            about = "ends" if compared.any_ending[event] else about
            logged, simulated = compared.logged.item(event), compared.simulated.item(event)
        yield result.RefutedRow(state, action, visits, about, logged, simulated, proved)


def _simulator(audited: AuditedLog, compared: Comparison) -> result.Simulator:
    """Its policy is safe if it is proved best wherever it goes, and unsafe if proved worse."""
    seen, known = audited.counts.seen, compared.pair >= 0
    try:
        solution = solved(compared.model, audited.discount)
    except InputError as error:
        raise InputError(f"model: {error}") from None
    promised, start = solution.start_value, seen.start * (compared.state >= 0)
    if start.any():  # from the logged starts
        promised = float(start @ solution.values[compared.state] / start.sum())
    chosen = known & (compared.pair == solution.pairs[compared.state[seen.pair_state]])
    pairs, origin = first_pairs(seen, chosen), seen.outcome_state
    followed = chosen[seen.outcome_pair] & ~seen.terminated & (audited.discount > 0)
    reached = spread(seen.start > 0, origin[followed], seen.next_state[followed])
    estimate, ends, loss, safe = math.nan, None, None, None
    if audited.passed and (pairs[reached & ~seen.terminal] >= 0).all():
        estimate = float(seen.start @ audited.planner.scored(pairs, audited.counts.sample)[0])
    if audited.limits and audited.bounds:
        ends = audited.plausible.bounds(audited.discount, audited.limits, pairs).start
        estimate = float(np.clip(estimate, *ends))
    if ends and audited.proven:
        (low, high), taken = audited.proven.start, pairs[reached & (pairs >= 0)]
        loss = Interval(
            *np.maximum([audited.start_estimate - estimate, low - ends[1], high - ends[0]], 0)
        )
        unrivalled = (seen.action_counts == 1)[seen.pair_state[taken]]
        if audited.loss[taken].any() or ends[1] < low - 1e-9:
            safe = False
        elif len(taken) == reached.sum() and audited.certified[taken].any():
            safe = bool((audited.certified[taken] | unrivalled).all()) or None
    value = result.Value(estimate, *_bounds(audited, ends))
    return result.Simulator(int(known.sum()), int((~known).sum()), promised, value, loss, safe)


def summary(audited: AuditedLog, compared: Comparison | None = None) -> result.Audit:
    """Everything that the audit found."""
    log, earned, shares = audited.log.whole or audited.log, audited.earned, audited.width_shares
    best = audited.bounds.start if audited.bounds else None
    own = _bounds(audited, earned.interval, of_agent=True)
    return result.Audit(
        steps=log.n_steps,
        episodes=log.n_episodes,
        tasks=None if log.tasks is None else len(log.tasks),
        confidence=audited.confidence,
        logged_return=result.LoggedReturn(
            audited.earned_estimate, *own, earned.collected, earned.unfinished
        ),
        start_value=result.Value(audited.start_estimate, *_bounds(audited, best)),
        recommends=audited.recommends,
        checks={name: _check(check) for name, check in audited.checks.items()},
        discrepancies=tuple(discrepancies(audited)),
        reweighted=tuple(_reweighted(audited)),
        decisions=tuple(_decisions(audited)),
        losses=tuple(_losses(audited)),
        sample_next=None if shares is None else tuple(_doubts(audited, shares)),
        unexplored_states=tuple(audited.counts.unexplored_states),
        model=_simulator(audited, compared) if compared else None,
        refuted_rows=tuple(_refuted(audited, compared)) if compared else (),
        undeclared=_undeclared(audited),
        notes=log.notes,
    )


def _no_range(found: result.Audit) -> str:
    return NO_RANGE if found.logged_return.supposed else NO_RETURN_RANGE


def withheld(found: result.Audit) -> str:
    """Why claims about actions have no guarantee; "" if they have one."""
    if not found.passed:
        return CHECK_FAILED
    if "reward_range" in found.undeclared:
        return _no_range(found)
    return UNIDENTIFIED * bool(found.undeclared)


def quantities(found: result.Audit) -> dict[str, Any]:
    """The audit's fields, but for those that do not apply to this log."""
    reason, model = withheld(found), found.model
    named = quantities_of(
        found,
        logged_return=_no_range(found) if "reward_range" in found.undeclared else ONLY_UNPROVEN,
        start_value=reason or ONLY_UNPROVEN,
        discrepancies="The start of an episode has no action.",
        reweighted=UNWEIGHABLE,
        decisions=reason or NO_ADVICE,
        sample_next=reason if found.sample_next is None else "The log never acted from that state.",
    )
    if model:
        estimate = Gaps(model.policy_value.estimate, reason or UNDECIDED)
        value = Gaps(vars(model.policy_value) | {"estimate": estimate}, reason or ONLY_UNPROVEN)
        named["model"] = Gaps(vars(model) | {"policy_value": value}, reason or UNDECIDED)
    applies = {"reweighted": found.reweighted, "refuted_rows": model}
    return {name: value for name, value in named.items() if applies.get(name, True)}
