"""Room in a confidence set for tries that are an uneven sample of their state's visits.

An action may have met other cases, or other tasks, than its rivals did. Its plain mean then differs
by chance from its mean over all the state's visits. The *imbalance* is the variance of that
difference, as a multiple of the plain mean's own. A check cannot tell a bias of a few such standard
errors from luck, so the set has to hold it.
"""

import numpy as np

from math_ai_agents.methods.logs.counting import Counts
from math_ai_agents.methods.logs.propensity import STANDARD_ERRORS
from math_ai_agents.values import Floats
from math_ai_agents.worlds.logs.log import slices

MAX_CELLS = 10_000_000  # pairs times groups of tasks
MAX_INHERITED, MAX_WORK = 200, 30_000_000  # steps of an episode, and those times the outcomes


def task_imbalance(counts: Counts) -> Floats:
    """[pair] -> its tries times Σ (a task's share of them − its share of the state's visits)².

    It is below 1 on average if each action is drawn afresh, and grows with the repeats if a task
    keeps to one action. Where there are too many tasks to count apart they are pooled, which leaves
    the sum as it is on average.
    """
    log, seen = counts.log, counts.seen
    groups = min(len(log.tasks or ()), max(MAX_CELLS // seen.n_pairs, 4))
    tries = np.zeros((seen.n_pairs, groups), np.int32)
    for part in slices(log.n_steps):
        np.add.at(tries, (counts.pairs(part), log.steps["task"][part] % groups), 1)
    first = seen.first_pair[:-1][~seen.terminal]
    overall = np.add.reduceat(tries, first) / counts.state_visits[~seen.terminal, None]
    gaps = tries / counts.visits[:, None]
    gaps -= np.repeat(overall, np.diff(first, append=seen.n_pairs), axis=0)
    return counts.visits * np.einsum("ij,ij->i", gaps, gaps)


def least_radius(counts: Counts, imbalance: Floats) -> Floats:
    """[pair] -> the radius that holds a bias of STANDARD_ERRORS.

    What steered one choice may only show later in the episode, so a state inherits the imbalance
    of the choices that lead to it.
    """
    seen, found = counts.seen, imbalance
    arrivals, visits = counts.count * ~seen.terminated, counts.state_visits[seen.pair_state]
    for _ in range(min(MAX_INHERITED, MAX_WORK // len(arrivals))):
        brought = np.bincount(seen.next_state, arrivals * found[seen.outcome_pair], seen.n_states)
        before, found = found, np.maximum(imbalance, brought[seen.pair_state] / visits)
        if np.allclose(before, found, 1e-3, 1e-3):
            break
    return STANDARD_ERRORS**2 / 2 * found / counts.visits
