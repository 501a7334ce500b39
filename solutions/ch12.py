"""Chapter 12, worked: a counted model, Dyna-Q and look-ahead. Run it to watch news spread."""

PREDICTIONS = {"P1": False, "P2": False}


def next_state_chances(steps, state, action, n_states):
    landings = [step[3] for step in steps if (step[0], step[1]) == (state, action)]
    return [landings.count(each) / max(len(landings), 1) for each in range(n_states)]


def dyna_q(steps, plans, q, alpha, gamma):
    def update(state, action, reward, next_state, terminated):
        future = 0.0 if terminated else max(q[next_state])
        q[state][action] += alpha * (reward + gamma * future - q[state][action])

    model = {}
    for step, plan in zip(steps, plans, strict=True):
        update(*step)
        model[step[0], step[1]] = step  # with its flag: an imagined ending is an ending too
        for state, action in plan:
            update(*model[state, action])
    return q


def look_ahead(model, values, state, depth, gamma):
    if depth == 0:
        return values[state]

    def worth(outcome):
        probability, next_state, reward, terminated = outcome
        future = 0.0 if terminated else look_ahead(model, values, next_state, depth - 1, gamma)
        return probability * (reward + gamma * future)

    # The agent picks the action, so that is a maximum. Chance picks the outcome: an average.
    return max(sum(map(worth, outcomes)) for outcomes in model[state])


if __name__ == "__main__":
    corridor = [(state, 0, float(state == 3), (state + 1) % 4, state == 3) for state in range(4)]
    print("One walk down a corridor of four states, with alpha 1 and gamma 0.9")
    for name, order in (("none", []), ("forwards", [0, 1, 2]), ("backwards", [2, 1, 0])):
        plans = [[], [], [], [(state, 0) for state in order]]
        q = dyna_q(corridor, plans, [[0.0] for _ in range(4)], 1, 0.9)
        print(f"planning {name}: {[round(row[0], 3) for row in q]}")
