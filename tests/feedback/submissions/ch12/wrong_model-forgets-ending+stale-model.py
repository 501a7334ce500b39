def dyna_q(steps, plans, q, alpha, gamma):
    model = {}
    for t, (s, a, r, s2, done) in enumerate(steps):
        q[s][a] += alpha * (r + (0 if done else gamma * max(q[s2])) - q[s][a])
        model.setdefault((s, a), (r, s2))
        for s, a in plans[t]:
            r, s2 = model[s, a]
            q[s][a] += alpha * (r + gamma * max(q[s2]) - q[s][a])
    return q
