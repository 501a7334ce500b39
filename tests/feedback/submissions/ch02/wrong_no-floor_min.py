def hop(state, action, u):
    if action == "THRUST":
        n = state + 1
    elif u < 0.6:
        n = min(state + 3, 10)
    else:
        n = min(state - 2, 0)
    return n, float(n == 10), n == 10
