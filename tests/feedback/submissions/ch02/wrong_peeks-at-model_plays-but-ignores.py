def td_prediction(step, policy, episodes, alpha, gamma):
    v = [0.0] * 11

    def worth(t):
        return 1.0 if t >= 10 else gamma * v[max(t, 0)]

    for _ in range(episodes):
        s, done = 0, False
        while not done:
            t, _, done = step(s, policy[s])
            jump = 0.6 * worth(s + 3) + 0.4 * worth(s - 2)
            v[s] += alpha * ((jump if policy[s] == "JUMP" else worth(s + 1)) - v[s])
            s = t
    return v
