"""Chapter 2's exercise: the world, TD(0) on its samples, and an honest summary of the error."""

import random
from statistics import pstdev
from typing import Any

from math_ai_agents.feedback.exercise import Exercise, Prediction, Run
from math_ai_agents.feedback.exercises.ch02 import error_summary, hop, td_prediction
from math_ai_agents.feedback.exercises.ch02.td_prediction import GOAL

ZERO = 1e-6  # an error this small counts as gone
EPISODES, ALPHA, GAMMA, WINDOW, SEED = 50_000, 0.1, 0.9, 2_000, 0
POLICY = ["JUMP"] * 8 + ["THRUST"] * 2


def reference_run() -> dict[str, Any]:
    """The chapter's `example`, draw for draw, in less time than numba takes to load."""
    playing = range(GOAL)
    hits, misses = ([hop.hop(frozenset(), s, POLICY[s], u)[0] for s in playing] for u in (0.0, 0.9))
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


TASKS = [hop.TASK, td_prediction.TASK, error_summary.TASK]
EXERCISE = Exercise(2, "TD prediction", TASKS, light_run=reference_run)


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
