import numpy as np


def finite_values(matrix, rewards, gamma, horizon):
    values = np.array(rewards)
    for _ in range(horizon):
        values = rewards + gamma * values @ matrix
    return values
