def model_error(truth, model):
    worst = 0
    for s in range(len(truth)):
        worst = max(worst, sum(max(0, truth[s][t] - model[s][t]) for t in range(len(truth))))
    return worst


def finite_values(matrix, rewards, gamma, horizon):
    if horizon == 1:
        return tuple(rewards)
    later = finite_values(matrix, rewards, gamma, horizon - 1)
    states = range(len(rewards))
    return tuple(rewards[s] + gamma * sum(matrix[s][t] * later[t] for t in states) for s in states)


def classical_bound(epsilon, scale, gamma, horizon):
    bounds = [scale * epsilon * (horizon**2 - horizon) / 2]
    if gamma != 1:
        bounds.append(scale * epsilon * gamma / (1 - gamma) / (1 - gamma))
    return min(bounds)


def highest_mean(row, values, distance):
    best = values.index(max(values))
    for state in sorted(range(len(row)), key=values.__getitem__):
        if state != best:
            taken = min(row[state], distance)
            row[state], row[best], distance = (
                row[state] - taken,
                row[best] + taken,
                distance - taken,
            )
    return sum(row[state] * values[state] for state in range(len(row)))
