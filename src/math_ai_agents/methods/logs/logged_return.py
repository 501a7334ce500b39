"""What the logged agent earns. Its interval assumes nothing about states, or about time.

The target is the mean, over the logged episodes, of each one's expected return given those before
it. For an agent and a world that do not change, that is the agent's value. An unfinished episode
is neither dropped nor taken as complete: its missing tail may be worth anything in the range.
"""

from dataclasses import dataclass

import numpy as np

from math_ai_agents.compiled import compiled
from math_ai_agents.methods.logs.counting import pieces
from math_ai_agents.methods.logs.plausible import two_points
from math_ai_agents.methods.logs.ranges import Range
from math_ai_agents.worlds.logs import Log
from math_ai_agents.worlds.values import Bools, Floats

SHIFTS = 2.0 ** np.arange(-4, 12)  # how far below the floor each ν lies, in spans of the range


@dataclass
class Moments:
    """A running count, mean, sum of squared deviations and minimum."""

    count: int = 0
    mean: float = 0.0
    deviations: float = 0.0
    least: float = np.inf

    def add(self, sample: Floats) -> None:
        mean, total = sample.mean(), self.count + len(sample)
        shift = mean - self.mean
        self.deviations += ((sample - mean) ** 2).sum() + shift**2 * self.count * len(
            sample
        ) / total
        self.mean += shift * len(sample) / total
        self.count, self.least = total, min(self.least, sample.min())


def lowest_average(sample: Moments, floor: float, span: float, risk: float) -> float:
    """A lower bound, valid at every length, on the average of the conditional means μ_i.

    For a fixed ν below the floor, Π (G_i − ν) / (μ_i − ν) is a fair game, and Π (μ_i − ν) is at
    most the n-th power of their average. The risk is split evenly over a grid of ν.
    """
    if span == 0:
        return floor
    moments = sample.mean, sample.deviations / sample.count, sample.least
    share, least, other = two_points(*map(np.asarray, moments))
    shift = span * SHIFTS
    logs = share * np.log1p((least - floor) / shift) + (1 - share) * np.log1p(
        (other - floor) / shift
    )
    radius = np.log(len(SHIFTS) / risk) / sample.count
    return floor + max(0.0, float((shift * np.expm1(logs - radius)).max()))


@dataclass(frozen=True)
class LoggedReturn:
    collected: float  # the mean discounted reward in the log, with nothing for missing tails
    unfinished: int
    tail_weight: Floats  # [state] -> the discount left when episodes stopped there, per episode
    interval: Range | None


@compiled
def _episodes(
    reward: Floats, terminated: Bools, truncated: Bools, discount: float, carry: Floats
) -> tuple[Floats, Floats]:
    """For each episode that stops here: what it collected, and the weight of its missing tail."""
    collected, tail = np.empty(len(reward)), np.empty(len(reward))
    total, weight, found = carry[0], carry[1], 0
    for step in range(len(reward)):
        total += weight * reward[step]
        weight = weight * discount if weight > 1e-200 else 0.0  # subnormal numbers are slow
        if terminated[step] or truncated[step]:
            collected[found], tail[found] = total, 0.0 if terminated[step] else weight
            total, weight, found = 0.0, 1.0, found + 1
    carry[0], carry[1] = total, weight
    return collected[:found], tail[:found]


def logged_return(log: Log, discount: float, returns: Range | None, risk: float) -> LoggedReturn:
    """One pass over the episodes. Without a return range there is no interval."""
    plain, worst, negated_best = Moments(), Moments(), Moments()
    tail_weight, carry, unfinished = np.zeros(len(log.states)), np.array([0.0, 1.0]), 0
    for steps in pieces(log):
        collected, tail = _episodes(
            steps.reward, steps.terminated, steps.truncated, discount, carry
        )
        if len(collected) == 0:
            continue
        plain.add(collected)
        if steps.truncated.any():
            stops = np.flatnonzero(steps.terminated | steps.truncated)
            np.add.at(tail_weight, steps.next_state[stops], tail / log.n_episodes)
            unfinished += int(steps.truncated.sum())
        if returns is not None:
            worst.add(np.clip(collected + tail * returns[0], *returns))
            negated_best.add(-np.clip(collected + tail * returns[1], *returns))
    interval = None
    if returns is not None:
        low, high = returns
        interval = (
            lowest_average(worst, low, high - low, risk / 2),
            -lowest_average(negated_best, -high, high - low, risk / 2),
        )
    return LoggedReturn(float(plain.mean), unfinished, tail_weight, interval)
