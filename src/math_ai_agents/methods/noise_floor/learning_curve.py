"""The exact moments of constant-step TD(0)'s error after each step, from a given start.

These are the equations of `noise_floor`, stepped forward in time and not solved for a fixed point.
"""

from typing import Any

import numpy as np
from scipy import linalg

from math_ai_agents.compiled import compiled, compiled_inline
from math_ai_agents.methods.noise_floor import OutOfReach
from math_ai_agents.methods.noise_floor.stream_chain import StreamChain
from math_ai_agents.values import Floats, Ints

MAX_WORK = 2e9  # multiplications: a second or two


def _edges(chain: StreamChain) -> tuple[Floats | Ints, ...]:
    moves = chain.source, chain.successor, chain.probability, chain.reach, chain.restart
    return *moves, chain.surprise, chain.squared_surprise


@compiled(fastmath={"contract"})
def _advance(moments: Floats, steps: int, edges: Any, start: Floats, alpha: float) -> Floats:
    """Step moments[s] = E[z yᵀ · 1{the state is s}] forward, where z = (e, 1).

    y is z too, or, when `moments` has one column, just 1: then these are the first moments.
    """
    source, successor, probability, reach, restart, surprise, squared_surprise = edges
    n, rows, columns = moments.shape
    later, fresh = np.empty_like(moments), np.empty((rows, columns))
    change = np.empty(columns)
    for _ in range(steps):
        later[:], fresh[:] = 0.0, 0.0
        for edge in range(len(source)):
            i, k, now = source[edge], successor[edge], moments[source[edge]]
            for j in range(columns):  # E[Δ y_j]
                change[j] = alpha * (
                    surprise[edge] * now[n, j] + reach[edge] * now[k, j] - now[i, j]
                )
            for restarts in (False, True):
                weight = probability[edge] * (restart[edge] if restarts else 1 - restart[edge])
                if weight == 0:
                    continue
                into = fresh if restarts else later[k]
                _add(into, weight, now)
                for j in range(columns):
                    into[i, j] += weight * change[j]
                if columns > 1:
                    for j in range(columns):
                        into[j, i] += weight * change[j]
                    spread = alpha * (squared_surprise[edge] - surprise[edge] ** 2) * now[n, n]
                    square = surprise[edge] * change[n] + reach[edge] * change[k] - change[i]
                    into[i, i] += weight * alpha * (square + spread)  # E[Δ²]
        for state in range(n):
            if start[state] > 0:
                _add(later[state], start[state], fresh)
        moments, later = later, moments
    return moments


@compiled_inline
def _add(total: Floats, weight: float, term: Floats) -> None:
    for index in range(total.size):
        total.flat[index] += weight * term.flat[index]


def _affordable_steps(chain: StreamChain, moments: Floats) -> int:
    return int(MAX_WORK / ((len(chain.source) + chain.size) * (moments[0].size + 40)))


def exact_curve(
    chain: StreamChain, alpha: float, first_error: Floats, checkpoints: Ints
) -> tuple[Floats, Floats]:
    """E[e] and E[e²] as [checkpoint, state], after each of these rising numbers of steps.

    Checkpoints past the limit on work are NaN.
    """
    if chain.size > 100:
        raise OutOfReach(f"The policy visits {chain.size:,} states; the exact curve stops at 100.")
    z = np.append(first_error, 1.0)
    moments = chain.start[:, None, None] * np.outer(z, z)
    mean, square = np.full((2, len(checkpoints), chain.size), np.nan)
    within = checkpoints[checkpoints <= _affordable_steps(chain, moments)]
    for index, steps in enumerate(np.diff(within, prepend=0)):
        moments = _advance(moments, steps, _edges(chain), chain.start, alpha)
        total = moments.sum(axis=0)
        rest = slice(index, len(within))
        mean[rest], square[rest] = total[:-1, -1], np.maximum(total.diagonal()[:-1], 0)
        # Once all the steps that remain could change no more than rounding, the curve is flat.
        change = np.abs(_advance(moments.copy(), 1, _edges(chain), chain.start, alpha) - moments)
        size = np.append(np.full(chain.size, np.sqrt(square[index].max())), 1.0)
        if np.all(change * (within[-1] - within[index]) <= 1e-10 * np.outer(size, size)):
            break
    return mean, square


def steps_to_forget(
    chain: StreamChain, alpha: float, first_error: Floats, margin: float
) -> tuple[float, bool]:
    """The steps, to 1%, until the start adds at most `margin` to any state's mean absolute error.

    Two learners that watch the same steps from different starts differ by an amount that obeys the
    same recursion with no surprises. The flag says whether the count is exact. Where stepping
    through it would take too long, it comes from the limit of small steps, e' = −α · drift · e.
    """
    leftover = np.abs(first_error)
    moments = chain.start[:, None, None] * np.append(leftover, 0.0)[:, None]
    roughly = _time_to_forget(chain.drift, leftover, margin) / alpha
    most, done = _affordable_steps(chain, moments) // 4, 0
    while moments.sum(axis=0).max() > margin:
        if max(done, roughly) > most:
            return max(done, roughly), False
        steps = 1 + done // 100
        moments = _advance(moments, steps, _edges(chain), chain.start, alpha)
        done += steps
    return done, True


def _time_to_forget(drift: Floats, leftover: Floats, margin: float) -> float:
    """When exp(−t · drift) · leftover falls to the margin: by squaring, then by bisection."""
    leaps = [linalg.expm(-drift / 128)]
    while (leaps[-1] @ leftover).max() > margin:
        if len(leaps) > 50:
            raise OutOfReach("The start is never forgotten, or only after more than 1e13 steps.")
        leaps.append(leaps[-1] @ leaps[-1])
    time = 0.0
    for doublings, leap in reversed(list(enumerate(leaps))):
        if (leap @ leftover).max() > margin:
            leftover, time = leap @ leftover, time + 2.0**doublings / 128
    return time
