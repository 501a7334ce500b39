import numpy as np


def batch_loss(outputs, targets):
    return (0.5 * (outputs - targets) ** 2).mean()


def td_step(w, x, reward, next_x, done, alpha, gamma):
    def loss(w):
        v, ahead = 1 / (1 + np.exp(-w @ x)), 1 / (1 + np.exp(-w @ next_x))
        return (reward + gamma * ahead * (not done) - v) ** 2 / 2

    nudges = 1e-5 * np.eye(len(w))
    return w - alpha * np.array([(loss(w + h) - loss(w - h)) / 2e-5 for h in nudges])
