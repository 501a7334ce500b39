"""`error_summary(history, true_values)`: bias, noise and the worst state."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from math_ai_agents.feedback.exercise import Mistake, Probe, Switches, Task, call

TRUE_VALUES = [0.5] * 10 + [0.0]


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


def _probe(columns: dict[int, list[float]]) -> Probe:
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


TASK = Task(
    name="error_summary",
    implementation=error_summary,
    styles=("sample-deviation",),
    tolerance=1e-4,  # a learner may round the result
    probes=[
        _probe({2: [0.3, 0.7]}),
        _probe({2: [0.6, 0.6], 6: [0.7, 0.1]}),
        _probe({1: [0.95, 0.8, 0.55], 4: [0.2, 0.3, 0.35], 7: [0.45, 0.6, 0.75]}),
        _probe({0: [0.4, 0.62, 0.31, 0.13], 5: [1.3, 0.1, 0.5, 0.58], 9: [0.8, 0.7, 0.9, 0.76]}),
    ],
    mistakes=[
        Mistake(
            "signed-errors-cancel",
            "You kept the errors' signs where their size was wanted. Undershoots then offset "
            "overshoots, or count as small, and an estimate that is far off looks fine. Only the "
            "bias should keep its sign.",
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
            "Your noise is a variance, in squared units. For errors below 1 that looks far "
            "smaller than the scatter really is, and it cannot be compared with the bias.",
            praise="Your noise is a standard deviation, in the same units as the values.",
        ),
        Mistake(
            "noise-includes-bias",
            "Noise is how far the signed errors scatter about their own mean. Yours measures them "
            "from 0, or drops their signs first, so it mixes up being off with being unsteady.",
            forms=("root-mean-square", "absolute-errors", "mean-size"),
        ),
        Mistake(
            "absolute-bias",
            "Bias says which way an estimate leans, so it keeps its sign, and overshoots are meant "
            "to offset undershoots in it.",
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
            "Bias and noise have one number for each state, taken over that state's history. You "
            "mix the states together: check the axis.",
            forms=("by-table", "none"),
        ),
        Mistake(
            "not-last-table",
            "The worst state and its error describe the last table, the one you would act on.",
            forms=("average", "first", "any"),
        ),
    ],
)
