import numpy as np


def epsilon_greedy_chances(averages, epsilon):
    chances = [epsilon / (len(averages) - 1)] * len(averages)
    chances[np.argmax(averages)] = 1 - epsilon
    return chances
