"""`hop(state, action, u)`: one step of Asteroid Hop."""

from typing import Any

from math_ai_agents.feedback.exercise import Mistake, Switches, Task, calls

MISFIRES = {"three": 3, "one": 1, "four": 4, "stays": 0, "upwards": -2}
MOVES = [("THRUST", 0.1), ("THRUST", 0.9)]
MOVES += [("JUMP", u) for u in (0.1, 0.9, 0.45, 0.599, 0.6, 0.0)]
STATES = (5, 0, 1, 2, 3, 4, 6, 7, 8, 9)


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


def _named(result: Any) -> dict[str, Any]:
    if hasattr(result, "done"):
        result = result.next_state, result.reward, result.done
    next_state, reward, done = result
    return {"next_state": next_state, "reward": reward, "done": done}


TASK = Task(
    name="hop",
    implementation=hop,
    probes=calls("hop", [(state, *move) for move in MOVES for state in STATES], _named),
    mistakes=[
        Mistake(
            "misfire-distance",
            "A misfire drops the ship two states. Any other distance is a different world, so even "
            "a perfect learner would settle on other values than the chapter's.",
            praise="A misfire drops the ship the right distance.",
            forms=(*MISFIRES, "restart"),
        ),
        Mistake(
            "no-floor",
            "A misfire near the start should leave the ship at 0. Python hides this one: a "
            "negative state indexes a table from its far end, so the states beside the goal leak "
            "into the start without any error.",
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
            "There is no state beyond 10. A JUMP that would overshoot lands on the goal, and is "
            "paid like any other arrival.",
            praise="A JUMP past the goal lands on it.",
            forms=("overshoots", "misses-goal"),
        ),
        Mistake(
            "jump-odds",
            "A JUMP succeeds for the draws below 0.6 and for no others. With another rule, the "
            "same random numbers give different episodes.",
            forms=("reversed", "above", "upper-end", "four-in-ten", "even", "inclusive"),
        ),
        Mistake(
            "thrust-can-fail",
            "THRUST is the safe action: the draw has no say in it.",
            forms=("stays", "misfires"),
        ),
        Mistake(
            "wrong-reward",
            "Arriving at the goal pays 1 and nothing else pays or costs anything. It is the "
            "discount that makes a quick arrival better.",
            forms=("step-cost", "never-paid"),
        ),
        Mistake("never-done", "Reaching the goal ends the episode; without that, it never stops."),
        Mistake(
            "result-order", "The order is next_state, reward, done. Yours has the reward first."
        ),
    ],
)
