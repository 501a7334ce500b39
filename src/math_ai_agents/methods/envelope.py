"""The envelope: the best and the worst that a model's errors could do to each state's value.

Each row is free to move by its own distance, afresh at every step. The true row is one of the
choices, so by induction on the horizon the true values lie between the two extremes.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from math_ai_agents.compiled import compiled
from math_ai_agents.errors import check_limit
from math_ai_agents.methods.model_error import ModelError
from math_ai_agents.progress import report_progress
from math_ai_agents.values import Floats, Ints

MAX_WORK, UNCOMPILED_WORK = 1e11, 10_000


@compiled
def move_mass(
    values: Floats, order: Ints, distance: Floats, first: Ints, rows: Ints | None, chances: Floats
) -> Floats:
    """[row] -> the most that moving `distance[row]` of its probability adds to its mean value.

    `order` lists the successors from worst to best. Each row gives up mass in that order until
    its allowance is spent, and all of that mass goes to the best. The matrix comes column by
    column: successor j owns `chances[first[j] : first[j + 1]]`, in `rows` (None: in every row).
    """
    gain, allowance = np.zeros_like(distance), distance.copy()
    unspent = np.count_nonzero(allowance)
    for successor in order:
        rise = values[order[-1]] - values[successor]
        if unspent == 0 or rise == 0:
            break
        column = chances[first[successor] : first[successor + 1]]
        for entry in range(len(column)):
            row = entry if rows is None else rows[first[successor] + entry]
            left = allowance[row]
            moved = min(left, column[entry])
            gain[row] += moved * rise
            allowance[row] = left - moved
            unspent -= (left > 0) & (moved == left)
    return gain


def best_gain(error: ModelError, calls: float = np.inf) -> Callable[[Floats], Floats]:
    """A function from the successors' values to each row's largest gain.

    The largest loss is the largest gain in the negated values. For a few `calls` on a small model,
    plain Python is done before numba could have started.
    """
    matrix = error.model.transition
    if isinstance(matrix, np.ndarray):
        columns = np.arange(matrix.shape[1] + 1) * len(matrix), None, matrix.ravel("F")
    else:
        columns = matrix.indptr, matrix.indices, matrix.data
    move = move_mass.py_func if calls * (error.model.entries + 10) < UNCOMPILED_WORK else move_mass
    return lambda values: move(values, values.argsort(), error.distance, *columns)


@dataclass(frozen=True)
class Envelope:
    """[state] -> its values at one horizon. The true one lies from model − below to model + above.

    The two margins are carried in place of the two limits. They keep their digits when ε is tiny,
    and are exactly 0 when the model is right.
    """

    true: Floats | None
    model: Floats
    below: Floats
    above: Floats

    @property
    def bound(self) -> float:
        """The farthest that either limit lies from the model's values."""
        return float(max(self.below.max(), self.above.max()))

    @property
    def measured(self) -> float:
        """The farthest that the truth lies from them; NaN where it is not known."""
        return np.nan if self.true is None else float(np.abs(self.true - self.model).max())


def envelopes(error: ModelError, discount: float, horizon: int) -> Iterator[Envelope]:
    """The values under a fixed policy, with their envelope, for H = 1 to `horizon`."""
    model, truth, gain = error.model, error.truth, best_gain(error, 2 * horizon)
    reward_fall, reward_rise = error.reward_moves()
    values = below = above = np.zeros(len(model.reward))
    true_values = None if truth is None else values
    for _ in range(horizon):
        below = reward_fall + discount * (model.transition @ below + gain(below - values))
        above = reward_rise + discount * (model.transition @ above + gain(values + above))
        values = model.reward + discount * (model.transition @ values)
        if truth is not None:
            true_values = truth.reward + discount * (truth.transition @ true_values)
        yield Envelope(true_values, values, below, above)


def check_work(error: ModelError, steps: int, name: str) -> None:
    """Refuse a horizon that would take many minutes on a world of this size."""
    sizes = [rows.entries for rows in (error.model, error.truth) if rows is not None]
    each = max(sizes) + 20 * len(error.distance)  # a row's own work is that of about 20 entries
    check_limit(f"Work ({name} × size of the model)", each * steps, MAX_WORK, f"Shorten `{name}`.")


def envelope_history(
    error: ModelError, discount: float, horizons: Ints
) -> tuple[Envelope, Floats, Floats]:
    """The envelope at the last of the rising `horizons`; the measured error and bound at each."""
    last = int(horizons[-1])
    check_work(error, last, "horizon")
    measured, bound = np.empty(len(horizons)), np.empty(len(horizons))
    before, place = None, 0
    for horizon, now in enumerate(envelopes(error, discount, last), 1):
        if horizon == horizons[place]:
            report_progress(f"horizon {horizon:,} of {last:,}")
            measured[place:], bound[place:] = now.measured, now.bound
            place += 1
            if before and all(map(np.array_equal, vars(before).values(), vars(now).values())):
                break  # a step that changed no digit will change none the next time
        before = now
    return now, measured, bound
