import numpy as np


def model_error(truth, model):
    return 1 - np.minimum(truth, model).sum(axis=1).min()


def finite_values(matrix, rewards, gamma, horizon):
    step = gamma * np.array(matrix)
    return sum(np.linalg.matrix_power(step, t) for t in range(horizon)) @ rewards


def classical_bound(epsilon, scale, gamma, horizon):
    endless = gamma / (1 - gamma) ** 2 if gamma < 1 else np.inf
    return epsilon * scale * np.minimum(sum(range(horizon)), endless)


def highest_mean(row, values, distance):
    order = np.argsort(values)
    below = np.maximum(np.cumsum(np.array(row)[order]) - distance, 0)
    below[-1] = 1
    return np.diff(below, prepend=0) @ np.array(values)[order]
