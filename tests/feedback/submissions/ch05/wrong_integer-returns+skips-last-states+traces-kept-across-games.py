import numpy as np


def discounted_returns(rewards, gamma):
    out, g = np.zeros_like(rewards), 0
    for t in reversed(range(len(rewards))):
        g = rewards[t] + gamma * g
        out[t] = g
    return out


def n_step_td(games, n_states, n, alpha, gamma):
    v = np.zeros(n_states)
    for s, r in games:
        for t in range(len(r) - n + 1):
            g = sum(gamma**k * r[t + k] for k in range(n))
            if t + n < len(r):
                g += gamma**n * v[s[t + n]]
            v[s[t]] += alpha * (g - v[s[t]])
    return v


def td_lambda(games, n_states, lam, alpha, gamma):
    v, e = np.zeros(n_states), np.zeros(n_states)
    for s, r in games:
        for t in range(len(r)):
            e *= gamma * lam
            e[s[t]] += 1
            v += alpha * (r[t] + gamma * v[s[t + 1]] * (t < len(r) - 1) - v[s[t]]) * e
    return v
