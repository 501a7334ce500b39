"""Where a check fails, in the log's own names."""

from collections.abc import Iterator

import numpy as np

from math_ai_agents.chapters.ch16_agent_audit.result import Discrepancy
from math_ai_agents.errors import shown
from math_ai_agents.experiments.audit import AuditedLog
from math_ai_agents.methods.logs import contexts
from math_ai_agents.methods.logs.checks import MOST_REPORTED, Difference

CHOSEN = "is chosen"


def outcome_text(audited: AuditedLog, outcome: int) -> str:
    seen = audited.counts.seen
    name = shown(audited.plain_names[seen.next_state[outcome]])
    return f"{'ends in' if seen.terminated[outcome] else 'leads to'} {name}"


def _context_text(audited: AuditedLog, state: int, columns: tuple[int, int]) -> str:
    seen, (first, last) = audited.counts.seen, columns
    if first >= contexts.EARLIER_PROBABILITY:
        some = "an" if first > contexts.EARLIER_PROBABILITY else "no"
        return f"after {some} earlier choice in the episode that was less likely than usual"
    if first >= contexts.PROBABILITY:
        lower = last - contexts.PROBABILITY <= 2
        return f"when its logged probability is {'low' if lower else 'high'}"
    if first >= contexts.PERIOD:
        ends = [(edge - contexts.PERIOD) / contexts.PERIODS for edge in columns]
        whole = "the log" if audited.log.repeats is None else "each task's episodes"
        return f"from {ends[0]:.0%} to {ends[1]:.0%} of the way through {whole}"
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
    pair, *others = seen.outcome_pair[ways]
    action, origin = seen.actions[seen.pair_action[pair]], seen.states[seen.pair_state[pair]]
    return f"after {shown(action)} at {shown(origin)}" + " and some rarer steps" * bool(others)


def _band_text(audited: AuditedLog, outcome: int, band: int) -> str:
    counts = audited.counts
    least, most = counts.least_reward[outcome], counts.most_reward[outcome]
    mean, variance = counts.seen.reward[outcome], counts.reward_variance[outcome]
    if variance > (1 - 1e-9) * (mean - least) * (most - mean):  # only two amounts can vary so much
        return f"{least if band < contexts.BANDS // 2 else most:.3g}"
    deviation = audited.contexts.lookups.deviation[outcome]
    low, middle, high = (f"{mean + side * deviation:.3g}" for side in (-1, 0, 1))
    return (f"up to {low}", f"{low} to {middle}", f"{middle} to {high}", f"over {high}")[band]


def _discrepancy(audited: AuditedLog, check: str, found: Difference) -> Discrepancy:
    seen, lookups = audited.counts.seen, audited.contexts.lookups
    band = found.symbol - lookups.reward_symbol
    banded = np.flatnonzero((lookups.reward_symbol >= 0) & (band >= 0) & (band < contexts.BANDS))
    outcomes = np.append(banded, np.flatnonzero(lookups.symbol == found.symbol))
    if len(outcomes) == 0:
        state, *others = np.flatnonzero(lookups.start_symbol == found.symbol).tolist()
        action, event = None, "is the start" + ", or another rare state is" * bool(others)
    else:
        outcome, pair = outcomes[0], seen.outcome_pair[outcomes[0]]
        state, action = seen.pair_state[pair], seen.actions[seen.pair_action[pair]]
        event = outcome_text(audited, outcome) if len(outcomes) == 1 else "has a rare outcome"
        if len(banded):
            only = seen.first_outcome[pair + 1] - seen.first_outcome[pair] == 1
            event = f"pays {_band_text(audited, outcome, band[outcome])}" + f" when it {event}" * (
                not only
            )
    when = _context_text(audited, state, found.columns)
    shares = float(found.share), float(found.share_otherwise)
    return Discrepancy(check, seen.states[state], action, event, when, *shares, found.steps)


def discrepancies(audited: AuditedLog) -> Iterator[Discrepancy]:
    """The clearest of each check first."""
    counts, when = audited.counts, "against its logged probability"
    for name, check in audited.checks.items():
        yield from (_discrepancy(audited, name, each) for each in check.differences)
        if check.miscounted and audited.propensities:
            visits = counts.state_visits[counts.seen.pair_state]
            shares = counts.visits / visits, counts.visits / audited.propensities.weights
            pairs = np.array(check.miscounted[:MOST_REPORTED])
            for state, action, *figures in counts.named(pairs, *shares, visits):
                yield Discrepancy(name, state, action, CHOSEN, when, *figures)
