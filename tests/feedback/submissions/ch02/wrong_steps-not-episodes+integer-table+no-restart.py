import numpy as np


def td_prediction(step, policy, episodes, alpha, gamma):
    v = np.array([0] * 11)
    s = 0
    for _ in range(episodes):
        t, r, done = step(s, policy[s])
        v[s] += alpha * (r + gamma * v[t] * (not done) - v[s])
        s = t
    return v
