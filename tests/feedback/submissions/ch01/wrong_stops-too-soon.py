def value_iteration(model, gamma, tolerance):
    values = [0.0] * len(model)

    def worth(outcomes):
        return sum(p * (r + gamma * values[t] * (not done)) for p, t, r, done in outcomes)

    for _ in range(20):
        values = [max(map(worth, actions.values()), default=0.0) for actions in model]
    return values
