"""What the tools keep for themselves in a bundle, so that they write nothing outside it."""

import os
import sys
import sysconfig
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from nbformat.sign import NotebookNotary

from math_ai_agents.shipped import PACKAGE
from math_ai_agents.writing import write_file

STATE_FOLDER = ".maa"
JUPYTER_DATA = "jupyter/data"  # In it: the signatures of trusted notebooks.


def state_folder(root: Path) -> Path:
    """The folder for caches and Jupyter's settings. Git ignores it; it is safe to delete."""
    folder = root / STATE_FOLDER
    if not (folder / ".gitignore").exists():
        write_file(folder / ".gitignore", "*\n")
    return folder


def kernel_environment(state: Path | None) -> dict[str, str]:
    """Variables by which `!maa` and `!python` are ours, text is UTF-8, and caches go to `state`."""
    own = dict.fromkeys([os.path.dirname(sys.executable), sysconfig.get_path("scripts")])
    variables = {"PATH": os.pathsep.join([*own, os.getenv("PATH", os.defpath)]), "PYTHONUTF8": "1"}
    if state:
        variables["MPLCONFIGDIR"] = str(state / "matplotlib")
        # Numba keeps compiled code beside the source, and turns to the home folder if it cannot.
        if not os.access(PACKAGE, os.W_OK):
            variables["NUMBA_CACHE_DIR"] = str(state / "numba")
    return variables


def trust(root: Path, notebooks: Iterable[Any]) -> None:
    """Let this bundle's JupyterLab show the stored figures of these notebooks.

    A signature is of the contents, so another notebook under the same name gains nothing.
    """
    data = state_folder(root) / JUPYTER_DATA
    data.mkdir(parents=True, exist_ok=True)
    with NotebookNotary(data_dir=str(data)) as notary:
        for notebook in notebooks:
            notary.sign(notebook)
