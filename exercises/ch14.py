"""Chapter 14: how far can an approximate model move the values?

Copy this file, fill it in one function at a time, and ask for feedback as often as you like:

    maa check 14 my.py

A matrix is a list of rows, and `matrix[s][t]` is the chance of a step from state s to state t.
Use numpy if you like, but the arguments arrive as plain lists.
"""

# Predict first, for the lesson's pump at horizon 20. A wrong prediction never fails your work.
PREDICTIONS = {
    "P1": None,  # Is the finite-horizon bound tighter than the discounted one? True or False.
    "P2": None,  # What is the measured error, to within 0.1?
}


def model_error(truth, model):
    """Equation 14.1's ε for two matrices of the same size."""
    raise NotImplementedError


def finite_values(matrix, rewards, gamma, horizon):
    """For each state, the expected discounted sum of exactly `horizon` rewards (1 or more).

    A step from state s pays `rewards[s]`. The first reward is not discounted.
    """
    raise NotImplementedError


def classical_bound(epsilon, scale, gamma, horizon):
    """The best statement that equation 14.2 allows, for rewards from 0 to `scale`.

    `gamma` is from 0 to 1, and may be exactly 1.
    """
    raise NotImplementedError


def highest_mean(row, values, distance):
    """The largest mean of `values` under any distribution within `distance` of `row`.

    `distance` is a total variation distance, from 0 to 1. Any state may receive probability,
    even one that `row` never reaches. This is the maximum in equation 14.6.
    """
    raise NotImplementedError


if __name__ == "__main__":
    # Your own experiments go here; the checker skips this block.
    pass
