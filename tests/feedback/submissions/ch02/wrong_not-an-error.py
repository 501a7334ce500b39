def td_prediction(step, policy, episodes, alpha, gamma):
    V = [0.0] * 11
    for _ in range(episodes):
        s, done = 0, False
        while not done:
            s2, r, done = step(s, policy[s])
            if done:
                V[s] += alpha * (r - V[s])
            else:
                V[s] += alpha * (r + gamma * (V[s2] - V[s]))
            s = s2
    return V
