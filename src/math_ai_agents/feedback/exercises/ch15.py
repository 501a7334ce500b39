"""Chapter 15's exercise: action values over a horizon, the gap, and the two certificates."""

from collections.abc import Sequence

from math_ai_agents.feedback.exercise import Exercise, Mistake, Run, Switches

EXERCISE = Exercise(15, "certifying a ranking")

Numbers = Sequence[float]
Model = Sequence[Sequence[Sequence[tuple[float, int, float, bool]]]]


@EXERCISE.task(
    Mistake(
        "off-by-one-horizon",
        "You count one reward too many or too few. The action's own reward is the first of them, "
        "and a gap from the next horizon may even have the other sign.",
        praise="You count exactly as many rewards as the horizon.",
        forms=("more", "fewer"),
    ),
    Mistake(
        "updates-in-place",
        "Later states read values that this sweep has already changed, and so look further ahead "
        "than the horizon.",
    ),
    Mistake(
        "terminal-leak",
        "You add the next state's value even when the outcome has ended the episode.",
        praise="No value leaks through the end of an episode.",
    ),
    Mistake("averages-actions", "After the first step, your agent chooses at random."),
    Mistake("missing-discount", "Later rewards count in full in your sum."),
    inputs=[
        ([[[(1.0, 0, 4.0, False)]]], 0.5, 1),
        ([[[(1.0, 0, 4.0, False)]]], 0.5, 2),
        ([[[(1.0, 0, 4.0, True)]]], 0.5, 2),
        ([[[(1.0, 0, 4.0, False)], [(1.0, 0, 0.0, False)]]], 0.5, 2),
        ([[[(1.0, 0, 4.0, True)]], [[(1.0, 0, 0.0, False)]]], 0.5, 1),
        (
            [
                [[(0.25, 1, -1.0, False), (0.75, 0, 2.0, True)], [(1.0, 1, 0.5, False)]],
                [[(1.0, 0, -3.0, False)], [(0.5, 0, 1.0, False), (0.5, 1, -2.0, False)]],
            ],
            0.8,
            4,
        ),
        (
            [
                [[(1.0, 1, 1.0, False)]],
                [[(0.5, 2, 3.0, False), (0.5, 1, 2.0, True)]],
                [[(1.0, 0, -5.0, False)]],
            ],
            0.9,
            3,
        ),
    ],
)
def action_values(on: Switches, model: Model, gamma: float, horizon: int) -> list[list[float]]:
    horizon += ("off-by-one-horizon:more" in on) - ("off-by-one-horizon:fewer" in on)
    later, leaks = 1 if "missing-discount" in on else gamma, "terminal-leak" in on
    table, values = [[0.0] * len(actions) for actions in model], [0.0] * len(model)
    for _ in range(horizon):
        old = values if "updates-in-place" in on else list(values)
        for state, actions in enumerate(model):
            row = table[state] = [
                sum(p * (r + later * old[s] * (leaks or not done)) for p, s, r, done in outcomes)
                for outcomes in actions
            ]
            values[state] = sum(row) / len(row) if "averages-actions" in on else max(row)
    return table


@EXERCISE.task(
    Mistake(
        "not-the-runner-up",
        "Your gap counts poor actions too. Only the nearest rival has to overtake for the choice "
        "to be wrong, so you would certify too much.",
        praise="You measure the lead over the nearest rival.",
        forms=("worst", "mean"),
    ),
    Mistake(
        "skips-ties",
        "You pass over an action that ties for best. The smallest error could put it ahead.",
        praise="A tie has no gap.",
    ),
    Mistake("first-two-actions", "You look only at the first two actions."),
    inputs=[[1, 3], [5, 4, 1], [1, 4, 5], [5, 5, 3, 0], [-7, -1, -3]],
)
def action_gap(on: Switches, values: Numbers) -> float:
    if "first-two-actions" in on:
        return abs(values[0] - values[1])
    *others, best = sorted(values)
    if "skips-ties" in on:
        others = [value for value in others if value < best] or others
    if "not-the-runner-up:mean" in on:
        return best - sum(others) / len(others)
    return best - others[0 if "not-the-runner-up:worst" in on else -1]


@EXERCISE.task(
    Mistake(
        "missing-reward-term",
        "You leave out the error in the rewards. At horizon 1 no transition has been used, so your "
        "test passes any lead at all, however wrong the rewards are.",
        praise="You allow for wrong rewards.",
    ),
    Mistake(
        "one-sided-bound",
        "You allow for one value's error. The leader can be overrated while its rival is "
        "underrated, and both close the gap.",
        praise="You allow for errors in both actions.",
        forms=("both", "rewards"),
    ),
    Mistake(
        "one-gap-for-all",
        "You test every horizon against the last gap. Each horizon has its own gap, and may have "
        "another best action.",
    ),
    Mistake(
        "stops-at-first-failure",
        "You stop at the first horizon that fails. The gap can close and open again, so a later "
        "horizon may pass.",
        praise="You test every horizon on its own.",
    ),
    Mistake(
        "tie-certifies",
        "You certify a gap that only equals the doubt. Then the true values may tie, and a gap of "
        "0 passes for a perfect model.",
    ),
    Mistake("horizons-from-zero", "The first gap in the list belongs to horizon 1."),
    inputs=[
        ([1], 0, 1, 0),
        ([0], 0, 1, 0),
        ([0.125], 0, 1, 0.25),
        ([0.375], 0, 1, 0.25),
        ([0.375, 0.375], 0.25, 1, 0),
        ([4, 0.125, 4], 0.25, 1, 0),
        ([0.5, 1, 2.5, 2, 8, 5, 0.5, 16], 0.0625, 2, 0.125),
        ([2, 2, 2, 2, 2, 2, 2, 2], 0.0625, 2, 0.125),
        ([1, 1, 1, 1, 1, 1], 0, 1, 0.25),
        ([0.125, 1.125, 2.875, 6.125], 0.25, 2, 0.0),
    ],
)
def certified_horizons(
    on: Switches, gaps: Numbers, epsilon: float, scale: float, reward_error: float
) -> list[int]:
    certified = []
    for horizon, gap in enumerate(gaps, 0 if "horizons-from-zero" in on else 1):
        rows = scale * epsilon * horizon * (horizon - 1)
        rewards = 0 if "missing-reward-term" in on else 2 * horizon * reward_error
        needed = rows / (2 if "one-sided-bound:both" in on else 1)
        needed += rewards / (2 if "one-sided-bound" in on else 1)
        lead = gaps[-1] if "one-gap-for-all" in on else gap
        if needed < lead or (needed == lead and "tie-certifies" in on):
            certified.append(horizon)
        elif "stops-at-first-failure" in on:
            break
    return certified


@EXERCISE.task(
    Mistake(
        "compares-like-limits",
        "You compare two lower limits, or two upper ones. Our action may sit at the bottom of its "
        "interval while a rival sits at the top of its own.",
        praise="You set the action's worst case against its rivals' best.",
        forms=("lower", "upper"),
    ),
    Mistake(
        "checks-one-rival",
        "You check only the likeliest rival. A poor-looking action with a wide interval can be the "
        "real threat.",
    ),
    Mistake("tie-certifies", "Intervals that touch allow a tie, which is not strictly better."),
    Mistake(
        "own-rival",
        "You make the action beat its own upper limit, so nothing is ever certified.",
        slips=("condition", "comparison", "index"),
    ),
    inputs=[
        ([3, 0], [4, 1], 0),
        ([3, 0], [4, 1], 1),
        ([2, 0], [4, 3], 0),
        ([2, 0], [3, 4], 0),
        ([0, 3], [5, 4], 0),
        ([0, 2], [2, 4], 1),
        ([2, 2], [2, 2], 1),
        ([5, 3, -9], [6, 4, 7], 0),
        ([5, 3, 0], [6, 4, 1], 0),
        ([5, 3, -9], [6, 4, 5.5], 0),
        ([5, 1, 4], [6, 20, 5.5], 2),
        ([5, 0, 6], [7, 20, 7], 0),
        ([0, 5, 1], [2, 6, 4], 1),
        ([5, 0, 0, 0], [20, 1, 2, 4], 0),
        ([5, 0, 0, 0], [5.5, 1, 2, 6], 0),
    ],
)
def surely_best(on: Switches, lower: Numbers, upper: Numbers, action: int) -> bool:
    rivals = [a for a in range(len(lower)) if a != action or "own-rival" in on]
    if "checks-one-rival" in on:
        rivals = [max(rivals, key=lambda a: lower[a] + upper[a])]
    ours = upper[action] if "compares-like-limits:upper" in on else lower[action]
    theirs = max((lower if "compares-like-limits:lower" in on else upper)[a] for a in rivals)
    return ours > theirs or (ours == theirs and "tie-certifies" in on)


@EXERCISE.prediction("At horizon 20, does equation 14.4 certify any state?")
def _equation_certifies(run: Run) -> tuple[bool, str]:
    widest = max(gap for gap in run["action_gap"] if gap is not None)
    return widest > run["required_gap"], (
        f"It asks for a gap above {run['required_gap']:.3g}, and the widest is {widest:.3g}."
    )


@EXERCISE.prediction("Is the model's action really wrong at any state?")
def _any_flips(run: Run) -> tuple[bool, str]:
    flips = len(run["flipped_states"])
    return flips > 0, f"It is wrong at {flips} states. Unproven does not mean wrong."
