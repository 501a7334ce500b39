def sarsa(step, choose, q, alpha, gamma):
    s = 0
    a = choose(s)
    while True:
        s2, r, term, trunc = step(s, a)
        a2 = choose(s2)
        q[s][a] += alpha * (r + (0 if term else gamma * q[s2][a2]) - q[s][a])
        if term or trunc:
            return q
        s = s2
