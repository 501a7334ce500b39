"""MacQueen's bounds on V*, from one backup of any values.

They do not trust the method that found the values, and they count floating-point rounding.
"""

import math
from dataclasses import dataclass

from math_ai_agents.values import EPSILON, Floats


@dataclass(frozen=True)
class Bracket:
    """V*, and the value of a policy greedy on V, lie between `best + low` and `best + high`."""

    best: Floats  # TV
    low: float
    high: float
    spread: float  # how much TV − V varies, which is what more sweeps would shrink
    slack: float  # the rounding in one backup, which they would not

    @property
    def shift(self) -> float:
        """Move to the middle only if `best` lies outside: exact zeros and tiny values survive."""
        outside = math.isfinite(self.high - self.low) and (self.low > 0 or self.high < 0)
        return (self.low + self.high) / 2 if outside else 0.0

    @property
    def values(self) -> Floats:
        return self.best + self.shift

    @property
    def error_bound(self) -> float:
        reach = max(self.high - self.shift, self.shift - self.low)
        return reach * (1 + 8 * EPSILON) + 8 * EPSILON * abs(self.shift)

    @property
    def stalled(self) -> bool:
        return self.spread <= self.slack


def macqueen_bracket(
    best: Floats,
    least: float,
    most: float,
    discount: float,
    rounding: float,
    slack: float,
    loss: float = 0.0,
) -> Bracket:
    """The bounds from a backup `best` that changed every value by between `least` and `most`.

    The next would change them by between γ times each, and so on; the sum of that series brackets
    what is still to come. `rounding` is the relative error in a row's sum, `slack` the error in
    `best`, and `loss` the most by which the policy's Q falls short of `best`.
    """
    # A row sums to 1 only to rounding, so the series may shrink a little slower or faster than γ.
    rates = [discount * (1 + sign * rounding) for sign in (-1, 1)]
    if rates[1] >= 1:
        return Bracket(best, -math.inf, math.inf, most - least, slack)
    series = [rate / (1 - rate) for rate in rates]
    low = min((least - loss - slack) * total for total in series) - loss - slack
    high = max((most + slack) * total for total in series) + slack
    return Bracket(best, low, high, most - least, slack)
