import numpy as np


def ordinary(episodes, gamma):
    scores = []
    for episode in episodes:
        pi, b, r = np.array(episode).T
        scores.append(pi.prod() / b.prod() * np.polyval(r[::-1], gamma))
    return np.mean(scores)


def weighted(weights, returns):
    return np.average(returns, weights=weights)


def per_decision(episodes, gamma):
    def score(steps):
        if not steps:
            return 0
        pi, b, r = steps[0]
        return pi / b * (r + gamma * score(steps[1:]))

    return sum(map(score, episodes)) / len(episodes)


def effective_sample_size(weights):
    return len(weights) / (1 + np.var(weights) / np.mean(weights) ** 2)
