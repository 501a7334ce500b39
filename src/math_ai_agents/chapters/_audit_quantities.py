"""An audit as a report's quantities, with the log's own names."""

from typing import Any

import numpy as np

from math_ai_agents.errors import shown
from math_ai_agents.experiments.audit import Audit, SimulatorAudit
from math_ai_agents.methods.logs import contexts
from math_ai_agents.methods.logs.checks import Discrepancy
from math_ai_agents.methods.logs.decisions import possible_loss
from math_ai_agents.methods.logs.ranges import Range
from math_ai_agents.report import Gaps, Unknown
from math_ai_agents.worlds.values import Ints

MOST_SUGGESTED = 5
NO_RANGE = "No range is declared, and no log can rule out a reward that it never saw."
NO_RETURN_RANGE = "At discount 1 nothing bounds a return until `return_range` is declared."
CHECK_FAILED = "A check failed, so the bounds are withheld."
NO_LIMIT = "At discount 1 the logged steps form a loop whose rewards add up without limit."
ONLY_UNDECLARED = "It is given only when no range is declared."

CERTIFIED, UNDECIDED, ONLY_ACTION = "certified", "undecided", "only action logged"


def _no_limits(audited: Audit) -> str:
    return NO_RETURN_RANGE if audited.limits is None else NO_RANGE


def withheld(audited: Audit) -> str:
    """Why there is no guarantee, when there is none."""
    return _no_limits(audited) if audited.passed else CHECK_FAILED


def interval(audited: Audit, ends: Range | None) -> dict[str, Any]:
    """`lower` and `upper` if the range was declared, and `conditional` if it was only observed."""
    missing = Unknown(_no_limits(audited) if ends else withheld(audited))
    if ends is None:
        return dict.fromkeys(("lower", "upper", "conditional"), missing)
    if audited.declared:
        return {"lower": ends[0], "upper": ends[1], "conditional": Unknown(ONLY_UNDECLARED)}
    guess = {"lower": ends[0], "upper": ends[1], "reward_range": audited.counts.logged_rewards}
    return {"lower": missing, "upper": missing, "conditional": guess}


def start_value(audited: Audit) -> dict[str, Any]:
    ends = audited.bounds.start if audited.bounds else None
    return {"estimate": Gaps(audited.start_estimate, NO_LIMIT), **interval(audited, ends)}


def logged_return(audited: Audit) -> dict[str, Any]:
    return {
        "estimate": Gaps(audited.earned_estimate, NO_LIMIT),
        **interval(audited, audited.earned.interval),
        "collected": audited.earned.collected,
        "unfinished_episodes": audited.earned.unfinished,
    }


def records(audited: Audit, rows: Ints, **columns: Any) -> list[dict[str, Any]]:
    """A record for each row: its state and action, and then the columns."""
    seen = audited.counts.seen
    named = {
        "state": [seen.states[state] for state in seen.pair_state[rows].tolist()],
        "action": [seen.actions[action] for action in seen.pair_action[rows].tolist()],
        **{name: np.asarray(column).tolist() for name, column in columns.items()},
    }
    return [dict(zip(named, cells, strict=True)) for cells in zip(*named.values(), strict=True)]


def decisions(audited: Audit) -> Gaps:
    """One for each state that the log acted from. The bounds are on that state's best value."""
    seen, proven = audited.counts.seen, audited.proven
    acting = ~seen.terminal
    rows, nothing = audited.recommended[acting], np.full(acting.sum(), np.nan)
    alone, certified = np.diff(seen.first_pair)[acting] == 1, audited.certified[rows]
    found = records(
        audited,
        rows,
        certified=certified,
        status=np.where(alone, ONLY_ACTION, np.where(certified, CERTIFIED, UNDECIDED)),
        visits=audited.counts.state_visits[acting],
        estimate=audited.estimate.values[acting],
        lower=proven.lower[acting] if proven else nothing,
        upper=proven.upper[acting] if proven else nothing,
        loses_at_most=possible_loss(seen, proven)[rows] if proven else nothing,
    )
    return Gaps(found, withheld(audited))


def losses(audited: Audit) -> list[dict[str, Any]]:
    """The logged choices that provably lose value, the costliest in total first."""
    seen, times = audited.counts.seen, audited.counts.visits
    rows = np.flatnonzero(audited.loss)
    rows = rows[np.argsort(-(times * audited.loss)[rows], kind="stable")]
    if audited.proven is None:
        return []
    safest = audited.proven.action_lower == audited.proven.lower[seen.pair_state]
    better = np.zeros(seen.n_states, int)
    better[seen.pair_state[safest]] = seen.pair_action[safest]
    names = np.array(seen.actions, object)[better[seen.pair_state[rows]]]
    return records(
        audited, rows, times=times[rows], loses_at_least=audited.loss[rows], better=names
    )


def sample_next(audited: Audit) -> list[dict[str, Any]] | Gaps | Unknown:
    """The rows, or unexplored states, that give the start's interval most of its width."""
    shares, seen = audited.width_shares, audited.counts.seen
    if shares is None:
        return Unknown(withheld(audited))
    found = []
    for place in np.argsort(-shares, kind="stable")[: min(MOST_SUGGESTED, (shares > 0).sum())]:
        record = {"state": None, "action": None, "visits": 0}
        if place < seen.n_pairs:
            (record,) = records(audited, place[None], visits=audited.counts.visits[[place]])
        else:
            record |= {"state": seen.states[place - seen.n_pairs]}
        found.append(record | {"share_of_width": shares[place]})
    return Gaps(found, "The log never acted from that state, so any action would help.")


def outcome_text(audited: Audit, outcome: int) -> str:
    seen = audited.counts.seen
    name = shown(audited.plain_names[seen.next_state[outcome]])
    return f"{'ends in' if seen.terminated[outcome] else 'leads to'} {name}"


def _context_text(audited: Audit, state: int, columns: tuple[int, int]) -> str:
    seen, (first, last) = audited.counts.seen, columns
    if first >= contexts.PERIOD:
        ends = [(edge - contexts.PERIOD) / contexts.PERIODS for edge in columns]
        return f"from {ends[0]:.0%} to {ends[1]:.0%} of the way through the log"
    if first >= contexts.STEP_NUMBER:
        band = first - contexts.STEP_NUMBER
        early, late = 2**band // 2 + 1, 2**band
        if last == contexts.PERIOD:
            return f"from step {early} of an episode on"
        return f"at step {early} of an episode" if band < 2 else f"at steps {early} to {late}"
    if first >= contexts.PREVIOUS_REWARD:
        kinds = ("no reward that varies", "a reward below its mean", "a reward above its mean")
        return f"after {kinds[first - contexts.PREVIOUS_REWARD]}"
    if first == 0:
        return "at an episode's first step"
    ways = (
        (seen.next_state == state) & ~seen.terminated & (audited.contexts.lookups.arrival == first)
    )
    row, *others = seen.outcome_pair[ways]
    action, origin = seen.actions[seen.pair_action[row]], seen.states[seen.pair_state[row]]
    return f"after {shown(action)} at {shown(origin)}" + " and some rarer steps" * bool(others)


def _band_text(audited: Audit, outcome: int, band: int) -> str:
    counts = audited.counts
    least, most = counts.least_reward[outcome], counts.most_reward[outcome]
    mean, variance = counts.seen.reward[outcome], counts.reward_variance[outcome]
    if variance > (1 - 1e-9) * (mean - least) * (most - mean):  # only two amounts can vary so much
        return f"{least if band < contexts.BANDS // 2 else most:.3g}"
    deviation = audited.contexts.lookups.deviation[outcome]
    low, middle, high = (f"{mean + side * deviation:.3g}" for side in (-1, 0, 1))
    return (f"up to {low}", f"{low} to {middle}", f"{middle} to {high}", f"over {high}")[band]


def _discrepancy(audited: Audit, check: str, found: Discrepancy) -> dict[str, Any]:
    seen, lookups = audited.counts.seen, audited.contexts.lookups
    band = found.symbol - lookups.reward_symbol
    banded = np.flatnonzero((lookups.reward_symbol >= 0) & (band >= 0) & (band < contexts.BANDS))
    outcomes = np.append(banded, np.flatnonzero(lookups.symbol == found.symbol))
    if len(outcomes) == 0:
        state, *others = np.flatnonzero(lookups.start_symbol == found.symbol).tolist()
        record: dict[str, Any] = {"state": seen.states[state], "action": None}
        event = "is the start" + ", or another rare state is" * bool(others)
    else:
        outcome, row = outcomes[0], seen.outcome_pair[outcomes[:1]]
        (record,), state = records(audited, row), seen.pair_state[row[0]]
        event = outcome_text(audited, outcome) if len(outcomes) == 1 else "has a rare outcome"
        if len(banded):
            event = f"pays {_band_text(audited, outcome, band[outcome])} when it {event}"
    return {
        "check": check,
        **record,
        "event": event,
        "when": _context_text(audited, state, found.columns),
        "share": found.share,
        "otherwise": found.share_otherwise,
        "steps": found.steps,
    }


def discrepancies(audited: Audit) -> list[dict[str, Any]]:
    """Where the checks fail, and by how much."""
    return [
        _discrepancy(audited, name, found)
        for name, check in audited.checks.items()
        for found in check.discrepancies
    ]


def checks(audited: Audit) -> dict[str, Any]:
    return {
        "checks": {
            name: {"passed": check.passed, "p_value": check.p_value, "tested": check.tables}
            for name, check in audited.checks.items()
        },
        "discrepancies": Gaps(discrepancies(audited), "The start of an episode has no action."),
    }


def refuted_rows(audited: Audit, simulator: SimulatorAudit) -> list[dict[str, Any]]:
    """The most visited first, each with its largest disagreement."""
    seen, compared, matched = audited.counts.seen, simulator.comparison, simulator.matched
    rows = np.flatnonzero(compared.wrong_outcomes | compared.wrong_reward)
    rows = rows[np.argsort(-audited.counts.visits[rows], kind="stable")]
    found = records(audited, rows, visits=audited.counts.visits[rows])
    promised = matched.model.expected_reward[matched.pair]
    gap = np.abs(compared.logged - compared.simulated) + (compared.simulated == 0)
    for row, record in zip(rows, found, strict=True):
        about, logged, simulated = "mean reward", seen.expected_reward[row], promised[row]
        if compared.wrong_outcomes[row]:
            first, last = compared.first_event[row : row + 2]
            event = first + gap[first:last].argmax()
            about = outcome_text(audited, compared.outcome[event])
            logged, simulated = compared.logged[event], compared.simulated[event]
        proved = audited.rewards is not None or compared.wrong_outcomes[row]
        record |= {"about": about, "logged": logged, "simulator": simulated, "proved": bool(proved)}
    return found


def model(audited: Audit, simulator: SimulatorAudit) -> dict[str, Any]:
    ends = simulator.bounds.start if simulator.bounds else None
    loss: Any = Unknown(withheld(audited))
    if ends and audited.proven:
        low, high = audited.proven.start
        loss = {"lower": max(0.0, low - ends[1]), "upper": max(0.0, high - ends[0])}
    undecided = "The log proves neither that the policy is best nor that it is not."
    known = simulator.matched.pair >= 0
    return {
        "rows_compared": known.sum(),
        "rows_missing": (~known).sum(),
        "promised_value": simulator.promised,
        "policy_value": interval(audited, ends),
        "policy_loss": loss,
        "policy_safe": Gaps(simulator.safe, undecided if audited.proven else withheld(audited)),
    }
