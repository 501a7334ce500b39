"""Chapter 1, worked: value iteration on Asteroid Hop, with the standard library alone.

Run this file to print each state's value and best actions.
"""

PREDICTIONS = {"P1": False, "P2": 0.52}

GOAL = 10


def outcomes(state, action):
    """The list of (probability, next_state, reward, done) for an action."""
    moves = [(1.0, 1)] if action == "THRUST" else [(0.6, 3), (0.4, -2)]
    listed = []
    for probability, move in moves:
        next_state = min(max(state + move, 0), GOAL)
        done = next_state == GOAL
        listed.append((probability, next_state, float(done), done))
    return listed


def action_value(outcomes, values, gamma):
    """The expected reward, plus the discounted value of wherever play goes on."""
    return sum(
        probability * (reward if done else reward + gamma * values[next_state])
        for probability, next_state, reward, done in outcomes
    )


def value_iteration(model, gamma, tolerance):
    """The optimal values. Each sweep builds a new table from the last."""
    values = [0.0] * len(model)
    while True:
        previous = values
        values = [
            max((action_value(each, previous, gamma) for each in actions.values()), default=0.0)
            for actions in model
        ]
        if max(abs(new - old) for new, old in zip(values, previous, strict=True)) < tolerance:
            return values


def best_actions(action_values, tolerance):
    """Every action within `tolerance` of the best, so that rounding cannot break a tie."""
    best = max(action_values.values())
    return [action for action, worth in action_values.items() if worth >= best - tolerance]


def main(gamma=0.9):
    model = [
        {action: outcomes(state, action) for action in ("THRUST", "JUMP")} for state in range(GOAL)
    ]
    values = value_iteration([*model, {}], gamma, tolerance=1e-12)
    print("state       value  best")
    for state, actions in enumerate(model):
        worths = {action: action_value(each, values, gamma) for action, each in actions.items()}
        print(f"{state:5}  {values[state]:.8f}  {', '.join(best_actions(worths, 1e-9))}")


if __name__ == "__main__":
    main()
