def sarsa(step, choose, q, alpha, gamma):
    s = 0
    while True:
        a = choose(s)
        s2, r, terminated, truncated = step(s, a)
        q[s][a] += alpha * (r + (0 if terminated else gamma * max(q[s2])) - q[s][a])
        if terminated or truncated:
            return q
        s = s2


def expected_value(values, epsilon):
    return sum(v * (epsilon / len(values) + (1 - epsilon) * (v == max(values))) for v in values)


def double_value(learning, other):
    return max(other)
