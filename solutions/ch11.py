"""Chapter 11's exercise, worked. Run it to filter three growls and to value a plan for Tiger."""


def update_belief(belief, transition, observation, seen):
    states = range(len(belief))
    predicted = [sum(belief[s] * transition[s][s2] for s in states) for s2 in states]
    joint = [predicted[s2] * observation[s2][seen] for s2 in states]
    return [chance / sum(joint) for chance in joint]


def belief_value(vectors, belief):
    return max(sum(b * v for b, v in zip(belief, vector, strict=True)) for vector in vectors)


def plan_vector(reward, transition, observation, later, gamma):
    states = range(len(reward))
    arrival = [sum(p * later[o][s2] for o, p in enumerate(observation[s2])) for s2 in states]
    return [
        reward[s] + gamma * sum(transition[s][s2] * arrival[s2] for s2 in states) for s in states
    ]


PREDICTIONS = {"P1": False, "P2": False}

if __name__ == "__main__":
    stay, ears, belief = [[1, 0], [0, 1]], [[0.85, 0.15], [0.15, 0.85]], [0.5, 0.5]
    for growl in (0, 0, 1):
        belief = update_belief(belief, stay, ears, growl)
        print(f"chance that the tiger is left: {belief[0]:.4f}")

    def listen_then(if_left, if_right):
        return plan_vector([-1, -1], stay, ears, [if_left, if_right], 1)

    listen, open_left, open_right = [-1, -1], [-100, 10], [10, -100]
    plan = listen_then(listen_then(open_right, listen), listen_then(listen, open_left))
    print(f"listen twice, and open if the growls agree: {belief_value([plan], [0.5, 0.5]):.2f}")
