def sarsa(step, choose, q, alpha, gamma):
    s, done = 0, False
    while not done:
        a = choose(s)
        s2, r, terminated, truncated = step(s, a)
        done = terminated or truncated
        target = r if done else r + gamma * q[s2][choose(s2)]
        q[s][a] += alpha * (target - q[s][a])
        s = s2
    return q
