import numpy as np


def td_update(w, x, reward, next_x, pi, b, alpha, gamma):
    return w + alpha * (reward + gamma * next_x @ w - x @ w) * x


def td_matrix(features, shares, transition, gamma):
    return features.T @ (shares * (np.eye(len(shares)) - gamma * transition)) @ features


def diverges(matrix):
    return not all(value.real > 0 for value in np.linalg.eigvals(matrix))
