"""What Sphinx reads: the course's pages, the files that they link to, and two pages of lists."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from math_ai_agents.bundle.handout import handed_out, holds_answers
from math_ai_agents.bundle.links import linked_files
from math_ai_agents.bundle.location import LIBRARY, is_checkout, read_manifest
from math_ai_agents.bundle.notebook_format import parse_notebook
from math_ai_agents.bundle.website.lessons import arrange_lesson, with_questions
from math_ai_agents.files import decode, existing_file
from math_ai_agents.shipped import PACKAGE

# Sphinx makes a page of every notebook, so the ones to download are kept apart.
ORIGINALS = "_originals"

_WELCOME = """\
# The mathematics of AI agents

This is a course on **reinforcement learning** and on **evaluating AI agents**: how a program that
acts can plan, learn from experience, and be measured. It runs from Markov decision processes and
temporal-difference learning to policy gradients, and on to what an agent's logs and test results
really prove.

Every chapter asks the same question: **how wrong is this value, and can I act on it?** You derive a
method, write it yourself, and then watch where it fails. You need first-year probability and linear
algebra, and some Python.

- **To read**, begin with [the start page]({start}). These pages need no network.
- **To run and change** the lessons, [set up the laboratory](START-HERE.md).
- **To use it on your own agent**, see [the commands](docs/commands.md).

## The {count} chapters
"""


def lesson_titles(root: Path) -> dict[str, str]:
    """The number and name of each chapter, by its notebook."""
    return {c["notebook"]: f"{c['number']}. {c['title']}" for c in read_manifest(root)["chapters"]}


def site_sources(root: Path, handout: bool) -> dict[str, bytes]:
    """Every source file, by its path. Of the bundle's other files, only linked ones are taken."""
    manifest = read_manifest(root)
    manual = ["START-HERE.md", *(f"docs/{path.name}" for path in sorted(root.glob("docs/*.md")))]
    lists = {
        "index.md": _front_page(manifest, lesson_titles(root), manual),
        "downloads.md": _downloads_page(root, manifest, handout),
    }
    sources = {name: text.encode() for name, text in lists.items()}
    wanted = [manifest["start"], *lesson_titles(root), *manual]
    wanted += _linked(root, "downloads.md", lists["downloads.md"])
    prose = {}
    while wanted:
        if (name := wanted.pop()) in sources or (handout and holds_answers(name)):
            continue
        content = existing_file(path := _locate(root, name)).read_bytes()
        if name.endswith(".ipynb"):
            notebook = parse_notebook(path, content).document  # so that a damaged one is named
            if handout:
                content = handed_out(name, content)
                notebook = parse_notebook(path, content).document
            sources[f"{ORIGINALS}/{name}"] = content
            prose[name] = arrange_lesson(notebook, f"/{ORIGINALS}/{name}")
            content = json.dumps(notebook).encode()
        elif name.endswith(".md"):
            prose[name] = decode(handed_out(name, content) if handout else content)
            content = prose[name].encode()
        sources[name] = content
        wanted += _linked(root, name, prose.get(name, ""))
    for chapter in manifest["chapters"]:
        if (page := chapter.get("solutions")) in prose:
            lesson = chapter["notebook"]
            sources[page] = with_questions(prose[page], page, lesson, prose[lesson]).encode()
    return sources


def _locate(root: Path, name: str) -> Path:
    """A workspace has no `src`, so a link into the library leads to the installed one."""
    if name.startswith(LIBRARY) and not is_checkout(root):
        return PACKAGE / name.removeprefix(LIBRARY)
    return root / name


def _linked(root: Path, page: str, text: str) -> Iterator[str]:
    """The bundle's files that a page links to. Nothing hidden or outside it is ever published."""
    for name in linked_files(page, text):
        inside = not any(part[:1] in ("", ".") or ":" in part for part in re.split(r"[/\\]", name))
        if inside and os.path.isfile(_locate(root, name)):
            yield name


def _contents(caption: str, entries: list[str]) -> str:
    return "\n".join(["```{toctree}", ":hidden:", f":caption: {caption}", "", *entries, "```"])


def _front_page(manifest: dict[str, Any], titles: dict[str, str], manual: list[str]) -> str:
    chapters = manifest["chapters"]
    rows = (
        f"| {c['number']} | [{c['title']}]({c['notebook']}) | {c['question']} |" for c in chapters
    )
    lessons, start = [f"{title} <{name}>" for name, title in titles.items()], manifest["start"]
    return "\n\n".join(
        [
            _WELCOME.format(count=len(chapters), start=start),
            "\n".join(["| | Chapter | Question |", "|--:|---|---|", *rows]),
            _contents("The course", [f"Start here <{start}>", *lessons, "downloads.md"]),
            _contents("Reference", [f"Setting up <{manual[0]}>", *manual[1:]]),
        ]
    )


def _downloads_page(root: Path, manifest: dict[str, Any], handout: bool) -> str:
    def link(text: str, name: str) -> str:
        return f"[{text}]({name})" if (root / name).is_file() else ""

    rows = []
    for chapter in manifest["chapters"]:
        files = [
            f"{{download}}`notebook </{ORIGINALS}/{chapter['notebook']}>`",
            link("inputs", chapter["example"]),
            link("exercise", chapter["exercise"]),
            link("skill", chapter["skill"]),
        ]
        if not handout and (answers := chapter.get("solutions")):
            files += [link("answers", answers), link("worked exercise", answers[:-3] + ".py")]
        rows.append(
            f"| {chapter['number']}. {chapter['title']} | {' · '.join(filter(None, files))} |"
        )
    return "\n".join(
        [
            "# Downloads\n",
            "A notebook runs wherever [the laboratory is installed](START-HERE.md).\n",
            *("| Chapter | Files |", "|---|---|", *rows),
        ]
    )
