"""Chapter 6's exercise: SARSA online, Q-learning on a recording, and the other two targets."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from itertools import cycle
from typing import Any

from math_ai_agents.feedback.exercise import (
    Exercise,
    Mistake,
    Probe,
    Run,
    Runaway,
    Switches,
    least,
)

EXERCISE = Exercise(6, "TD control", run={"learners": ["sarsa", "q-learning"]})

Table = list[list[float]]
Outcome = tuple[int, float, bool, bool]  # next state, reward, terminated, truncated

SPARE_STEPS = 50  # answered after a recording has run out, before giving up on the learner
TABLE = [[1.0, -3.0, 6.0], [20.0, 10.0, 40.0], [-8.0, -16.0, -4.0]]


def _has_future(on: Switches, terminated: bool, truncated: bool) -> bool:
    if truncated and "truncation-as-termination" in on:
        return False
    return not terminated or "terminal-bootstrap" in on


def _update(on: Switches, old: float, reward: float, future: float, *rates: float) -> float:
    alpha, gamma = rates
    return old + alpha * (reward + (1 if "missing-discount" in on else gamma) * future - old)


def _episode(
    recording: Sequence[Outcome], choices: Sequence[int], *rates: float, shift: int = 0
) -> Probe:
    """A probe whose `step` and `choose` play back recordings."""

    def run(learner: Callable[..., Any]) -> dict[str, Any]:
        taken: list[str] = []
        upcoming = cycle(choices)

        def step(state: int, action: int) -> Outcome:
            if len(taken) >= len(recording) + SPARE_STEPS:
                raise Runaway("went on calling step long after the episode had ended")
            taken.append(f"action {action} at {state}")
            return (
                recording[len(taken) - 1] if len(taken) <= len(recording) else (0, 0, True, False)
            )

        q = learner(
            step, lambda state: (next(upcoming) + shift * state) % 3, deepcopy(TABLE), *rates
        )
        return {"steps taken": taken, "q": q}

    chosen = "the state's own number" if shift else f"{choices} in turn"
    return Probe(
        f"q={TABLE}, alpha={rates[0]}, gamma={rates[1]}, a choose that returns {chosen}, "
        f"and a step that returns {', '.join(map(str, recording))}",
        run,
    )


# Both learners can go wrong in these ways.
TARGET_MISTAKES = [
    Mistake(
        "truncation-as-termination",
        "A time limit stops the episode, but the next state is worth as much as ever. You value it "
        "at 0, which teaches the agent that the world may end at any step.",
        praise="An episode that is only cut short keeps its future.",
    ),
    Mistake(
        "terminal-bootstrap",
        "Nothing follows a terminated step, and its next state means nothing. You still count it.",
        praise="Nothing is added after an episode has ended.",
    ),
    Mistake("missing-discount", "The next state's value reaches your target at full strength."),
]


@EXERCISE.task(
    Mistake(
        "sarsa-chooses-twice",
        "You update with one next action, then ask again and take another. SARSA's target is the "
        "action that is really taken, so one choice serves for both.",
        praise="The action in your target is the one that you then take.",
        forms=("each-turn", "also-before-the-loop"),
    ),
    Mistake(
        "sarsa-takes-max",
        "Your target is the next state's best action. That is Q-learning: it values a policy that "
        "never explores, and so walks along the edge.",
        praise="Your target counts the cost of exploring.",
    ),
    Mistake(
        "sarsa-reuses-action",
        "You read the next state at the action just taken. It has an action of its own.",
    ),
    Mistake(
        "keeps-first-action",
        "You move on to the next state but not to its action, so the first is taken for ever.",
    ),
    *TARGET_MISTAKES,
    Mistake("plays-past-cut", "You play on after the time limit. Either flag stops the episode."),
    inputs=[
        _episode([(1, 1, False, True)], [0, 1, 2], 1.0, 0.9),
        _episode([(1, 1, True, False)], [0, 1, 2], 1.0, 0.9),
        _episode([(1, 0, False, False), (2, 8, True, False)], [0, 1, 2], 0.5, 0.5),
        _episode([(1, 1, True, True)], [0, 1, 2], 1.0, 0.9),
        _episode(
            [
                (2, 3, False, False),
                (2, -7, False, False),
                (1, 5, False, False),
                (0, 2, False, True),
            ],
            [2, 0, 1, 1, 0, 2, 0],
            0.3,
            0.8,
        ),
        _episode([(2, 3, False, False), (1, -2, False, True)], [0], 0.5, 0.9, shift=1),
    ],
)
def sarsa(
    on: Switches,
    step: Callable[[int, int], Outcome],
    choose: Callable[[int], int],
    q: Table,
    alpha: float,
    gamma: float,
) -> Table:
    state, action = 0, choose(0)
    if "sarsa-chooses-twice:also-before-the-loop" in on:
        action = choose(0)
    while True:
        next_state, reward, terminated, truncated = step(state, action)
        next_action = choose(next_state)
        future = q[next_state][action if "sarsa-reuses-action" in on else next_action]
        future = max(q[next_state]) if "sarsa-takes-max" in on else future
        future *= _has_future(on, terminated, truncated)
        q[state][action] = _update(on, q[state][action], reward, future, alpha, gamma)
        if terminated or (truncated and "plays-past-cut" not in on):
            return q
        state = next_state
        if "keeps-first-action" not in on:
            action = choose(state) if "sarsa-chooses-twice" in on else next_action


@EXERCISE.task(
    *TARGET_MISTAKES,
    Mistake(
        "argmax-not-max",
        "Your target holds the number of the best action, where its value belongs.",
    ),
    Mistake(
        "max-at-wrong-state",
        "You take the best value of the state just left. The future begins at the next one.",
    ),
    Mistake(
        "max-starts-at-zero",
        "Where every action has a negative value, your best is 0, which none of them offers.",
    ),
    inputs=[
        ([(0, 0, 1, 1, False, False)], TABLE, 1.0, 0.9),
        ([(0, 0, 1, 1, False, True)], TABLE, 1.0, 0.9),
        ([(0, 0, 1, 1, True, False)], TABLE, 1.0, 0.9),
        ([(0, 0, 1, 1, True, True)], TABLE, 1.0, 0.9),
        ([(0, 0, 1, 2, False, False)], TABLE, 1.0, 0.9),
        (
            [(2, 1, 30, 0, False, True), (2, 2, 5, 0, True, False), (0, 1, 0, 2, False, False)],
            TABLE,
            0.5,
            0.9,
        ),
        ([(2, 0, 1, 1, False, False)], TABLE, 0.5, 0.9),
    ],
)
def q_learning(on: Switches, steps: Sequence[Any], q: Table, alpha: float, gamma: float) -> Table:
    for state, action, reward, next_state, terminated, truncated in steps:
        row = q[state if "max-at-wrong-state" in on else next_state]
        future = max(0, *row) if "max-starts-at-zero" in on else max(row)
        if "argmax-not-max" in on:
            future = row.index(future) if future in row else 0
        future *= _has_future(on, terminated, truncated)
        q[state][action] = _update(on, q[state][action], reward, future, alpha, gamma)
    return q


@EXERCISE.task(
    Mistake(
        "explores-others-only",
        "A random action may happen to be the best one. You share ε among the others alone.",
    ),
    Mistake(
        "ties-counted-twice",
        "Each tied action gets the whole greedy share, so your chances add up to more than 1.",
        praise="Tied actions share the greedy chance.",
    ),
    Mistake("epsilon-each", "ε is the chance of all random actions together, not of each."),
    Mistake("epsilon-swapped", "ε is the chance of exploring. You made it that of not doing so."),
    inputs=[([0.0, 10.0], 0.2), ([4.0, 4.0, 1.0], 0.3), ([-7.0, -2.0, -90.0], 0.1)],
)
def expected_value(on: Switches, values: Sequence[float], epsilon: float) -> float:
    best, total, count = max(values), sum(values), len(values)
    ties = values.count(best) if "ties-counted-twice" in on else 1
    if "epsilon-swapped" in on:
        epsilon = 1 - epsilon
    if "explores-others-only" in on:
        total, count = total - best, count - 1
    return (1 - epsilon) * ties * best + epsilon * total / (1 if "epsilon-each" in on else count)


@EXERCISE.task(
    Mistake(
        "judges-own-pick",
        "The numbers that pick your action also say what it is worth. Whatever luck made it look "
        "best is then believed, which is the very bias that two tables are for.",
        praise="One table picks the action, and the other values it.",
        forms=("learning", "other", "mean"),
    ),
    Mistake(
        "tables-swapped",
        "The table that is being updated picks, and the other judges. The reverse is also free of "
        "the upward bias, but it is not Double Q-learning.",
    ),
    inputs=[
        ([1.0, 5.0, 2.0], [9.0, -3.0, 4.0]),
        ([-1.0, -6.0, -2.0], [3.0, 8.0, 7.0]),
        ([2.0, 0.5, 3.0, 1.0], [6.0, -4.0, 1.5, 9.0]),
    ],
)
def double_value(on: Switches, learning: Sequence[float], other: Sequence[float]) -> float:
    if "tables-swapped" in on:
        learning, other = other, learning
    if "judges-own-pick:mean" in on:
        return max(a + b for a, b in zip(learning, other, strict=True)) / 2
    if "judges-own-pick" in on:
        return max(other if "judges-own-pick:other" in on else learning)
    return other[learning.index(max(learning))]


def _shortfalls(run: Run, field: str) -> tuple[dict[str, float], str]:
    scores = {each["learner"]: each[field] for each in run["learners"]}
    return {name: -score for name, score in scores.items()}, (
        f"SARSA got {scores['sarsa']:.1f} and Q-learning {scores['q-learning']:.1f}. Q-learning "
        "takes the edge, which is the best way for an agent that has stopped exploring."
    )


@EXERCISE.prediction("Which earns more while learning?", least)
def _while_learning(run: Run) -> tuple[dict[str, float], str]:
    return _shortfalls(run, "earned")


@EXERCISE.prediction("Whose greedy policy is worth more?", least)
def _once_greedy(run: Run) -> tuple[dict[str, float], str]:
    return _shortfalls(run, "greedy_value")
