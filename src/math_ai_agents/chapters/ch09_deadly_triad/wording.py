"""What chapter 9 says about a verdict, and about the sampled runs beside it."""

import numpy as np

from math_ai_agents.chapters.ch09_deadly_triad.experiment import BLOWN_UP, CEILING, LEARNERS, Study
from math_ai_agents.errors import shown
from math_ai_agents.interval import AtLeast, numeral
from math_ai_agents.reports.wording import counted, error_text

ROUNDING = 1e-9


def _worded(study: Study, error: float) -> str:
    if error >= CEILING:
        return "past any floating-point number"
    return error_text(error, ROUNDING * study.scale)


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


def _fate(study: Study) -> str:
    found, limit, alpha = study.stability, study.stability.largest_step, study.inputs.alpha
    if not len(study.updates.states):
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
    if alpha > study.cautious_step:
        return (
            f"{text} Single updates overshoot at this α, as it is above {study.cautious_step:.3g}."
        )
    return text


def _coverage(study: Study) -> str:
    if not study.uncovered.any():
        return ""
    return (
        f"Whatever it learns is not the target policy's value: the behaviour never tries "
        f"{study.uncovered.sum():,} of the target's choices, such as "
        f"{study.world.describe_pair(int(study.uncovered.argmax()))}."
    )


def _reach(study: Study) -> str:
    """A verdict on a few trapped states must not pass for one on the whole world."""
    inside, acting = np.count_nonzero(study.shares), np.count_nonzero(~study.world.terminal)
    if study.independent or not study.endless or inside == acting:
        return ""
    name = shown(study.world.states[int(study.shares.argmax())])
    text = (
        f"This covers only {inside:,} of the {acting:,} states: the behaviour ends up in a loop "
        f"through state {name} that never ends, and the rest stop being updated."
    )
    if len(study.classes) > 1:
        text += f" That is the least stable of {len(study.classes):,} such loops."
    return f"{text} If episodes should restart, mark their last outcomes as terminated."


def _destination(study: Study) -> str:
    point = study.stability.fixed_point
    if study.true_values is None:
        return "At discount 1 the target policy's rewards go on for ever, so it has no true values."
    least = error_text(study.best_fit_error, ROUNDING * study.value_size)
    best = f"The best that these features can do is an error of {least}."
    if point is None:
        return f"{best} TD has no fixed point."
    if 0 < study.value_size < 1e4 * ROUNDING * study.scale:
        return (
            f"{best} The starting weights dwarf the true values, so rounding blurs TD's fixed "
            "point. To see it, set `weights` to zeros."
        )
    text = f"{best} TD's fixed point has an error of {_worded(study, float(study.error(point)))}"
    return text + (", but it repels." if study.stability.verdict == "unstable" else ".")


def _frozen(study: Study) -> str:
    frozen = study.features.count - len(study.stability.eigenvalues)
    return (
        f"No update can move the weights in {frozen:,} of their {study.features.count:,} "
        "directions. Each gives A a zero eigenvalue, which is harmless."
    ) * bool(frozen)


def _samples(study: Study) -> str:
    medians = np.median(study.errors[..., -1], axis=0)
    ends = (f"{_worded(study, e)} for {name}" for name, e in zip(LEARNERS, medians, strict=True))
    measure = "size of the values" if study.true_values is None else "error"
    text = (
        f"The {measure} starts at {_worded(study, float(study.error(study.start)))}. After "
        f"{counted(study.inputs.steps, 'sampled step')} its median is {', '.join(ends)}."
    )
    if study.true_values is not None and (share := study.blown_up[1]):
        text += f" TDC's grew more than tenfold in {share:.0%} of runs: try a smaller α and β."
    return text


def _despite_stability(study: Study) -> str:
    found, share, alpha = study.stability, study.blown_up[0], study.inputs.alpha
    if not share or found.verdict != "stable" or alpha >= found.largest_step:
        return ""
    text = f"Even so, sampled TD's error grew more than tenfold in {share:.0%} of runs."
    if found.fixed_point is not None and study.error(found.fixed_point) > BLOWN_UP * study.scale:
        return f"{text} Its fixed point is that far from the truth."
    return (
        f"{text} Its noise is too large for this α: try {min(alpha / 10, study.cautious_step):.2g}."
    )


def interpretation(study: Study) -> list[str]:
    verdict = _fate(study), _despite_stability(study), _coverage(study), _reach(study)
    return [
        " ".join(filter(None, verdict)),
        f"{_destination(study)} {_frozen(study)}".strip(),
        _samples(study),
    ]


def weighting_note(study: Study) -> str:
    if study.independent:
        return (
            "Each update's state is drawn afresh from `weighting`, and errors are weighted by it."
        )
    stream = "one endless episode" if study.endless else "one episode after another"
    return (
        "States are updated, and errors weighted, as often as the behaviour meets them in "
        f"{stream}. That is {'on' if study.on_policy else 'off'}-policy."
    )
