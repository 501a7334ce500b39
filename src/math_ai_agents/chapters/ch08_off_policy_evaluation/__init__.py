"""What is a policy worth that was never run?

Four estimators reweight episodes that another policy played. In a known world they are scored
against the exact value, over many logs. On the reader's log they come with their diagnostics.
"""

from typing import Any

import numpy as np

from math_ai_agents.chapters.ch08_off_policy_evaluation import wording
from math_ai_agents.chapters.ch08_off_policy_evaluation.evaluation import (
    OffPolicyEvaluation,
    evaluated,
)
from math_ai_agents.chapters.ch08_off_policy_evaluation.inputs import (
    MAX_LOG_STEPS,
    OffPolicyInputs,
    policies,
)
from math_ai_agents.errors import InputError, check_limit, shown
from math_ai_agents.experiments.limits import check_reward_scale
from math_ai_agents.experiments.off_policy import ESTIMATORS, Study, covers
from math_ai_agents.methods.episode_length import ALMOST_ONE, stopwatch
from math_ai_agents.methods.overlap import require_overlap, start_value, weight_second_moment
from math_ai_agents.methods.reachability import never_ending, reachable
from math_ai_agents.reports.findings import (
    Chapter,
    Findings,
    Gaps,
    Skill,
    Table,
    Unknown,
    quantities_of,
)
from math_ai_agents.values import Floats
from math_ai_agents.worlds.world import World

MAX_STEPS = 2e9
NO_ESTIMATE = (
    "Too few episodes carry any weight or any variation, or a weight is too large for floating "
    "point."
)


def _require_endings(world: World, policy: Floats, name: str) -> None:
    """A whole episode's weight has mean 1 only if both policies finish their episodes."""
    if (stuck := reachable(world, policy) & never_ending(world, policy)).any():
        state = world.states[int(stuck.argmax())]
        raise InputError(
            f"{name}: its episode never ends from state {shown(state)}, so there are "
            "no whole episodes to reweight. Set `horizon` to value the first H steps."
        )


def _check_work(inputs: OffPolicyInputs, study: Study) -> None:
    counting = stopwatch(study.world)
    steps = inputs.episodes * start_value(counting, study.behaviour, ALMOST_ONE, study.horizon)
    advice = "Ask for fewer episodes or runs, or set a shorter `horizon`."
    check_limit("episodes: the expected steps in one log", steps, MAX_LOG_STEPS, advice)
    fitting = 20 * (study.world.n_pairs + min(steps, len(study.world.reward)))
    work = inputs.runs * (steps + fitting)
    check_limit("runs: the work of playing and fitting, in steps", work, MAX_STEPS, advice)


def _scorecard(intervals: Floats, truth: float) -> list[dict[str, Any]]:
    rows = []
    for name, each, hits in zip(
        ESTIMATORS, intervals.transpose(1, 0, 2), covers(intervals, truth).T, strict=True
    ):
        given = each[~np.isnan(each[:, 0]), 0]
        values = given if len(given) else np.array([np.nan])
        rows.append(
            {
                "estimator": name,
                "mean": values.mean(),
                "median": np.median(values),
                "rms_error": np.hypot.reduce(np.abs(values - truth)) / np.sqrt(len(values)),
                "coverage": hits.mean(),
                "no_estimate": 1 - len(given) / len(each),
            }
        )
    return rows


def _in_a_world(inputs: OffPolicyInputs, world: World) -> Findings:
    check_reward_scale(world)
    target, behaviour = policies(inputs, world)
    discount, horizon = inputs.discount, inputs.horizon
    require_overlap(world, target, behaviour, horizon)
    if horizon is None:
        _require_endings(world, behaviour, "behaviour")
        _require_endings(world, target, "policy")
    study = Study(
        world, target, behaviour, discount, horizon, inputs.return_range, inputs.confidence
    )
    _check_work(inputs, study)
    truth = start_value(world, target, discount, horizon)
    moment = weight_second_moment(world, target, behaviour, horizon)
    found = study.runs(inputs.episodes, inputs.runs, inputs.seed)
    rows, size = _scorecard(found.intervals, truth), float(np.median(found.effective_size))
    infinite = Unknown("It is infinite, or too large for floating point.")
    lower, upper = found.bounds.T
    bounds = {
        "coverage": np.mean((lower <= truth) & (truth <= upper)),
        "median_width": np.median(upper - lower),
    }
    misleading = size > 2 * inputs.episodes / moment
    return Findings(
        quantities={
            "true_value": truth,
            "behaviour_value": start_value(world, behaviour, discount, horizon),
            "effective_sample_size": size,
            "exact_effective_sample_size": inputs.episodes / moment,
            "weight_variance": max(moment - 1, 0.0) if moment < np.inf else infinite,
            "estimators": Gaps(rows, NO_ESTIMATE),
            **({"guaranteed_bounds": bounds} if inputs.return_range else {}),
        },
        interpretation=[
            wording.world_verdict(rows, truth, inputs.runs, inputs.episodes, horizon, misleading),
            wording.on_coverage(rows, inputs.runs, inputs.confidence),
            wording.on_the_bounds(**bounds) if inputs.return_range else "",
            wording.on_the_weights(moment, size, inputs.episodes),
        ],
        assumptions=[
            f"γ is {discount:g}. Each log holds {inputs.episodes:,} independent episodes. The "
            "estimators see its steps and both policies' probabilities, and never the world.",
            *wording.ASSUMPTIONS,
            *world.notes,
        ],
        limitations=[
            "`mean`, `rms_error` and `coverage` are measured over these runs alone.",
            "`effective_sample_size` is the median log's. A log with no interval counts as a miss.",
        ],
        panels=wording.world_panels(found, truth, inputs.episodes, inputs.confidence),
        tables=[Table(["estimators"], 4)],
    )


def _on_a_log(found: OffPolicyEvaluation) -> Findings:
    truth, estimators = found.true_value, found.estimators.items()
    return Findings(
        quantities=quantities_of(
            found,
            value=found.reason or NO_ESTIMATE,
            true_value="It takes a `world`.",
            mean_weight=NO_ESTIMATE,
            largest_weight_share=NO_ESTIMATE,
            horizon="Whole episodes are valued.",
        )
        | {"estimators": Gaps([{"estimator": n} | vars(i) for n, i in estimators], NO_ESTIMATE)},
        interpretation=[
            wording.log_verdict(found),
            wording.on_cuts(found),
            "" if truth is None else f"In the given world, the exact value is {truth:.4g}.",
        ],
        assumptions=[*found.assumptions, *wording.ASSUMPTIONS],
        limitations=[
            "Only bounds that come from `return_range` are guaranteed. The intervals in "
            "`estimators` are Student's, and are left out where too few episodes support them.",
            "Overlap is checked only at logged states.",
        ],
        panels=wording.log_panels(found),
        tables=[Table(["estimators"], 4)],
    )


def evaluate(inputs: OffPolicyInputs) -> Findings:
    if inputs.log is not None:
        return _on_a_log(evaluated(inputs, inputs.log))
    assert inputs.world is not None
    return _in_a_world(inputs, inputs.world)


EXAMPLE = {
    "world": "asteroid-hop",
    "policy": "optimal",
    "behaviour": "optimal",
    "epsilon": 0.2,
    "discount": 0.9,
    "episodes": 1_000,
    "runs": 400,
    "seed": 0,
}

CHAPTER = Chapter(
    title="Off-policy evaluation by reweighting",
    inputs=OffPolicyInputs,
    cases={
        "example": EXAMPLE,
        "changed": EXAMPLE | {"epsilon": 1.0},
        "transfer": {
            "log": {
                "simulate": "tool-assistant",
                "policy": "uniform",
                "episodes": 5_000,
                "seed": 0,
            },
            "policy": {
                "draft": "verify",
                "verified": "submit",
                "flagged": "escalate",
                "error": "retry",
                "outage": "escalate",
            },
            "discount": 1,
        },
    },
    evaluate=evaluate,
    skill=Skill(
        description=(
            "Estimates a policy's value from another policy's episodes by ordinary, weighted and "
            "per-decision importance sampling and doubly robust estimation. Use when asked what a "
            "new policy would earn from logs, or how far such estimates can be trusted."
        ),
        use_when=[
            "The user has a log with action probabilities, and a policy that they have not run.",
            "The user is planning how much a logging policy should explore.",
        ],
        reporting=[
            "From a log, give `value` with its interval and `effective_sample_size`. If `value` is "
            "null, give the reason, and do not quote a row of `estimators` in its place.",
            "Only if `guaranteed` do the bounds hold at any sample size. That takes "
            "`return_range`: ask the user for it, and never guess. Say when `horizon` is set.",
            "Pass on a refusal for lack of overlap. Only the user can declare `assume_overlap`.",
        ],
    ),
    headline="effective_sample_size",
    playground={"episodes": 300, "runs": 100},
)
