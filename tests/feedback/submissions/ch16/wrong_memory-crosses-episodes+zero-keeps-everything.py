def widen(steps, memory):
    history, out = [], []
    for _, state, action in steps:
        out.append((*history[-2 * memory :], state))
        history += [state, action]
    return out
