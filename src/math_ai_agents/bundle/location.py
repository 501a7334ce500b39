"""Where the bundle is: the folder of notebooks, exercises and data that holds the manifest."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from math_ai_agents.errors import InputError
from math_ai_agents.files import expanded, read_json
from math_ai_agents.shipped import PACKAGE, shipped_file

MANIFEST = "lab-manifest.json"
LIBRARY = f"src/{PACKAGE.name}/"
_LISTED = {"number", "title", "question", "notebook", "exercise", "example", "skill"}


def enclosing_bundle(start: Path) -> Path | None:
    """The nearest folder at or above `start` that holds a manifest, if there is one."""
    start = start.resolve()
    return next((each for each in (start, *start.parents) if (each / MANIFEST).is_file()), None)


def find_bundle() -> Path:
    """The bundle around the working directory.

    Outside any, it is the one that MAA_BUNDLE names: start.py sets that to its own folder.
    """
    start = Path.cwd()
    if root := enclosing_bundle(start) or enclosing_bundle(Path(os.getenv("MAA_BUNDLE", start))):
        return root
    raise InputError(
        f"There is no {MANIFEST} in {start} or above it, so this is not a laboratory's folder. "
        "Change to one, or make one with: maa init DIR"
    )


def is_checkout(root: Path) -> bool:
    """Whether a bundle has the library's source, as a workspace has not."""
    return (root / LIBRARY).is_dir()


def shipped_bundle() -> Path:
    """The bundle that came with this library: the copy packed in its wheel, or its checkout."""
    return shipped_file(MANIFEST).parent


def read_manifest(root: Path) -> dict[str, Any]:
    """A bundle's manifest: its `start` notebook, and the files of each of its `chapters`."""
    match manifest := read_json(root / MANIFEST):
        case {"format": 1, "start": str(), "chapters": [*chapters]} if all(
            isinstance(chapter, dict) and chapter.keys() >= _LISTED for chapter in chapters
        ):
            return manifest
    raise InputError(
        f"{root / MANIFEST} is not a whole manifest of format 1. `maa build` renews it in a "
        "checkout; in a workspace, delete it and run `maa init .`"
    )


def notebook_paths(named: Sequence[Path]) -> list[Path]:
    """These notebooks and those in these folders, each once; with no path, the bundle's."""
    found: dict[str, Path] = {}
    for path in named or [find_bundle() / "notebooks"]:
        inside = sorted(path.glob("[!.]*.ipynb")) if path.is_dir() else [expanded(path)]
        if not inside:
            raise InputError(f"There is no notebook (.ipynb) in {path}.")
        found |= {os.path.realpath(each): each for each in inside}
    here = Path.cwd()
    return [p.relative_to(here) if p.is_relative_to(here) else p for p in found.values()]
