"""Chapter 15's result, in words and in panels."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from math_ai_agents.chapters.ch15_ranking_certificate.certificate import (
    Decision,
    RankingCertificate,
)
from math_ai_agents.chapters.ch15_ranking_certificate.experiment import Certification
from math_ai_agents.errors import listed, shown
from math_ai_agents.interval import AtMost, numeral
from math_ai_agents.methods.value_bounds import finite_horizon_bound
from math_ai_agents.panels import Grid, Panel, Plot, Series, largest, thinned, world_grid
from math_ai_agents.values import Bools, Ints

# In the order that gives each a fitting colour from the palette.
STATUSES = ("equation 14.4", "really flips", "envelope", "not certified", "tie")
EQUATION, FLIPS, ENVELOPE, OPEN, TIE = range(len(STATUSES))


def _has_choice(found: Certification) -> Bools:
    """[acting state] -> whether it has several actions, and is not merely where episodes end."""
    world = found.world
    return (~world.spent & (world.action_counts > 1))[found.acting]


def _status(found: Certification, rows: Any) -> Ints:
    """[row, acting state] -> its place in STATUSES."""
    tables = found.flipped, found.by_equation, found.by_envelope, found.tied
    return np.select([table[rows] for table in tables], [FLIPS, EQUATION, ENVELOPE, TIE], OPEN)


def rows_to_show(found: Certification, most: int = 16) -> Ints:
    """Acting states with a choice. Where not all fit, each kind of result gets its turn."""
    choice = _has_choice(found)
    candidates = np.flatnonzero(choice if choice.any() else ~choice)
    status, turn = _status(found, -1)[candidates], np.zeros(len(candidates))
    for kind in range(len(STATUSES)):
        turn[status == kind] = np.arange(np.count_nonzero(status == kind))
    return np.sort(candidates[np.argsort(turn, kind="stable")[:most]])


def _states(found: Certification, marked: Bools) -> str:
    names = (found.world.states[state] for state in found.acting[marked])
    if marked.sum() > 8:
        return f"{marked.sum():,} states ({listed(names, 5)})"
    return f"state{'s' if marked.sum() > 1 else ''} {listed(names)}"


def _verdict(found: Certification) -> str:
    choice, horizon, bound = _has_choice(found), found.horizon, found.loss_bound[-1]
    if not choice.any():
        return "No state offers a choice of actions, so there is no ranking to get wrong."
    status = _status(found, -1)[choice]
    by_equation, by_envelope = np.sum(status == EQUATION), np.sum(status == ENVELOPE)
    error, size = found.error, f"ε = {found.error.epsilon:.4g}"
    if error.reward_error > 2 * error.epsilon * error.scale:  # more than the rows' error explains
        size += f" and ε_r = {error.reward_error:.4g}"
    text = (
        f"At horizon {horizon:,}, with {size}, the model's action is certified at "
        f"{by_equation + by_envelope:,} of {len(status):,} state{'s' * (len(status) > 1)} with a "
        "choice"
    )
    if by_equation + by_envelope:
        text += f": {by_equation:,} by equation 14.4 and {by_envelope:,} by the envelope alone"
    loses = f"loses at most {AtMost(bound):.3g}" if bound else "loses nothing"
    text = f"{text}. Acting on the model {loses}, from any state."
    if bound and by_equation + by_envelope == len(status):
        text += " What can be lost is lost later, where fewer rewards are left."
    return text


def _on_the_truth(found: Certification) -> str:
    if found.error.truth is None or not _has_choice(found).any():
        return ""
    flipped = found.flipped[-1]
    text = (
        f"the ranking flips at {_states(found, flipped)}" if flipped.any() else "no ranking flips"
    )
    text = f"In truth {text} at this horizon, and the real loss is {numeral(found.real_loss[-1])}."
    if found.real_loss[-1] > 0 and not flipped.any():
        text += " It comes from ties, or from choices with fewer rewards left."
    return text


def _on_the_equation(found: Certification, required_gap: AtMost) -> str:
    choice = _has_choice(found)
    if not choice.any():
        return ""
    reached = np.flatnonzero(found.by_equation[:, choice].any(axis=1)) + 1
    if not len(reached):
        reach = "It certifies no choice at any horizon."
    else:
        reach = f"The longest horizon at which it certifies any choice is {reached[-1]:,}."
    return (
        f"Equation 14.4 asks for a gap above {required_gap:.3g} here, and the widest "
        f"is {found.gap[-1, choice].max():.3g}. {reach}"
    )


def _on_what_is_missing(found: Certification, decisions: Sequence[Decision]) -> str:
    choice = _has_choice(found)
    tied, sentences = found.tied[-1] & choice, []
    lacking = [each for each in decisions if not each.certified and not each.tied]
    if lacking and not any(each.epsilon_needed for each in lacking):
        sentences.append("The transitions are exact: only smaller errors in rewards would help.")
    elif lacking:
        hardest = min(lacking, key=lambda each: each.epsilon_needed or 0)
        text = (
            f"The closest call is state {shown(hardest.state)}. Equation 14.4 would need ε "
            f"below {numeral(hardest.epsilon_needed or 0)} there"
        )
        if hardest.epsilon_for_envelope:
            text += (
                f", and {numeral(hardest.epsilon_for_envelope)} is small enough for the envelope"
            )
        sentences.append(f"{text}, with every row's and reward's error shrunk in proportion.")
    if tied.any():
        sentences.append(f"The best actions tie at {_states(found, tied)}; no ε certifies a tie.")
    return " ".join(sentences)


def interpretation(result: RankingCertificate) -> list[str]:
    """The verdict; what really happens; and why the rest is not certified."""
    found = result.by_horizon
    return [
        _verdict(found),
        _on_the_truth(found),
        _on_the_equation(found, result.required_gap),
        _on_what_is_missing(found, result.decisions),
    ]


def _gap_panel(found: Certification, picked: Ints, names: list[Any], axis: str) -> Plot:
    pairs, x = found.chosen[picked], np.arange(len(picked))
    gap = found.gap[-1, picked]
    gap = np.where(np.isinf(gap), np.nan, gap)
    doubt = gap - found.last.proved.envelope_lead[pairs]
    series = [
        Series("the model's gap", x, gap, "exact", "bars", colour=5),
        Series("the gap that the envelope needs", x, doubt, "bound", "points", colour=-1),
    ]
    title = f"Action gaps at horizon {found.horizon:,}"
    return Plot(title, axis, "gap (reward units)", series, x_names=names)


def _horizon_panel(found: Certification) -> Plot:
    rows, picked = thinned(found.horizon), rows_to_show(found, found.gap.shape[1])
    gaps = np.where(np.isinf(found.gap[rows]), 0.0, found.gap[rows])
    picked = picked[largest(gaps[:, picked].max(axis=0), 3)]
    series = [
        Series(_states(found, np.arange(gaps.shape[1]) == s), rows + 1, gaps[:, s], "exact")
        for s in picked
    ]
    needed = 2 * finite_horizon_bound(found.error, rows + 1)
    series.append(Series("what equation 14.4 needs", rows + 1, needed, "bound", colour=-1))
    shown_range = 0, 1.1 * gaps[:, picked].max() or None
    return Plot("The widest gaps", "horizon", "gap (reward units)", series, y_range=shown_range)


def _map_panel(found: Certification) -> Grid:
    world, choice = found.world, _has_choice(found)
    status = np.full(world.n_states, np.nan)
    status[found.acting[choice]] = _status(found, -1)[choice]
    arrows = found.last.proved.ranking.best & ~np.isnan(status)[world.pair_state]
    title = f"The model's actions at horizon {found.horizon:,}"
    return world_grid(world, title, "result", status, arrows, legend=STATUSES)


def _loss_panel(found: Certification) -> Plot:
    rows = thinned(found.horizon)
    series = [Series("bound", rows + 1, found.loss_bound[rows], "bound", colour=2)]
    if found.error.truth is not None:
        series.append(Series("real", rows + 1, found.real_loss[rows], "measured", colour=0))
    return Plot("The loss from acting on the model", "horizon", "loss (reward units)", series)


def panels(found: Certification) -> list[Panel]:
    """Where and when the action is certified, by how much, and what the rest can cost."""
    world, picked, rows = found.world, rows_to_show(found), thinned(found.horizon, 60)
    names, choice = [world.states[state] for state in found.acting[picked]], _has_choice(found)
    axis = "state" if len(picked) >= choice.sum() else "state (some of each result)"
    return [
        Grid(
            "What certifies the model's action",
            "result",
            _status(found, rows)[:, picked].T,
            x_label="horizon",
            y_label=axis,
            x_names=(rows + 1).tolist(),
            y_names=names,
            legend=STATUSES,
        ),
        _gap_panel(found, picked, names, axis),
        _horizon_panel(found) if world.layout is None else _map_panel(found),
        _loss_panel(found),
    ]
