def certified_horizons(gaps, epsilon, scale, reward_error):
    h = 1
    while h <= len(gaps) and scale * epsilon * h * (h - 1) < gaps[h - 1]:
        h += 1
    return list(range(1, h))
