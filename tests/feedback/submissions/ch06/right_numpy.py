import numpy as np


def sarsa(step, choose, q, alpha, gamma):
    q, s, done = np.array(q), 0, False
    a = choose(s)
    while not done:
        s2, r, terminated, truncated = step(s, a)
        a2 = choose(s2)
        q[s, a] = (1 - alpha) * q[s, a] + alpha * (r + gamma * (not terminated) * q[s2, a2])
        s, a, done = s2, a2, terminated or truncated
    return q


def q_learning(steps, q, alpha, gamma):
    q = np.array(q)
    for s, a, r, s2, terminated, _ in steps:
        q[s, a] += alpha * (r + gamma * (1 - terminated) * q[s2].max() - q[s, a])
    return q


def expected_value(values, epsilon):
    best = np.array(values) == max(values)
    return (epsilon / len(values) + (1 - epsilon) * best / best.sum()) @ values


def double_value(learning, other):
    return other[np.argmax(learning)]
