"""Chapter 3, worked: can a function value states that it never saw?

Vectors and matrices are numpy arrays. Every unit is a sigmoid, and there are no biases.
"""

import numpy as np

PREDICTIONS = {"P1": True, "P2": False}


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def sigmoid_slope(z):
    """The slope of the sigmoid at the net input `z`."""
    y = sigmoid(z)
    return y * (1 - y)


def train_step(w1, w2, x, target, rate):
    """The pair (new w1, new w2) after one step of gradient descent, with step size `rate`."""
    hidden = sigmoid(w1 @ x)
    output_delta = (sigmoid(w2 @ hidden) - target) * sigmoid_slope(w2 @ hidden)
    hidden_delta = (w2.T @ output_delta) * sigmoid_slope(w1 @ x)
    return w1 - rate * np.outer(hidden_delta, x), w2 - rate * np.outer(output_delta, hidden)


def batch_loss(outputs, targets):
    """One number: the mean, over n examples, of half the squared error."""
    return np.mean((outputs[:, 0] - targets) ** 2) / 2


def td_step(w, x, reward, next_x, done, alpha, gamma):
    """The new weights after one step of semi-gradient TD, where V(s) = sigmoid(w @ x)."""
    target = reward if done else reward + gamma * sigmoid(w @ next_x)
    return w + alpha * (target - sigmoid(w @ x)) * sigmoid_slope(w @ x) * x


if __name__ == "__main__":
    w1, w2 = np.array([[0.15, 0.20], [0.25, 0.30]]), np.array([[0.40, 0.45], [0.50, 0.55]])
    x, target = np.array([0.05, 0.10]), np.array([0.01, 0.99])
    for steps in range(1_001):
        if steps in (0, 1, 10, 100, 1_000):
            outputs = sigmoid(w2 @ sigmoid(w1 @ x))
            print(f"after {steps:>4} steps the outputs are {outputs.round(4)}")
        w1, w2 = train_step(w1, w2, x, target, 0.5)
