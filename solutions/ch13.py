"""Chapter 13, worked: a model from a log and its doubts, with the standard library alone.

Run this file to count a small constructed log.
"""

import math
from collections import defaultdict

PREDICTIONS = {"P1": True, "P2": False}


def count_model(steps):
    """Each logged (state, action) and its (probability, next_state, mean reward, done)."""
    paid = defaultdict(lambda: defaultdict(list))
    for state, action, reward, next_state, done in steps:
        paid[state, action][next_state, done].append(reward)
    model = {}
    for row, outcomes in paid.items():
        visits = sum(map(len, outcomes.values()))
        model[row] = [
            (len(rewards) / visits, next_state, sum(rewards) / len(rewards), done)
            for (next_state, done), rewards in outcomes.items()
        ]
    return model


def weissman_radius(visits, outcomes, rows, risk):
    """The L1 radius that holds for all the rows together."""
    return math.sqrt(2 * math.log((2**outcomes - 2) * rows / risk) / visits)


def unseen_mass(visits, risk):
    """The u at which a run of `visits` identical outcomes has a chance of just `risk`."""
    return 1 - risk ** (1 / visits) if visits else 1.0


def pessimistic_value(outcomes, unseen, values, gamma, lowest_reward):
    """The usual backup, with the unseen share sent to the worst return that there could be."""
    known = sum(
        probability * (reward if done else reward + gamma * values[next_state])
        for probability, next_state, reward, done in outcomes
    )
    # A cost is worst when it is paid for ever, and a gain when it is paid only once.
    floor = min(lowest_reward, lowest_reward / (1 - gamma))
    return (1 - unseen) * known + unseen * floor


def main():
    for visits in (10, 100, 1_000, 10_000):
        (outcomes,) = count_model([(9, "THRUST", 1.0, 10, True)] * visits).values()
        unseen = unseen_mass(visits, 0.05)
        radius = weissman_radius(visits, 11, 1, 0.05)
        least = pessimistic_value(outcomes, unseen, {}, 0.9, 0)
        print(f"{visits:6} THRUSTs: radius {radius:.4f}, unseen {unseen:.4f}, value {least:.4f}")


if __name__ == "__main__":
    main()
