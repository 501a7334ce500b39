"""How well does a log pin the world down?

Counts become a model, and the worlds that the counts leave plausible give bounds on its values.
Given a world in place of a log, it is played, and the estimates are scored against the truth.
"""

from typing import Any, cast

import numpy as np

from math_ai_agents.chapters.ch13_model_from_logs import experiment, report
from math_ai_agents.chapters.ch13_model_from_logs.experiment import Truth, audit_in_world
from math_ai_agents.chapters.ch13_model_from_logs.inputs import ModelInputs
from math_ai_agents.chapters.ch16_agent_audit import panels as audit_panels
from math_ai_agents.chapters.ch16_agent_audit import wording as audit_wording
from math_ai_agents.chapters.ch16_agent_audit.summary import quantities, summary, withheld
from math_ai_agents.experiments.audit import AuditedLog, audit_log
from math_ai_agents.experiments.bands import mean_band
from math_ai_agents.interval import AtLeast, AtMost
from math_ai_agents.methods.logs.counting import estimated_world
from math_ai_agents.reports.findings import Chapter, Findings, Gaps, Skill, Table, Unknown
from math_ai_agents.worlds.logs import Log

MAX_LISTED_OUTCOMES = 100_000
NO_TRUTH = Unknown("A log does not give the true values, so nothing can be measured against them.")
OF_ANY_AUDIT = ("steps", "episodes", "start_value", "sample_next")
OF_A_LOG = (
    "tasks",
    "logged_return",
    "recommends",
    "checks",
    "discrepancies",
    "reweighted",
    "undeclared",
)


def _model(audited: AuditedLog) -> dict[str, Any]:
    """The estimated model. Its two quantities together are a `world` for any chapter."""
    if len(audited.counts.count) > MAX_LISTED_OUTCOMES:
        too_large = Unknown(f"A report lists a model of at most {MAX_LISTED_OUTCOMES:,} outcomes.")
        return {"transitions": too_large, "start": too_large}
    world = estimated_world(audited.counts)
    outcomes = (world.next_state, world.probability, world.reward, world.terminated)
    transitions = [
        {"state": state, "action": action, "next_state": world.states[arrival]}
        | {"probability": probability, "reward": reward, "terminated": terminated}
        for (state, action), arrival, probability, reward, terminated in zip(
            audited.counts.named(world.outcome_pair),
            *(each.tolist() for each in outcomes),
            strict=True,
        )
    ]
    start = {name: share for name, share in zip(world.states, world.start, strict=True) if share}
    return {"transitions": transitions, "start": start}


def _coverage(audited: AuditedLog) -> list[dict[str, Any]]:
    counts = audited.counts
    return [
        {"state": state, "action": action, "visits": visits, "outcomes": outcomes}
        | {"weissman_radius": AtMost(radius), "unseen_at_most": AtMost(unseen)}
        for state, action, visits, outcomes, radius, unseen in counts.named(
            np.arange(counts.seen.n_pairs),
            counts.visits,
            np.diff(counts.seen.first_outcome),
            experiment.weissman_radii(counts, audited.risk),
            -np.expm1(-audited.plausible.radius),
        )
    ]


def _optimism(truth: Truth | None) -> Any:
    if truth is None:
        return NO_TRUTH
    if truth.plans is None:
        return Unknown("At discount 1 some plan never ends, and has no finite value.")
    rows = []
    for size, promised, earned in zip(truth.sizes, *(each.T for each in truth.plans), strict=True):
        gap = mean_band(promised - earned)
        row = {
            "steps": size,
            "promised": promised.mean(),
            "earned": earned.mean(),
            "gap": gap.centre,
        }
        if gap.limits:
            row |= {"gap_lower": AtLeast(gap.limits[0]), "gap_upper": AtMost(gap.limits[1])}
        rows.append(row)
    return rows


def evaluate(inputs: ModelInputs) -> Findings:
    truth = None
    if inputs.world is None:
        declared = inputs.reward_range, inputs.return_range, 0, inputs.unconfounded
        audited = audit_log(cast(Log, inputs.log), inputs.discount, inputs.confidence, *declared)
    else:
        audited, truth = audit_in_world(inputs, inputs.world)
    found, counts = summary(audited), audited.counts
    classical = None
    if inputs.discount < 1:
        classical = AtMost(experiment.weissman_bound(counts, inputs.discount, audited.risk))
    widths, pictures = None, [report.coverage_panel(audited)]
    if audited.proven:
        sizes = experiment.sizes_up_to(found.steps, 7)
        curve = experiment.bounds_by_size(audited, sizes)
        widths = {"steps": sizes, "width": curve[:, 1] - curve[:, 0]}
        pictures.append(report.width_panel(sizes, curve))
    if truth and truth.plans:
        pictures.append(report.optimism_panel(truth, truth.plans))
    pictures += filter(
        None, [audit_panels.width_panel(found), audit_panels.discrepancy_panel(found)]
    )
    verdict = f"{audit_wording.on_the_agent(found)} {audit_wording.on_the_best(found)}"
    hidden = any(each.check == "markov" for each in found.discrepancies)
    shared = OF_ANY_AUDIT if truth else OF_ANY_AUDIT + OF_A_LOG
    return Findings(
        quantities={
            **{name: value for name, value in quantities(found).items() if name in shared},
            "true_start_value": truth.value if truth else NO_TRUTH,
            "weissman_bound": Gaps(classical, "The simulation lemma needs a discount below 1."),
            "width_by_steps": widths or Unknown(withheld(found)),
            **_model(audited),
            "coverage": _coverage(audited),
            "optimism": _optimism(truth),
        },
        interpretation=[
            f"{verdict} {report.on_the_truth(truth)}" if truth else verdict,
            audit_wording.on_the_checks(found) + " Memory is an input of chapter 16." * hidden,
            report.on_weissman(audited, classical),
            report.on_optimism(truth),
            audit_wording.on_more_data(found, audited),
        ],
        assumptions=audit_wording.assumptions(audited),
        limitations=[
            *audit_wording.limitations(audited),
            "Weissman's figures are for comparison only: they need counts fixed in advance, known "
            "rewards, and no state beyond those listed.",
        ],
        panels=pictures,
        tables=[
            Table(["discrepancies"], 3),
            Table(["reweighted"], 3),
            Table(["coverage"], 3, np.argsort(counts.visits, kind="stable")[:16].tolist()),
            Table(["transitions"], 3),
            Table(["optimism"], 3),
            Table(["sample_next"], 2),
        ],
    )


HOP = {"world": "asteroid-hop", "discount": 0.9, "steps": 100_000, "seed": 0}

CHAPTER = Chapter(
    title="A model from logs, and how far to trust it",
    inputs=ModelInputs,
    cases={
        "example": HOP | {"reward_range": [0, 1]},
        "changed": HOP | {"return_range": [0, 1]},
        "transfer": {
            "world": {"gymnasium": "FrozenLake-v1", "options": {"map_name": "4x4"}},
            "discount": 0.95,
            "steps": 1_000_000,
            "return_range": [0, 1],
            "runs": 40,
            "seed": 0,
        },
    },
    evaluate=evaluate,
    skill=Skill(
        description=(
            "Counts a log into a transition model and bounds the best policy's value over every "
            "world that the counts leave plausible. Use when asked how much data is enough, how "
            "far a learned model can be trusted, or which state and action to sample next."
        ),
        use_when=[
            "The user wants a model from logs, or to know how well they cover the world.",
            "The user has a world, and wants to know how large a log would pin its value down.",
        ],
        reporting=[
            "Quote `start_value` with `lower` and `upper`. Its `estimate` is held out.",
            "With a log, ask the user for a range: without one, `conditional` is no guarantee.",
            "`weissman_bound` is there for comparison. Do not quote it as the error.",
            "`transitions` and `start` make a world for any chapter, but only an estimated one.",
        ],
    ),
    playground={"steps": 10_000, "runs": 10},
    headline="start_value.estimate",
)
