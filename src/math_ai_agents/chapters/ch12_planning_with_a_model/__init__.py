"""What is imagined experience worth?

Agents learn a model as they play, and plan with it. What each plan promises is set beside what it
is really worth, in a world that may be random, and may change without warning.
"""

from typing import Any

import numpy as np

from math_ai_agents.chapters.ch12_planning_with_a_model.experiment import (
    AgentRuns,
    Design,
    PlanningInputs,
)
from math_ai_agents.chapters.common.usual_actions import usual_actions_grid
from math_ai_agents.experiments.bands import mean_band
from math_ai_agents.experiments.policy_scores import (
    NO_VALUE,
    median_value,
    optimal_share,
    value_band,
    value_tolerance,
    worth,
)
from math_ai_agents.panels import Panel, Plot, Rule, Series, estimate, thinned
from math_ai_agents.reports.findings import Chapter, Findings, Gaps, Skill, Table
from math_ai_agents.solver import Solution

MEMORIES = {
    "counts": "The model counts every outcome that it has seen, and never forgets one.",
    "latest": "The model keeps only the latest outcome of each pair, as if nothing were random.",
}


def _record(result: AgentRuns, solution: Solution) -> dict[str, Any]:
    return {
        "agent": result.name,
        "real_steps": round(result.real_steps),
        "updates": round(result.updates),
        "real_value": result.value,
        "believed_value": result.promise,
        "lookahead_value": result.searched,
        "row_error": result.row_error,
        "real_value_range": value_band(result.real[:, -1]).limits,
        "lookahead_believed_value": median_value(result.believed_by_depth[:, -1]),
        "optimal_share": optimal_share(solution, result.real[:, -1]),
        "loop_share": result.loop_share,
        "untried_share": result.untried_share,
        "cut_share": result.cut_share,
        "earned": mean_band(result.earned.mean(axis=1)).summary(),
    }


def _verdict(results: list[AgentRuns], solution: Solution, inputs: PlanningInputs) -> str:
    top = max(result.value for result in results)
    leaders = [result for result in results if result.value >= top - value_tolerance(solution)]
    best = min(leaders, key=lambda result: result.real_steps)
    run = "the median run" if inputs.runs > 1 else "this one run"
    text = (
        f"The optimum is {solution.start_value:.4g}{' after the change' * bool(inputs.later_world)}"
        f". In {run}, the plan of {best.name} {worth(top)}, after about "
        f"{best.real_steps:,.0f} real steps."
    )
    if len(results) == 1:
        return text
    if len(leaders) == len(results):
        most = max(result.real_steps for result in results)
        if not np.isfinite(top):
            return f"{text} So do the others', after up to {most:,.0f}."
        return f"{text} The others' are worth the same, after up to {most:,.0f}."
    worst = min(results, key=lambda result: result.value)
    return (
        f"{text} None does better. The worst, that of {worst.name}, {worth(worst.value)} after "
        f"about {worst.real_steps:,.0f}."
    )


def _on_promises(results: list[AgentRuns], margin: float) -> str:
    boaster = max(results, key=lambda result: result.promise - result.value)
    if boaster.promise - boaster.value > margin:
        return (
            f"A table can overstate: {boaster.name} expects {boaster.promise:.3g} of a plan "
            f"that {worth(boaster.value)}."
        )
    return "No table promises much more than its plan earns. That does not make the plan the best."


def _on_looking_ahead(results: list[AgentRuns], depth: int, margin: float) -> str:
    helped = [r.name for r in results if r.searched > r.value + margin]
    harmed = [r.name for r in results if r.searched < r.value - margin]
    effects = [
        f"{verb} {'every agent' if len(names) == len(results) > 1 else ' and '.join(names)}"
        for verb, names in (("helps", helped), ("harms", harmed))
        if names
    ]
    effect = ", and ".join(effects) or "changes little"
    return f" Searching the final model to depth {depth:,} {effect}." * bool(depth)


def _on_the_model(results: list[AgentRuns], inputs: PlanningInputs) -> str:
    error = max(result.row_error for result in results)
    untried = max(result.untried_share for result in results)
    text = "Where a pair was tried, the median run's model has the true next states."
    if error > 1e-9:
        text = f"A median run's model misplaces {100 * error:.3g}% of one pair's next states."
    if untried:
        percent = f"{100 * untried:.2g}" if untried < 0.99 else f"{100 * untried:.4g}"
        text += f" Up to {percent}% of the pairs were never tried, and it lacks those."
    loops = max(result.loop_share for result in results)
    if loops and inputs.world.terminated.any():
        text += f" A final plan can loop for ever in up to {100 * loops:.3g}% of an agent's runs."
    if (cut := max(result.cut_share for result in results)) >= 0.01:
        text += f" Up to {cut:.0%} of an agent's episodes met the time limit."
    return text


def _panels(results: list[AgentRuns], design: Design) -> list[Panel]:
    ends, kept = np.cumsum([0, *design.episodes]), thinned(sum(design.episodes), 100)
    episodes = np.concatenate([a + b for a, b in zip(ends, design.checkpoints, strict=False)])
    lengths = [estimate(r.name, kept + 1, mean_band(r.steps[:, kept])) for r in results]
    change = [Rule("the world changes", end + 0.5, "x") for end in ends[1:-1]]
    learning: list[Series] = []
    searching: list[Series] = []
    for ink, result in enumerate(results):
        label = "what the agent believes" if result is results[-1] else ""
        for series, x, real, believed in (
            (learning, episodes, result.real, result.believed),
            (searching, range(len(design.depths)), result.real_by_depth, result.believed_by_depth),
        ):
            series.append(estimate(result.name, x, value_band(real), colour=ink))
            series.append(Series(label, x, value_band(believed).centre, "reference", colour=ink))
    optima = np.repeat([solution.start_value for solution in design.solutions], 2)
    learning.append(Series("optimum", np.repeat(ends + 0.5, 2)[1:-1], optima, "exact", colour=-1))
    unit, title = "value of an episode (reward units)", "Looking ahead in the final model"
    optimum = [Rule("optimum", optima[-1], kind="exact")]
    panels: list[Panel] = [
        Plot("Real steps in each episode", "episodes", "steps", lengths, change, y_scale="log"),
        Plot("What the plan is really worth", "episodes", unit, learning),
        Plot(title, "depth (steps)", unit, searching, optimum, x_names=design.depths.tolist()),
    ]
    if design.worlds[-1].layout is not None:
        panels.append(usual_actions_grid(design.worlds[-1], results[-1].name, results[-1].q))
    return panels


def evaluate(inputs: PlanningInputs) -> Findings:
    design = Design(inputs)
    results, last = [AgentRuns(design, *agent) for agent in design.agents], design.solutions[-1]
    margin = max(0.03 * abs(last.start_value), value_tolerance(last))
    fields = ("agent", "real_steps", "updates", "real_value", "believed_value", "lookahead_value")
    return Findings(
        quantities={
            "optimal_value": last.start_value,
            "best_real_value": Gaps(max(result.value for result in results), NO_VALUE),
            "agents": Gaps([_record(result, last) for result in results], NO_VALUE),
        },
        interpretation=[
            _verdict(results, last, inputs),
            _on_promises(results, margin) + _on_looking_ahead(results, inputs.depth, margin),
            _on_the_model(results, inputs),
        ],
        assumptions=[
            f"γ is {inputs.discount:g}, α is {inputs.alpha:g}, ε is {inputs.epsilon:g}, and values "
            f"start at 0. {MEMORIES[inputs.memory]} It gives each outcome its mean reward.",
            "A plan is the policy that is greedy on the table, with random ties and no bonus. Each "
            "run's is valued exactly in the real world. Values are medians, and counts are means.",
            "`lookahead_value` is the real value of searching the model to `depth` at every step. "
            "`row_error` is the largest total variation distance of a tried pair from the truth.",
            *dict.fromkeys(note for world in design.worlds for note in world.notes),
        ],
        limitations=[
            "A median hides the bad runs: `real_value_range`, in the JSON, is the middle 90%.",
            "An update by sweeping costs several by Dyna and takes a whole step, so equal counts "
            "are not equal work.",
            "An agent cannot see its own real value or model error. Chapters 13 and 14 bound them.",
        ],
        panels=_panels(results, design),
        tables=[Table(["agents"], digits=3, fields=(*fields, "row_error"))],
    )


def _maze(door: str) -> dict[str, Any]:
    return {"name": "dyna-maze", "options": {"door": door}}


EXAMPLE = {"world": "dyna-maze", "discount": 0.95, "episodes": 50, "runs": 30, "seed": 0}

CHAPTER = Chapter(
    title="Planning with a learned model",
    inputs=PlanningInputs,
    cases={
        "example": EXAMPLE | {"planners": ["dyna-q"], "planning_steps": [0, 5, 50]},
        "changed": EXAMPLE
        | {
            "world": _maze("shut"),
            "later_world": _maze("open"),
            "later_episodes": 150,
            "planners": ["dyna-q", "dyna-q-plus"],
            "planning_steps": [50],
            "memory": "latest",
        },
        "transfer": {
            "world": {"gymnasium": "FrozenLake-v1", "options": {"map_name": "4x4"}},
            "discount": 0.95,
            "planners": ["dyna-q"],
            "planning_steps": [0, 10],
            "memory": "latest",
            "episodes": 1_000,
            "runs": 30,
            "seed": 0,
        },
    },
    evaluate=evaluate,
    skill=Skill(
        description=(
            "Runs Dyna-Q, Dyna-Q+, prioritised sweeping and look-ahead with a learned model, and "
            "values each plan exactly in the real world, which may change. Use when asked how much "
            "planning or replay saves, or what a stale or wrong model does to a policy."
        ),
        use_when=[
            "Real steps are costly, and the user asks how many a learned model would save.",
            "An agent plans with a model that may be out of date, or may ignore randomness.",
        ],
        reporting=[
            "Quote `real_value` against `optimal_value`, with `real_value_range` and `real_steps`.",
            "`believed_value` is the agent's own opinion. Never give it as what a plan is worth.",
            "Say which `memory` was used: `latest` is a wrong model wherever outcomes are random.",
        ],
    ),
    playground={"planning_steps": 5, "episodes": 20, "runs": 20},
    headline="best_real_value",
)
