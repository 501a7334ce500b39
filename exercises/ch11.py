"""Chapter 11's exercise: the Bayes filter, the value of a belief, and the backup of one plan.

Copy this file to my.py, fill in what you can, and run: maa check 11 my.py

Everything is a plain list, and the matrices belong to the one action being taken:
transition[s][s2] is the chance of moving from s to s2, and observation[s2][o] is the chance of
observing o on arriving in s2.
"""


def update_belief(belief, transition, observation, seen):
    """Equation 11.1: the new belief, as a list, after the action and the observation `seen`.

    `seen` is a column of `observation`, and is never impossible.
    """
    raise NotImplementedError


def belief_value(vectors, belief):
    """Equation 11.2, as one number. vectors[plan][s] is a plan's value from state s."""
    raise NotImplementedError


def plan_vector(reward, transition, observation, later, gamma):
    """Equation 11.3: the alpha vector of a plan that begins with the action, as a list.

    reward[s] is what the action pays in s. later[o] is the alpha vector of the plan that is
    followed after observing o.
    """
    raise NotImplementedError


# Optional, and never a reason to fail. Both are about Tiger, up to 15 steps at gamma = 0.95.
PREDICTIONS = {
    "P1": None,  # True or False: does the number of alpha vectors grow at every step?
    "P2": None,  # True or False: can an agent with no memory make a profit?
}
