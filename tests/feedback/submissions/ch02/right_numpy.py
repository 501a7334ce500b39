import numpy as np


def hop(state, action, u):
    move = np.where(action == "THRUST", 1, np.where(u < 0.6, 3, -2))
    landing = np.clip(state + move, 0, 10)
    return landing, np.float32(landing == 10), landing == 10


def td_prediction(step, policy, episodes, alpha, gamma):
    actions = np.array(policy)
    values = np.zeros(11, dtype=np.float32)
    for _ in range(episodes):
        state, done = np.int64(0), False
        while not done:
            after, reward, done = step(state, actions[state])
            target = reward + gamma * values[after] * (1 - done)
            values[state] = (1 - alpha) * values[state] + alpha * target
            state = after
    return values


def error_summary(history, true_values):
    errors = np.array(history) - np.array(true_values)
    return {
        "bias": errors.mean(axis=0),
        "noise": errors.std(axis=0, ddof=1),
        "worst_state": np.abs(errors[-1]).argmax(),
        "worst_error": np.array(np.abs(errors[-1]).max()),
        "tables": len(history),
    }
