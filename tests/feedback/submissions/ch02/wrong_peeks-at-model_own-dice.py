import random


def td_prediction(step, policy, episodes, alpha, gamma):
    v = [0.0] * 11
    for _ in range(episodes):
        s = 0
        while s < 10:
            move = 1 if policy[s] == "THRUST" else 3 if random.random() < 0.6 else -2
            t = min(10, max(0, s + move))
            v[s] += alpha * ((t == 10) + gamma * v[t] - v[s])
            s = t
    return v
