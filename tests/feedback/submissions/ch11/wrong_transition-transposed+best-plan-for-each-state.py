import numpy as np


def update_belief(belief, transition, observation, seen):
    new = np.array(observation)[:, seen] * np.dot(transition, belief)
    return new / new.sum()


def belief_value(vectors, belief):
    return sum(p * max(vector[s] for vector in vectors) for s, p in enumerate(belief))
