import numpy as np


def model_error(truth, model):
    return np.mean(np.sum(np.abs(np.array(truth) - np.array(model)), axis=1))
