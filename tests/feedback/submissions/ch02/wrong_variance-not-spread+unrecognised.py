import numpy as np


def error_summary(history, true_values):
    e = np.subtract(history, true_values)
    return {
        "bias": e.sum(0),
        "noise": e.var(0),
        "worst_state": abs(e[-1]).argmax(),
        "worst_error": abs(e[-1]).max(),
    }
