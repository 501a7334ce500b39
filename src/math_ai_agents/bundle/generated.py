"""The files that are generated from the chapter modules: manifest, examples and skills."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from math_ai_agents import __version__
from math_ai_agents.bundle.location import MANIFEST
from math_ai_agents.chapters import Entry, catalogue
from math_ai_agents.reports.findings import CASE_EVIDENCE, SUPPLIED_EVIDENCE
from math_ai_agents.reports.inputs import contract_markdown

CHOOSER = "maa-lab"
_CHOOSER_DESCRIPTION = (
    "Chooses the right maa-lab calculation for a question about an agent's values: exact values, "
    "learning error, model error, certified decisions or an audit of logs. Use when a user asks "
    "how wrong a value may be, or whether it is safe to act on it."
)
_NEVER_INVENT = (
    "Never invent a missing input. If the user has not given a required one, ask for it. "
    "Do not fill a gap from a constructed case, and say which defaults you left in place."
)


def _skill_name(entry: Entry) -> str:
    """The name of a chapter's skill and of its folder."""
    return f"maa-{entry.name}"


def _page(name: str, description: str, *blocks: str) -> str:
    quoted = json.dumps(description, ensure_ascii=False)  # a JSON string is also a YAML string
    return "\n\n".join([f"---\nname: {name}\ndescription: {quoted}\n---", *blocks]) + "\n"


def _bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items)


def _example_inputs(entry: Entry) -> str:
    """The shortest case, laid out with one input to a line."""
    case = min(entry.load().cases.values(), key=lambda inputs: len(json.dumps(inputs)))
    lines = (f'  "{name}": {json.dumps(value, ensure_ascii=False)}' for name, value in case.items())
    return "```json\n{\n" + ",\n".join(lines) + "\n}\n```"


def _chapter_skill(entry: Entry) -> str:
    """The text of a chapter's SKILL.md."""
    chapter = entry.load()
    return _page(
        _skill_name(entry),
        chapter.skill.description,
        f"# {chapter.title}",
        f"Chapter {entry.number} of maa-lab. {entry.question}",
        "## When to use it",
        _bullets(chapter.skill.use_when),
        "## Inputs",
        _NEVER_INVENT,
        contract_markdown(chapter.inputs),
        "## Command",
        "Write the user's inputs to a new JSON file. A path inside it is relative to that file. "
        "This constructed `inputs.json` shows the shape:",
        _example_inputs(entry),
        f"```sh\nmaa run {entry.number} --input inputs.json\n```",
        "Add `--json` for every number at full precision, `--figure figure.svg` for the figure, "
        "and `--set KEY=VALUE` to change one input. For a demonstration with no inputs:",
        f"```sh\nmaa run {entry.number} --case example\n```",
        "Exit status 2 means that an input was refused. The message names the field and the "
        "cause: pass it on, and do not alter the user's data to get past it.",
        "## Reporting the result",
        _bullets(
            [
                *chapter.skill.reporting,
                f"Repeat the `Evidence:` label word for word. The user's inputs are "
                f"`{SUPPLIED_EVIDENCE}`. A `{CASE_EVIDENCE['example']}` says nothing of their "
                "system.",
                "State the report's assumptions beside the answer, and any limitation that bears "
                "on the user's decision.",
                "Say whether each number is exact, an estimate, a bound or a measured error. "
                "A `null` is not zero: give the report's reason for it.",
                "Quote numbers from the report. If the command could not be run, say so.",
            ]
        ),
    )


def _chooser_skill(entries: Sequence[Entry]) -> str:
    """The text of the skill that picks a chapter."""
    rows = (
        f"| `{_skill_name(entry)}` | {entry.question} | {entry.load().skill.use_when[0]} |"
        for entry in entries
    )
    return _page(
        CHOOSER,
        _CHOOSER_DESCRIPTION,
        "# Choosing a maa-lab calculation",
        "Find out what the user has (a full model, a doubtful model, or only logs) and what they "
        "must decide. Then read the matching skill, which sits in a folder beside this one.",
        "\n".join(["| Skill | Question | Use when |", "|---|---|---|", *rows]),
        "```sh\nmaa list\n```",
        "Every calculation needs a finite set of states and actions. If the user's problem has "
        "none, say so, and do not make one up.",
        _NEVER_INVENT,
        "Report the `Evidence:` label and the assumptions with every answer.",
    )


def _json(data: Any) -> str:
    return json.dumps(data, indent=2, ensure_ascii=False) + "\n"


def _listing(entry: Entry) -> dict[str, Any]:
    return {
        "number": entry.number,
        "slug": entry.slug,
        "title": entry.load().title,
        "question": entry.question,
        "notebook": f"notebooks/{entry.name}.ipynb",
        "solutions": f"solutions/{entry.tag}.md",
        "exercise": f"exercises/{entry.tag}.py",
        "example": f"data/examples/{entry.tag}.json",
        "skill": f"skills/{_skill_name(entry)}/SKILL.md",
    }


def drifted(root: Path) -> dict[str, str]:
    """The generated files that are missing under `root` or differ, with their right text."""
    listings = list(map(_listing, catalogue()))
    start = "notebooks/00-start-here.ipynb"
    manifest = {"format": 1, "name": "maa-lab", "version": __version__, "start": start}
    files = {
        MANIFEST: _json(manifest | {"chapters": listings}),
        f"skills/{CHOOSER}/SKILL.md": _chooser_skill(catalogue()),
    }
    for entry, listing in zip(catalogue(), listings, strict=True):
        files[listing["example"]] = _json(entry.load().cases["transfer"])
        files[listing["skill"]] = _chapter_skill(entry)
    return {
        path: text
        for path, text in files.items()
        if not (root / path).is_file() or (root / path).read_bytes() != text.encode()
    }
