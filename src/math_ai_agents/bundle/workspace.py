"""`maa init` and `maa skills install`: the shipped course, copied to where it will be used."""

import os
import re
import shlex
import shutil
import sys
import sysconfig
from pathlib import Path

from math_ai_agents.bundle.copying import Copied, copy_files, files_under
from math_ai_agents.bundle.handout import handout_of, is_handout
from math_ai_agents.bundle.location import MANIFEST, is_checkout, shipped_bundle
from math_ai_agents.errors import InputError
from math_ai_agents.shipped import PACKAGE

# No copy of `src`: the notebooks would import it, and an upgrade would never reach them.
COURSE = (
    *(MANIFEST, "README.md", "START-HERE.md"),
    *("data", "docs", "exercises", "notebooks", "skills", "solutions"),
)
_COMMAND = re.compile(r"(?:^|(?<=`))maa(?= )", re.MULTILINE)


def course_files(handout: bool) -> dict[str, bytes]:
    """What a workspace holds."""
    files = files_under(shipped_bundle(), *COURSE)
    return handout_of(files) if handout else files


def lay_out_workspace(folder: Path, handout: bool | None = None) -> Copied:
    """Copy the course to `folder`, or bring an earlier copy up to date. A handout stays one."""
    if folder.resolve() == shipped_bundle() or is_checkout(folder):
        raise InputError(f"{folder} is the laboratory itself. Name another folder for a workspace.")
    handout = is_handout(folder) if handout is None else handout
    return copy_files(course_files(handout), folder, "workspace")


def own_command() -> str:
    """This installation's `maa`, spelled so that a shell finds it from any folder and any PATH."""
    script = shutil.which("maa", path=sysconfig.get_path("scripts"))
    words = [script] if script else [sys.executable, "-P", "-m", PACKAGE.name]
    if os.name == "nt":
        # Forward slashes suit PowerShell, cmd and Git Bash alike.
        words = [word.replace("\\", "/") for word in words]
        return " ".join(f'"{word}"' if " " in word else word for word in words)
    return shlex.join(words)


def install_skills(folder: Path) -> Copied:
    """Copy the skills to `folder`, with commands that do not need `maa` to be on the PATH."""
    shipped = shipped_bundle() / "skills"
    if folder.resolve() == shipped:
        raise InputError(f"{folder} holds the original skills. Name another, like .claude/skills.")
    command = own_command()
    files = {
        name: _COMMAND.sub(lambda _: command, content.decode()).encode()
        if name.endswith(".md")
        else content
        for name, content in files_under(shipped, ".").items()
    }
    return copy_files(files, folder, "skills")
