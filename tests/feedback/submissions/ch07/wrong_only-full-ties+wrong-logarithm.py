import numpy as np


def epsilon_greedy_chances(averages, epsilon):
    k = len(averages)
    if len(set(averages)) == 1:
        return [1 / k] * k
    chances = np.full(k, epsilon / k)
    chances[np.argmax(averages)] += 1 - epsilon
    return chances


def ucb_scores(averages, pulls, t, c):
    return np.array(averages) + c * np.sqrt(np.log10(t) / np.array(pulls))
