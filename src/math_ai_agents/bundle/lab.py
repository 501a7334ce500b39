"""JupyterLab on a bundle: on loopback, behind a token, and keeping its files in the bundle."""

import os
import secrets
import signal
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

import zmq

from math_ai_agents.bundle.handout import is_handout
from math_ai_agents.bundle.location import read_manifest
from math_ai_agents.bundle.notebook_format import parse_notebook
from math_ai_agents.bundle.outputs import WIDGET_VIEW
from math_ai_agents.bundle.state import JUPYTER_DATA, kernel_environment, state_folder, trust
from math_ai_agents.bundle.workspace import course_files
from math_ai_agents.errors import InputError
from math_ai_agents.writing import write_file

# The maa-lab kernel and JupyterLab's default settings.
_JUPYTER_FILES = str(Path(__file__).with_name("jupyter"))
# JupyterLab fits every other kind of picture to the page, but crops an SVG.
_STYLE = ".jp-RenderedSVG img { max-width: 100%; height: auto; }\n"


def _environment(state: Path) -> dict[str, str]:
    jupyter = state / "jupyter"
    return kernel_environment(state) | {
        "IPYTHONDIR": str(state / "ipython"),
        "JUPYTER_CONFIG_DIR": str(jupyter / "config"),
        "JUPYTER_CONFIG_PATH": _JUPYTER_FILES,
        "JUPYTER_DATA_DIR": str(state / JUPYTER_DATA),
        "JUPYTER_PATH": _JUPYTER_FILES,
        # Jupyter refuses a folder that ignores file modes, so the user may have to name another.
        "JUPYTER_RUNTIME_DIR": os.getenv("JUPYTER_RUNTIME_DIR") or str(jupyter / "runtime"),
        "JUPYTERLAB_SETTINGS_DIR": str(jupyter / "settings"),
        "JUPYTERLAB_WORKSPACES_DIR": str(jupyter / "workspaces"),
    }


def _trust_the_course(root: Path) -> None:
    """The notebooks that came with the library are as trustworthy as the library."""
    notebooks = []
    for name, content in course_files(is_handout(root)).items():
        # A notebook that its reader has damaged must not lock the door.
        with suppress(InputError):
            if name.endswith(".ipynb"):
                notebooks.append(parse_notebook(Path(name), content).document)
    trust(root, notebooks)


def _drop_widgets(model: dict[str, Any], **_: Any) -> None:
    """A saved widget would reopen as an error, so its still picture is saved in its place."""
    if model["type"] == "notebook":
        for cell in model["content"].get("cells", []):
            for data in (output.get("data", {}) for output in cell.get("outputs", [])):
                data.pop(WIDGET_VIEW, None)


def serve(root: Path, port: int, open_browser: bool, announce: Callable[[str], None]) -> None:
    """Serve until stopped. Once it listens, `announce` gets the first page's address and token."""
    page = "/lab/tree/" + quote(read_manifest(root)["start"])
    os.environ.update(_environment(state_folder(root)))
    _trust_the_course(root)
    style = Path(os.environ["JUPYTER_CONFIG_DIR"], "custom", "custom.css")
    if not style.exists():
        write_file(style, _STYLE)
    # Only now, since importing it fixes the folders that the variables above name.
    from jupyterlab.labapp import LabApp

    token = secrets.token_hex(24)
    # These outrank every configuration file, and being passed within the process, they do not
    # show the token in a list of processes.
    settings = {
        "IdentityProvider.token": token,
        "ServerApp.ip": "127.0.0.1",
        "ServerApp.port": port,
        "ServerApp.root_dir": root,
        "ServerApp.allow_root": True,
        "ServerApp.log_level": "ERROR",
        "ServerApp.open_browser": open_browser,
        "MappingKernelManager.default_kernel_name": "maa-lab",
        "MappingKernelManager.transport_encryption": "auto" if zmq.has("curve") else "disabled",
        "LanguageServerManager.autodetect": False,
        "LabApp.default_url": page,
        "LabApp.open_browser": open_browser,
        "LabApp.log_level": "ERROR",
        "LabApp.custom_css": True,
        "LabApp.news_url": None,
        "LabApp.check_for_updates_class": "jupyterlab.NeverCheckForUpdate",
        "LabApp.extension_manager": "readonly",
    }
    if os.name != "nt":
        # Jupyter's default may be a login shell, whose profile would take `maa` off the PATH.
        settings["ServerApp.terminado_settings"] = {"shell_command": [os.getenv("SHELL") or "sh"]}
    server = LabApp.initialize_server([f"--{name}={value}" for name, value in settings.items()])
    server.contents_manager.register_pre_save_hook(_drop_widgets)
    # Unaided, Ctrl-C asks a question in a terminal, and elsewhere skips stopping the kernels.
    signal.signal(signal.SIGINT, lambda *_: server.stop(from_signal=True))
    server.io_loop.add_callback(announce, f"http://127.0.0.1:{server.port}{page}?token={token}")
    server.start()
