"""The files that are generated from the chapter modules: manifest, examples and skills."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from math_ai_agents import __version__
from math_ai_agents.bundle.skill_text import CHOOSER, chapter_skill, chooser_skill, skill_name
from math_ai_agents.chapters import Entry, catalogue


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
        "skill": f"skills/{skill_name(entry)}/SKILL.md",
    }


def drifted(root: Path, only: Sequence[Entry] = ()) -> dict[str, str]:
    """The right text of each generated file that is missing or differs, or of some chapters'."""
    files = {}
    for entry in only or catalogue():
        files[_listing(entry)["example"]] = _json(entry.load().cases["transfer"])
        files[_listing(entry)["skill"]] = chapter_skill(entry)
    if not only:
        manifest = {
            "format": 1,
            "name": "maa-lab",
            "version": __version__,
            "start": "notebooks/00-start-here.ipynb",
            "chapters": [_listing(entry) for entry in catalogue()],
        }
        files["lab-manifest.json"] = _json(manifest)
        files[f"skills/{CHOOSER}/SKILL.md"] = chooser_skill(catalogue())
    return {
        path: text
        for path, text in files.items()
        if not (root / path).is_file() or (root / path).read_bytes() != text.encode()
    }
