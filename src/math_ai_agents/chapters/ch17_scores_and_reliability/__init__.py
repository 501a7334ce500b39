"""How good is this agent, and how often can I count on it?

A score with an interval for new tasks, pass^k and pass@k, and a leaderboard with ranks. On
constructed results, the usual error bars are held against the truth as well.
"""

import numpy as np

from math_ai_agents.chapters.ch17_scores_and_reliability import report
from math_ai_agents.chapters.ch17_scores_and_reliability.experiment import coverage
from math_ai_agents.chapters.ch17_scores_and_reliability.scoring import ScoreInputs, scored
from math_ai_agents.reports.findings import Chapter, Findings, Skill, Table, quantities_of


def evaluate(inputs: ScoreInputs) -> Findings:
    found = scored(inputs)
    quantities = quantities_of(
        found,
        agents="It needs a second trial, or a column that the results lack.",
        tool_errors="No task has attempts with an error and without.",
    )
    paragraphs = [
        f"{report.headline(inputs, found)} {report.on_the_score(inputs, found)}",
        report.on_reliability(found.agents[0]),
        report.on_tools(inputs, found),
        *found.notes,
    ]
    figure = list(report.panels(inputs, found))
    if inputs.benchmark:
        rng = np.random.default_rng([inputs.seed, 1])
        records = coverage(inputs.benchmark, inputs.confidence, inputs.runs, rng)
        truth = {agent.name: agent.success for agent in inputs.benchmark.agents}
        quantities |= {"true_scores": truth, "coverage": records}
        paragraphs.append(report.on_coverage(inputs, records))
        figure.append(report.coverage_panel(inputs, records))
    return Findings(
        quantities,
        paragraphs,
        report.assumptions(inputs),
        report.LIMITATIONS,
        figure,
        tables=[
            Table(["agents"], 3, fields=["agent", "tasks", "score", "rerun_noise", "rank"]),
            Table(["pairs"], 3),
            Table(["tools"]),
            Table(["coverage"], 3),
        ],
        page=report.page(inputs, found),
    )


EXAMPLE = {"success": 0.6, "tasks": 50, "trials": 8, "consistency": 0.5, "runs": 1000}

CHAPTER = Chapter(
    title="Scores and reliability",
    inputs=ScoreInputs,
    cases={
        "example": EXAMPLE,
        "changed": EXAMPLE | {"success": 0.98},
        "transfer": {"success": 0.7, "agents": 6, "gap": 0.04, "tasks": 300, "consistency": 0.7},
    },
    evaluate=evaluate,
    skill=Skill(
        description=(
            "Scores agents from a benchmark's result files: an interval that is guaranteed at any "
            "size, pass^k and pass@k, tool errors, and a leaderboard with rank intervals. Use when "
            "asked how good or reliable an agent is, or which of several really differ."
        ),
        use_when=[
            "The user has a harness's results, or a table of tasks and scores, and wants a score "
            "with an honest error bar. `maa score RESULTS...` reads them as they are.",
            "The user wants a leaderboard. For one candidate against a baseline, use chapter 18.",
        ],
        reporting=[
            "Give `score` with its interval and the number of tasks. `rerun_noise` is about these "
            "same tasks only; never use it as the error bar.",
            "Call one agent better than another only where their pair is `separated`.",
            "Repeat the `notes`: unscored attempts, and tasks that only some agents ran.",
            "`tool_errors` shows association. Do not say that an error caused a failure.",
        ],
    ),
    headline="agents.A.score.estimate",
    playground={"runs": 300},
)
