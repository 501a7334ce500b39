"""Chapter 9, worked: when does learning with a function diverge?

Vectors and matrices are numpy arrays. A state with features x has the value w @ x.
"""

import numpy as np

PREDICTIONS = {"P1": True, "P2": False}


def td_update(w, x, reward, next_x, pi, b, alpha, gamma):
    """The new weights after one step of off-policy linear TD (equation 9.1)."""
    delta = reward + gamma * w @ next_x - w @ x
    return w + alpha * (pi / b) * delta * x


def td_matrix(features, shares, transition, gamma):
    """The matrix A of the expected update w ← w + α(g − Aw)."""
    return features.T @ np.diag(shares) @ (features - gamma * transition @ features)


def diverges(matrix):
    """Whether some direction grows exponentially under w ← w − αAw, however small α is."""
    return bool(np.linalg.eigvals(matrix).real.min() < -1e-9)


if __name__ == "__main__":
    baird = np.zeros((7, 8))
    baird[:6, :6], baird[:6, 7], baird[6, 6:] = 2 * np.eye(6), 1, (1, 2)
    always_solid = np.tile(np.eye(7)[6], (7, 1))
    for gamma in (0.5, 0.88, 0.89, 0.99):
        matrix = td_matrix(baird, np.full(7, 1 / 7), always_solid, gamma)
        print(f"Baird at a discount of {gamma}: {'diverges' if diverges(matrix) else 'stable'}")
