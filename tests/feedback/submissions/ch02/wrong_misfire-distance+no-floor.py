def hop(state, action, u):
    if action == "THRUST":
        state += 1
    else:
        state += 3 if u < 0.6 else -3
    if state >= 10:
        return 10, 1, True
    return state, 0, False
