def scheduled_td(transitions, n_states, schedule, gamma):
    v = [0] * n_states
    for t, (s, r, s2, _) in enumerate(transitions):
        v[s] += schedule(t + 1) * (r + gamma * v[s2] - v[s])
    return v
