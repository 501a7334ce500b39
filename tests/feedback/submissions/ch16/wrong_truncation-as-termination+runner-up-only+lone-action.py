def return_bounds(rewards, terminated, gamma, low, high):
    total = sum(r * gamma**t for t, r in enumerate(rewards))
    return total, total


def certified_actions(bounds):
    ranked = sorted(bounds, key=bounds.get, reverse=True)
    if len(ranked) == 1 or bounds[ranked[0]][0] > bounds[ranked[1]][1]:
        return ranked[:1]
    return []
