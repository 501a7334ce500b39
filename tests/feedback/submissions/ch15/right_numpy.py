import numpy as np


def action_values(model, gamma, horizon):
    def worth(state, action, left):
        total = 0
        for chance, landing, reward, done in model[state][action]:
            total += chance * reward
            if left > 1 and not done:
                choices = range(len(model[landing]))
                total += chance * gamma * max(worth(landing, a, left - 1) for a in choices)
        return total

    return [
        np.array([worth(s, a, horizon) for a in range(len(row))]) for s, row in enumerate(model)
    ]


def action_gap(values):
    return np.diff(np.sort(values))[-1]


def certified_horizons(gaps, epsilon, scale, reward_error):
    h = np.arange(1, len(gaps) + 1)
    bound = scale * epsilon * h * (h - 1) / 2 + h * reward_error
    return h[np.array(gaps) > 2 * bound]


def surely_best(lower, upper, action):
    return lower[action] > np.delete(upper, action).max()
