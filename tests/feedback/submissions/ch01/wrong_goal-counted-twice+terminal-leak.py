def value_iteration(model, gamma, tolerance):
    v = [0.0] * len(model)
    v[-1] = 1.0
    for _ in range(1000):
        for s in range(len(model) - 1):
            v[s] = max(sum(p * (r + gamma * v[t]) for p, t, r, _ in o) for o in model[s].values())
    return v
