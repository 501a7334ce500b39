"""Chapter 7's exercise, worked. Run it to see ε-greedy and UCB on the lesson's three tools."""

import math
import random


def epsilon_greedy_chances(averages, epsilon):
    best = max(averages)
    ties = sum(average == best for average in averages)
    return [epsilon / len(averages) + (1 - epsilon) * (q == best) / ties for q in averages]


def ucb_scores(averages, pulls, t, c):
    return [q + c * math.sqrt(math.log(t) / n) for q, n in zip(averages, pulls, strict=True)]


def regret(means, pulled):
    best = max(means)
    return sum(best - means[arm] for arm in pulled)


PREDICTIONS = {"P1": "thompson", "P2": False}


def play(means, use_ucb, steps, rng):
    arms = range(len(means))
    averages, wins, pulls, pulled = [0.0] * len(means), [0] * len(means), [0] * len(means), []
    for t in range(1, steps + 1):
        if not use_ucb:
            chances = epsilon_greedy_chances(averages, 0.1)
        elif 0 in pulls:
            chances = [n == 0 for n in pulls]
        else:
            chances = epsilon_greedy_chances(ucb_scores(averages, pulls, t, 1.0), 0.0)
        (arm,) = rng.choices(arms, chances)
        pulls[arm] += 1
        wins[arm] += rng.random() < means[arm]
        averages[arm] = wins[arm] / pulls[arm]
        pulled.append(arm)
    return pulled


if __name__ == "__main__":
    tools, rng = [0.9, 0.8, 0.5], random.Random(0)
    for name, use_ucb in (("epsilon-greedy", False), ("UCB", True)):
        regrets = [regret(tools, play(tools, use_ucb, 10_000, rng)) for _ in range(5)]
        print(f"{name}: the regret of five runs is", ", ".join(f"{each:.0f}" for each in regrets))
