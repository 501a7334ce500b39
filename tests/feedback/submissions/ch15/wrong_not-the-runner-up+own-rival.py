def action_gap(values):
    return max(values) - min(values)


def surely_best(lower, upper, action):
    return lower[action] > max(upper)
