from __future__ import annotations

import statistics
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple


class Result(NamedTuple):
    next_state: int
    reward: int
    done: bool


class Game:
    def __call__(self, state, action, u):
        moves = {"THRUST": 1, "JUMP": 3 if u < 0.6 else -2}
        landing = sorted([0, state + moves[action], 10])[1]
        return Result(landing, int(landing == 10), landing == 10)


hop = Game()


@dataclass
class Learner:
    alpha: float
    gamma: float
    table: dict[int, float] = field(default_factory=lambda: defaultdict(float))

    def learn(self, state, after, reward, done):
        future = 0 if done else self.table[after]
        self.table[state] += self.alpha * (reward + self.gamma * future - self.table[state])


def play(step, policy):
    state, done = 0, False
    while not done:
        after, reward, done = step(state=state, action=policy.get(state))
        yield state, after, reward, done
        state = after


def td_prediction(step, policy, episodes, alpha, gamma):
    learner = Learner(alpha, gamma)
    for game in range(episodes):
        print("game", game)
        for transition in list(play(step, policy)):
            learner.learn(*transition)
    return learner.table


def error_summary(history, true_values):
    columns = dict(enumerate(zip(*history, strict=True)))
    last = {state: abs(column[-1] - true_values[state]) for state, column in columns.items()}
    return {
        "worst_state": max(last, key=last.get),
        "worst_error": max(last.values()),
        "bias": {s: statistics.mean(column) - true_values[s] for s, column in columns.items()},
        "noise": {s: statistics.stdev(column) for s, column in columns.items()},
    }


if __name__ == "__main__":
    raise SystemExit("the checker must not run this")
