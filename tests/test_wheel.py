"""The package as a stranger gets it: from a wheel or a git URL, outside the checkout.

Each environment is new, and borrows this one's third-party packages, so nothing is downloaded.
"""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

from math_ai_agents.bundle.copying import files_under
from math_ai_agents.bundle.location import read_manifest
from math_ai_agents.bundle.workspace import COURSE
from math_ai_agents.shipped import PACKAGE

pytestmark = pytest.mark.slow
ROOT = Path(__file__).resolve().parents[1]
MANIFEST = read_manifest(ROOT)
SHIPPED = "math_ai_agents/_shipped/"


def run(*command, cwd):
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, cwd=cwd, env=variables, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    return done.stdout


def install(requirement, folder):
    """The `maa` of a new environment in `folder` that has `requirement` installed."""
    venv.create(folder / "env", symlinks=os.name != "nt")
    paths = sysconfig.get_paths("venv", vars=dict.fromkeys(["base", "platbase"], folder / "env"))
    # The .pth files of a borrowed folder are not read, so the checkout stays out of reach.
    Path(paths["purelib"], "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    python = shutil.which("python", path=paths["scripts"])
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir"]
    run(python, "-m", "pip", "install", *offline, "--ignore-installed", requirement, cwd=folder)
    where = run(python, "-c", "import math_ai_agents as m; print(m.__file__)", cwd=folder)
    assert Path(where.strip()).is_relative_to(folder)
    return shutil.which("maa", path=paths["scripts"])


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = str(tmp_path_factory.mktemp("dist"))
    (path,) = WheelBuilder(str(ROOT)).build(directory=folder, versions=["standard"])
    return path


def test_the_wheel_holds_the_library_and_all_that_the_manifest_lists(wheel):
    with zipfile.ZipFile(wheel) as archive:
        packed = {name: archive.read(name) for name in archive.namelist()}
    parts = ("notebook", "solutions", "exercise", "example", "skill")
    listed = [MANIFEST["start"], *(c[part] for c in MANIFEST["chapters"] for part in parts)]
    assert [name for name in listed if SHIPPED + name not in packed] == []
    expected = {SHIPPED + name for name in files_under(ROOT, *COURSE)}
    expected |= set(files_under(PACKAGE.parent, PACKAGE.name))
    assert {name for name in packed if name.startswith("math_ai_agents/")} == expected
    (kernel,) = (
        name for name in packed if name.endswith("share/jupyter/kernels/maa-lab/kernel.json")
    )
    assert json.loads(packed[kernel])["display_name"] == "Mathematics of AI Agents"


@pytest.fixture(scope="module")
def stranger(wheel, tmp_path_factory):
    folder = tmp_path_factory.mktemp("stranger").resolve()
    maa = install(wheel, folder)
    run(maa, "init", "lab", cwd=folder)
    return maa, folder


def test_a_workspace_verifies_with_the_stamps_of_the_checkout(stranger):
    maa, folder = stranger
    count = len(list(ROOT.glob("notebooks/*.ipynb")))
    assert run(maa, "execute", "--changed", cwd=folder / "lab").startswith(
        f"Up to date, and not run: {count} of {count}"
    )
    assert "Verified 1 of 1" in run(maa, "verify", MANIFEST["start"], cwd=folder / "lab")


def test_the_commands_work_outside_any_bundle(stranger):
    maa, folder = stranger
    assert "transition-model-bound" in run(maa, "list", cwd=folder)
    assert "Chapter 14" in run(maa, "run", "14", "--figure", "figure.svg", cwd=folder)
    assert "<svg" in (folder / "figure.svg").read_text(encoding="utf-8")
    assert run(maa, "check", "2", "lab/solutions/ch02.py", cwd=folder)
    run(maa, "skills", "install", "skills", cwd=folder)
    assert Path(maa).as_posix() in (folder / "skills/maa-lab/SKILL.md").read_text(encoding="utf-8")


@pytest.mark.skipif(shutil.which("git") is None, reason="git is not installed")
def test_installing_from_a_git_url(tmp_path):
    repository = tmp_path / "repository"
    for name, content in files_under(ROOT, *COURSE, "src", "pyproject.toml").items():
        (repository / name).parent.mkdir(parents=True, exist_ok=True)
        (repository / name).write_bytes(content)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Release"]):
        run(*git, *step, cwd=repository)
    maa = install(f"git+{repository.as_uri()}", tmp_path.resolve())
    run(maa, "init", "lab", cwd=tmp_path)
    assert files_under(tmp_path / "lab", ".") == files_under(ROOT, *COURSE)


@pytest.mark.parametrize(
    ("arguments", "extra"),
    [(["lab"], "notebooks"), (["verify"], "notebooks"), (["site", "never-made"], "site")],
)
def test_a_missing_extra_says_what_to_install(arguments, extra):
    absent = ["jupyterlab", "jupyter_client", "ipykernel", "nbclient", "nbformat", "sphinx", "furo"]
    program = (
        f"import sys; sys.modules.update(dict.fromkeys({absent}))\n"
        f"from math_ai_agents.cli import main; main({arguments})"
    )
    done = subprocess.run([sys.executable, "-c", program], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 2 and f'pip install ".[{extra}]"' in done.stderr
