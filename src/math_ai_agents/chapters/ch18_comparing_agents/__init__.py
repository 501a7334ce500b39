"""Is the new one better, and when can I stop testing?

A paired difference with a verdict, for a fixed number of tasks or for any number of looks. On
constructed results, peeking at the usual interval is held against the truth as well.
"""

import numpy as np

from math_ai_agents.chapters.ch18_comparing_agents import report
from math_ai_agents.chapters.ch18_comparing_agents.comparing import CompareInputs, compared
from math_ai_agents.chapters.ch18_comparing_agents.experiment import stopping
from math_ai_agents.reports.findings import Chapter, Findings, Gaps, Skill, Table, quantities_of


def evaluate(inputs: CompareInputs) -> Findings:
    found = compared(inputs)
    quantities = quantities_of(
        found,
        passed="Nothing was required.",
        baseline="The results have no costs.",
        candidate="The results have no costs.",
        tasks_needed="Ten million more would not do, or the tasks were run in sorted order.",
    )
    paragraphs = [
        f"{report.headline(inputs, found)} {report.on_the_difference(inputs, found)}",
        report.on_the_gate(inputs, found),
        report.on_looking(inputs),
        *report.advice(inputs, found),
        *found.notes,
    ]
    figure = list(report.panels(inputs, found))
    if inputs.benchmark:
        rng = np.random.default_rng([inputs.seed, 1])
        methods = stopping(inputs.benchmark, inputs.confidence, inputs.runs, rng)
        gain = np.diff(inputs.benchmark.true_scores)[0]
        summaries = Gaps([each.summary() for each in methods], "Most runs declared nothing.")
        quantities |= {"true_difference": gain, "stopping": summaries}
        paragraphs.append(report.on_stopping(inputs, methods, gain))
        figure.append(report.stopping_panel(inputs, methods, bool(gain == 0)))
    return Findings(
        quantities,
        paragraphs,
        report.assumptions(inputs),
        report.LIMITATIONS,
        figure,
        tables=[Table(["changed_tasks"], 3), Table(["stopping"], 3)],
        page=report.page(inputs, found),
        failed=found.passed is False,
    )


EXAMPLE = {"success": 0.5, "gain": 0.06, "tasks": 500, "consistency": 0.7, "runs": 1000}

CHAPTER = Chapter(
    title="Comparing agents",
    inputs=CompareInputs,
    cases={
        "example": EXAMPLE,
        "changed": EXAMPLE | {"gain": 0, "sequential": True},
        "transfer": {
            "success": 0.8,
            "gain": -0.01,
            "tasks": 400,
            "trials": 3,
            "consistency": 0.6,
            "margin": 0.05,
            "require": "not-worse",
        },
    },
    evaluate=evaluate,
    skill=Skill(
        description=(
            "Compares a candidate agent with a baseline on the tasks that both ran: a guaranteed "
            "interval for the difference, a verdict, and the tasks that changed. Use when asked "
            "whether a change helped, whether testing can stop, or for a release gate."
        ),
        use_when=[
            "The user has results for two agents, prompts or versions on one benchmark. "
            "`maa compare OLD NEW` reads them as they are.",
            "The user looks at results as they come in (`sequential`), or asks whether a cheaper "
            "agent is good enough (`margin`).",
        ],
        reporting=[
            "Give `verdict` with `difference`. `undecided` does not mean equal; `equivalent` does, "
            "within the margin.",
            "Ask whether the number of tasks was fixed in advance. If not, set `sequential`.",
            "Take `margin` from the user, and never from the interval.",
            "`tasks_needed` is a projection. Repeat the `notes`.",
        ],
    ),
    headline="difference.estimate",
    playground={"sequential": True, "runs": 200},
)
