from collections import Counter

import numpy as np


def count_model(steps):
    tries = Counter((s, a) for s, a, *_ in steps)
    model = {row: [] for row in tries}
    for key in sorted({(s, a, after, done) for s, a, _, after, done in steps}, reverse=True):
        paid = np.array([r for s, a, r, after, done in steps if (s, a, after, done) == key])
        model[key[:2]].append([paid.size / tries[key[:2]], key[2], paid.mean(), key[3]])
    return model


def weissman_radius(visits, outcomes, rows, risk):
    return np.sqrt(2 / visits * (np.log(2.0**outcomes - 2) - np.log(risk / rows)))


def unseen_mass(visits, risk):
    return 1 if visits == 0 else -np.expm1(np.log(risk) / visits)


def pessimistic_value(outcomes, unseen, values, gamma, lowest_reward):
    p, after, r, done = map(np.array, zip(*outcomes, strict=True))
    floor = lowest_reward if lowest_reward > 0 else lowest_reward / (1 - gamma)
    worth = np.append(r + gamma * np.where(done, 0, np.array(values)[after]), floor)
    return np.append(p * (1 - unseen), unseen) @ worth
