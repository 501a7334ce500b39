import numpy as np


def next_state_chances(steps, state, action, n_states):
    counts = np.zeros(n_states)
    for s, a, _, s2, _ in steps:
        counts[s2] += s == state and a == action
    return counts / counts.sum() if counts.any() else counts


def dyna_q(steps, plans, q, alpha, gamma):
    q, model = np.array(q), {}
    for t, (state, action, *outcome) in enumerate(steps):
        model[state, action] = outcome
        for pair in [(state, action), *plans[t]]:
            r, s2, done = model[pair]
            q[pair] += alpha * (r + gamma * (not done) * q[s2].max() - q[pair])
    return q


def look_ahead(model, values, state, depth, gamma):
    for _ in range(depth):
        values = [
            max(sum(p * (r + gamma * (not d) * values[s]) for p, s, r, d in row) for row in rows)
            for rows in model
        ]
    return values[state]
