"""TD, TDC and LSTD on one stream of off-policy play."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from math_ai_agents.methods.linear_td import linear_td, lstd_sums, solve_nearest, tdc
from math_ai_agents.methods.sparse_rows import Rows
from math_ai_agents.worlds.experience import Experience
from math_ai_agents.worlds.sampler import Lottery, Sampler, joined, play
from math_ai_agents.worlds.values import Floats, Ints

LEARNERS = ("TD", "TDC", "LSTD")
MANY_FEATURES = 50  # past this, LSTD solves its equations at the last checkpoint only


@dataclass(frozen=True)
class Stream:
    """Play under the behaviour, and what a learner may know beside it: the two policies."""

    sampler: Sampler
    behaviour: Lottery
    max_steps: int  # 1 draws each step's state afresh from the start distribution
    pair_keys: Ints  # [pair] -> state × 2³² + action, which rises
    ratios: Floats  # [pair] -> ρ

    def record(self, rng: Generator, count: int) -> tuple[Experience, Floats]:
        chunks = play(self.sampler, self.behaviour, rng, steps=count, max_steps=self.max_steps)
        steps = joined(chunks)
        return steps, self.ratios[self.pair_keys.searchsorted(pair_key(steps.state, steps.action))]


def pair_key(state: Ints, action: Ints) -> Ints:
    return (state.astype(np.int64) << 32) + action


def learn(
    stream: Stream,
    x: Rows,
    start: Floats,
    counts: Ints,
    step_sizes: tuple[float, float],
    discount: float,
    rng: Generator,
) -> Floats:
    """[learner, checkpoint] -> its weights after that many steps. They may overflow."""
    (alpha, beta), size = step_sizes, len(start)
    recorded, ratios = stream.record(rng, int(counts[-1]))
    plain, corrected, helper = start.copy(), start.copy(), np.zeros(size)
    matrix, vector, scale = np.zeros((size, size)), np.zeros(size), np.zeros(size)
    np.maximum.at(scale, x.column, np.abs(x.entry))
    weights = np.tile(start, (len(LEARNERS), len(counts), 1))
    for index, part in enumerate(map(slice, counts[:-1], counts[1:]), 1):
        steps, ratio = Experience._make(column[part] for column in recorded), ratios[part]
        linear_td(plain, x, steps, ratio, alpha, discount)
        tdc(corrected, helper, x, steps, ratio, alpha, beta, discount)
        lstd_sums(matrix, vector, x, steps, ratio, discount)
        weights[:2, index] = plain, corrected
        if size <= MANY_FEATURES or index == len(counts) - 1:
            weights[2, index] = solve_nearest(matrix, vector, start, scale)
    return weights
