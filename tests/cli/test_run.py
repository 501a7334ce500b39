"""`maa list`, `maa run` and `maa build`."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from math_ai_agents import __version__, analyze
from math_ai_agents.chapters import catalogue

ROOT = Path(__file__).parents[2]


def imports_of(*arguments, cwd=None):
    line = [sys.executable, "-X", "importtime", "-m", "math_ai_agents", *arguments]
    done = subprocess.run(line, cwd=cwd, capture_output=True, text=True, check=True)
    imported = {row.rpartition("|")[2].strip() for row in done.stderr.splitlines()}
    assert "math_ai_agents.cli" in imported and done.stdout
    return imported


@pytest.mark.slow
@pytest.mark.parametrize("command", ["--help", "list"])
def test_help_and_list_import_no_numerics(command):
    assert not imports_of(command) & {"numpy", "nbformat"}


@pytest.mark.slow
def test_a_report_that_is_only_printed_imports_no_matplotlib():
    assert "matplotlib" not in imports_of("run", "14")


@pytest.mark.slow
def test_notebooks_that_are_up_to_date_are_checked_without_jupyter(tmp_path):
    cell = {"cell_type": "code", "source": "print('a\\nb')"}
    (tmp_path / "a.ipynb").write_text(json.dumps({"cells": [cell], "metadata": {}, "nbformat": 4}))
    first, second = (imports_of("execute", ".", "--changed", cwd=tmp_path) for _ in range(2))
    assert "nbformat" in first and not second & {"nbformat", "numpy", "zmq"}


def test_the_list_has_every_chapter(run_maa):
    rows = run_maa("list")[1].splitlines()
    assert [row.split()[1] for row in rows] == [entry.slug for entry in catalogue()]


def test_version(run_maa):
    assert run_maa("--version") == (0, f"maa-lab {__version__}\n", "")


def test_json_is_the_report_alone(run_maa):
    status, out, _ = run_maa("run", 2, "--case", "changed", "--json")
    assert (status, json.loads(out)) == (0, analyze(2, case="changed"))


@pytest.mark.slow
def test_set_changes_one_input_and_the_label(run_maa):
    taxi = ("--set", "world=gymnasium:Taxi-v4", "--set", "discount=0.99")
    report = json.loads(run_maa("run", 1, *taxi, "--json")[1])
    assert round(report["quantities"]["start_value"], 6) == 6.327464
    assert report["evidence_kind"].startswith("supplied")


@pytest.mark.parametrize(("name", "head"), [("a.svg", b"<?xml"), ("a.png", b"\x89PNG")])
def test_a_figure_is_saved(run_maa, tmp_path, name, head):
    assert run_maa("run", 2, "--figure", tmp_path / name)[0] == 0
    assert (tmp_path / name).read_bytes().startswith(head)


def test_a_figure_replaces_only_a_writable_figure(run_maa, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    inputs = '{"world": "asteroid-hop", "discount": 0.9}'
    for name in ("old.svg", "locked.svg", "notes.txt", "inputs.svg"):
        Path(name).write_text(inputs)
    Path("locked.svg").chmod(0o444)
    Path("link.svg").symlink_to("notes.txt")
    for name in ("locked.svg", "link.svg", "inputs.svg"):
        assert run_maa("run", 1, "--input", "inputs.svg", "--figure", name)[0] == 2
        assert Path(name).read_text() == inputs
    assert run_maa("run", 1, "--figure", "old.svg")[0] == 0
    assert "<svg" in Path("old.svg").read_text(encoding="utf-8")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.slow
def test_a_full_standard_output_is_a_plain_error(unbuffered):
    with open("/dev/full", "w") as full:
        done = subprocess.run(
            [sys.executable, "-m", "math_ai_agents", "list"],
            env=os.environ | {"PYTHONUNBUFFERED": unbuffered},
            stdout=full,
            stderr=subprocess.PIPE,
            text=True,
        )
    assert done.returncode == 2 and len(done.stderr.splitlines()) == 1


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["99"], "no chapter"),
        (["2", "--case", "exmaple"], "'example'"),
        (["2", "--set", "alpha"], "KEY=VALUE"),
        (["2", "--set", "alpha=1", "--set", "alpha=0.5"], "twice"),
        (["2", "--set", "alpha=NaN"], "alpha"),
        (["2", "--input", "missing.json"], "does not exist"),
        (["2", "--figure", "notes.txt"], ".svg"),
        (["2", "--set", "alpha=7", "--figure", "kept.svg"], "alpha"),
    ],
)
def test_bad_input_exits_with_two_and_changes_nothing(
    run_maa, tmp_path, monkeypatch, arguments, words
):
    monkeypatch.chdir(tmp_path)
    Path("kept.svg").write_text("mine")
    status, out, err = run_maa("run", *arguments)
    assert (status, out) == (2, "")
    assert words in err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.slow
def test_the_generated_files_have_not_drifted(run_maa, monkeypatch):
    monkeypatch.chdir(ROOT)
    assert run_maa("build", "--check")[0] == 0


@pytest.mark.slow
def test_build_notices_drift_and_spares_a_workspace(run_maa, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("lab-manifest.json").write_text("{}")
    assert run_maa("build", "--check")[0] == 1
    assert run_maa("build")[0] == 2
    Path("src/math_ai_agents").mkdir(parents=True)
    assert run_maa("build")[0] == run_maa("build", "--check")[0] == 0


def test_a_denied_permission_is_a_plain_message(run_maa, monkeypatch, tmp_path):
    def denied(path, handout):
        raise PermissionError(13, "Permission denied", str(path))

    monkeypatch.setattr("math_ai_agents.cli.course.lay_out_workspace", denied)
    status, _, err = run_maa("init", tmp_path)
    assert status == 2 and "Permission denied" in err
