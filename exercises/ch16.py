"""Chapter 16: what do my agent's logs prove?

Copy this file, fill it in one function at a time, and ask for feedback as often as you like:

    maa check 16 my.py

`bounds` is always a dict from each action logged at one state to its (lower, upper) value.
"""

# Predict first, for the assistant's 4,000 tasks. A wrong prediction never fails your work.
PREDICTIONS = {
    "P1": None,  # Is the best action certified at every state? True or False.
    "P2": None,  # Is the simulator's policy safe to use? True or False.
}


def return_bounds(rewards, terminated, gamma, low, high):
    """The (lower, upper) discounted return of one episode, by equation 16.3.

    `rewards` is what its steps paid, in order. If it is not `terminated` it was cut off, and the
    return from the next step onwards lies between `low` and `high`. Do not clip the result.
    """
    raise NotImplementedError


def certified_actions(bounds):
    """A list of the actions that equation 16.1 certifies, which holds one at most.

    Intervals that touch prove nothing, and neither does an action with no rival.
    """
    raise NotImplementedError


def provable_losses(bounds):
    """A dict from each action that provably loses value to the least that it loses (16.2)."""
    raise NotImplementedError


def widen(steps, memory):
    """The widened state at each step of a log, as a list of tuples.

    `steps` is a list of (episode, state, action), one whole episode after another. A widened
    state is (state, action, state, action, ..., state): up to `memory` earlier steps of the same
    episode, oldest first, and then the present state. `memory` may be 0.
    """
    raise NotImplementedError


if __name__ == "__main__":
    # Your own experiments go here; the checker skips this block.
    pass
