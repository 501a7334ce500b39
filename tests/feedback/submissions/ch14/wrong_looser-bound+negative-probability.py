import numpy as np


def classical_bound(epsilon, scale, gamma, horizon):
    if gamma < 1:
        return gamma * epsilon * scale / (1 - gamma) ** 2
    return scale * epsilon * horizon * (horizon - 1) / 2


def highest_mean(row, values, distance):
    row[np.argmin(values)] -= distance
    row[np.argmax(values)] += distance
    return np.dot(row, values)
