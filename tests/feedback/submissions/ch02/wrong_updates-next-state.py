def td_prediction(step, policy, episodes, alpha, gamma):
    v = [0.0] * 11
    for _ in range(episodes):
        s, done = 0, False
        while not done:
            s, r, done = step(s, policy[s])
            v[s] += alpha * ((r if done else r + gamma * v[s]) - v[s])
    return v
