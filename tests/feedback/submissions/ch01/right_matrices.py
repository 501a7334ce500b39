import numpy as np


def outcomes(state, action):
    odds, moves = {"THRUST": ([1], [1]), "JUMP": ([0.4, 0.6], [-2, 3])}[action]
    landings = np.clip(state + np.array(moves), 0, 10)
    return zip(odds, landings, 1.0 * (landings == 10), landings == 10, strict=True)


def action_value(outcomes, values, gamma):
    p, s, r, done = np.array(outcomes).T
    return p @ (r + gamma * (1 - done) * np.array(values)[s.astype(int)])


def value_iteration(model, gamma, tolerance):
    v = np.zeros(len(model))
    for _ in range(200):
        v = np.array([max([action_value(o, v, gamma) for o in a.values()] or [0]) for a in model])
    return v


def best_actions(action_values, tolerance):
    q = np.array(list(action_values.values()))
    return np.array(list(action_values))[q >= q.max() - tolerance]
