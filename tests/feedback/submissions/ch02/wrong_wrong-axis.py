import numpy as np


def error_summary(history, true_values):
    H = np.array(history)
    e = H - np.array(true_values)
    bias = e.mean(axis=1)
    noise = e.std(axis=1)
    last = np.abs(e[-1])
    w = int(np.argmax(last))
    return {"bias": bias, "noise": noise, "worst_state": w, "worst_error": last[w]}
