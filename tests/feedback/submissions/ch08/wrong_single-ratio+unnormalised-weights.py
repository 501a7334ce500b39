import numpy as np


def per_decision(episodes, gamma):
    return np.mean([sum(gamma**t * p / b * r for t, (p, b, r) in enumerate(e)) for e in episodes])


def effective_sample_size(weights):
    return 1 / np.sum(np.square(weights))
