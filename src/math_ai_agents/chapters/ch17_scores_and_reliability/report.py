"""What `score` finds: in plain words, on one page, and as a figure."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from math_ai_agents.chapters.ch17_scores_and_reliability.experiment import Coverage
from math_ai_agents.chapters.ch17_scores_and_reliability.scoring import (
    AgentScore,
    ScoreInputs,
    Scores,
)
from math_ai_agents.chapters.common.result_wording import (
    gap_badges,
    interval_series,
    quoted,
    sampling_assumptions,
)
from math_ai_agents.panels import MAX_NAMED, Plot, Rule, Series
from math_ai_agents.reports.page import Figure, Listing, Page, listing
from math_ai_agents.reports.wording import counted, in_words
from math_ai_agents.results.by_task import by_agent

LIMITATIONS = (
    "An interval allows for the luck of the tasks and of the trials. It cannot allow for wrong "
    "grading, or for tasks that the agent was trained or tuned on.",
    "Each interval holds by itself. The pairs and ranks are corrected for the number of pairs.",
    "The rerun noise, costs and steps are estimates, with no guarantee.",
)

_MOST_BARS = 21


def assumptions(inputs: ScoreInputs) -> list[str]:
    return [
        *sampling_assumptions(inputs),
        "The numbers of tasks and trials were fixed before any result was seen, and the trials of "
        "a task are independent.",
    ]


def headline(inputs: ScoreInputs, found: Scores) -> str:
    top = found.agents[0]
    score = f"{top.score.estimate:{inputs.score_format}} on a scale of {inputs.scale}"
    if len(found.agents) == 1:
        return f"{quoted(top.agent)} scores {score}."
    return f"Of {len(found.agents)} agents, {quoted(top.agent)} scores highest: {score}."


def on_the_best(found: Scores) -> str:
    contenders = [quoted(line.agent) for line in found.agents if line.rank.best == 1]
    if len(contenders) > 3:
        return f"Any of {len(contenders)} could be the best."
    if len(contenders) > 1:
        return f"The best could be {in_words(contenders, 'or')}."
    return f"Only {contenders[0]} can be the best." if contenders and found.pairs else ""


def on_the_score(inputs: ScoreInputs, found: Scores) -> str:
    top = found.agents[0]
    text = (
        f"It ran {counted(top.tasks, 'task')}. On new tasks like these, its mean score is "
        f"{top.score.ends(inputs.score_format)}, with {inputs.sureness} confidence."
    )
    if len(found.agents) == 1:
        return text
    apart = sum(pair.separated for pair in found.pairs)
    pairs = counted(len(found.pairs), "pair")
    text += f" {on_the_best(found)} The results separate {apart:,} of {pairs}."
    if found.unshared_tasks:
        text += " The agents did not all run the same tasks, so trust the ranks over the scores."
    return text


def on_reliability(top: AgentScore) -> str:
    if top.rerun_noise is None:
        return "With one trial of each task, nothing can be said of reliability or of a rerun."
    every, some = top.pass_all[-1], top.pass_any[-1]
    text = (
        f"Rerunning these same tasks would move the score by about {top.rerun_noise:.2g} (one "
        "standard deviation)."
    )
    if every.k == 1:
        return text
    return (
        f"Given {every.k} tries at a task, it succeeds every time on {every.estimate:.1%} of tasks "
        f"(pass^{every.k}; {every.lower:.1%} to {every.upper:.1%}), and at least once on "
        f"{some.estimate:.1%} (pass@{some.k}; {some.lower:.1%} to {some.upper:.1%}). {text}"
    )


def on_tools(inputs: ScoreInputs, found: Scores) -> str:
    name, spec = found.agents[0].agent, inputs.score_format
    worst = next((use for use in found.tools if use.agent == name), None)
    if worst is None:
        return ""
    if not worst.errors:
        return "None of its tool calls came back as an error."
    text = (
        f"The tool with the most errors is {quoted(worst.tool)}: {worst.errors:,} of "
        f"{counted(worst.calls, 'call')}."
    )
    link = next((each for each in found.tool_errors if each.agent == name), None)
    if link is None:
        return text
    text += (
        f" Attempts with a tool error score {link.score_with_error:{spec}}, and the others "
        f"{link.score_without:{spec}}."
    )
    if link.within_task is None:
        return f"{text} No task has both kinds, so that may only reflect which tasks are hard."
    reading = "so errors are not shown to go with failure within a task"
    if 0 not in link.within_task:
        direction = "lower" if link.within_task.upper < 0 else "higher"
        reading = f"so errors go with {direction} scores within a task"
    return (
        f"{text} On the {counted(link.tasks_with_both, 'task')} with both kinds, the gap is "
        f"{link.within_task:+{spec}}, {reading}. This is association, not cause."
    )


def on_coverage(inputs: ScoreInputs, records: Sequence[Coverage]) -> str:
    shares = in_words([f"{each.method} in {each.coverage:.0%}" for each in records])
    return (
        f"The true score of “A” is {inputs.success:g}. Over {counted(inputs.runs, 'evaluation')} "
        f"like this one, a {inputs.sureness} interval held it as follows: {shares}."
    )


def advice(inputs: ScoreInputs, found: Scores) -> Iterator[str]:
    """What to change, the most useful first."""
    top, unit = found.agents[0], inputs.unit_noun
    if top.unscored:
        yield f"Find out why {counted(top.unscored, 'attempt')} got no score, and rerun."
    if sum(line.rank.best == 1 for line in found.agents) > 1:
        yield "Among the agents that could be the best, choose on cost, or run more tasks."
    if top.rerun_noise is None:
        yield "Run each task several times, to learn how often you can count on a success."
    elif (flaky := top.pass_any[-1].estimate - top.pass_all[-1].estimate) > 0.005:
        yield (
            f"Look at the {flaky:.0%} of tasks that it solves only sometimes. If you can see a "
            "failure when it happens, maa budget can price retrying them."
        )
    for use in found.tools[:1]:
        if use.errors and use.agent == top.agent:
            yield f"Read the errors of {quoted(use.tool)}. Mending them may not raise the score."
    yield f"To halve the interval, run about four times as many {unit}s. More trials do less."


def _figures(inputs: ScoreInputs, top: AgentScore) -> Iterator[Figure]:
    sure = f"With {inputs.sureness} confidence."
    yield Figure("Score on new tasks like these", top.score, inputs.score_range, sure)
    if (k := top.pass_all[-1].k) > 1:
        every, some = top.pass_all[-1].interval, top.pass_any[-1].interval
        yield Figure(f"All {k} tries succeed (pass^{k})", every, (0, 1), percent=True)
        yield Figure(f"Any of {k} tries succeeds (pass@{k})", some, (0, 1), percent=True)


def _listings(inputs: ScoreInputs, found: Scores) -> Iterator[Listing]:
    top, beaten = found.agents[0], defaultdict(list)
    for pair in found.pairs:
        if pair.separated:
            beaten[pair.first].append(pair.second)

    def standing(line: AgentScore) -> dict[str, object]:
        names = beaten[line.agent]
        some = ", ".join(names[:2]) + f" and {len(names) - 2} more" * (len(names) > 2)
        return {
            "agent": line.agent,
            "could rank": " to ".join(map(str, sorted({line.rank.best, line.rank.worst}))),
            "score": f"{line.score:{inputs.score_format}}",
            "tasks": f"{line.tasks:,}",
            f"mean {inputs.attempts.cost_unit or 'cost'}": line.mean_cost,
            "shown better than": some or "–",
        }

    if found.pairs:
        caption = "Agents are compared task by task, with a correction for the number of pairs."
        yield listing("Leaderboard", caption, found.agents, standing)
    if len(top.pass_all) > 1:
        rows = [
            (str(every.k), f"{every.interval:.1%}", f"{some.interval:.1%}")
            for every, some in zip(top.pass_all, top.pass_any, strict=True)
        ]
        header = ("tries", "all succeed (pass^k)", "any succeeds (pass@k)")
        yield Listing("Reliability", f"The share of new tasks, for {top.agent}.", header, rows)
    uses = [use for use in found.tools if use.agent == top.agent]
    calls = [(u.tool, f"{u.calls:,}", f"{u.errors:,}", f"{u.errors / u.calls:.0%}") for u in uses]
    columns = ("tool", "calls", "errors", "error rate")
    yield Listing("Tools", f"The calls of {top.agent}, most errors first.", columns, calls)


def page(inputs: ScoreInputs, found: Scores) -> Page:
    results = inputs.attempts
    return Page(
        "Score",
        f"{headline(inputs, found)} {on_the_best(found)}".strip(),
        list(_figures(inputs, found.agents[0])),
        list(advice(inputs, found))[:3],
        list(gap_badges(sum(line.unscored for line in found.agents), len(found.unshared_tasks))),
        listings=list(_listings(inputs, found)),
        about=f"{counted(len(results), 'attempt')} at {counted(len(results.task.names), 'task')}",
    )


def _leaderboard(inputs: ScoreInputs, found: Scores) -> Plot:
    lines = found.agents[:MAX_NAMED]
    places, names = range(len(lines)), [line.agent for line in lines]
    series = [interval_series(inputs, "score", places, [line.score for line in lines], "points")]
    if inputs.benchmark:
        truth = [inputs.benchmark.named[name].success for name in names]
        series.append(Series("truth", places, truth, "reference", "points", colour=-1))
    title = "Scores" if len(lines) == len(found.agents) else f"The {len(lines)} highest scores"
    return Plot(title, "agent", f"score ({inputs.scale})", series, x_names=names)


def _tasks(inputs: ScoreInputs) -> Plot:
    (agent,), (low, high) = by_agent(inputs.attempts), inputs.score_range
    heights = (agent.task_means(inputs.scores) - low) / (high - low)
    seen = np.unique(heights.round(9))
    bars = next((n for n in range(1, _MOST_BARS) if np.allclose(seen * n, (seen * n).round())), 10)
    levels, counts = np.unique((heights * bars).round() / bars, return_counts=True)
    series = Series("", low + levels * (high - low), counts, "measured", "bars", colour=0)
    return Plot("How the tasks differ", f"a task's mean score ({inputs.scale})", "tasks", [series])


def _reliability(inputs: ScoreInputs, top: AgentScore) -> Plot:
    ks = np.array([rate.k for rate in top.pass_all])
    series = [
        interval_series(inputs, "pass@k: some try succeeds", ks, top.pass_any, "line"),
        interval_series(inputs, "pass^k: all succeed", ks, top.pass_all, "line", 1),
        Series("pass^1 to the power k", ks, top.pass_all[0].estimate ** ks, "reference", colour=1),
    ]
    if inputs.benchmark:
        truth = [inputs.benchmark.true_pass_all(top.agent, k) for k in ks]
        series.append(Series("true pass^k", ks, truth, "exact", colour=-1))
    title = f"Reliability of {top.agent}"
    return Plot(title, "k, tries at one task", "share of tasks", series, y_range=(0, 1.02))


def panels(inputs: ScoreInputs, found: Scores) -> Iterator[Plot]:
    yield _leaderboard(inputs, found) if found.pairs else _tasks(inputs)
    if len(found.agents[0].pass_all) > 1:
        yield _reliability(inputs, found.agents[0])


def coverage_panel(inputs: ScoreInputs, records: Sequence[Coverage]) -> Plot:
    missed = [100 * (1 - each.coverage) for each in records]
    return Plot(
        "How often the interval misses the truth",
        "method",
        f"% of {inputs.runs:,} evaluations",
        [Series("", range(len(records)), missed, "measured", "bars", colour=0)],
        [Rule("the most that was promised", 100 * (1 - inputs.confidence), kind="bound")],
        x_names=[each.method for each in records],
    )
