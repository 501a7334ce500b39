import numpy as np


def epsilon_greedy_chances(averages, epsilon):
    top = np.flatnonzero(np.asarray(averages) == np.max(averages))
    chances = np.full(len(averages), epsilon / len(averages))
    chances[top] += (1 - epsilon) / top.size
    return chances


def ucb_scores(averages, pulls, t, c):
    return np.add(averages, np.sqrt(c * c * np.log(t)) / np.sqrt(pulls))


def regret(means, pulled):
    return np.bincount(pulled, minlength=len(means)) @ (np.max(means) - np.array(means))
