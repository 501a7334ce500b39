def per_decision(episodes, gamma):
    tot = 0
    w = 1
    for ep in episodes:
        for t, (p, b, r) in enumerate(ep):
            w *= p / b
            tot += gamma**t * w * r
    return tot / len(episodes)
