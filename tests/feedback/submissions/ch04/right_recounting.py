from statistics import fmean


def step_size(n, omega):
    return 1 / pow(n, omega)


def scheduled_td(transitions, n_states, schedule, gamma):
    v = dict.fromkeys(range(n_states), 0)
    for t, (s, r, s2, done) in enumerate(transitions):
        n = sum(step[0] == s for step in transitions[: t + 1])
        v[s] += schedule(n) * (r - v[s] + (0 if done else gamma * v[s2]))
    return tuple(v.values())


def running_averages(iterates):
    return [fmean(iterates[: k + 1]) for k in range(len(iterates))]
