import math


def f(z):
    return 1 / (1 + math.exp(-z))


def dot(a, b):
    return sum(p * q for p, q in zip(a, b, strict=True))


def sigmoid_slope(z):
    return math.exp(-z) / (1 + math.exp(-z)) ** 2


def train_step(w1, w2, x, target, rate):
    h = [f(dot(row, x)) for row in w1]
    o = [f(dot(row, h)) for row in w2]
    d2 = [(y - t) * y * (1 - y) for y, t in zip(o, target, strict=True)]
    d1 = [dot(w2[:, j], d2) * h[j] * (1 - h[j]) for j in range(len(h))]
    for weights, deltas, signal in ((w1, d1, x), (w2, d2, h)):
        for j, delta in enumerate(deltas):
            for i, carried in enumerate(signal):
                weights[j][i] -= rate * delta * carried
    return [w1.tolist(), w2.tolist()]


def batch_loss(outputs, targets):
    return (
        sum((row[0] - t) ** 2 for row, t in zip(outputs, targets, strict=True)) / 2 / len(targets)
    )


def td_step(w, x, reward, next_x, done, alpha, gamma):
    v = f(dot(w, x))
    w -= alpha * (v - reward - gamma * (1 - done) * f(dot(w, next_x))) * v * (1 - v) * x
    return w
