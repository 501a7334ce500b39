"""Chapter 8's exercise, worked. Run it to see the lesson's four games."""

import math


def ordinary(episodes, gamma):
    total = 0.0
    for episode in episodes:
        weight = math.prod(target / behaviour for target, behaviour, _ in episode)
        total += weight * sum(gamma**t * reward for t, (_, _, reward) in enumerate(episode))
    return total / len(episodes)


def weighted(weights, returns):
    return sum(w * g for w, g in zip(weights, returns, strict=True)) / sum(weights)


def per_decision(episodes, gamma):
    total = 0.0
    for episode in episodes:
        weight = 1.0
        for t, (target, behaviour, reward) in enumerate(episode):
            weight *= target / behaviour  # first, because this action earned this reward
            total += gamma**t * weight * reward
    return total / len(episodes)


def effective_sample_size(weights):
    return sum(weights) ** 2 / sum(w * w for w in weights)


PREDICTIONS = {"P1": "doubly-robust", "P2": False}

if __name__ == "__main__":
    go, stop = (1, 0.5, 1), (0, 0.5, 0)
    games = [[go, (1, 0.5, 3)], [go, stop], [stop], [go, (1, 0.5, 5)]]
    print("ordinary:", ordinary(games, 1))
    print("weighted:", weighted([4, 0, 0, 4], [4, 1, 0, 6]))
    print("per-decision:", per_decision(games, 1))
    print("effective sample size:", effective_sample_size([4, 0, 0, 4]))
