"""Chapter 1's exercise: the rules as a table, one backup, value iteration, and tied actions."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from math_ai_agents.feedback.exercise import Exercise, Mistake, Probe, Run, Switches, call, near

EXERCISE = Exercise(
    1, "value iteration", run={"inputs": {"world": "asteroid-hop", "discount": 0.9}}
)

Outcome = tuple[float, int, float, bool]
Model = Sequence[Mapping[str, Sequence[Outcome]]]

MISFIRES = {"three": 3, "one": 1, "stays": 0, "restart": 10}


def _merged(listed: Any) -> list[tuple[Any, ...]]:
    """Outcomes may come in any order, and split or merged."""
    chances: dict[tuple[int, float, bool], float] = {}
    for probability, next_state, reward, done in listed:
        key = next_state, float(reward), bool(done)
        chances[key] = chances.get(key, 0) + probability
    return [(chances[key], *key) for key in sorted(chances, reverse=True) if chances[key]]


@EXERCISE.task(
    Mistake(
        "misfire-distance",
        "A misfire drops the ship two states. Any other distance is a different world, and value "
        "iteration will solve that world without complaint.",
        praise="A misfire drops the ship the right distance.",
        forms=tuple(MISFIRES),
    ),
    Mistake(
        "no-floor",
        "A misfire near the start should leave the ship at 0. A negative state indexes a Python "
        "list from its far end, so falling off the bottom looks like nearing the goal.",
        praise="The ship never falls below state 0.",
    ),
    Mistake(
        "no-ceiling",
        "There is no state beyond 10. A JUMP that would overshoot lands on the goal.",
        forms=("overshoots", "misses-goal"),
    ),
    Mistake("jump-odds", "The odds are the wrong way round: a JUMP succeeds 6 times in 10."),
    Mistake("never-done", "Reaching the goal ends the episode, and the outcome must say so."),
    inputs=[
        (state, action) for action in ("THRUST", "JUMP") for state in (5, 0, 1, 2, 3, 4, 6, 7, 8, 9)
    ],
    read=_merged,
)
def outcomes(on: Switches, state: int, action: str) -> list[Outcome]:
    success = 0.4 if "jump-odds" in on else 0.6
    drop = next((d for form, d in MISFIRES.items() if f"misfire-distance:{form}" in on), 2)
    moves = [(1.0, 1)] if action == "THRUST" else [(success, 3), (1 - success, -drop)]
    listed = []
    for probability, move in moves:
        landing = state + move
        if "no-floor" not in on or "misfire-distance:restart" in on:
            landing = max(landing, 0)
        if "no-ceiling" not in on:
            landing = min(landing, 10)
        done = landing == 10 if "no-ceiling:misses-goal" in on else landing >= 10
        listed.append((probability, landing, float(done), done and "never-done" not in on))
    return listed


GOAL_COUNTED_TWICE = Mistake(
    "goal-counted-twice",
    "The goal's reward is paid once, on the way in. You also treat the goal as worth something to "
    "stand on, which inflates every value that counts on it.",
    praise="The goal's reward is counted once.",
    forms=("reward-again",),
)
# A learner's value iteration usually calls their backup, and inherits its mistakes.
BACKUP_MISTAKES = [
    Mistake(
        "terminal-leak",
        "Nothing follows an outcome that is done, whatever its next state is worth. You add that "
        "state's value all the same, so value leaks in from an episode that is over.",
        praise="No value leaks through the end of an episode.",
    ),
    Mistake(
        "missing-discount",
        "The next state's value counts in full, so a distant reward looks as good as a near one "
        "and no action is better for being quicker.",
        praise="You discount what comes later.",
    ),
    Mistake(
        "ignores-probabilities",
        "Every outcome counts alike in your backup, however unlikely it is.",
        forms=("sum", "mean"),
    ),
    Mistake("discounts-reward", "This step's reward arrives now; only the future is discounted."),
]


@EXERCISE.task(
    GOAL_COUNTED_TWICE,
    *BACKUP_MISTAKES,
    inputs=[
        ([(1.0, 1, 1.0, True)], [0.0, 0.0], 0.5),
        ([(1.0, 1, 0.0, False)], [0.0, 8.0], 0.5),
        ([(1.0, 1, 0.0, True)], [0.0, 8.0], 0.5),
        ([(0.75, 0, 4.0, False), (0.25, 1, 0.0, False)], [0.0, 0.0], 0.5),
        ([(0.6, 2, 1.0, True), (0.3, 0, -2.0, False), (0.1, 0, 5.0, False)], [3, 5, 7], 0.5),
        ([(0.5, 1, 2.0, False), (0.5, 2, -1.0, False)], [3, 5, 7, 11], 0.5),
    ],
)
def action_value(
    on: Switches, outcomes: Sequence[Outcome], values: Sequence[float], gamma: float
) -> float:
    total = 0.0
    for probability, next_state, reward, done in outcomes:
        future = 0.0 if done and "terminal-leak" not in on else values[next_state]
        if done and "goal-counted-twice:reward-again" in on:
            future += reward
        if "discounts-reward" in on:
            reward *= gamma
        worth = reward + (future if "missing-discount" in on else gamma * future)
        if "ignores-probabilities" in on:
            probability = 1 / len(outcomes) if "ignores-probabilities:mean" in on else 1
        total += probability * worth
    return total


TOLERANCE = 1e-9
SLOW_VALUE = 0.05 / (1 - 0.95 * 0.95)  # of the last probe, which takes some 170 sweeps
MOST_SWEEPS = 450  # enough for every probe; a wrong solution's values may grow without end


def _backup(
    on: Switches, actions: Mapping[str, Sequence[Outcome]], values: list[float], gamma: float
) -> float:
    worths = [action_value(on, each, values, gamma) for each in actions.values()]
    if "averages-actions" in on:
        return sum(worths) / len(worths)
    return max(0.0, *worths) if "best-starts-at-zero" in on else max(worths)


def _world(*model: Mapping[str, Sequence[Outcome]], gamma: float = 0.5) -> Probe:
    given = f"gamma={gamma}, tolerance={TOLERANCE:g} and the model {list(model)}"
    return call(list(model), gamma, TOLERANCE, given=given)


def _falls_short(seen: Sequence[Any]) -> bool:
    """It is right where two sweeps are enough, and only part of the way there on the slow world."""
    return seen[:3] == [[1, 0], [4, 8, 0], [2, 8, 0]] and 0.05 < seen[-1][0] < SLOW_VALUE - 1e-6


BEST_STARTS_AT_ZERO = Mistake(
    "best-starts-at-zero",
    "Your search for the best action starts from 0, as if doing nothing were on offer. When every "
    "action costs something, the best is the one that costs least.",
)


@EXERCISE.task(
    replace(GOAL_COUNTED_TWICE, forms=("goal-worth-one", "reward-again")),
    Mistake(
        "one-sweep",
        "You stop after a single sweep, as if the values had settled. A sweep carries value only "
        "one step further, so it takes many.",
        praise="You sweep until the values settle.",
        forms=("aliased", "no-loop"),
    ),
    Mistake(
        "signed-change",
        "Your stopping test sees change in one direction only. While the values move the other way "
        "it reports no change, and you stop far too soon.",
        praise="Your stopping test notices values that fall as well as values that rise.",
        forms=("rises", "falls"),
    ),
    Mistake(
        "stops-too-soon",
        "You stop while the values are still moving by more than `tolerance`. A world with long "
        "episodes needs many sweeps.",
        sign=_falls_short,
        slips=("number", "variable", "function", "keyword"),
    ),
    *BACKUP_MISTAKES,
    Mistake(
        "averages-actions",
        "You average over the actions, which values an agent that picks at random. Chance chooses "
        "the outcome, but the agent chooses the action.",
    ),
    BEST_STARTS_AT_ZERO,
    Mistake(
        "integer-table",
        "Your values are always whole numbers: whatever is stored in your table loses its "
        "fraction.",
    ),
    inputs=[
        _world({"go": [(1.0, 1, 1.0, True)]}, {}),
        _world({"go": [(1.0, 1, 0.0, False)]}, {"go": [(1.0, 2, 8.0, True)]}, {}),
        _world({"go": [(1.0, 1, 2.0, True)]}, {"go": [(1.0, 2, 8.0, True)]}, {}),
        _world({"go": [(1.0, 2, 8.0, True)]}, {"go": [(1.0, 0, 2.0, True)]}, {}),
        _world({"low": [(1.0, 1, 2.0, True)], "high": [(1.0, 1, 6.0, True)]}, {}),
        _world({"go": [(1.0, 1, -4.0, True)]}, {}),
        _world({"go": [(1.0, 2, -4.0, True)]}, {"go": [(1.0, 2, 2.0, True)]}, {}),
        _world({"try": [(0.25, 0, 0.0, False), (0.75, 1, 7.0, True)]}, {}),
        _world({"try": [(0.25, 0, -1.0, False), (0.75, 1, -2.0, True)]}, {}),
        _world(
            {"try": [(0.3, 0, -1.0, False), (0.7, 1, 0.0, False)], "quit": [(1.0, 2, -9.0, True)]},
            {"try": [(0.2, 0, -1.0, False), (0.8, 2, -3.0, True)]},
            {},
        ),
        _world({"go": [(1.0, 1, -2.0, True)]}, {"go": [(1.0, 2, -8.0, True)]}, {}),
        # The last state settles first, and the first state last.
        _world(
            {"go": [(1.0, 2, 0.0, False)]},
            {},
            {"go": [(1.0, 3, 0.0, False)]},
            {"go": [(1.0, 1, 8.0, True)]},
        ),
        # Slow to settle while falling, and with no chance in it; it still ends without a discount.
        _world({"wait": [(1.0, 0, -1.0, False)], "quit": [(1.0, 1, -70.0, True)]}, {}, gamma=0.99),
        _world({"try": [(0.95, 0, 0.0, False), (0.05, 1, 1.0, True)]}, {}, gamma=0.95),
    ],
    styles=("in-place", "backwards", "returns-previous"),
)
def value_iteration(on: Switches, model: Model, gamma: float, tolerance: float) -> list[float]:
    goal = float("goal-counted-twice:goal-worth-one" in on)
    values = [0.0 if actions else goal for actions in model]
    in_place = "in-place" in on or "one-sweep:aliased" in on
    order = range(len(model))[:: -1 if "backwards" in on else 1]
    for _ in range(100 if "stops-too-soon" in on else MOST_SWEEPS):
        old = list(values)
        for state in order:
            if model[state]:
                values[state] = _backup(on, model[state], values if in_place else old, gamma)
            if "integer-table" in on:
                values[state] = int(values[state])
        changes = [values[state] - old[state] for state in order]
        if "signed-change:rises" in on:
            change = max(changes)
        elif "signed-change:falls" in on:
            change = -min(changes)
        else:
            change = max(map(abs, changes))
        if change < tolerance or "one-sweep" in on:
            return old if "returns-previous" in on and "one-sweep" not in on else values
    return values


@EXERCISE.task(
    Mistake(
        "drops-ties",
        "You report one action where several are equally good, so the order of the table decides "
        "what looks best.",
        praise="You report every action that ties for best.",
    ),
    Mistake(
        "exact-ties",
        "Two sums that are equal on paper can differ in a float's last digit, and you let that "
        "digit break the tie.",
    ),
    BEST_STARTS_AT_ZERO,
    inputs=[
        ({"THRUST": 0.5, "JUMP": 0.75}, TOLERANCE),
        ({"THRUST": 0.5, "JUMP": 0.5}, TOLERANCE),
        ({"THRUST": 0.3, "JUMP": 0.1 + 0.2}, TOLERANCE),
        ({"THRUST": -1.0, "JUMP": -2.0}, TOLERANCE),
        ({"THRUST": 0.500001, "JUMP": 0.5}, TOLERANCE),
    ],
    read=sorted,
)
def best_actions(on: Switches, action_values: Mapping[str, float], tolerance: float) -> list[str]:
    best = max(action_values.values())
    if "best-starts-at-zero" in on:
        best = max(best, 0.0)
    if "exact-ties" in on:
        tolerance = 0.0
    tied = [action for action, worth in action_values.items() if worth >= best - tolerance]
    if "drops-ties" in on and tied:
        return [max(tied, key=lambda action: action_values[action])]
    return tied


@EXERCISE.prediction("Is JUMP the best action in every state?")
def _jump_is_always_best(run: Run) -> tuple[bool, str]:
    best = zip(run["states"], run["optimal_actions"], strict=True)
    safe = [str(state) for state, actions in best if actions and "JUMP" not in actions]
    happened = f"THRUST is better in these states: {', '.join(safe) or 'none'}."
    return not safe, f"{happened} Near the goal, a JUMP has little to gain."


@EXERCISE.prediction("What is the start worth, to within 0.05?", near, within=0.05)
def _start_value(run: Run) -> tuple[float, str]:
    return run["start_value"], (
        f"It is worth {run['start_value']:.3f}. The goal is certain to be reached, so all that is "
        "lost is lost to the discount."
    )
