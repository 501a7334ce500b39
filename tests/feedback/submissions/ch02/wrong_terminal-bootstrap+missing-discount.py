def td_prediction(step, policy, episodes, alpha, gamma):
    v = dict.fromkeys(range(11), 0)
    for _ in range(episodes):
        s = 0
        while True:
            t, r, done = step(s, policy[s])
            v[s] += alpha * (r + (0 if t == 10 else v[t]) - v[s])
            if done:
                break
            s = t
    return list(v.values())
