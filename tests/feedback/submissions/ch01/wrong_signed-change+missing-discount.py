def action_value(outcomes, values, gamma):
    return sum(p * (r if done else r + values[s]) for p, s, r, done in outcomes)


def value_iteration(model, gamma, tolerance):
    v = [0.0] * len(model)
    while True:
        delta = 0
        for s, actions in enumerate(model):
            best = max((action_value(o, v, gamma) for o in actions.values()), default=0)
            delta = max(delta, best - v[s])
            v[s] = best
        if delta < tolerance:
            return v
