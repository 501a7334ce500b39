"""When should it give up, try again or hand over?

Recorded attempts are replayed under caps, retries and hand-overs. One half of the tasks chooses
a rule, and the other scores it. On constructed results, both scores are held against the truth.
"""

import numpy as np

from math_ai_agents.chapters.ch19_budgets_and_retries import report
from math_ai_agents.chapters.ch19_budgets_and_retries.budgeting import BudgetInputs, budgeted
from math_ai_agents.chapters.ch19_budgets_and_retries.experiment import winners_curse
from math_ai_agents.panels import thinned
from math_ai_agents.reports.findings import Chapter, Findings, Skill, Table, quantities_of

_ROWS = 6


def _sample(name: str, count: int) -> Table:
    return Table([name], 3, thinned(count, _ROWS).tolist(), most=_ROWS)


def evaluate(inputs: BudgetInputs) -> Findings:
    found = budgeted(inputs)
    unused = "The rule has no cap, or no hand-over."
    further = unused if inputs.failure_visible else "Failure is not declared visible."
    quantities = quantities_of(
        found,
        recommended=unused if found.recommended else report.headline(inputs, found),
        agents=unused,
        caps="The results have no steps.",
        retries=further,
        cascades=further,
        frontier=unused,
    )
    paragraphs = [
        f"{report.headline(inputs, found)} {report.on_the_rule(inputs, found)}".strip(),
        report.on_the_choice(inputs, found),
        *report.advice(inputs, found),
        *found.notes,
    ]
    rng = np.random.default_rng([inputs.seed, 1])
    if inputs.benchmark and (curse := winners_curse(inputs, inputs.benchmark, rng)):
        quantities["winners_curse"] = curse
        paragraphs.append(report.on_the_curse(curse))
    return Findings(
        quantities,
        paragraphs,
        list(report.assumptions(inputs)),
        report.LIMITATIONS,
        list(report.panels(inputs, found)),
        tables=[
            Table(["agents"], 3, fields=["agent", "score", "mean_cost"], most=_ROWS),
            _sample("caps", len(found.caps)),
            Table(["retries"], 3, fields=["agent", "tries", "score", "mean_cost"], most=_ROWS),
            Table(["cascades"], 3, most=_ROWS),
            _sample("frontier", len(found.frontier)),
        ],
        page=report.page(inputs, found),
    )


EXAMPLE = {
    "agents": [
        {"name": "small", "success": 0.55, "steps": 8, "price": 0.002},
        {"name": "large", "success": 0.75, "steps": 10, "price": 0.02},
    ],
    "tasks": 400,
    "trials": 4,
    "consistency": 0.6,
    "failure_visible": True,
    "max_cost": 0.25,
    "runs": 50,
}

CHAPTER = Chapter(
    title="Budgets and retries",
    inputs=BudgetInputs,
    cases={
        "example": EXAMPLE,
        "changed": EXAMPLE | {"failure_visible": False},
        "transfer": {
            "agents": [{"name": f"prompt {number}", "success": 0.6} for number in range(1, 13)],
            "tasks": 60,
            "consistency": 0.3,
            "runs": 200,
        },
    },
    evaluate=evaluate,
    skill=Skill(
        description=(
            "Replays an agent's recorded attempts under step caps, retries and cheap-then-strong "
            "hand-overs, and recommends a rule that is scored on held-out tasks. Use when asked "
            "how to cut an agent's cost, what step limit to set, or whether retrying pays."
        ),
        use_when=[
            "The user has results with steps or costs, and wants the best score for the money. "
            "`maa budget RESULTS...` reads them as they are.",
        ],
        reporting=[
            "Set `failure_visible` only if the user says that failure can be seen in production. "
            "A benchmark's hidden tests do not count.",
            "Quote `recommended` with its `score` and `gain` intervals. `chosen_score` and the "
            "`frontier` are flattered by selection.",
            "A cap's figures hold only if the agent is not told its cap. Repeat the `notes`.",
        ],
    ),
    headline="recommended.score.estimate",
    playground={"runs": 1},
)
