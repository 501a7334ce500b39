def action_gap(values):
    distinct = sorted(set(values), reverse=True)
    return distinct[0] - distinct[1] if len(distinct) > 1 else 0


def surely_best(lower, upper, action):
    return not any(upper[a] > lower[action] for a in range(len(upper)) if a != action)
