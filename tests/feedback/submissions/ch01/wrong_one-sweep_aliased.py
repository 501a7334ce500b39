def value_iteration(model, gamma, tolerance):
    old = [0.0] * len(model)
    while True:
        new = old
        for s, actions in enumerate(model):
            if actions:
                new[s] = max(
                    sum(p * (r + (0 if d else gamma * old[t])) for p, t, r, d in each)
                    for each in actions.values()
                )
        if max(abs(a - b) for a, b in zip(new, old, strict=True)) < tolerance:
            return new
        old = new
