V = [0.0] * 11


def td_prediction(step, policy, episodes, alpha, gamma):
    for _ in range(episodes):
        s, done = 0, False
        while not done:
            t, r, done = step(s, policy[s])
            V[s] += alpha * (r + (0 if done else gamma * V[t]) - V[s])
            s = t
    return V
