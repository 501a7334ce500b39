"""Chapter 4's exercise, worked. Run alone, it shows how slowly 1/n forgets when it bootstraps."""


def step_size(n, omega):
    """The step size of the schedule n^(−ω) for a state's n-th update."""
    return n**-omega


def scheduled_td(transitions, n_states, schedule, gamma):
    """TD(0) in which each state counts its own visits."""
    values, visits = [0.0] * n_states, [0] * n_states
    for state, reward, next_state, done in transitions:
        visits[state] += 1
        target = reward if done else reward + gamma * values[next_state]
        values[state] += schedule(visits[state]) * (target - values[state])
    return values


def running_averages(iterates):
    """For each k, the mean of the first k iterates."""
    averages, mean = [], 0.0
    for count, iterate in enumerate(iterates, 1):
        mean += (iterate - mean) / count
        averages.append(mean)
    return averages


PREDICTIONS = {"P1": False, "P2": "averaged"}

if __name__ == "__main__":
    print("One state pays 1 and leads back to itself. With discount 0.9 it is worth 10.")
    for omega in (1.0, 0.7):
        loop = [(0, 1.0, 0, False)] * 100_000
        (value,) = scheduled_td(loop, 1, lambda n, omega=omega: step_size(n, omega), 0.9)
        print(f"omega = {omega}: {value:.3f} after 100,000 updates")
