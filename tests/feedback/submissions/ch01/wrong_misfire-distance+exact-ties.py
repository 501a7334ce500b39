def outcomes(state, action):
    up = min(10, state + (1 if action == "THRUST" else 3))
    if action == "THRUST":
        return [(1, up, up // 10, up == 10)]
    return [(0.6, up, up // 10, up == 10), (0.4, max(0, state - 3), 0, False)]


def best_actions(action_values, tolerance):
    return [a for a in action_values if action_values[a] == max(action_values.values())]
