def next_state_chances(steps, state, action, n_states):
    chances = [0] * n_states
    for s, a, _, s2, _ in steps:
        if (s, a) == (state, action):
            chances[s2] += 1 / len(steps)
    return chances


def look_ahead(model, values, state, depth, gamma):
    if depth == 0:
        return values[state]
    return max(
        r + (0 if done else gamma * look_ahead(model, values, s2, depth - 1, gamma))
        for outcomes in model[state]
        for _, s2, r, done in outcomes
    )
