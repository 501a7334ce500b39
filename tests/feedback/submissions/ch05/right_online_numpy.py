import numpy as np


def discounted_returns(rewards, gamma):
    r = np.asarray(rewards)
    return np.array([r[t:] @ gamma ** np.arange(len(r) - t) for t in range(len(r))])


def n_step_td(games, n_states, n, alpha, gamma):
    v = np.zeros(n_states)
    for s, r in games:
        end = len(r)
        for now in range(end + n - 1):
            tau = now - n + 1
            if tau >= 0:
                g = discounted_returns(r[tau : min(tau + n, end)], gamma)[0]
                if tau + n < end:
                    g += gamma**n * v[s[tau + n]]
                v[s[tau]] = (1 - alpha) * v[s[tau]] + alpha * g
    return v


def td_lambda(games, n_states, lam, alpha, gamma):
    v = {}
    for s, r in games:
        for t in range(len(r)):
            delta = r[t] - v.get(s[t], 0) + (gamma * v.get(s[t + 1], 0) if t < len(r) - 1 else 0)
            for k in range(t + 1):
                v[s[k]] = v.get(s[k], 0) + alpha * delta * (gamma * lam) ** (t - k)
    return v
