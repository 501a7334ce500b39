"""Chapter 14's exercise, worked. Run it to see the pump's error beside its bounds."""

PREDICTIONS = {"P1": False, "P2": 0.2}


def model_error(truth, model):
    rows = zip(truth, model, strict=True)
    return max(sum(abs(p - q) for p, q in zip(*pair, strict=True)) / 2 for pair in rows)


def mean(row, values):
    return sum(chance * value for chance, value in zip(row, values, strict=True))


def finite_values(matrix, rewards, gamma, horizon):
    values = [0.0] * len(rewards)
    for _ in range(horizon):  # a new list each time: every state must see the same horizon
        values = [rewards[s] + gamma * mean(row, values) for s, row in enumerate(matrix)]
    return values


def classical_bound(epsilon, scale, gamma, horizon):
    finite = scale * epsilon * horizon * (horizon - 1) / 2
    return finite if gamma == 1 else min(finite, gamma * epsilon * scale / (1 - gamma) ** 2)


def highest_mean(row, values, distance):
    total = mean(row, values)
    for value, chance in sorted(zip(values, row, strict=True)):  # the worst successor first
        moved = min(chance, distance)
        total += moved * (max(values) - value)
        distance -= moved
    return total


if __name__ == "__main__":
    truth, model, rewards = [[0.9, 0.1], [0.2, 0.8]], [[0.88, 0.12], [0.22, 0.78]], [0, 1]
    epsilon, upper = model_error(truth, model), [0.0, 0.0]
    print("horizon  measured  envelope's upper margin  classical")
    for horizon in range(1, 21):
        upper = [rewards[s] + 0.9 * highest_mean(model[s], upper, epsilon) for s in (0, 1)]
        true, believed = (finite_values(each, rewards, 0.9, horizon) for each in (truth, model))
        measured = max(abs(true[s] - believed[s]) for s in (0, 1))
        margin = max(upper[s] - believed[s] for s in (0, 1))
        classical = classical_bound(epsilon, 1, 0.9, horizon)
        print(f"{horizon:7}  {measured:8.4f}  {margin:23.4f}  {classical:9.4f}")
