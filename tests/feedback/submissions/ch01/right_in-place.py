import math


def outcomes(state, action):
    def to(p, s):
        return [p, 10, 1, 1] if s > 9 else [p, s * (s > 0), 0, 0]

    if action == "JUMP":
        return [to(0.2, state - 2), to(0.6, state + 3), to(0.2, state - 2)]
    return [to(1, state + 1)]


def action_value(outcomes, values, gamma):
    return math.fsum(p * r + p * gamma * values[s] * (not done) for p, s, r, done in outcomes)


def value_iteration(model, gamma, tolerance):
    v = dict.fromkeys(range(len(model)), 0)
    delta = math.inf
    while delta > tolerance * (1 - gamma):
        delta = 0
        for s in reversed(v):
            if model[s]:
                before, v[s] = v[s], max(action_value(o, v, gamma) for o in model[s].values())
                delta = max(delta, abs(before - v[s]))
    return v


def best_actions(action_values, tolerance):
    top = max(action_values.values())
    return {a for a, q in action_values.items() if top - q < tolerance}
