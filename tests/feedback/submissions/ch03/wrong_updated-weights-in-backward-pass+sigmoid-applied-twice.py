import numpy as np


def sig(z):
    return 1 / (1 + np.exp(-z))


def sigmoid_slope(z):
    return sig(z) * (1 - sig(z))


def train_step(w1, w2, x, target, rate):
    h = sig(w1 @ x)
    o = sig(w2 @ h)
    d = (o - target) * sigmoid_slope(o)
    w2 -= rate * d[:, None] * h
    w1 -= rate * (d @ w2 * sigmoid_slope(h))[:, None] * x
    return w1, w2
