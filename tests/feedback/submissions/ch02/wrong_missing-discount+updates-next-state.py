def td_prediction(step, policy, episodes, alpha, gamma):
    V = [0.0] * 11
    for _ep in range(episodes):
        s = 0
        done = False
        while not done:
            s2, r, done = step(s, policy[s])
            target = r + (0 if done else V[s2])
            V[s2] += alpha * (target - V[s2])
            s = s2
    return V
