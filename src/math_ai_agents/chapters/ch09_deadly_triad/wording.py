"""What chapter 9 says about a verdict, and about the sampled runs beside it."""

import numpy as np

from math_ai_agents.chapters.ch09_deadly_triad.experiment import CEILING, Triad
from math_ai_agents.chapters.ch09_deadly_triad.runs import LEARNERS
from math_ai_agents.errors import shown
from math_ai_agents.interval import AtLeast, numeral
from math_ai_agents.reports.wording import counted, error_text
from math_ai_agents.values import Floats

BLOWN_UP = 10  # a run has blown up if its error ends this many times `Triad.scale`, and the rewards
ROUNDING = 1e-9


def _worded(triad: Triad, error: float) -> str:
    if error >= CEILING:
        return "past any floating-point number"
    return error_text(error, ROUNDING * triad.scale)


UNSETTLED = {
    "unstable": "Linear TD diverges here. A has an eigenvalue with real part {least:.3g}, so from "
    "almost every start the expected weights grow without limit. A smaller step size only slows "
    "that down.",
    "circling": "Linear TD does not settle here. A has a purely imaginary eigenvalue, so the "
    "expected weights circle, and any constant step size makes them spiral outwards.",
    "drifting": "Linear TD does not settle here. A has a zero eigenvalue, so nothing pulls the "
    "weights back in one direction, and from almost every start they drift along it for ever.",
    "undecided": "Stability cannot be decided in floating point: some eigenvalues of A are too "
    "small, beside the largest, for their sign to be trusted. Give the features similar sizes, "
    "and drop any that belong only to states that are almost never visited.",
}


def _fate(triad: Triad, alpha: float) -> str:
    found, limit = triad.stability, triad.stability.largest_step
    if not len(triad.updates.states):
        return "No update ever changes the weights, so they stay where they start."
    if found.verdict in UNSETTLED:
        return UNSETTLED[found.verdict].format(least=found.eigenvalues[0].real)
    text = "Linear TD is stable here: for a small enough step size its expected weights converge."
    if found.verdict == "neutral":
        text = (
            "Linear TD is on the edge of stability. A has a zero eigenvalue, so the expected "
            "weights settle, but on values that depend on where they started, and noise can walk "
            "them away."
        )
    if alpha >= limit:
        return (
            f"{text} But α = {alpha:g} is too large: they need it below {numeral(AtLeast(limit))}."
        )
    if alpha > triad.cautious_step:
        return (
            f"{text} Single updates overshoot at this α, as it is above {triad.cautious_step:.3g}."
        )
    return text


def _coverage(triad: Triad) -> str:
    if not triad.uncovered.any():
        return ""
    return (
        f"Whatever it learns is not the target policy's value: the behaviour never tries "
        f"{triad.uncovered.sum():,} of the target's choices, such as "
        f"{triad.world.describe_pair(int(triad.uncovered.argmax()))}."
    )


def _reach(triad: Triad) -> str:
    """A verdict on a few trapped states must not pass for one on the whole world."""
    inside, acting = np.count_nonzero(triad.shares), np.count_nonzero(~triad.world.terminal)
    if triad.independent or not triad.endless or inside == acting:
        return ""
    name = shown(triad.world.states[int(triad.shares.argmax())])
    text = (
        f"This covers only {inside:,} of the {acting:,} states: the behaviour ends up in a loop "
        f"through state {name} that never ends, and the rest stop being updated."
    )
    if triad.classes > 1:
        text += f" That is the least stable of {triad.classes:,} such loops."
    return f"{text} If episodes should restart, mark their last outcomes as terminated."


def _destination(triad: Triad) -> str:
    point = triad.stability.fixed_point
    if triad.true_values is None:
        return "At discount 1 the target policy's rewards go on for ever, so it has no true values."
    least = error_text(triad.best_fit_error, ROUNDING * triad.value_size)
    best = f"The best that these features can do is an error of {least}."
    if point is None:
        return f"{best} TD has no fixed point."
    if 0 < triad.value_size < 1e4 * ROUNDING * triad.scale:
        return (
            f"{best} The starting weights dwarf the true values, so rounding blurs TD's fixed "
            "point. To see it, set `weights` to zeros."
        )
    text = f"{best} TD's fixed point has an error of {_worded(triad, float(triad.error(point)))}"
    return text + (", but it repels." if triad.stability.verdict == "unstable" else ".")


def _frozen(triad: Triad) -> str:
    frozen = triad.features.count - len(triad.stability.eigenvalues)
    return (
        f"No update can move the weights in {frozen:,} of their {triad.features.count:,} "
        "directions. Each gives A a zero eigenvalue, which is harmless."
    ) * bool(frozen)


def blown_up(triad: Triad, final_errors: Floats) -> Floats:
    """[learner] -> the share of runs that blew up."""
    return np.mean(final_errors > BLOWN_UP * max(triad.scale, triad.reward_size), axis=0)


def _samples(triad: Triad, final_errors: Floats, steps: int) -> str:
    medians = np.median(final_errors, axis=0)
    ends = (f"{_worded(triad, e)} for {name}" for name, e in zip(LEARNERS, medians, strict=True))
    measure = "size of the values" if triad.true_values is None else "error"
    text = (
        f"The {measure} starts at {_worded(triad, float(triad.error(triad.start)))}. After "
        f"{counted(steps, 'sampled step')} its median is {', '.join(ends)}."
    )
    if triad.true_values is not None and (share := blown_up(triad, final_errors)[1]):
        text += f" TDC's grew more than tenfold in {share:.0%} of runs: try a smaller α and β."
    return text


def _despite_stability(triad: Triad, final_errors: Floats, alpha: float) -> str:
    found, share = triad.stability, blown_up(triad, final_errors)[0]
    if not share or found.verdict != "stable" or alpha >= found.largest_step:
        return ""
    text = f"Even so, sampled TD's error grew more than tenfold in {share:.0%} of runs."
    if found.fixed_point is not None and triad.error(found.fixed_point) > BLOWN_UP * triad.scale:
        return f"{text} Its fixed point is that far from the truth."
    return (
        f"{text} Its noise is too large for this α: try {min(alpha / 10, triad.cautious_step):.2g}."
    )


def interpretation(triad: Triad, final_errors: Floats, steps: int, alpha: float) -> list[str]:
    verdict = _fate(triad, alpha), _despite_stability(triad, final_errors, alpha)
    return [
        " ".join(filter(None, [*verdict, _coverage(triad), _reach(triad)])),
        f"{_destination(triad)} {_frozen(triad)}".strip(),
        _samples(triad, final_errors, steps),
    ]


def weighting_note(triad: Triad) -> str:
    if triad.independent:
        return (
            "Each update's state is drawn afresh from `weighting`, and errors are weighted by it."
        )
    stream = "one endless episode" if triad.endless else "one episode after another"
    return (
        "States are updated, and errors weighted, as often as the behaviour meets them in "
        f"{stream}. That is {'on' if triad.on_policy else 'off'}-policy."
    )
