"""`maa init` and `maa skills install`, and the rule that they share: an edit is never lost."""

import json
import os
import re
import shutil
import subprocess

import pytest
from skills_ref.cli import main as agentskills

from math_ai_agents.bundle.copying import copy_files, files_under, record_path
from math_ai_agents.bundle.location import read_manifest, shipped_bundle
from math_ai_agents.bundle.notebook_format import read_notebook
from math_ai_agents.bundle.stamps import staleness
from math_ai_agents.bundle.workspace import install_skills, lay_out_workspace, own_command
from math_ai_agents.errors import InputError

ROOT = shipped_bundle()
SKILLS = sorted(path.parent.name for path in ROOT.glob("skills/*/SKILL.md"))


def test_an_upgrade_touches_only_what_the_reader_did_not(tmp_path):
    names = ["plain", "edited", "deleted", "same", "old/dropped", "dropped-but-edited"]
    copy_files(dict.fromkeys(names, b"1"), tmp_path, "test")
    for name in ("edited", "dropped-but-edited", "theirs"):
        (tmp_path / name).write_text("mine")
    (tmp_path / "deleted").unlink()
    release = {"same": b"1"} | dict.fromkeys(["plain", "edited", "deleted", "theirs"], b"2")
    copied = copy_files(release, tmp_path, "test")
    assert vars(copied) == {
        "added": ["deleted"],
        "updated": ["plain"],
        "unchanged": ["same"],
        "removed": ["old/dropped"],
        "kept": ["edited", "theirs"],
    }
    assert copy_files(release, tmp_path, "test").kept == ["edited", "theirs"]
    mine = dict.fromkeys(["edited", "theirs", "dropped-but-edited"], b"mine")
    assert files_under(tmp_path, ".") == release | mine and not (tmp_path / "old").exists()


def test_a_read_only_file_is_kept_and_stops_nothing(tmp_path):
    copy_files(dict.fromkeys("abc", b"1"), tmp_path, "test")
    for name in "ac":
        (tmp_path / name).chmod(0o444)
    assert copy_files(dict.fromkeys("ab", b"2"), tmp_path, "test").kept == ["a"]
    assert files_under(tmp_path, ".") == {"a": b"1", "b": b"2", "c": b"1"}


def test_a_workspace_of_format_one_still_opens_and_upgrades(tmp_path):
    folder = shutil.copytree(ROOT / "tests" / "stored" / "workspace-1", tmp_path / "workspace")
    assert read_manifest(folder)["chapters"][0]["slug"] == "value-iteration"
    copied = lay_out_workspace(folder)
    assert copied.updated == ["lab-manifest.json", "solutions/ch01.md"]
    assert copied.kept == ["solutions/ch02.md"]


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege on Windows")
def test_nothing_outside_the_folder_is_written_or_removed(tmp_path):
    folder, outside = tmp_path / "folder", tmp_path / "outside"
    copy_files({"a": b"1"}, folder, "test")
    (folder / "a").rename(outside)
    (folder / "a").symlink_to(outside)
    record = record_path(folder, "test")
    hashes = json.loads(record.read_text())
    record.write_text(json.dumps(hashes | {"../outside": hashes["a"], str(outside): hashes["a"]}))
    assert copy_files({"a": b"2"}, folder, "test").kept == ["a"]
    assert outside.read_bytes() == b"1"


@pytest.mark.slow
def test_a_workspace_has_the_course_and_no_library(tmp_path, maa):
    assert maa("init", "my lab", cwd=tmp_path).returncode == 0
    workspace = tmp_path / "my lab"
    for chapter in read_manifest(ROOT)["chapters"]:
        for part in ("notebook", "solutions", "exercise", "example", "skill"):
            assert (workspace / chapter[part]).read_bytes() == (ROOT / chapter[part]).read_bytes()
    assert not (workspace / "src").exists()
    (workspace / "exercises/ch02.py").write_text("my answer")
    assert "  exercises/ch02.py" in maa("init", ".", cwd=workspace).stdout
    assert (workspace / "exercises/ch02.py").read_text() == "my answer"


def test_a_handout_has_no_solution_no_broken_link_and_true_stamps(tmp_path):
    lay_out_workspace(tmp_path, handout=True)
    assert not (tmp_path / "solutions").exists()
    assert all("solutions" not in chapter for chapter in read_manifest(tmp_path)["chapters"])
    for page in [*tmp_path.rglob("*.md"), *tmp_path.rglob("*.ipynb")]:
        targets = re.findall(r"\]\(([\w./-]+)[)#]", page.read_text(encoding="utf-8"))
        assert [each for each in targets if not (page.parent / each).exists()] == []
    for name in ("notebooks/00-start-here.ipynb", "notebooks/02-td-prediction.ipynb"):
        ours, theirs = read_notebook(ROOT / name), read_notebook(tmp_path / name)
        assert staleness(ours) == staleness(theirs)


@pytest.mark.parametrize("lost", [".maa-handout", "lab-manifest.json"])
@pytest.mark.slow
def test_an_upgrade_keeps_a_handout_one(tmp_path, run_maa, lost):
    assert run_maa("init", tmp_path)[0] == run_maa("init", tmp_path, "--handout")[0] == 0
    (tmp_path / lost).unlink()
    assert lay_out_workspace(tmp_path).added == [lost]
    assert not (tmp_path / "solutions").exists()
    assert run_maa("init", tmp_path, "--no-handout")[0] == 0
    assert lay_out_workspace(tmp_path).added == [] and (tmp_path / "solutions/ch01.md").exists()


def test_an_edited_solution_is_neither_lost_nor_handed_out_in_silence(tmp_path, run_maa):
    lay_out_workspace(tmp_path)
    (tmp_path / "solutions/ch02.md").write_text("mine")
    with (tmp_path / "notebooks/03-neural-network-by-hand.ipynb").open("a") as lesson:
        lesson.write("\n")
    status, _, err = run_maa("init", tmp_path, "--handout")
    assert status == 1 and "ch02.md" in err and "03-neural" in err
    assert files_under(tmp_path, "solutions") == {"solutions/ch02.md": b"mine"}


def test_the_originals_and_plain_files_are_refused(tmp_path):
    (tmp_path / "file").write_text("mine")
    for action, target in [
        (lay_out_workspace, ROOT),
        (lay_out_workspace, tmp_path / "file"),
        (install_skills, ROOT / "skills"),
        (install_skills, tmp_path / "file" / "below"),
    ]:
        with pytest.raises(InputError):
            action(target)


@pytest.fixture(scope="module")
def installed(tmp_path_factory, maa):
    home = tmp_path_factory.mktemp("assistant")
    assert maa("skills", "install", ".claude/skills", cwd=home).returncode == 0
    return home / ".claude/skills"


@pytest.mark.slow
@pytest.mark.parametrize("skill", SKILLS)
def test_a_skill_is_valid_and_its_commands_run_from_anywhere(installed, tmp_path, skill):
    for folder in (ROOT / "skills", installed):
        agentskills(["validate", str(folder / skill)], standalone_mode=False)
    text = (installed / skill / "SKILL.md").read_text(encoding="utf-8")
    for inputs in re.findall(r"```json\n(.*?)```", text, re.DOTALL):
        (tmp_path / "inputs.json").write_text(inputs, encoding="utf-8")
    commands = "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL)).splitlines()
    assert commands and all(command.startswith(own_command()) for command in commands)

    def run(command):
        bare = os.environ | {"PATH": os.defpath}
        return subprocess.run(command, shell=True, cwd=tmp_path, env=bare, capture_output=True)

    for done in map(run, commands):
        assert done.returncode == 0 and done.stdout, done.stderr


def test_an_edited_skill_is_kept(tmp_path):
    install_skills(tmp_path)
    (tmp_path / SKILLS[0] / "SKILL.md").write_text("mine")
    assert install_skills(tmp_path).kept == [f"{SKILLS[0]}/SKILL.md"]
    assert (tmp_path / SKILLS[0] / "SKILL.md").read_text() == "mine"
