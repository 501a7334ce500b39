"""What a user may declare about rewards and returns, and whether the log contradicts it."""

from dataclasses import dataclass

import numpy as np

from math_ai_agents.compiled import compiled
from math_ai_agents.errors import InputError
from math_ai_agents.values import Bools, Floats
from math_ai_agents.worlds.logs import Log

Range = tuple[float, float]
ROUNDING = 1e-6  # relative: a reward of 0.1 saved in single precision still counts as 0.1


@dataclass(frozen=True)
class Limits:
    """Where every reward lies, and every discounted return from any step onwards."""

    rewards: Range
    returns: Range

    @property
    def span(self) -> float:
        return self.returns[1] - self.returns[0]


def implied_limits(discount: float, rewards: Range | None, returns: Range | None) -> Limits | None:
    """Each range narrowed by the other. None if they leave the returns unbounded."""
    if returns is None:
        if rewards is None or discount == 1:
            return None
        # An episode may end after one step, or go on for ever.
        returns = (
            min(rewards[0], rewards[0] / (1 - discount)),
            max(rewards[1], rewards[1] / (1 - discount)),
        )
    later = discount * min(returns[0], 0), discount * max(returns[1], 0)
    if rewards is None:
        rewards = returns[0] - later[1], returns[1] - later[0]
    low, high = max(returns[0], rewards[0] + later[0]), min(returns[1], rewards[1] + later[1])
    if low > high:
        raise InputError(
            f"return_range: no return from {returns[0]:g} to {returns[1]:g} can be made of "
            f"rewards from {rewards[0]:g} to {rewards[1]:g}. Correct one of the two ranges."
        )
    return Limits(rewards, (low, high))


def widened(declared: Range) -> Range:
    """The range with room for rounding. Each end has its own, so a far end excuses nothing."""
    low, high = declared
    dust = 1e-12 * max(abs(low), abs(high))  # what arithmetic leaves of a 0
    return low - ROUNDING * abs(low) - dust, high + ROUNDING * abs(high) + dust


def check_rewards(log: Log, declared: Range) -> None:
    """Refuse a reward range that some logged reward lies outside."""
    (low, high), (least, most), reward = widened(declared), log.reward_range, log.steps["reward"]
    if least < low or most > high:
        step = int(((reward < low) | (reward > high)).argmax())
        raise InputError(
            f"reward_range: {log.place_of(step)} of the log pays {reward[step]:.10g}, outside the "
            f"declared {declared[0]:g} to {declared[1]:g}. The logged rewards run from "
            f"{least:.10g} to {most:.10g}; declare a range that holds every reward that could be "
            "paid."
        )


@compiled
def _first_excess(
    reward: Floats, terminated: Bools, truncated: Bools, discount: float, sign: float, ends: Range
) -> tuple[int, int]:
    """The first stretch of steps whose return, times `sign`, is sure to pass the higher end."""
    (low, high), growth = ends, 1 / discount
    room, first = high, 0  # the most that the rest may pay, for the return from `first`
    for step in range(len(reward)):
        room += ROUNDING * abs(reward[step]) - sign * reward[step]
        if room < (0 if terminated[step] else discount * low):
            return first, step + 1
        room *= growth
        if terminated[step] or truncated[step] or not room < high:
            room, first = high, step + 1
    return 0, 0


def check_returns(log: Log, discount: float, declared: Range) -> None:
    """Refuse a return range that a stretch of some episode leaves, whatever would have followed."""
    (low, high), reward, ended = widened(declared), log.steps["reward"], log.steps["terminated"]
    for sign, ends in ((1.0, (low, high)), (-1.0, (-high, -low))):
        first, stop = _first_excess(reward, ended, log.steps["truncated"], discount, sign, ends)
        if first < stop:
            total = reward[first:stop] @ discount ** np.arange(stop - first)
            places = dict.fromkeys(map(log.place_of, (first, stop - 1)))
            raise InputError(
                f"return_range: one episode collects a discounted {total:.10g} "
                f"{'from' if len(places) > 1 else 'at'} {' to '.join(places)} of the log, so its "
                f"return cannot lie in the declared {declared[0]:g} to {declared[1]:g}. The range "
                "must hold the return from every step onwards, not only from the start."
            )
