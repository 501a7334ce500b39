import numpy as np


def td_update(w, x, reward, next_x, pi, b, alpha, gamma):
    w += alpha * pi / b * (reward - np.dot(x - gamma * next_x, w)) * x
    return list(w)


def td_matrix(features, shares, transition, gamma):
    total = 0
    for x, share, row in zip(features, shares, transition, strict=True):
        total = total + share * np.outer(x, x - gamma * row @ features)
    return total


def diverges(matrix):
    return np.any(np.round(np.linalg.eigvals(-matrix).real, 9) > 0)
