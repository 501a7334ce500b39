"""Chapter 2's exercise: the world, TD(0) on its samples, and an honest summary of the error."""

import math
import random
from collections.abc import Callable, Sequence
from statistics import pstdev
from typing import Any

from math_ai_agents.feedback.exercise import (
    Exercise,
    Mistake,
    Prediction,
    Probe,
    Run,
    Switches,
    call,
)
from math_ai_agents.feedback.exercises.ch02.td_prediction import (
    GOAL,
    MISTAKES,
    PROBES,
    td_prediction,
)

ROUNDED = 1e-4  # the tolerance for a result that a learner may have rounded
EPISODES, ALPHA, GAMMA, WINDOW, SEED = 50_000, 0.1, 0.9, 2_000, 0
POLICY = ["JUMP"] * 8 + ["THRUST"] * 2


def _reference_run() -> dict[str, Any]:
    """The chapter's `example`, draw for draw, in less time than numba takes to load."""
    playing = range(GOAL)
    hits, misses = ([hop(frozenset(), s, POLICY[s], u)[0] for s in playing] for u in (0.0, 0.9))
    draw = random.Random(SEED).random
    values, truth = [0.0] * (GOAL + 1), [0.0] * (GOAL + 1)
    records: list[list[float]] = [[] for _ in playing]
    for _ in range(EPISODES):
        state = 0
        while state != GOAL:
            landing = hits[state] if POLICY[state] == "THRUST" or draw() < 0.6 else misses[state]
            values[state] += ALPHA * ((landing == GOAL) + GAMMA * values[landing] - values[state])
            records[state].append(values[state])
            state = landing
    for _ in range(300):  # each sweep shrinks the error by GAMMA
        worth = [(state == GOAL) + GAMMA * value for state, value in enumerate(truth)]
        truth[:GOAL] = [0.6 * worth[hits[s]] + 0.4 * worth[misses[s]] for s in playing]
    errors = [abs(values[state] - truth[state]) for state in playing]
    return {
        "states": list(range(GOAL + 1)),
        "absolute_error": [*errors, 0.0],
        "noise": [*(pstdev(each[-WINDOW:]) for each in records), 0.0],
        "worst_state": errors.index(max(errors)),
        "worst_error": max(errors),
        "least_visited_state": min(playing, key=lambda state: len(records[state])),
    }


EXERCISE = Exercise(2, "TD prediction", light_run=_reference_run)

MISFIRES = {"three": 3, "one": 1, "four": 4, "stays": 0, "upwards": -2}
MOVES = [("THRUST", 0.1), ("THRUST", 0.9)]
MOVES += [("JUMP", u) for u in (0.1, 0.9, 0.45, 0.599, 0.6, 0.0)]
STATES = (5, 0, 1, 2, 3, 4, 6, 7, 8, 9)


def _named(result: Any) -> dict[str, Any]:
    if hasattr(result, "done"):
        result = result.next_state, result.reward, result.done
    next_state, reward, done = result
    return {"next_state": next_state, "reward": reward, "done": done}


@EXERCISE.task(
    Mistake(
        "misfire-distance",
        "A misfire drops the ship two states. Any other distance is a different world, so even a "
        "perfect learner would settle on other values than the chapter's.",
        praise="A misfire drops the ship the right distance.",
        forms=(*MISFIRES, "restart"),
    ),
    Mistake(
        "no-floor",
        "A misfire near the start should leave the ship at 0. Python hides this one: a negative "
        "state indexes a table from its far end, so the states beside the goal leak into the start "
        "without any error.",
        praise="The ship never falls below state 0.",
        forms=("negative", "bounces", "wraps", "min-for-max"),
    ),
    Mistake(
        "misplaced-floor",
        "The ship never goes below 0, but a misfire near the start must reach 0 itself.",
        forms=("stays", "one"),
    ),
    Mistake(
        "no-ceiling",
        "There is no state beyond 10. A JUMP that would overshoot lands on the goal, and is paid "
        "like any other arrival.",
        praise="A JUMP past the goal lands on it.",
        forms=("overshoots", "misses-goal"),
    ),
    Mistake(
        "jump-odds",
        "A JUMP succeeds for the draws below 0.6 and for no others. With another rule, the same "
        "random numbers give different episodes.",
        forms=("reversed", "above", "upper-end", "four-in-ten", "even", "inclusive"),
    ),
    Mistake(
        "thrust-can-fail",
        "THRUST is the safe action: the draw has no say in it.",
        forms=("stays", "misfires"),
    ),
    Mistake(
        "wrong-reward",
        "Arriving at the goal pays 1 and nothing else pays or costs anything. It is the discount "
        "that makes a quick arrival better.",
        forms=("step-cost", "never-paid"),
    ),
    Mistake("never-done", "Reaching the goal ends the episode; without that, it never stops."),
    Mistake("result-order", "The order is next_state, reward, done. Yours has the reward first."),
    inputs=[(state, *move) for move in MOVES for state in STATES],
    read=_named,
)
def hop(on: Switches, state: int, action: str, u: float) -> tuple[Any, float, bool]:
    succeeds = u < 0.6
    if "jump-odds:reversed" in on:
        succeeds = u >= 0.6
    elif "jump-odds:above" in on:
        succeeds = u > 0.6
    elif "jump-odds:upper-end" in on:
        succeeds = u > 0.4
    elif "jump-odds:four-in-ten" in on:
        succeeds = u < 0.4
    elif "jump-odds:even" in on:
        succeeds = u < 0.5
    elif "jump-odds:inclusive" in on:
        succeeds = u <= 0.6

    thrusts = action == "THRUST"
    if thrusts and (succeeds or "thrust-can-fail:misfires" not in on):
        landing = state + 1 if succeeds or "thrust-can-fail" not in on else state
    elif succeeds:
        landing = state + 3
    elif "misfire-distance:restart" in on:
        landing = 0
    else:
        landing = state - next((d for n, d in MISFIRES.items() if f"misfire-distance:{n}" in on), 2)

    next_state = landing
    if "no-floor:min-for-max" in on:
        next_state = landing if thrusts or succeeds else min(landing, 0)
    elif landing < 0 and "no-floor:negative" not in on:
        next_state = -landing if "no-floor:bounces" in on else 0
        if "no-floor:wraps" in on:
            next_state = landing % 11
        elif "misplaced-floor:stays" in on:
            next_state = state
    if "misplaced-floor:one" in on and "no-floor" not in on and not (thrusts or succeeds):
        next_state = max(next_state, 1)
    if "no-ceiling" not in on:
        next_state = min(next_state, 10)
    done = next_state == 10 if "no-ceiling:misses-goal" in on else next_state >= 10
    reward = float(done)
    if "wrong-reward:step-cost" in on and not done:
        reward = -1.0
    elif "wrong-reward:never-paid" in on:
        reward = 0.0
    done = done and "never-done" not in on
    return (reward, next_state, done) if "result-order" in on else (next_state, reward, done)


EXERCISE.task(*MISTAKES, inputs=PROBES, tolerance=ROUNDED)(td_prediction)

TRUE_VALUES = [0.5] * 10 + [0.0]


def _by_state(on: Switches, summary: Callable[..., float], rows: list[list[float]]) -> Any:
    if "wrong-axis:none" in on:
        return summary(on, [each for row in rows for each in row])
    return [summary(on, row) for row in (zip(*rows, strict=True) if "wrong-axis" in on else rows)]


def _mean(numbers: Sequence[float]) -> float:
    return sum(numbers) / len(numbers)


def _bias(on: Switches, errors: list[float]) -> float:
    if "bias-of-last-table" in on:
        errors = errors[-1:]
    if "absolute-bias:of-each" in on:
        return _mean([abs(error) for error in errors])
    return abs(_mean(errors)) if "absolute-bias:of-the-mean" in on else _mean(errors)


def _noise(on: Switches, errors: list[float]) -> float:
    if "signed-errors-cancel:mean-deviation" in on:
        return 0.0
    if "signed-errors-cancel:mean-error" in on:
        return _mean(errors)
    if "signed-errors-cancel:size-of-mean-error" in on:
        return abs(_mean(errors))
    if on & {"noise-includes-bias:absolute-errors", "noise-includes-bias:mean-size"}:
        errors = [abs(error) for error in errors]
    if "noise-includes-bias:mean-size" in on:
        return _mean(errors)
    centre = 0.0 if "noise-includes-bias:root-mean-square" in on else _mean(errors)
    squares = sum((error - centre) ** 2 for error in errors)
    variance = squares / (len(errors) - ("sample-deviation" in on))
    return variance if "variance-not-spread" in on else math.sqrt(variance)


def _score(on: Switches, errors: list[float]) -> float:
    """The signed error by which a state competes to be the worst."""
    if "not-last-table:average" in on:
        return _mean(errors)
    if "not-last-table:any" in on:
        return max(errors, key=abs)
    return errors[0] if "not-last-table:first" in on else errors[-1]


def _fields(result: Any) -> dict[str, Any]:
    found = result if hasattr(result, "keys") else vars(result)
    return {key: found[key] for key in ("bias", "noise", "worst_state", "worst_error")}


def _history(columns: dict[int, list[float]]) -> Probe:
    """A history in which only the given states differ from their true values."""
    count = len(next(iter(columns.values())))
    history = [
        [
            columns[state][n] if state in columns else truth
            for state, truth in enumerate(TRUE_VALUES)
        ]
        for n in range(count)
    ]
    moving = "; ".join(f"state {state} reads {values}" for state, values in columns.items())
    given = f"true values of 0.5 (0 at the goal) and {count} tables, exact except that {moving}"
    return call(history, TRUE_VALUES, given=given, read=_fields)


@EXERCISE.task(
    Mistake(
        "signed-errors-cancel",
        "You kept the errors' signs where their size was wanted. Undershoots then offset "
        "overshoots, or count as small, and an estimate that is far off looks fine. Only the bias "
        "should keep its sign.",
        praise="You measure an error by its size, so undershoots cannot hide.",
        forms=(
            "largest-overshoot",
            "largest-undershoot",
            "keeps-sign",
            "mean-over-states",
            "mean-deviation",
            "mean-error",
            "size-of-mean-error",
        ),
    ),
    Mistake(
        "variance-not-spread",
        "Your noise is a variance, in squared units. For errors below 1 that looks far smaller "
        "than the scatter really is, and it cannot be compared with the bias.",
        praise="Your noise is a standard deviation, in the same units as the values.",
    ),
    Mistake(
        "noise-includes-bias",
        "Noise is how far the signed errors scatter about their own mean. Yours measures them from "
        "0, or drops their signs first, so it mixes up being off with being unsteady.",
        forms=("root-mean-square", "absolute-errors", "mean-size"),
    ),
    Mistake(
        "absolute-bias",
        "Bias says which way an estimate leans, so it keeps its sign, and overshoots are meant to "
        "offset undershoots in it.",
        forms=("of-each", "of-the-mean"),
    ),
    Mistake("bias-sign", "An estimate above the truth has a positive bias. Yours is reversed."),
    Mistake(
        "bias-of-last-table",
        "One table's error is mostly luck. Bias is what remains over the whole history.",
    ),
    Mistake("bias-of-values", "You average the values. Bias is the average of their errors."),
    Mistake(
        "wrong-axis",
        "Bias and noise have one number for each state, taken over that state's history. You mix "
        "the states together: check the axis.",
        forms=("by-table", "none"),
    ),
    Mistake(
        "not-last-table",
        "The worst state and its error describe the last table, the one you would act on.",
        forms=("average", "first", "any"),
    ),
    inputs=[
        _history({2: [0.3, 0.7]}),
        _history({2: [0.6, 0.6], 6: [0.7, 0.1]}),
        _history({1: [0.95, 0.8, 0.55], 4: [0.2, 0.3, 0.35], 7: [0.45, 0.6, 0.75]}),
        _history({0: [0.4, 0.62, 0.31, 0.13], 5: [1.3, 0.1, 0.5, 0.58], 9: [0.8, 0.7, 0.9, 0.76]}),
    ],
    styles=("sample-deviation",),
    tolerance=ROUNDED,
)
def error_summary(
    on: Switches, history: Sequence[Sequence[float]], true_values: Sequence[float]
) -> dict[str, Any]:
    sign = -1 if "bias-sign" in on else 1
    errors = [
        [sign * (table[state] - truth) for table in history]
        for state, truth in enumerate(true_values)
    ]
    scores = [_score(on, each) for each in errors]
    if "signed-errors-cancel:largest-overshoot" in on:
        worst = max(range(len(scores)), key=lambda state: scores[state])
    elif "signed-errors-cancel:largest-undershoot" in on:
        scores = [-score for score in scores]
        worst = max(range(len(scores)), key=lambda state: scores[state])
    else:
        worst = max(range(len(scores)), key=lambda state: abs(scores[state]))
    worst_error = scores[worst] if "signed-errors-cancel:keeps-sign" in on else abs(scores[worst])
    if "signed-errors-cancel:mean-over-states" in on:
        worst_error = abs(_mean(scores))
    biased = (
        [list(each) for each in zip(*history, strict=True)] if "bias-of-values" in on else errors
    )
    return {
        "bias": _by_state(on, _bias, biased),
        "noise": _by_state(on, _noise, errors),
        "worst_state": worst,
        "worst_error": worst_error,
    }


ZERO = 1e-6  # an error this small counts as gone


@EXERCISE.prediction("Does the error reach zero?")
def _reaches_zero(run: Run) -> tuple[bool, str]:
    vanished = run["worst_error"] < ZERO
    happened = f"At the end of the reference run the worst error is {run['worst_error']:.3f}."
    if not vanished:
        happened += " However long it runs, each new sample moves a value by a fixed share."
    return vanished, happened


def _worst_state(answer: Any, run: Run) -> tuple[bool | None, str]:
    """One run's worst state is partly luck, so the likeliest one is a right answer too."""
    states, worst, rarest = run["states"], run["worst_state"], run["least_visited_state"]
    named = {str(state): state for state in states} | {"least-visited": rarest}
    said = named.get("-".join(str(answer).lower().removesuffix(".0").replace("_", " ").split()))
    if said is None:
        return None, 'Answer with a state\'s number, or "least-visited".'
    noise = dict(zip(states, run["noise"], strict=True))
    noisiest = max(states, key=lambda state: noise[state])
    happened = (
        f"In the reference run state {worst} is worst, off by {run['worst_error']:.3f}; over many "
        f"runs it is most often the noisiest, state {noisiest}. Either is a right answer. "
        f"The least-visited state is {rarest}, off by "
        f"{run['absolute_error'][states.index(rarest)]:.3f}: lasting scatter comes from how much "
        "a state's outcomes disagree, not from how rarely it is seen."
    )
    return said in (worst, noisiest), happened


EXERCISE.predictions.append(Prediction("P2", "Which state is worst?", _worst_state))
