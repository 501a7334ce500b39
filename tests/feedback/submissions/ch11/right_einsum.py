import numpy as np


def update_belief(belief, transition, observation, seen):
    joint = np.einsum("s,st,to->ot", belief, transition, observation)
    return joint[seen] / joint[seen].sum()


def belief_value(vectors, belief):
    return np.sort(np.dot(vectors, belief))[-1]


def plan_vector(reward, transition, observation, later, gamma):
    return np.add(reward, gamma * np.einsum("st,to,ot->s", transition, observation, later))
