def step_size(n, omega):
    return omega**n
