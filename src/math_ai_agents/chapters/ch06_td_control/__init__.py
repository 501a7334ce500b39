"""Which policy does the learner end up with?

Four control learners play the same world. Each final table is then turned into two policies, one
greedy and one still exploring, and both are valued exactly.
"""

from typing import Any

import numpy as np

from math_ai_agents.chapters.ch06_td_control.experiment import (
    ControlInputs,
    LearnerRuns,
    check_work,
)
from math_ai_agents.chapters.common.usual_actions import usual_actions_grid
from math_ai_agents.experiments.bands import mean_band
from math_ai_agents.experiments.limits import check_reward_scale
from math_ai_agents.experiments.policy_scores import (
    NO_VALUE,
    best_epsilon_greedy_value,
    median_value,
    optimal_share,
    usual_pairs,
    value_band,
    value_tolerance,
    worth,
)
from math_ai_agents.panels import Panel, Plot, Rule, estimate
from math_ai_agents.reports.findings import Chapter, Findings, Gaps, Skill, Table
from math_ai_agents.reports.wording import counted
from math_ai_agents.solver import Solution, solve
from math_ai_agents.values import Floats
from math_ai_agents.worlds.world import World

Results = list[LearnerRuns]
FIELDS = ("learner", "earned", "exploring_value", "greedy_value", "believed_value")


def _record(result: LearnerRuns, solution: Solution) -> dict[str, Any]:
    bands = {
        "earned": result.earned,
        "exploring_value": value_band(result.exploring),
        "greedy_value": value_band(result.greedy),
        "believed_value": value_band(result.believed),
        "bad_opening_share": result.late(result.bad_openings),
    }
    return {
        "learner": result.learner,
        **{name: band.centre for name, band in bands.items()},
        "optimal_share": optimal_share(solution, result.greedy),
        "loop_share": result.loops.mean(),
        "cut_share": result.cut_share,
        "ranges": {name: band.limits for name, band in bands.items() if band.limits},
    }


def _usual_actions(world: World, tables: Floats) -> list[list[Any]]:
    actions: list[list[Any]] = [[] for _ in world.states]
    for pair in np.flatnonzero(usual_pairs(world, tables)):
        actions[world.pair_state[pair]].append(world.actions[world.pair_action[pair]])
    return actions


def _on_greedy_policies(results: Results, solution: Solution, top: float) -> str:
    level = top - value_tolerance(solution)
    leaders = [result.name for result in results if median_value(result.greedy) >= level]
    whose = f"the best greedy policy, from {' and '.join(leaders)},"
    if len(leaders) == len(results):
        whose = "each learner's greedy policy" if len(results) > 1 else "the greedy policy"
    run = "the median run" if len(results[0].q) > 1 else "this one run"
    return f"The optimum is {solution.start_value:.4g}. In {run}, {whose} {worth(top)}."


def _on_earnings(results: Results, inputs: ControlInputs) -> str:
    richest = max(results, key=lambda result: result.earned.centre)
    text = (
        f"From episode {inputs.episodes - richest.late_sizes.sum() + 1:,} on, {richest.name} "
        f"earned {richest.earned.centre:.4g} an episode"
    )
    others = [result for result in results if result is not richest]
    if not others:
        return f"{text}."
    if inputs.runs == 1:
        return f"{text}, and no other earned more. One run cannot rank learners."
    if close := [r.name for r in others if r.earned.upper >= richest.earned.lower]:
        return f"{text}; these runs do not clearly put that above {' or '.join(close)}."
    return f"{text}, clearly the most."


def _on_exploring(results: Results, solution: Solution, epsilon: float, best: float) -> str:
    if epsilon == 0:
        return "With ε at 0 nothing is explored on purpose, and the two policies are the same."
    value = {result.name: median_value(result.exploring) for result in results}
    top, low = max(value, key=value.__getitem__), min(value, key=value.__getitem__)
    text = (
        f"If ε stays at {epsilon:g}, the best possible policy {worth(best)}, and {top}'s "
        f"{worth(value[top])}."
    )
    level = value[low] >= value[top] - value_tolerance(solution)
    if level or worth(value[low]) == worth(value[top]):
        return text
    return f"{text} The worst, {low}'s, {worth(value[low])}."


def _on_beliefs(results: Results, solution: Solution) -> str:
    """A table that promises more than the optimum is wrong, whatever policy it is meant for."""
    # Less than this would not show in the three digits that are printed.
    ceiling = solution.start_value + value_tolerance(solution) + 0.01 * abs(solution.start_value)
    beliefs = [(result.name, mean_band(result.believed)) for result in results]
    high = [f"{name} {band.centre:.3g}" for name, band in beliefs if band.above(ceiling)]
    if not high:
        return ""
    return (
        f"On average some tables promise more than any policy can earn ({', '.join(high)}). "
        "Either their starting values have not worn off, or the maximum is picking out noise."
    )


def _on_loops(results: Results, inputs: ControlInputs) -> str:
    def shares(found: dict[str, float]) -> str:
        return ", ".join(f"{name} {100 * share:.3g}%" for name, share in found.items())

    loops = {r.name: r.loops.mean() for r in results if r.loops.any()}
    cuts = {r.name: r.cut_share for r in results if r.cut_share >= 0.01}
    sentences = []
    if loops and inputs.world.terminated.any():
        sentences.append(f"The greedy policy can loop for ever in some runs: {shares(loops)}.")
    if cuts:
        sentences.append(
            f"Episodes were cut at {counted(inputs.max_steps, 'step')} ({shares(cuts)}). "
            "`earned` stops at the cut, and the exact values do not."
        )
    return " ".join(sentences)


def _view(values: Floats) -> tuple[float, float] | None:
    """Limits for an axis that shows these values. What is far worse runs off the bottom."""
    finite = values[np.isfinite(values)]
    margin = 0.1 * np.ptp(finite)
    return (finite.min() - margin, finite.max() + margin) if margin else None


def _earnings_panel(results: Results, best: float) -> Plot:
    ends = results[0].checkpoints
    bands = [mean_band(result.returns) for result in results]
    # The first episodes can be so bad that they would flatten everything after them.
    shown = [np.append(band.centre[len(ends) // 20 :], band.centre.max()) for band in bands]
    return Plot(
        "Earned while learning",
        "episodes",
        "return of an episode (reward units)",
        [estimate(r.name, ends, b, colour=r.number) for r, b in zip(results, bands, strict=True)],
        [Rule("best ε-greedy policy", best, kind="exact")] if np.isfinite(best) else [],
        y_range=_view(np.append(shown, best)),
    )


def _worth_panel(results: Results, solution: Solution) -> Plot:
    optimum = solution.start_value
    samples = {
        "greedy policy": [result.greedy for result in results],
        "ε-greedy policy": [result.exploring for result in results],
        "what the table says": [result.believed for result in results],
    }
    values = np.array(list(samples.values())).T  # [run, learner, kind of value]
    band = value_band(values)
    shown = np.append([band.centre, band.centre if band.upper is None else band.upper], optimum)
    view = _view(shown)
    if view:  # so that the whisker of a run without a value is drawn, to the edge
        values = np.maximum(values, 2 * view[0] - view[1])
    x = np.arange(len(results))
    series = [
        estimate(label, x + 0.2 * (k - 1), value_band(values[..., k]), mark="points", colour=ink)
        for k, (label, ink) in enumerate(zip(samples, (7, 4, 6), strict=True))
    ]
    return Plot(
        "What each ends up with",
        "learner (the median run)",
        "value of an episode (reward units)",
        series,
        [Rule("optimum", optimum, kind="exact")],
        x_names=[result.name.removesuffix("-learning") for result in results],
        y_range=view,
    )


def _panels(results: Results, solution: Solution, best: float) -> list[Panel]:
    panels: list[Panel] = [_earnings_panel(results, best), _worth_panel(results, solution)]
    if solution.world.layout is not None:
        return [*panels, *(usual_actions_grid(solution.world, r.name, r.q) for r in results)]
    curves = [
        estimate(r.name, r.checkpoints, mean_band(100 * r.bad_openings), colour=r.number)
        for r in results
    ]
    title = "Episodes that open with a wrong action"
    return [*panels, Plot(title, "episodes", "share of episodes (%)", curves, y_range=(0, None))]


def evaluate(inputs: ControlInputs) -> Findings:
    check_reward_scale(world := inputs.world)
    solution = solve(world, inputs.discount).sharpened
    check_work(inputs, solution)
    results = [LearnerRuns(inputs, solution, learner) for learner in inputs.learners]
    top = max(median_value(result.greedy) for result in results)
    best = best_epsilon_greedy_value(solution, inputs.discount, inputs.epsilon)
    actions = {
        f"{r.learner.replace('-', '_')}_actions": _usual_actions(world, r.q) for r in results
    }
    return Findings(
        quantities={
            "optimal_value": solution.start_value,
            "best_epsilon_greedy_value": Gaps(best, NO_VALUE),
            "best_learned_value": Gaps(top, NO_VALUE),
            "most_earned": max(result.earned.centre for result in results),
            "learners": Gaps([_record(result, solution) for result in results], NO_VALUE),
            "states": world.states,
            **actions,
        },
        interpretation=[
            f"{_on_greedy_policies(results, solution, top)} {_on_earnings(results, inputs)}",
            _on_exploring(results, solution, inputs.epsilon, best),
            _on_beliefs(results, solution),
            _on_loops(results, inputs),
        ],
        assumptions=[
            f"γ is {inputs.discount:g}, α and ε stay at {inputs.alpha:g} and {inputs.epsilon:g}, "
            f"action values start at {inputs.initial_value:g}, and ties are broken at random.",
            "`earned` is a mean over runs. The three values are medians over runs: each run's "
            "policies are valued exactly, and `believed_value` is its table's best at the start.",
            "The listed actions are those that are greedy in the most runs.",
            *world.notes,
        ],
        limitations=[
            "A median hides the bad runs. `ranges`, in the JSON, has the middle 90% of each value, "
            "and a 95% interval for each mean.",
            "The ranking holds for these settings. Another α, ε or number of episodes may reverse "
            "it.",
        ],
        panels=_panels(results, solution, best),
        tables=[
            Table(["learners"], digits=4, fields=(*FIELDS, "optimal_share", "loop_share")),
            Table(["states", *actions]),
        ],
    )


EXAMPLE = {
    "world": "cliff",
    "discount": 1,
    "epsilon": 0.1,
    "alpha": 0.5,
    "episodes": 500,
    "runs": 100,
    "seed": 0,
}

CHAPTER = Chapter(
    title="TD control, and the policy that it ends with",
    inputs=ControlInputs,
    cases={
        "example": EXAMPLE,
        "changed": EXAMPLE | {"epsilon": 0.002},
        "transfer": {
            "world": "maximisation-bias",
            "discount": 1,
            "learners": ["q-learning", "double-q-learning"],
            "epsilon": 0.1,
            "alpha": 0.1,
            "episodes": 300,
            "runs": 10_000,
            "seed": 0,
        },
    },
    evaluate=evaluate,
    skill=Skill(
        description=(
            "Runs SARSA, Expected SARSA, Q-learning and Double Q-learning on a finite world, and "
            "values each learned policy exactly, greedy and ε-greedy. Use when asked which learner "
            "to pick, why training reward differs from deployed reward, or why a policy loops."
        ),
        use_when=[
            "The user has a world and asks what a tabular control learner will end up doing.",
            "Training returns look bad, or learned values look too good, and the user asks why.",
        ],
        reporting=[
            "Ask whether the agent will go on exploring. If so, compare `exploring_value` with "
            "`best_epsilon_greedy_value`; if not, `greedy_value` with `optimal_value`.",
            "These are medians over runs: give `ranges` and `loop_share` beside them.",
            "Never quote `believed_value` or `earned` as what the final policy is worth.",
        ],
    ),
    playground={"learners": ["sarsa", "q-learning"], "runs": 40},
    headline="most_earned",
)
