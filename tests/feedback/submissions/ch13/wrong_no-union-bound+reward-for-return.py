from math import log, sqrt


def weissman_radius(visits, outcomes, rows, risk):
    return sqrt(2 * log((2**outcomes - 2) / risk) / visits)


def pessimistic_value(outcomes, unseen, values, gamma, lowest_reward):
    total = unseen * lowest_reward
    for p, after, r, done in outcomes:
        total += (1 - unseen) * p * (r + (0 if done else gamma * values[after]))
    return total
