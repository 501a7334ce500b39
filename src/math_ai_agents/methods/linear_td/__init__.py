"""Learning values w · x(s) from sampled steps (Sutton and Barto, sections 9.8, 11.1 and 11.7).

`ratio[t]` is ρ = π(a|s) / b(a|s) for the action of step t. It is 1 throughout when the policy
that is played is the policy that is valued.
"""

import numpy as np
from scipy.linalg import lstsq

from math_ai_agents.compiled import compiled, stop_if_interrupted
from math_ai_agents.methods.sparse_rows import Rows, add, dot
from math_ai_agents.values import Floats
from math_ai_agents.worlds.experience import Experience


@compiled
def linear_td(
    w: Floats, x: Rows, steps: Experience, ratio: Floats, alpha: float, discount: float
) -> None:
    """Semi-gradient TD(0), in place."""
    for t, state in enumerate(steps.state):
        future = 0.0 if steps.terminated[t] else dot(w, x, steps.next_state[t])
        delta = steps.reward[t] + discount * future - dot(w, x, state)
        add(w, alpha * ratio[t] * delta, x, state)


@compiled
def tdc(
    w: Floats,
    u: Floats,
    x: Rows,
    steps: Experience,
    ratio: Floats,
    alpha: float,
    beta: float,
    discount: float,
) -> None:
    """TD with a gradient correction, in place. `u` learns to predict the TD error from x(s)."""
    for t, state in enumerate(steps.state):
        going_on = 0.0 if steps.terminated[t] else discount
        delta = steps.reward[t] + going_on * dot(w, x, steps.next_state[t]) - dot(w, x, state)
        predicted = dot(u, x, state)
        add(w, alpha * ratio[t] * delta, x, state)
        add(w, -alpha * ratio[t] * going_on * predicted, x, steps.next_state[t])
        add(u, beta * ratio[t] * (delta - predicted), x, state)


@compiled
def lstd_sums(
    matrix: Floats, vector: Floats, x: Rows, steps: Experience, ratio: Floats, discount: float
) -> None:
    """Add each step's ρ x (x − γx')ᵀ to `matrix`, and its ρ r x to `vector`."""
    for t, state in enumerate(steps.state):
        stop_if_interrupted()
        add(vector, ratio[t] * steps.reward[t], x, state)
        for at in range(x.first[state], x.first[state + 1]):
            row, share = matrix[x.column[at]], ratio[t] * x.entry[at]
            add(row, share, x, state)
            if not steps.terminated[t]:
                add(row, -discount * share, x, steps.next_state[t])


def solve_nearest(matrix: Floats, vector: Floats, start: Floats, scale: Floats) -> Floats:
    """The w nearest to `start` with `matrix @ w = vector`, or else with the least residual.

    `scale` is each feature's size, so that one in small units is not mistaken for rounding.
    """
    scale = np.where(scale > 0, scale, 1.0)
    scaled, residual = matrix / np.outer(scale, scale), (vector - matrix @ start) / scale
    return start + lstsq(scaled, residual, cond=1e-12, lapack_driver="gelsy")[0] / scale
