from collections import Counter

import numpy as np


def step_size(n, omega):
    return np.exp(-omega * np.log(n))


def scheduled_td(transitions, n_states, schedule, gamma):
    table, seen = np.zeros(n_states), Counter()
    for s, r, s2, over in transitions:
        seen[s] += 1
        a = schedule(seen[s])
        table[s] = (1 - a) * table[s] + a * (r + gamma * table[s2] * (not over))
    return table


def running_averages(iterates):
    return np.cumsum(iterates) / np.arange(1, len(iterates) + 1)
