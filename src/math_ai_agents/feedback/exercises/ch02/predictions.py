"""Verdicts on chapter 2's two predictions, from the chapter's reference run."""

from collections.abc import Mapping
from typing import Any

from math_ai_agents.feedback.exercise import Prediction, yes_or_no

ZERO = 1e-6  # an error this small counts as gone


def _reaches_zero(answer: Any, run: Mapping[str, Any]) -> tuple[bool | None, str]:
    said, vanished = yes_or_no(answer), run["worst_error"] < ZERO
    if said is None:
        return None, "Answer True or False."
    happened = f"At the end of the reference run the worst error is {run['worst_error']:.3f}."
    if not vanished:
        happened += " However long it runs, each new sample moves a value by a fixed share."
    return said == vanished, happened


def _worst_state(answer: Any, run: Mapping[str, Any]) -> tuple[bool | None, str]:
    """One run's worst state is partly luck, so the likeliest one is a right answer too."""
    states, worst, rarest = run["states"], run["worst_state"], run["least_visited_state"]
    named = {str(state): state for state in states} | {"least-visited": rarest}
    said = named.get("-".join(str(answer).lower().removesuffix(".0").replace("_", " ").split()))
    if said is None:
        return None, 'Answer with a state\'s number, or "least-visited".'
    noise = dict(zip(states, run["exact_noise"], strict=True))
    noisiest = max(states, key=lambda state: noise[state] or 0)
    happened = (
        f"In the reference run state {worst} is worst, off by {run['worst_error']:.3f}; over many "
        f"runs it is most often the noisiest, state {noisiest}. Either is a right answer. "
        f"The least-visited state is {rarest}, off by "
        f"{run['absolute_error'][states.index(rarest)]:.3f}: lasting scatter comes from how much "
        "a state's outcomes disagree, not from how rarely it is seen."
    )
    return said in (worst, noisiest), happened


PREDICTIONS = [
    Prediction("P1", "Does the error reach zero?", _reaches_zero),
    Prediction("P2", "Which state is worst?", _worst_state),
]
