def count_model(steps):
    counts, rewards, visits, model = {}, {}, {}, {}
    for s, a, r, after, done in steps:
        counts[s, a, after, done] = counts.get((s, a, after, done), 0) + 1
        rewards[s, a, after, done] = r
        visits[s] = visits.get(s, 0) + 1
    for (s, a, after, done), n in counts.items():
        outcome = (n / visits[s], after, rewards[s, a, after, done], done)
        model.setdefault((s, a), []).append(outcome)
    return model
