"""`evaluate_off_policy`: what one log says of a policy's value, and how far to trust that."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np

from math_ai_agents.chapters.ch08_off_policy_evaluation.inputs import (
    MAX_EPISODES,
    OffPolicyInputs,
    policies,
)
from math_ai_agents.errors import InputError, check_limit
from math_ai_agents.experiments.off_policy import ESTIMATORS, Estimates, check_inside, estimates
from math_ai_agents.interval import Interval
from math_ai_agents.methods.importance import (
    MAX_LOG_WEIGHT,
    Weighed,
    by_unit,
    cross_fitted_guess,
    value_bounds,
    weigh,
)
from math_ai_agents.methods.importance.logged_policies import NamedPolicy, Replay, written_policy
from math_ai_agents.methods.logs.counting import Counts, count_log
from math_ai_agents.methods.logs.ranges import Range, check_returns
from math_ai_agents.methods.mean_bounds import gaffke_lower, gaffke_upper
from math_ai_agents.methods.overlap import require_overlap, start_value
from math_ai_agents.values import Floats, Ints
from math_ai_agents.worlds.logs import Log

LEAST_EFFECTIVE = 30  # a convention: below it, Student's interval has little behind it
WEIGHT_TOLERANCE = 0.05  # logged probabilities are often rounded
FALSE_ALARM = 1e-4
GIVE_A_RANGE = "With `return_range`, there are bounds that hold at any sample size."


@dataclass(frozen=True)
class OffPolicyEvaluation:
    """A policy's value, from episodes that another policy played.

    `value` is None when the log cannot say, and `reason` then says why. If `guaranteed`, its
    bounds hold at any sample size; otherwise they are Student's, and approximate. `estimators`
    always has Student's, with infinite ends where those would mislead. An estimate that the log
    cannot give is NaN.
    """

    value: Interval | None
    guaranteed: bool
    reason: str | None
    confidence: float
    logged_return: float
    episodes: int
    tasks: int | None  # if the log names them, they are the units of evidence
    usable_episodes: int  # those with any weight
    effective_sample_size: float
    mean_weight: float
    largest_weight_share: float
    horizon: int | None  # None: whole episodes are valued
    unfinished_episodes: int
    shortest_unfinished: int | None = field(repr=False)
    estimators: Mapping[str, Interval]
    weight_shares: Floats = field(repr=False, compare=False)  # of the heaviest, at `checkpoints`
    true_value: float | None  # if a world was given
    assumptions: tuple[str, ...] = field(repr=False)


def _replay(inputs: OffPolicyInputs, counts: Counts) -> Replay:
    seen = counts.seen
    if inputs.world is None:
        target = written_policy(seen, inputs.policy, "policy")
        if inputs.behaviour is None:
            return Replay(counts, target, None)
        return Replay(counts, target, written_policy(seen, inputs.behaviour, "behaviour"))
    chances, played = policies(inputs, inputs.world)
    target = NamedPolicy(inputs.world, chances)
    if (foreign := target.places(seen)[1] < 0).any():
        raise InputError(f"log: `world` has no {seen.describe_pair(int(foreign.argmax()))}.")
    if played is None:
        return Replay(counts, target, None)
    require_overlap(inputs.world, chances, played, inputs.horizon)
    return Replay(counts, target, NamedPolicy(inputs.world, played))


def _weighed(replay: Replay, discount: float, horizon: int | None) -> Weighed:
    seen = replay.seen
    fit = replay.target.on(seen), seen.pair_state, seen.n_states, discount, horizon
    guess = cross_fitted_guess(replay.steps(horizon), *fit)
    parts = (weigh(steps, guess, discount) for steps in replay.steps(horizon))
    return Weighed._make(map(np.concatenate, zip(*parts, strict=True)))


def _missing(
    lengths: Ints, discount: float, horizon: int | None, rewards: Range, declared: Range | None
) -> Floats:
    """[least or most, episode] -> what the steps after a cut at that length could add."""
    if horizon is None:
        assert declared is not None, "without a range, a log with cuts gets a horizon"
        share, (low, high) = discount**lengths, declared
    elif discount == 1:
        share, (low, high) = horizon - lengths * 1.0, rewards
    else:
        share, (low, high) = (discount**lengths - discount**horizon) / (1 - discount), rewards
    return np.outer([min(low, 0), max(high, 0)], share)


def _student(found: Estimates, returns: Floats, widening: Floats) -> dict[str, Interval]:
    """Each estimator's interval, widened for cut episodes, or unbounded if it rests on too few.

    One that has no width, or reaches past every logged return, rests on a handful of episodes.
    """
    centre, lower, upper = found.intervals.T
    sound = (returns.min() < lower) & (upper < returns.max())
    sound &= upper - lower > 1e-12 * np.abs(returns).max()
    sound &= found.effective_size >= LEAST_EFFECTIVE
    ends = np.where(sound, [lower + widening[0], upper + widening[1]], [[-np.inf], [np.inf]])
    rows = zip(ESTIMATORS, centre if found.effective_size else centre * np.nan, *ends, strict=True)
    return {name: Interval(*row) for name, *row in rows}


def _doubt(found: Estimates, robust: Interval, units: int) -> str | None:
    """The reason, if any, not to believe Student's interval for the doubly robust estimate."""
    size, weight = float(found.effective_size), float(found.mean_weight)
    if not size:
        return "No logged episode is one that the policy could have played from start to end."
    if size < LEAST_EFFECTIVE:
        return f"Its effective sample size is only {size:.1f}, under {LEAST_EFFECTIVE}."
    if np.isnan([weight, *found.intervals[-1]]).any():
        return "Its weights are too large for floating point."
    if abs(weight - 1) > 4 * weight * np.sqrt(max(1 / size - 1 / units, 0)) + WEIGHT_TOLERANCE:
        return _wrong_weights(weight, ", or it lacks episodes that the policy would play")
    if robust.width == np.inf:
        return "Its returns never vary, or a handful of episodes hold all of the variation."
    sampling = np.ptp(found.intervals[-1])
    if robust.width - sampling > max(sampling, 0.05 * abs(robust.estimate)):
        return "Too much depends on the missing steps of episodes that were cut short."
    return None


def _wrong_weights(mean: float, otherwise: str = "") -> str:
    return (
        f"Its weights average {mean:.3g}, and should average 1: its probabilities are wrong, or "
        f"episodes were dropped{otherwise}."
    )


def _refuted(weights: Floats, largest: float) -> bool:
    """Whether the mean weight is surely not 1, as it is when the logged probabilities are right."""
    return (
        gaffke_lower(weights, 0, FALSE_ALARM) > 1 + WEIGHT_TOLERANCE
        or gaffke_upper(np.minimum(weights, largest), largest, FALSE_ALARM) < 1 - WEIGHT_TOLERANCE
    )


def evaluated(inputs: OffPolicyInputs, log: Log) -> OffPolicyEvaluation:
    """With no range, a log whose episodes were cut speaks of no more steps than its longest has."""
    discount, horizon, return_range = inputs.discount, inputs.horizon, inputs.return_range
    log = log.whole or log  # weights need no next state, and must not skip a step
    check_limit("log: episodes", log.n_episodes, MAX_EPISODES, "Use a random sample of them.")
    replay = _replay(inputs, count_log(log))
    trusted, largest_weight = replay.check_overlap(horizon, inputs.assume_overlap)
    ends = np.flatnonzero(log.last)
    lengths, ended = np.diff(ends, prepend=-1), log.steps["terminated"][ends]
    if horizon is None and not ended.all():
        if return_range is None:
            horizon = int(lengths.max())
        else:
            check_returns(log, discount, return_range)
    episodes, unit = (
        _weighed(replay, discount, horizon),
        None if log.tasks is None else log.steps["task"][ends],
    )
    cut = ~ended & (lengths < (horizon or np.inf))
    missing = np.zeros((2, len(cut)))
    if cut.any():
        missing[:, cut] = _missing(lengths[cut], discount, horizon, log.reward_range, return_range)
    weights = np.exp(np.minimum(episodes.log_weight, MAX_LOG_WEIGHT))
    found, usable = estimates(episodes, inputs.confidence, unit), episodes.log_weight > -np.inf
    widening = np.array([by_unit(weights * each, unit).mean() for each in missing])
    estimators = _student(found, episodes.collected, widening)
    value = estimators["doubly-robust"]
    if return_range is None:
        doubt = _doubt(found, value, len(log.tasks or cut))
        reason = doubt and f"{doubt} {GIVE_A_RANGE}"
    else:
        check_inside(episodes.collected[~cut], return_range)
        if horizon is not None:  # logged rewards do not limit the missing ones; the range does
            missing[:, cut] = [[-np.inf], [np.inf]]
        least, most = episodes.collected + missing
        lower, upper = value_bounds(
            episodes.log_weight,
            (least, most),
            return_range,
            inputs.confidence,
            largest_weight,
            unit,
        )
        wrong = lower > upper or _refuted(by_unit(weights, unit), largest_weight)
        reason = _wrong_weights(weights.mean()) if wrong else None
        value = Interval(np.clip(value.estimate, lower, upper), lower, upper)
    world, target = inputs.world, replay.target.chances
    return OffPolicyEvaluation(
        value=None if reason else value,
        guaranteed=return_range is not None and not reason,
        reason=reason,
        confidence=inputs.confidence,
        logged_return=float(by_unit(episodes.collected, unit).mean()),
        episodes=log.n_episodes,
        tasks=None if log.tasks is None else len(log.tasks),
        usable_episodes=int(usable.sum()),
        effective_sample_size=float(found.effective_size),
        mean_weight=float(found.mean_weight),
        largest_weight_share=float(found.held[0]),
        horizon=horizon,
        unfinished_episodes=int(cut.sum()),
        shortest_unfinished=int(lengths[cut].min()) if cut.any() else None,
        estimators=estimators,
        weight_shares=found.held,
        true_value=None if world is None else start_value(world, target, discount, horizon),
        assumptions=(
            f"γ is {discount:g}. The {'episodes' if log.tasks is None else 'tasks'} are "
            "independent, and each action was drawn with its stated probability, given all that "
            "the logging agent knew. `policy` was chosen without looking at this log.",
            *["Every return lies in the declared range."] * bool(return_range),
            *trusted,
            *log.notes,
        ),
    )


def evaluate_off_policy(
    log: Any,
    policy: Any,
    discount: float,
    *,
    return_range: tuple[float, float] | None = None,
    confidence: float = 0.95,
    horizon: int | None = None,
    behaviour: Any = None,
    assume_overlap: bool = False,
    world: Any = None,
    epsilon: float = 0.0,
    columns: Mapping[str, str] | None = None,
) -> OffPolicyEvaluation:
    """What `policy` would earn, from a log, or from anything that `load_log` takes.

    The log needs the column `action_probability`, or the policy that played as `behaviour`.
    With `return_range`, the bounds hold at every sample size. A `world` gives the exact value too.
    """
    if log is None:
        raise InputError("log: this input is missing.")
    inputs = OffPolicyInputs.of(locals())
    return evaluated(inputs, cast(Log, inputs.log))
