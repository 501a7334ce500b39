"""What many runs say together. The first axis of every array here is the run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from math_ai_agents.methods.approximate_intervals import student_interval
from math_ai_agents.values import Ints


@dataclass(frozen=True)
class Band:
    """A centre with limits, each of one run's shape. One run gives no limits: they are None."""

    centre: Any
    lower: Any
    upper: Any
    meaning: str

    @property
    def limits(self) -> list[Any]:
        """The lower and the upper limit, or neither."""
        return [] if self.lower is None else [self.lower, self.upper]

    def summary(self, names: Sequence[str] = ("estimate", "lower", "upper")) -> dict[str, Any]:
        """The band as a report's quantity."""
        return dict(zip(names, [self.centre, *self.limits], strict=False))

    def above(self, level: float) -> bool:
        """Whether the whole band lies above a level. One run shows nothing of the kind."""
        return self.lower is not None and bool(self.lower > level)

    def below(self, level: float) -> bool:
        """Likewise, below it."""
        return self.upper is not None and bool(self.upper < level)

    def at_least(self, floor: float) -> "Band":
        """The band of a quantity that cannot be less than `floor`."""
        return self if self.lower is None else replace(self, lower=np.maximum(self.lower, floor))


def mean_band(samples: ArrayLike, confidence: float = 0.95) -> Band:
    """The mean over runs and its Student interval: how well the *average* is known."""
    runs = np.asarray(samples, float)
    mean = runs.mean(axis=0)
    if len(runs) < 2:
        return Band(mean, None, None, "one run")
    unit = 2.0 ** np.frexp(np.abs(runs).max(axis=0))[1]  # so that the squares stay in range
    lower, upper = np.multiply(student_interval(np.moveaxis(runs / unit, 0, -1), confidence), unit)
    return Band(mean, lower, upper, f"{100 * confidence:g}% interval, {len(runs):,} runs")


def spread_band(samples: ArrayLike, interpolate: bool = True) -> Band:
    """The median run and the middle 90% of runs: where *one* run may land.

    Without `interpolate` each is some run's own result, so an infinite one is never averaged.
    """
    runs = np.asarray(samples, float)
    if len(runs) < 2:
        return Band(runs[0], None, None, "one run")
    method: Any = "linear" if interpolate else "inverted_cdf"
    lower, median, upper = np.quantile(runs, [0.05, 0.5, 0.95], axis=0, method=method)
    return Band(median, lower, upper, f"middle 90% of {len(runs):,} runs")


def root_mean_square_band(errors: ArrayLike) -> Band:
    """The root of the mean square over runs, with the 95% interval that the mean has."""
    squares = mean_band(np.square(np.asarray(errors, float))).at_least(0)
    lower, upper = map(np.sqrt, squares.limits) if squares.limits else (None, None)
    return Band(np.sqrt(squares.centre), lower, upper, squares.meaning)


def log_checkpoints(last: int, count: int = 60) -> Ints:
    """Up to `count` whole numbers from 1 to `last`, evenly spaced on a log axis."""
    return np.unique(np.geomspace(1, last, count).round().astype(np.int64))
