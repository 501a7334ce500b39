def td_prediction(step, policy, episodes, alpha, gamma):
    V = [0.0] * 11
    count = 0
    while count < episodes:
        s, done = 0, False
        while not done:
            s2, r, done = step(s, policy[s])
            V[s] += alpha * (r + (0 if done else gamma * V[s2]) - V[s])
            s = s2
            count += 1
    return V
