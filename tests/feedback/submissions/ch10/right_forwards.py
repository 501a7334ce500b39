import math


def score(preferences, action):
    total = sum(map(math.exp, preferences))
    return [(a == action) - math.exp(h) / total for a, h in enumerate(preferences)]


def reinforce(scores, rewards, baselines, gamma):
    trace = total = 0
    for t, (slope, reward, baseline) in enumerate(zip(scores, rewards, baselines, strict=True)):
        trace += slope
        total += gamma**t * (trace * reward - slope * baseline)
    return total


def td_errors(rewards, values, terminated, gamma):
    if terminated:
        values[-1] = 0
    return tuple(r + gamma * values[t + 1] - values[t] for t, r in enumerate(rewards))
