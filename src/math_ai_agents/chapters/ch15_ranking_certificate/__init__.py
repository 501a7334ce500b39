"""Is the model good enough to choose the action?

At each state and horizon, the model's best action is certified when its lead is larger than the
model's error could undo: by equation 14.4, or by the sharper envelope on action values.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from math_ai_agents.chapters.ch15_ranking_certificate.certificate import (
    Decision,
    RankingInputs,
    certified,
)
from math_ai_agents.chapters.ch15_ranking_certificate.experiment import Certification
from math_ai_agents.chapters.common.model_inputs import ESTIMATED_TRUTH, NO_TRUTH
from math_ai_agents.errors import listed, shown
from math_ai_agents.interval import AtMost, numeral
from math_ai_agents.panels import Grid, Panel, Plot, Series, largest, thinned, world_grid
from math_ai_agents.reports.findings import Chapter, Findings, Gaps, Skill, Table, quantities_of
from math_ai_agents.values import Bools, Ints

NO_RIVAL = "The state has no second action to compare with."
NO_HORIZON = "No horizon up to max_horizon is certified there, or the state is terminal."
NOT_NEEDED = (
    "An uncertified action has no argument. A certified one needs no smaller ε, and none would "
    "help a tie or an error in rewards alone. The envelope's search stops at ε/1024."
)
# In the order that gives each a fitting colour from the palette.
STATUSES = ("equation 14.4", "really flips", "envelope", "not certified", "tie")
EQUATION, FLIPS, ENVELOPE, OPEN, TIE = range(len(STATUSES))
HORIZONS = ("certified_horizon", "certified_horizons", "envelope_horizon", "envelope_horizons")
DECISION = ("state", "action", "certified", "argument", "epsilon_needed", "epsilon_for_envelope")


def _status(found: Certification, rows: Any) -> Ints:
    """[row, acting state] -> its place in STATUSES."""
    tables = found.flipped, found.by_equation, found.by_envelope, found.tied
    return np.select([table[rows] for table in tables], [FLIPS, EQUATION, ENVELOPE, TIE], OPEN)


def _rows_to_show(found: Certification, most: int = 16) -> Ints:
    """Acting states with a choice. Where not all fit, each kind of result gets its turn."""
    choice = found.has_choice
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
    choice, horizon, bound = found.has_choice, found.horizon, found.loss_bound[-1]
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
    if found.error.truth is None or not found.has_choice.any():
        return ""
    flipped = found.flipped[-1]
    text = "no ranking flips"
    if flipped.any():
        text = f"the ranking flips at {_states(found, flipped)}"
    text = f"In truth {text} at this horizon, and the real loss is {numeral(found.real_loss[-1])}."
    if found.real_loss[-1] > 0 and not flipped.any():
        text += " It comes from ties, or from choices with fewer rewards left."
    return text


def _on_the_equation(found: Certification) -> str:
    if not (choice := found.has_choice).any():
        return ""
    reached = np.flatnonzero(found.by_equation[:, choice].any(axis=1)) + 1
    reach = "It certifies no choice at any horizon."
    if len(reached):
        reach = f"The longest horizon at which it certifies any choice is {reached[-1]:,}."
    return (
        f"Equation 14.4 asks for a gap above {AtMost(found.required_gap[-1]):.3g} here, and the "
        f"widest is {found.gap[-1, choice].max():.3g}. {reach}"
    )


def _on_what_is_missing(found: Certification, decisions: Sequence[Decision]) -> str:
    tied, sentences = found.tied[-1] & found.has_choice, []
    lacking = [each for each in decisions if not each.certified and not each.tied]
    if lacking and not any(each.epsilon_needed for each in lacking):
        sentences.append("The transitions are exact: only smaller errors in rewards would help.")
    elif lacking:
        hardest = min(lacking, key=lambda each: each.epsilon_needed or 0)
        text = (
            f"The closest call is state {shown(hardest.state)}. Equation 14.4 would need ε "
            f"below {numeral(hardest.epsilon_needed or 0)} there"
        )
        if enough := hardest.epsilon_for_envelope:
            text += f", and {numeral(enough)} is small enough for the envelope"
        sentences.append(f"{text}, with every row's and reward's error shrunk in proportion.")
    if tied.any():
        sentences.append(f"The best actions tie at {_states(found, tied)}; no ε certifies a tie.")
    return " ".join(sentences)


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
    rows, picked = thinned(found.horizon), _rows_to_show(found, found.gap.shape[1])
    gaps = np.where(np.isinf(found.gap[rows]), 0.0, found.gap[rows])
    picked = picked[largest(gaps[:, picked].max(axis=0), 3)]
    series = [
        Series(_states(found, np.arange(gaps.shape[1]) == s), rows + 1, gaps[:, s], "exact")
        for s in picked
    ]
    needed = found.required_gap[rows]
    series.append(Series("what equation 14.4 needs", rows + 1, needed, "bound", colour=-1))
    shown_range = 0, 1.1 * gaps[:, picked].max() or None
    return Plot("The widest gaps", "horizon", "gap (reward units)", series, y_range=shown_range)


def _map_panel(found: Certification) -> Grid:
    world, choice = found.world, found.has_choice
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


def _panels(found: Certification) -> list[Panel]:
    """Where and when the action is certified, by how much, and what the rest can cost."""
    world, picked, rows = found.world, _rows_to_show(found), thinned(found.horizon, 60)
    names, choice = [world.states[state] for state in found.acting[picked]], found.has_choice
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


def _record(decision: Decision) -> dict[str, Any]:
    record = vars(decision) | {"gap_by_horizon": Gaps(decision.gap_by_horizon, NO_RIVAL)}
    if decision.flipped is None:
        del record["true_action"], record["flipped"]
    return record


def evaluate(inputs: RankingInputs) -> Findings:
    result = certified(inputs)
    found, measured = result.by_horizon, () if inputs.truth is None else ("true_action",)
    rows = _rows_to_show(found)
    return Findings(
        quantities=quantities_of(
            result,
            certified_horizon=NO_HORIZON,
            envelope_horizon=NO_HORIZON,
            action_gap=NO_RIVAL,
            real_policy_loss=NO_TRUTH,
            flipped_states=NO_TRUTH,
        )
        | {"decisions": Gaps(list(map(_record, result.decisions)), NOT_NEEDED)},
        interpretation=[
            _verdict(found),
            _on_the_truth(found),
            _on_the_equation(found),
            _on_what_is_missing(found, result.decisions),
        ],
        assumptions=result.assumptions,
        limitations=[
            "Not certified does not mean wrong: it means that an error of this size has not been "
            "shown to be harmless. A tie certifies nothing.",
            "A certificate is for its own horizon alone. Shorter and longer ones may fail, and "
            "none speaks of play with no horizon.",
            ESTIMATED_TRUTH,
        ],
        panels=_panels(found),
        tables=[
            Table(("states", "action_gap", *HORIZONS), 4, found.acting[rows].tolist()),
            Table(("decisions",), 3, rows.tolist(), (*DECISION, *measured)),
        ],
    )


def _hop(jump_probability: float) -> dict[str, Any]:
    return {"name": "asteroid-hop", "options": {"jump_probability": jump_probability}}


def _lake(success_rate: float) -> dict[str, Any]:
    return {"gymnasium": "FrozenLake-v1", "options": {"success_rate": success_rate}}


EXAMPLE = {"model": "asteroid-hop", "truth": _hop(0.62), "discount": 0.9, "max_horizon": 20}

CHAPTER = Chapter(
    title="Certifying a model's choice of action",
    inputs=RankingInputs,
    cases={
        "example": EXAMPLE,
        "changed": EXAMPLE | {"truth": _hop(0.52)},
        "transfer": {"model": _lake(0.8), "truth": _lake(0.78), "discount": 0.9, "max_horizon": 20},
    },
    evaluate=evaluate,
    skill=Skill(
        description=(
            "Certifies, state by state, that a model's best action is the true best despite a "
            "known or declared model error, and bounds what acting on the model can lose. Use "
            "when asked whether a simulator or learned model is good enough to plan or decide with."
        ),
        use_when=[
            "The user will choose actions with a model, and has the truth or a limit on its error.",
            "The user asks how accurate a model must be for its recommendation to stand.",
        ],
        reporting=[
            "Give each of `decisions` with its `argument` and the horizon. An uncertified action "
            "is unproven, not wrong; give `epsilon_for_envelope` as an error that would do, if "
            "every row's and reward's error shrank in proportion.",
            "`certified_horizon` is just the last of `certified_horizons`, which may have holes.",
            "Give `policy_loss_bound` as a worst case, and `real_policy_loss` as measured.",
            "`epsilon` is the largest error over states and actions. Never guess it.",
        ],
    ),
    playground={"epsilon": 0.005},
    headline="policy_loss_bound",
)
