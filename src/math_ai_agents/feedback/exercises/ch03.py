"""Chapter 3's exercise: a sigmoid's slope, a backward pass, a batch loss and a TD step."""

from dataclasses import replace
from typing import Any

import numpy as np

from math_ai_agents.feedback.exercise import Exercise, Mistake, Run, Switches, arrays

EXERCISE = Exercise(3, "a neural network by hand")


def _sigmoid(z: Any) -> Any:
    return 1 / (1 + np.exp(-z))


TWICE = Mistake(
    "sigmoid-applied-twice",
    "The sigmoid was applied to a number that had been through it already. At a net input of 0 "
    "that gives a slope of 0.235, where the true one is 0.25. Check whether your slope expects a "
    "net input or an output, and what you hand it.",
    praise="Your slope applies the sigmoid exactly once.",
)
OF_NET_INPUT = Mistake(
    "slope-of-net-input",
    "The short formula for the slope is in terms of the unit's output. You gave it the net input.",
)


@EXERCISE.task(TWICE, OF_NET_INPUT, inputs=[0.0, 2.0, -0.7])
def sigmoid_slope(on: Switches, z: Any) -> Any:
    if "slope-of-net-input" in on:
        return z * (1 - z)
    y = _sigmoid(_sigmoid(z)) if "sigmoid-applied-twice" in on else _sigmoid(z)
    return y * (1 - y)


def _in_layer(on: Switches, layer: str) -> Switches:
    confined = on & {f"{TWICE.id}:hidden", f"{TWICE.id}:output"}
    return on - {TWICE.id} if confined and f"{TWICE.id}:{layer}" not in on else on


CLIMBS = Mistake("climbs-the-loss", "Your step has the right size and the wrong sign.")
NO_SLOPE = (
    "A weight changes a unit's net input, and the output follows only as steeply as the sigmoid "
    "rises there. That link of the chain rule is missing."
)


def _layers(result: Any) -> dict[str, Any]:
    w1, w2 = result
    return {"w1": w1, "w2": w2}


W1, W2 = [[0.5, -1], [1.5, 0.25]], [[1, -2], [0.5, 3]]


@EXERCISE.task(
    Mistake(
        "updated-weights-in-backward-pass",
        "You changed the output weights, and then passed the blame through the new ones. A "
        "gradient describes the network that made the error.",
        praise="You find every delta before any weight moves.",
    ),
    replace(TWICE, forms=("both", "hidden", "output")),
    OF_NET_INPUT,
    Mistake(
        "missing-transpose",
        "Blame travels backwards, so a hidden unit needs the weights that leave it. You used a row "
        "of w2, which holds the weights that enter an output.",
    ),
    Mistake("missing-slope", NO_SLOPE, forms=("hidden", "output", "both")),
    CLIMBS,
    inputs=[
        arrays([[0]], [[2]], [1], [0], 1.0),
        arrays(W1, W2, [1, 2], [0, 1], 2.0),
        arrays([[1, -0.5, 0.2], [0.3, 0.8, -1]], W2, [0.4, -1, 2], [0.9, 0.2], 3.0),
    ],
    read=_layers,
)
def train_step(on: Switches, w1: Any, w2: Any, x: Any, target: Any, rate: float) -> Any:
    if "climbs-the-loss" in on:
        rate = -rate
    hidden = _sigmoid(w1 @ x)
    output_delta = _sigmoid(w2 @ hidden) - target
    if not {"missing-slope:output", "missing-slope:both"} & on:
        output_delta = output_delta * sigmoid_slope(_in_layer(on, "output"), w2 @ hidden)
    new_w2 = w2 - rate * np.outer(output_delta, hidden)
    back = new_w2 if "updated-weights-in-backward-pass" in on else w2
    hidden_delta = (back if "missing-transpose" in on else back.T) @ output_delta
    if not {"missing-slope:hidden", "missing-slope:both"} & on:
        hidden_delta = hidden_delta * sigmoid_slope(_in_layer(on, "hidden"), w1 @ x)
    return w1 - rate * np.outer(hidden_delta, x), new_w2


@EXERCISE.task(
    Mistake(
        "column-minus-row",
        "Shape (n, 1) less shape (n,) is an n × n matrix, so every output was compared with every "
        "target. Even perfect outputs then have a loss.",
        praise="You pair each output with its own target.",
        forms=("mean", "over-n"),
    ),
    Mistake("missing-half", "Each example's loss is half its squared error."),
    Mistake("sum-not-mean", "Your loss grows with the batch. It should be the average."),
    inputs=[arrays([[1], [3]], [1, 3]), arrays([[0.5], [2], [-1]], [1, 4, 0.3])],
)
def batch_loss(on: Switches, outputs: Any, targets: Any) -> float:
    errors = (outputs if "column-minus-row" in on else outputs[:, 0]) - targets
    total = np.sum(errors**2) / (1 if "missing-half" in on else 2)
    if "sum-not-mean" in on:
        return total
    return total / (len(targets) if "column-minus-row:over-n" in on else errors.size)


@EXERCISE.task(
    Mistake(
        "gradient-through-target",
        "You differentiated the target too, so the next state's value is dragged towards this "
        "one's. TD holds the target still.",
        praise="You hold the TD target still.",
    ),
    Mistake("terminal-bootstrap", "Nothing follows the last step of an episode."),
    Mistake("missing-slope", NO_SLOPE),
    TWICE,
    OF_NET_INPUT,
    CLIMBS,
    inputs=[
        arrays([0, 0], [1, 0], 1.0, [0, 1], False, 1.0, 0.5),
        arrays([0.5, -1], [1, 2], 1.0, [2, 0.5], True, 0.5, 0.9),
        arrays([0.7, 0.2], [2, -1], -0.4, [1, 3], False, 0.8, 0.6),
    ],
)
def td_step(
    on: Switches, w: Any, x: Any, reward: float, next_x: Any, done: bool, alpha: float, gamma: float
) -> Any:
    def gradient(features: Any) -> Any:
        return features * (1 if "missing-slope" in on else sigmoid_slope(on, w @ features))

    ahead = 0 if done and "terminal-bootstrap" not in on else gamma
    error = reward + ahead * _sigmoid(w @ next_x) - _sigmoid(w @ x)
    direction = gradient(x) - ahead * gradient(next_x) * ("gradient-through-target" in on)
    return w + alpha * error * direction * (-1 if "climbs-the-loss" in on else 1)


@EXERCISE.prediction("Does the network beat the table on seen states?")
def _seen_states(run: Run) -> tuple[bool, str]:
    seen = run["errors"][0]
    return seen["network"] < seen["table"], (
        f"On seen states the network's error is {seen['network']:.3f}, and the table's "
        f"{seen['table']:.3f}. A table believes each state's one or two samples completely."
    )


@EXERCISE.prediction("Is its error more than twice as large on unseen states?")
def _unseen_states(run: Run) -> tuple[bool, str]:
    seen, unseen = (row["network"] for row in run["errors"][:2])
    return unseen > 2 * seen, (
        f"It is {unseen:.3f} against {seen:.3f}. Most unseen states lie between seen ones."
    )
