def n_step_td(games, n_states, n, alpha, gamma):
    v = [0] * n_states
    for s, r in games:
        for t in range(len(r)):
            end = min(t + n, len(r))
            g = sum(gamma ** (k - t) * r[k] for k in range(t, end)) + gamma * v[s[end]]
            v[s[t]] += alpha * (g - v[s[t]])
    return v
