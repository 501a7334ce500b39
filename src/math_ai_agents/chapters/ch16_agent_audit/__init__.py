"""What do my agent's logs prove?

The agent's own return, the best policy's value and each state's best action, with bounds that
hold together. The assumptions behind them are tested on the log, and so is a simulator.
"""

from math_ai_agents.chapters.ch16_agent_audit import panels, wording
from math_ai_agents.chapters.ch16_agent_audit.api import AuditInputs, examined
from math_ai_agents.chapters.ch16_agent_audit.page import audit_page
from math_ai_agents.chapters.ch16_agent_audit.summary import quantities, summary
from math_ai_agents.panels import largest
from math_ai_agents.reports.findings import Chapter, Findings, Skill, Table
from math_ai_agents.reports.wording import counted

DECISION_FIELDS = ("state", "action", "status", "visits", "estimate", "lower", "upper")


def evaluate(inputs: AuditInputs) -> Findings:
    audited, simulator = examined(inputs)
    found = summary(audited, simulator)
    paragraphs = [
        f"{wording.on_the_agent(found)} {wording.on_the_best(found)}",
        wording.on_the_checks(found),
        wording.on_the_decisions(found),
        wording.on_more_data(found, audited),
        wording.on_the_simulator(found, found.model) if found.model else "",
    ]
    pictures = [
        panels.start_panel(found),
        panels.actions_panel(found, audited),
        panels.discrepancy_panel(found),
        panels.width_panel(found),
        panels.simulator_panel(audited, simulator) if simulator else None,
    ]
    assumptions = wording.assumptions(audited)
    if inputs.memory:
        assumptions.append(
            f"Each state also holds up to {counted(inputs.memory, 'earlier step')}, and is "
            "written 'earlier state [action] state'."
        )
    busiest = largest([each.visits for each in found.decisions], 16).tolist()
    tables = [
        *(Table([name], 3) for name in ("discrepancies", "reweighted")),
        Table(["decisions"], 3, busiest, DECISION_FIELDS),
        *(Table([name], 3) for name in ("losses", "sample_next", "refuted_rows")),
    ]
    return Findings(
        quantities=quantities(found),
        interpretation=paragraphs,
        assumptions=assumptions,
        limitations=wording.limitations(audited),
        panels=[picture for picture in pictures if picture],
        tables=tables,
        page=audit_page(found, audited),
        failed=not found.passed,
    )


ASSISTANT = {
    "draft": {"submit": 0.5, "verify": 0.4, "escalate": 0.1},
    "verified": {"submit": 0.7, "verify": 0.2, "escalate": 0.1},
    "flagged": {"retry": 0.6, "submit": 0.2, "escalate": 0.2},
    "error": {"retry": 0.8, "escalate": 0.2},
    "outage": {"retry": 0.7, "escalate": 0.3},
}
UNDECLARED = {
    "log": {"simulate": "tool-assistant", "policy": ASSISTANT, "episodes": 4_000, "seed": 0},
    "discount": 0.95,
    "model": {"name": "tool-assistant", "options": {"draft_right": 0.95, "outage_clears": 0.7}},
}

CHAPTER = Chapter(
    title="Auditing an agent from its logs",
    inputs=AuditInputs,
    cases={
        "example": UNDECLARED | {"return_range": [-1, 1]},
        "changed": UNDECLARED,
        "transfer": {
            "log": {"record": "gymnasium:FrozenLake-v1", "steps": 50_000, "seed": 0},
            "discount": 0.95,
            "return_range": [0, 1],
            "model": {"gymnasium": "FrozenLake-v1", "options": {"is_slippery": False}},
        },
    },
    evaluate=evaluate,
    skill=Skill(
        description=(
            "Audits an agent from its logged steps: its return, the best policy's value, certified "
            "and provably losing decisions, and whether a simulator can be trusted. Use when asked "
            "what logs prove, where an agent loses value, or what data to collect next."
        ),
        use_when=[
            "The user has logs of an agent with discrete states and actions.",
            "The user wants to know whether a simulator, or its policy, matches real play.",
        ],
        reporting=[
            "Ask the user for `return_range` or `reward_range`. Never read one off the log.",
            "Never set `unconfounded` unless the user says the agent chose by the state alone.",
            "Open with `logged_return`. If `recommends` is false, advise no change.",
            "Quote `lower` and `upper` with the confidence. If they are null, say that nothing is "
            "certified and why, and never pass off `conditional` as a guarantee.",
            "If a check has not `passed`, lead with `discrepancies`; `logged_return` still holds.",
            "An action that is not `certified` may be right: only `losses` are proved wrong.",
            "`refuted_rows` that are `proved` are wrong, but the other rows are not proved right.",
        ],
    ),
    headline="start_value.estimate",
)
