import numpy as np


def error_summary(history, true_values):
    e = np.subtract(history, true_values)
    return {
        "bias": e.mean(0),
        "noise": e.var(0, ddof=1),
        "worst_state": e[-1].argmax(),
        "worst_error": e[-1].max(),
    }
