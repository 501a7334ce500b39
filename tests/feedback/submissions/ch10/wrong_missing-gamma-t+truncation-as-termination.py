def reinforce(scores, rewards, baselines, gamma):
    g = total = 0
    for slope, reward, baseline in list(zip(scores, rewards, baselines, strict=True))[::-1]:
        g = reward + gamma * g
        total += slope * (g - baseline)
    return total


def td_errors(rewards, values, terminated, gamma):
    last = len(rewards) - 1
    return [r + gamma * values[t + 1] * (t < last) - values[t] for t, r in enumerate(rewards)]
