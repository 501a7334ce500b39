"""One log, from its counts to its certificates. Chapters 13 and 16 both report from this."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from math_ai_agents.errors import InputError, shown
from math_ai_agents.experiments.held_out import CLEAR_GAIN, HeldOut, Plan, Planner, halves
from math_ai_agents.methods.logs import decisions
from math_ai_agents.methods.logs.checks import (
    MARKOV_VIEWS,
    PROPENSITY_VIEWS,
    STATIONARY_VIEWS,
    Check,
    run_check,
    with_frequencies,
)
from math_ai_agents.methods.logs.contexts import ContextCounts, count_contexts
from math_ai_agents.methods.logs.counting import Counts, count_log
from math_ai_agents.methods.logs.imbalance import least_radius, task_imbalance
from math_ai_agents.methods.logs.logged_return import LoggedReturn, logged_return
from math_ai_agents.methods.logs.memory import with_memory
from math_ai_agents.methods.logs.numbering import packed
from math_ai_agents.methods.logs.propensity import (
    Propensities,
    Reweighted,
    count_propensities,
    reweighted,
)
from math_ai_agents.methods.logs.ranges import (
    Limits,
    Range,
    check_returns,
    check_rewards,
    implied_limits,
)
from math_ai_agents.methods.logs.value_bounds import Bounds, PlausibleWorlds
from math_ai_agents.values import Bools, Floats, Ints, Label, places_in
from math_ai_agents.worlds.logs import Log


@dataclass(frozen=True, eq=False)
class AuditedLog:
    """Each part is worked out when it is first asked for. Make one with `audit_log`."""

    plain: Ints  # [state] -> the logged state that it ends in
    plain_names: list[Label]  # [state] -> its name without the memory
    counts: Counts  # of the log with memory in its states
    discount: float
    confidence: float
    declared: bool  # whether `limits` come from the user, or only from the logged rewards
    limits: Limits | None
    rewards: Range | None  # as declared or implied; at discount 1 they come without `limits`
    unconfounded: bool  # declared by the user, or known because the log was played here
    simulated: bool = False  # played from a World, where a failed check could only be a false alarm

    @property
    def log(self) -> Log:
        return self.counts.log

    @property
    def risk(self) -> float:
        return 1 - self.confidence

    @cached_property
    def propensities(self) -> Propensities | None:
        if self.simulated or not self.log.has_action_probability:
            return None
        return count_propensities(self.counts)

    @cached_property
    def task_imbalance(self) -> Floats:
        if self.log.repeats is None:
            return np.zeros(self.counts.seen.n_pairs)
        return task_imbalance(self.counts)

    @cached_property
    def plausible(self) -> PlausibleWorlds:
        imbalance, missing = self.task_imbalance, np.zeros(self.counts.seen.n_pairs)
        if self.propensities and not self.unconfounded:
            imbalance = np.maximum(imbalance, self.propensities.weight_variance)
            missing = self.propensities.unrepresented
        radius = least_radius(self.counts, imbalance) - np.log1p(-missing)
        lost_starts = self.log.whole.n_episodes - self.log.n_episodes if self.log.whole else 0
        return PlausibleWorlds(self.counts, self.risk, radius, self.lost_tries, lost_starts)

    @cached_property
    def lost_tries(self) -> Ints:
        """[pair] -> its tries that were cut off. With memory, any history may have had them all."""
        seen = self.counts.seen
        if self.log.lost is None:
            return np.zeros(seen.n_pairs, np.int64)
        keys, lost = np.unique(packed(*self.log.lost), return_counts=True)
        pairs = packed(self.plain[seen.pair_state], seen.pair_action)
        return np.append(lost, 0)[places_in(keys, pairs)]

    @cached_property
    def contexts(self) -> ContextCounts:
        cuts = self.propensities.cuts if self.propensities else None
        return count_contexts(self.counts, cuts)

    @cached_property
    def checks(self) -> dict[str, Check]:
        views = {"markov": MARKOV_VIEWS, "stationary": STATIONARY_VIEWS * self.log.timed}
        if self.simulated:
            return {}
        checks = {name: run_check(self.contexts, each) for name, each in views.items()}
        if self.log.interleaved and self.log.repeats is None and checks["stationary"].passed:
            # Episodes that ran side by side all met a change at once, which their order hides.
            in_time = count_contexts(self.counts, by_row=True)
            if not (again := run_check(in_time, views["stationary"])).passed:
                checks["stationary"] = again
        if self.propensities:
            checks["propensity"] = with_frequencies(
                run_check(self.contexts, PROPENSITY_VIEWS * bool(self.propensities.varies.any())),
                self.propensities.frequency_p_values(both_ways=not self.unconfounded),
            )
        return checks

    @cached_property
    def has_choices(self) -> bool:
        """Whether the agent tried more than one action anywhere."""
        return bool((self.counts.seen.action_counts > 1).any())

    @property
    def identified(self) -> bool:
        """Whether, if the checks pass, there is evidence that the choices were not confounded."""
        return self.unconfounded or self.log.has_action_probability or not self.has_choices

    @property
    def passed(self) -> bool:
        return all(check.passed for check in self.checks.values())

    @cached_property
    def bounds(self) -> Bounds | None:
        """The bounds under `limits`, declared or not. A failed check withholds them."""
        if self.limits is None or not self.passed:
            return None
        bounds = self.plausible.bounds(self.discount, self.limits)
        crossed = bounds.lower - bounds.upper
        if crossed.max() > 1e-4 * np.abs(bounds.lower[crossed.argmax()]) + 1e-9 * self.limits.span:
            state, (low, high) = int(crossed.argmax()), self.limits.returns
            raise InputError(
                f"return_range: if every return lay in {low:g} to {high:g}, the log would show "
                f"state {shown(self.log.states[state])} to be worth at least "
                f"{bounds.lower[state]:.4g} and at most {bounds.upper[state]:.4g}. Some policy "
                "leaves that range by repeating logged steps, so declare a wider one."
            )
        # Rounding can still cross the ends of an interval that has no width.
        start = min(bounds.start), max(bounds.start)
        return bounds._replace(start=start, lower=np.minimum(bounds.lower, bounds.upper))

    @property
    def proven(self) -> Bounds | None:
        """The bounds, if they carry the guarantee."""
        return self.bounds if self.declared and self.identified else None

    @cached_property
    def loss(self) -> Floats:
        """[pair] -> what it provably gives away; 0 where nothing is proved."""
        if self.proven is None or self.limits is None:
            return np.zeros(self.counts.seen.n_pairs)
        seen, bounds = self.counts.seen, self.proven
        loss = decisions.proven_loss(seen, bounds, self.limits)
        if self.propensities is None or self.unconfounded:
            return loss
        # No claim is made that tries which seem to be missing could explain.
        doubt = self.propensities.shortfall(self.risk) * self.limits.span
        lower, upper = seen.max_by_state(bounds.action_lower - doubt), bounds.action_upper + doubt
        return loss * (lower[seen.pair_state] > upper)

    @cached_property
    def certified(self) -> Bools:
        return decisions.certified_rows(self.counts.seen, self.loss)

    @cached_property
    def planner(self) -> Planner:
        return Planner(self.counts, self.discount, self.limits)

    @cached_property
    def plug_in(self) -> Plan:
        """The best play in the model of the whole log. Its values lean high."""
        return self.planner.plan()

    @cached_property
    def as_logged(self) -> Plan:
        """The values of the mixture of actions that the agent played at each state."""
        return self.planner.plan(as_logged=True)

    @cached_property
    def held_out(self) -> HeldOut | None:
        """What planning on this log earns, unless that is not clearly more than the agent does."""
        if not (self.passed and self.has_choices):
            return None
        found = self.planner.held_out(halves(self.counts))
        if found is None or self.loss.any():
            return found
        gain = self.counts.seen.start @ (found.values - self.as_logged.values)
        rounding = 1e-6 * np.abs(self.counts.seen.reward).max()
        # Where tasks keep to their actions, their repeats are not fresh evidence of a gain.
        design_effect = max(1, 2 * np.average(self.task_imbalance, weights=self.counts.visits))
        clear = CLEAR_GAIN * found.standard_error * np.sqrt(design_effect) + rounding
        # Nor is a gain that the lost tries could explain, had their actions always been taken.
        visits = self.counts.state_visits[self.counts.seen.pair_state]
        lost = self.lost_tries @ (visits / self.counts.visits) / self.log.n_episodes
        span = self.limits.span if self.limits else np.ptp(np.append(found.values, 0))
        return found if gain > clear + lost * span else None

    @property
    def recommends(self) -> bool:
        return self.held_out is not None or bool(self.loss.any())

    @cached_property
    def values(self) -> Floats:
        """[state] -> what following the recommendations earns. With none, the agent plays on."""
        values = (self.held_out or self.as_logged).values
        return np.clip(values, self.proven.lower, self.proven.upper) if self.proven else values

    @cached_property
    def start_estimate(self) -> float:
        if not self.passed:
            return self.earned_estimate
        value = float(self.counts.seen.start @ (self.held_out or self.as_logged).values)
        if self.log.whole and not self.held_out:  # the model lacks some of the agent's rewards
            value = self.earned_estimate
        return float(np.clip(value, *self.bounds.start) if self.bounds else value)

    @cached_property
    def recommended(self) -> Ints:
        """[state] -> its certified pair, or else the estimated model's best; −1 for no advice."""
        seen = self.counts.seen
        if not self.recommends:
            alone = (seen.action_counts == 1) & self.passed
            return np.where(alone, seen.first_pair[:-1], -1)
        pairs = self.plug_in.pairs
        if self.proven is None:
            return pairs
        safest = decisions.best_pairs(seen, self.proven.action_lower)
        return np.where((pairs >= 0) & (self.loss[pairs] > 0), safest, pairs)

    @cached_property
    def reweighted(self) -> Reweighted | None:
        """The answer by importance sampling, which is given when the `propensity` check fails.

        It is NaN at a state whose weights do not add up, since the same fault would bias it.
        """
        if self.propensities is None or self.checks["propensity"].passed:
            return None
        found = reweighted(self.counts, self.discount, self.as_logged.values)
        state, unsound = self.counts.seen.pair_state, self.propensities.unrepresented > 0
        unsound[list(self.checks["propensity"].miscounted)] = True
        for column in (found.estimate, found.standard_error):
            column[np.isin(state, state[unsound])] = np.nan
        return found

    @cached_property
    def earned(self) -> LoggedReturn:
        returns = self.limits.returns if self.limits else None
        return logged_return(self.log.whole or self.log, self.discount, returns, self.risk)

    @cached_property
    def earned_estimate(self) -> float:
        """What was collected, with each missing tail valued by how the agent played elsewhere."""
        value, tails = self.earned.collected, self.earned.tail_weight
        if self.log.whole:  # its states have no memory, so share each among its histories
            visits = self.counts.state_visits
            totals = np.maximum(np.bincount(self.plain, visits), 1)
            tails = (tails[self.plain] / totals[self.plain]) * visits
        if tails.any():
            value += float(tails @ self.as_logged.values)
        return float(np.clip(value, *self.earned.interval) if self.earned.interval else value)

    @cached_property
    def width_shares(self) -> Floats | None:
        if self.bounds is None or self.limits is None:
            return None
        return decisions.width_shares(self.counts, self.bounds, self.discount, self.limits)


def audit_log(
    log: Log,
    discount: float,
    confidence: float = 0.95,
    reward_range: Range | None = None,
    return_range: Range | None = None,
    memory: int = 0,
    unconfounded: bool = False,
) -> AuditedLog:
    """Count a log, and refuse a declared range that it contradicts."""
    widened, plain = with_memory(log, memory)
    counts, whole = count_log(widened), log.whole or log
    if reward_range is not None:
        check_rewards(whole, reward_range)
    if return_range is not None:
        check_returns(whole, discount, return_range)
    limits = implied_limits(discount, reward_range, return_range)
    declared, rewards = limits is not None, limits.rewards if limits else reward_range
    limits = limits or implied_limits(discount, whole.reward_range, None)
    names = [log.states[state] for state in plain.tolist()]
    known = declared, limits, rewards, unconfounded or log.played
    return AuditedLog(plain, names, counts, discount, confidence, *known)
