"""What the logged agent earns. Its interval assumes nothing about states, or about time.

The target is the mean, over the logged episodes, of each one's expected return given those before
it. For an agent and a world that do not change, that is the agent's value. An unfinished episode
is neither dropped nor taken as complete: its missing tail may be worth anything in the range.

Episodes of one task are not fresh evidence about other tasks. Where tasks are repeated, each counts
once, and the target is the mean over new tasks like them.
"""

from dataclasses import dataclass, replace

import numpy as np

from math_ai_agents.compiled import compiled
from math_ai_agents.methods.logs.counting import task_runs
from math_ai_agents.methods.logs.plausible import two_points
from math_ai_agents.methods.logs.ranges import Range
from math_ai_agents.methods.mean_bounds import gaffke_lower, gaffke_upper
from math_ai_agents.values import Bools, Floats, Ints
from math_ai_agents.worlds.logs import Log

RISK_SHARE = 0.05  # of the audit's risk; an interval for new tasks has the whole of its own
SHIFTS = 2.0 ** np.arange(-4, 12)  # how far below the floor each ν lies, in spans of the range


def lowest_average(sample: Floats, floor: float, span: float, risk: float) -> float:
    """A lower bound, valid at every length, on the average of the conditional means μ_i.

    For a fixed ν below the floor, Π (G_i − ν) / (μ_i − ν) is a martingale, and Π (μ_i − ν) is at
    most the n-th power of their average. The risk is split evenly over a grid of ν.
    """
    if span == 0:
        return floor
    moments = sample.mean(), sample.var(), sample.min()
    share, least, other = two_points(*map(np.asarray, moments))
    shift = span * SHIFTS
    logs = share * np.log1p((least - floor) / shift) + (1 - share) * np.log1p(
        (other - floor) / shift
    )
    radius = np.log(len(SHIFTS) / risk) / len(sample)
    return floor + max(0.0, float((shift * np.expm1(logs - radius)).max()))


@dataclass(frozen=True)
class LoggedReturn:
    collected: float  # the mean discounted reward in the log, with nothing for missing tails
    unfinished: int
    tail_weight: Floats  # [state] -> the discount left when episodes stopped there, per episode
    interval: Range | None
    first_runs: int = 0  # if not 0, only so many episodes of each task were used


@compiled
def _episodes(
    reward: Floats, last: Bools, discount: float, collected: Floats, left: Floats
) -> None:
    """For each episode: what it collected, and the discount that was left at its end."""
    total, weight, episode = 0.0, 1.0, 0
    for step in range(len(reward)):
        total += weight * reward[step]
        weight = weight * discount if weight > 1e-200 else 0.0  # subnormal numbers are slow
        if last[step]:
            collected[episode], left[episode] = total, weight
            total, weight, episode = 0.0, 1.0, episode + 1


def logged_return(log: Log, discount: float, returns: Range | None, risk: float) -> LoggedReturn:
    """What the agent earns. Without a return range there is no interval.

    Rerunning a task until it goes well flatters its mean, but not the runs that every task had.
    So where tasks have unequal runs the interval also holds that of those first runs, and they
    alone are used if they rule out the mean of all.
    """
    collected, left = np.empty((2, log.n_episodes))
    _episodes(log.steps["reward"], log.last, discount, collected, left)
    cut = np.flatnonzero(log.steps["truncated"][log.last])
    stopped_in, tail = log.steps["next_state"][log.steps["truncated"]], left[cut]
    low, high = returns or (0.0, 0.0)

    def with_tails(worth: float) -> Floats:
        whole = collected.copy()
        whole[cut] += tail * worth
        return whole.clip(low, high, out=whole)

    def found(mean: float, tails: Floats, interval: Range | None) -> LoggedReturn:
        by_state = np.bincount(stopped_in, tails, len(log.states)).astype(float)
        return LoggedReturn(mean, len(cut), by_state, interval)

    if (repeats := log.repeats) is None:
        interval = returns and (
            lowest_average(with_tails(low), low, high - low, RISK_SHARE * risk / 2),
            -lowest_average(-with_tails(high), -high, high - low, RISK_SHARE * risk / 2),
        )
        return found(float(collected.mean()), tail / log.n_episodes, interval)
    task, run = task_runs(log)

    def over_tasks(runs: Ints) -> LoggedReturn:
        """From the first so many episodes of each task."""
        share = (run < runs[task]) / runs[task]
        lows, highs = (np.bincount(task, share * with_tails(end)) for end in (low, high))
        interval = returns and (
            gaffke_lower(lows.clip(low, high), low, risk / 2),
            gaffke_upper(highs.clip(low, high), high, risk / 2),
        )
        return found(float(share @ collected) / len(runs), share[cut] * tail / len(runs), interval)

    every, fewest = over_tasks(repeats), int(repeats.min())
    if fewest == repeats.max():
        return every
    first = over_tasks(np.minimum(repeats, fewest))
    if every.interval and first.interval:
        least, most = first.interval
        if least <= every.collected + every.tail_weight.sum() * (low + high) / 2 <= most:
            hull = min(least, every.interval[0]), max(most, every.interval[1])
            return replace(every, interval=hull)
    return replace(first, first_runs=fewest)
