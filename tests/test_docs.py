"""The manual's examples run, in a new workspace, and its links and lists are true."""

import inspect
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from math_ai_agents import analyze, figure_svg
from math_ai_agents.chapters import catalogue
from math_ai_agents.worlds import builtin

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "START-HERE.md", *sorted(ROOT.glob("docs/*.md"))]
SOLUTIONS = sorted(ROOT.glob("solutions/*.md"))
# These start a server, build the whole site or run every notebook, and have tests of their own.
TESTED_ELSEWHERE = ("lab", "site", "verify", "execute")


def blocks(page, language):
    text = page.read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def commands(page):
    for line in "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines():
        words = shlex.split(line.replace("python3 start.py ", "maa "), comments=True)
        if words[:1] == ["maa"] and words[1:] and words[1] not in (*TESTED_ELSEWHERE, "test"):
            yield words[1:]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
@pytest.mark.slow
def test_the_examples_run(page, run_maa, tmp_path, monkeypatch):
    assert run_maa("init", tmp_path / "lab")[0] == 0
    monkeypatch.chdir(tmp_path / "lab")
    for command in commands(page):
        status, out, err = run_maa(*command)
        assert status == 0 and out, f"maa {shlex.join(command)}: {err}"
    if code := "\n".join(blocks(page, "python")):
        subprocess.run([sys.executable, "-c", code], check=True, timeout=600)


def test_every_relative_link_leads_somewhere():
    broken = [
        f"{path.name}: {target}"
        for path in [*PAGES, *SOLUTIONS, *ROOT.glob("notebooks/*.ipynb")]
        for target in re.findall(r"\]\(([\w./-]+\.\w+)[)#]", path.read_text(encoding="utf-8"))
        if not (path.parent / target).exists()
    ]
    assert broken == []


def test_the_map_of_the_course_has_every_chapter_and_its_question():
    start = (ROOT / "notebooks" / "00-start-here.ipynb").read_text(encoding="utf-8")
    for entry in catalogue():
        assert f"({entry.name}.ipynb) | {entry.question} |" in start


def test_every_built_in_world_is_listed_with_its_options():
    page = (ROOT / "docs" / "inputs.md").read_text(encoding="utf-8")
    for name, build in builtin.BUILDERS.items():
        (row,) = (line for line in page.splitlines() if line.startswith(f"| `{name}`"))
        assert re.findall(r"`(\w+)`", row.split("|")[2]) == list(
            inspect.signature(build).parameters
        )


def test_the_readme_shows_the_current_figure():
    """Redraw it with `maa run 14 --case changed --figure docs/model-error.svg`."""
    stored = (ROOT / "docs" / "model-error.svg").read_text(encoding="utf-8")
    labels = re.compile(r">([^<>]+)</text>").findall
    assert labels(stored) == labels(figure_svg(analyze(14, case="changed")))
