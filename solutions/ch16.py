"""Chapter 16, worked: from bounds to verdicts, with the standard library alone.

Run this file to judge the lesson's three actions.
"""

PREDICTIONS = {"P1": False, "P2": False}


def return_bounds(rewards, terminated, gamma, low, high):
    """What was collected, plus the least and the most that could have followed."""
    collected = sum(gamma**t * reward for t, reward in enumerate(rewards))
    tail = 0 if terminated else gamma ** len(rewards)
    return collected + tail * low, collected + tail * high


def provable_losses(bounds):
    """The actions whose best case falls short of what the state is sure to be worth."""
    assured = max(lower for lower, _ in bounds.values())
    return {action: assured - upper for action, (_, upper) in bounds.items() if upper < assured}


def certified_actions(bounds):
    """The action whose worst case beats the best case of every rival, if it has any."""
    certified = []
    for action, (lower, _) in bounds.items():
        rivals = [upper for rival, (_, upper) in bounds.items() if rival != action]
        if rivals and lower > max(rivals):
            certified.append(action)
    return certified


def widen(steps, memory):
    """Each state with the last few states and actions of its own episode before it."""
    widened, past, current = [], (), None
    for episode, state, action in steps:
        if episode != current:
            past, current = (), episode
        widened.append((*past[max(0, len(past) - 2 * memory) :], state))
        past = (*widened[-1], action)
    return widened


def main():
    bounds = {"A": (0.6, 0.8), "B": (0.5, 0.7), "C": (0.1, 0.4)}
    print("certified:", ", ".join(certified_actions(bounds)) or "none")
    for action, loss in provable_losses(bounds).items():
        print(f"{action} loses at least {loss:.2f}")
    lower, upper = return_bounds([-0.05, -0.05], False, 0.95, -1, 1)
    print(f"two retries and a cut: a return from {lower:.3f} to {upper:.3f}")


if __name__ == "__main__":
    main()
