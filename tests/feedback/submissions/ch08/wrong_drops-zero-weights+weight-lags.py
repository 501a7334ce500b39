def ordinary(episodes, gamma):
    kept = []
    for episode in episodes:
        rho, g = 1, 0
        for t, (pi, b, r) in enumerate(episode):
            rho *= pi / b
            g += gamma**t * r
        if rho:
            kept.append(rho * g)
    return sum(kept) / len(kept)


def per_decision(episodes, gamma):
    total = 0
    for episode in episodes:
        factor = 1
        for pi, b, r in episode:
            total += factor * r
            factor *= gamma * pi / b
    return total / len(episodes)
