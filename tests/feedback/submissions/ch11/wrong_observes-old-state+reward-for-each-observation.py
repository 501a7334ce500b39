def plan_vector(reward, transition, observation, later, gamma):
    alpha = [0] * len(reward)
    for s in range(len(reward)):
        for o, plan in enumerate(later):
            future = sum(p * plan[s2] for s2, p in enumerate(transition[s]))
            alpha[s] += reward[s] + gamma * observation[s][o] * future
    return alpha
