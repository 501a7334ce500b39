from math import log


def epsilon_greedy_chances(averages, epsilon):
    leaders = [0]
    for arm in range(1, len(averages)):
        if averages[arm] > averages[leaders[0]]:
            leaders = [arm]
        elif averages[arm] == averages[leaders[0]]:
            leaders.append(arm)
    chances = [epsilon / len(averages)] * len(averages)
    for arm in leaders:
        chances[arm] += (1 - epsilon) / len(leaders)
    return tuple(chances)


def ucb_scores(averages, pulls, t, c):
    return [averages[i] + c * (log(t) / pulls[i]) ** 0.5 for i in range(len(pulls))]


def regret(means, pulled):
    return len(pulled) * max(means) - sum(means[arm] for arm in pulled)
