"""Chapter 15's exercise, worked. Run it to see Asteroid Hop's certified horizons."""

PREDICTIONS = {"P1": False, "P2": False}


def action_values(model, gamma, horizon):
    values = [0.0] * len(model)
    for _ in range(horizon):
        table = [[backup(outcomes, values, gamma) for outcomes in actions] for actions in model]
        values = [max(row) for row in table]
    return table


def backup(outcomes, values, gamma):
    return sum(p * (r + (0 if done else gamma * values[s])) for p, s, r, done in outcomes)


def action_gap(values):
    runner_up, best = sorted(values)[-2:]
    return best - runner_up


def certified_horizons(gaps, epsilon, scale, reward_error):
    return [
        horizon
        for horizon, gap in enumerate(gaps, 1)
        if scale * epsilon * horizon * (horizon - 1) + 2 * horizon * reward_error < gap
    ]


def surely_best(lower, upper, action):
    return all(lower[action] > high for rival, high in enumerate(upper) if rival != action)


def landing(probability, state):
    return probability, min(max(state, 0), 10), float(state >= 10), state >= 10


if __name__ == "__main__":
    hop = [[[landing(1, s + 1)], [landing(0.6, s + 3), landing(0.4, s - 2)]] for s in range(10)]
    tables = [action_values(hop, 0.9, horizon) for horizon in range(1, 21)]
    print("Certified horizons when rows and rewards are wrong by at most 0.0003")
    for state in range(10):
        gaps = [action_gap(table[state]) for table in tables]
        print(f"state {state}: {certified_horizons(gaps, 0.0003, 1, 0.0003)}")
