"""When should the step size shrink?

Four schedules learn from the same steps. Beside them stand the exact curve of the constant one,
and the constant step size, with its cost in episodes, that would meet a target for the noise.
"""

from typing import Any

import numpy as np

from math_ai_agents.chapters.ch04_step_size_schedules.experiment import (
    SCHEDULES,
    Plan,
    ScheduleInputs,
    Study,
)
from math_ai_agents.errors import shown
from math_ai_agents.experiments.td_runs import worst_state_share
from math_ai_agents.panels import Panel, Plot, Rule, Series, estimate, largest
from math_ai_agents.reports.findings import Chapter, Findings, Gaps, Skill, Table, Unknown
from math_ai_agents.reports.wording import counted
from math_ai_agents.values import Floats, Ints

TARGET = ("alpha_for_target", "noise_at_that_alpha", "steps_for_target", "games_for_target")


def _late_slope(steps: Ints, curve: Floats) -> Any:
    """The slope on log axes over the last tenfold of experience."""
    late = steps >= steps[-1] / 10
    if late.sum() < 2 or curve[late].min() <= 1e-12 * curve.max():
        return Unknown("The run is too short, or the error has vanished.")
    return np.polyfit(np.log(steps[late]), np.log(curve[late]), 1)[0]


def _schedule(study: Study, index: int) -> dict[str, Any]:
    band, one_run = study.bands[index], Unknown("One run gives no interval.")
    return {
        "schedule": SCHEDULES[index],
        "robbins_monro": 0.5 < (0, 1, study.inputs.power, 0)[index] <= 1,
        "rms_error": band.centre[-1],
        "lower": band.lower[-1] if band.limits else one_run,
        "upper": band.upper[-1] if band.limits else one_run,
        "late_slope": _late_slope(study.checkpoints, band.centre),
        "least_visited_is_worst": worst_state_share(study.errors[:, index])[study.visits.argmin()],
    }


def _verdict(study: Study, rows: list[dict[str, Any]]) -> str:
    ranked = sorted(zip(rows, study.labels, strict=True), key=lambda pair: pair[0]["rms_error"])
    (best, name), (second, second_name) = ranked[:2]
    others = "; ".join(f"{label}: {row['rms_error']:.3g}" for row, label in ranked[1:])
    text = (
        f"After {counted(study.inputs.steps, 'step')} the smallest root-mean-square error is "
        f"{best['rms_error']:.3g}, for the schedule “{name}” ({others})."
    )
    if study.inputs.runs == 1 or best["upper"] >= second["lower"]:
        text += f" These runs do not separate it from “{second_name}”."
    return text


def _on_the_target(inputs: ScheduleInputs, plan: Plan | Unknown) -> str:
    if isinstance(plan, Unknown):
        return f"No step size is given for a noise of {inputs.target_noise:g}. {plan.reason}"
    alpha, _, steps, episodes, _ = plan
    text = (
        f"A constant step of {alpha:g} keeps the noise floor within {inputs.target_noise:g} at "
        "every state."
    )
    if not steps:
        return f"{text} The starting values are already within a tenth of that."
    return (
        f"{text} It takes about {counted(episodes, 'episode')} ({counted(steps, 'step')}) until "
        "the initial values add only a tenth of that."
    )


def _on_forgetting(study: Study, late_slope: Any) -> str:
    if isinstance(exponent := study.exponent, Unknown):
        return ""
    if exponent >= 0.5:
        text = "1/n forgets its start at least as fast as sampling noise shrinks, n^(−0.5)."
        if not study.task.chain.reach.any() or isinstance(late_slope, Unknown) or late_slope < -0.4:
            return f"Here {text}"
        # Along a path, each state must wait for the next, which the exponent does not count.
        return (
            f"In the end {text} These runs are not there yet: its late slope is {late_slope:.2g}."
        )
    if exponent < 1e-12:
        return "Here 1/n never forgets a bad start: in a loop that never ends, nothing corrects it."
    if exponent < 0.01:
        return f"Here 1/n all but never forgets a bad start: it decays as n^(−{exponent:.2g})."
    return (
        f"With 1/n, a bad start decays only as n^(−{exponent:.2g}), because targets bootstrap: "
        f"halving what is left of it takes {2 ** (1 / exponent):.3g} times the experience."
    )


def _on_the_least_visited(study: Study, rows: list[dict[str, Any]]) -> str:
    if len(study.visits) == 1 or not study.errors[:, 1].any():
        return ""
    return (
        f"The least visited, state {shown(study.names[study.visits.argmin()])}, ends up the "
        f"worst in {rows[1]['least_visited_is_worst']:.0%} of runs with 1/n, and in "
        f"{rows[0]['least_visited_is_worst']:.0%} with the constant step."
    )


def _panels(study: Study) -> list[Panel]:
    steps, floors, unit = study.checkpoints, study.floors, "RMS error (reward units)"
    picked = largest(study.final_error.max(axis=0), 12)
    picked = picked[np.argsort(study.visits[picked], kind="stable")]
    curves, bars, rules = [], [], []
    for index, label in enumerate(study.labels):
        final = study.final_error[index, picked]
        curves.append(estimate(label, steps, study.bands[index], colour=index))
        bars.append(Series(label, range(len(picked)), final, "estimate", "bars", colour=index))
    if not isinstance(study.curve, Unknown):
        curves.append(Series("constant, exact", steps, study.curve, "exact", colour=-1))
    if not isinstance(floors, Unknown) and floors["averaged"] > 0.01 * floors["constant"]:
        rules.append(Rule("exact floor of averaging", floors["averaged"], "y", "exact", 7))
    axis, names = "state, from least to most visited", [study.names[state] for state in picked]
    return [
        Plot("Error against experience", "steps", unit, curves, rules, "log", "log"),
        Plot("Final error, state by state", axis, unit, bars, x_names=names),
    ]


def evaluate(inputs: ScheduleInputs) -> Findings:
    study = Study(inputs)
    world, task = inputs.world, study.task
    rows = [_schedule(study, index) for index in range(len(SCHEDULES))]
    plan = study.plan if isinstance(study.plan, Plan) else [study.plan] * len(Plan._fields)
    unreachable = "The state is unreachable under this policy."
    columns = {"mean_visits": study.visits} | {
        f"{name}_error": errors for name, errors in zip(SCHEDULES, study.final_error, strict=True)
    }
    worst_first = largest(task.by_state(study.final_error.max(axis=0))).tolist()
    return Findings(
        quantities={
            "schedules": rows,
            "exact_floor": study.floors,
            "forgetting_exponent": study.exponent,
            **dict(zip((*TARGET, "steps_method"), plan, strict=True)),
            "steps_per_game": task.episode_length,
            "least_visited_state": study.names[study.visits.argmin()],
            "states": world.states,
            **{name: Gaps(task.by_state(column), unreachable) for name, column in columns.items()},
        },
        interpretation=[
            _verdict(study, rows),
            _on_the_target(inputs, study.plan),
            _on_forgetting(study, rows[1]["late_slope"]),
            _on_the_least_visited(study, rows),
        ],
        assumptions=[
            f"The world and the policy never change, γ is {inputs.discount:g}, and every value "
            f"starts at {inputs.initial_value:g}. Each state counts its own visits n.",
            "Errors are root mean squares over the reachable states, weighted equally, and over "
            "runs. `lower` and `upper` are a 95% interval for that average, not for one run.",
            *task.notes(),
        ],
        limitations=[
            "The Robbins–Monro conditions promise convergence in the end, and no speed.",
            "A shrinking step, or an average, stops following a world that changes.",
            "The ranking holds for this much experience, and may differ with more or less.",
        ],
        panels=_panels(study),
        tables=[Table(["schedules"], digits=4), Table(["states", *columns], 3, worst_first)],
    )


EXAMPLE = {"world": "asteroid-hop", "discount": 0.9, "alpha": 0.1, "power": 0.7, "steps": 200_000}
_QUESTIONS = {"rare": 0.01, "unusual": 0.09, "common": 0.3, "everyday": 0.6}

CHAPTER = Chapter(
    title="Step-size schedules",
    inputs=ScheduleInputs,
    cases={
        "example": EXAMPLE,
        "changed": EXAMPLE | {"initial_value": 5},
        "transfer": {
            "world": {
                "transitions": [
                    {
                        "state": kind,
                        "action": "answer",
                        "next_state": "done",
                        "probability": 0.5,
                        "reward": reward,
                        "terminated": True,
                    }
                    for kind in _QUESTIONS
                    for reward in (1, 0)
                ],
                "start": _QUESTIONS,
            },
            "discount": 1,
            "target_noise": 0.05,
            "steps": 20_000,
            "runs": 400,
        },
    },
    evaluate=evaluate,
    skill=Skill(
        description=(
            "Compares constant, 1/n, polynomial and averaged step sizes for TD(0) on a finite "
            "world, and finds the constant step that meets a noise target. Use when asked which "
            "learning rate to pick, whether to decay it, or how many episodes an accuracy will "
            "take."
        ),
        use_when=[
            "The user must choose a step size or a schedule for learning a policy's values.",
            "The user wants values accurate to a given amount, and asks how much experience that "
            "takes.",
        ],
        reporting=[
            "Give `alpha_for_target` with `games_for_target`, and the `target_noise` used.",
            "Rank schedules only where their intervals are apart, and only for this many steps.",
            "`robbins_monro` promises convergence in the limit. It does not mean faster.",
        ],
    ),
    headline="schedules.constant.rms_error",
    playground={"steps": 30_000, "runs": 30},
)
