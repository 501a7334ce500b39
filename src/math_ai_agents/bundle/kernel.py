"""A fresh kernel process on this interpreter, cut off from the user's settings, and its end."""

import math
import os
import secrets
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import zmq
from jupyter_client import BlockingKernelClient, launch_kernel

from math_ai_agents.bundle.location import enclosing_bundle
from math_ai_agents.bundle.state import STATE_FOLDER, kernel_environment
from math_ai_agents.processes import end_tree, new_mark

START_SECONDS = 120
_STARTUP = str(Path(__file__).with_name("startup"))
_MAX_SOCKET_FOLDER = 70  # A socket's whole path may have about 100 bytes.
_PERSONAL = ("PYTHONSTARTUP", "MPLBACKEND", "MATPLOTLIBRC", "FORCE_COLOR", "COLUMNS", "LINES")


class RunFailed(Exception):
    """The notebook did not run to its end. The message says where and why."""


class StartFailed(RunFailed):
    """No cell has run, so it is safe to try again."""


class _OutputLost(RunFailed):
    """The kernel has replied, but has not been heard to fall idle."""


@dataclass(frozen=True)
class Limits:
    """What one kernel may use, and the signal to give up."""

    cell_seconds: float
    threads: int
    stop: threading.Event


@dataclass(frozen=True)
class Kernel:
    """A started kernel, the client that talks to it, and its private folder."""

    process: subprocess.Popen
    client: Any
    private: Path
    stop: threading.Event

    def answers(self, request: str, seconds: float, delay: float) -> Iterator[dict[str, Any]]:
        """The reply to a request, and its output, which may come up to `delay` seconds later."""
        channels = {c.socket: c for c in (self.client.shell_channel, self.client.iopub_channel)}
        deadline, replied_at, idle = time.monotonic() + seconds, math.inf, False
        while not idle or replied_at == math.inf:
            ready, _, _ = zmq.select(list(channels), [], [], timeout=0.05)
            if self.stop.is_set():
                raise RunFailed("was interrupted.")
            if not ready and (status := self.process.poll()) is not None:
                raise RunFailed(f"ended the kernel's process (exit status {status}).")
            if time.monotonic() > deadline:
                raise RunFailed(f"timed out after {seconds:g} s. --timeout allows it longer.")
            if time.monotonic() > replied_at + delay:
                raise _OutputLost("finished, but not all of its output arrived.")
            for message in (channels[socket].get_msg() for socket in ready):
                if message["parent_header"].get("msg_id") != request:
                    continue
                if message["msg_type"].endswith("_reply"):
                    replied_at = time.monotonic()
                if message["content"].get("execution_state") == "idle":
                    idle = True
                else:
                    yield message

    def greet(self) -> dict[str, Any]:
        """Wait until the kernel answers and its output is heard. Return its `language_info`."""
        with suppress(RunFailed):
            for _ in range(100):
                with suppress(_OutputLost):  # What it sends before we are connected is dropped.
                    answers = self.answers(self.client.kernel_info(), START_SECONDS, delay=0.2)
                    contents = {message["msg_type"]: message["content"] for message in answers}
                    return contents["kernel_info_reply"]["language_info"]
        log = (self.private / "log").read_bytes()[-2000:].decode(errors="replace")
        raise StartFailed("the kernel did not start: " + log.strip().rpartition("\n")[2])


@contextmanager
def fresh_kernel(folder: Path, limits: Limits) -> Iterator[Kernel]:
    """A kernel working in `folder`. Afterwards neither it nor anything that it started is left."""
    too_long = len(os.fsencode(tempfile.gettempdir())) > _MAX_SOCKET_FOLDER
    parent = "/tmp" if too_long and os.access("/tmp", os.W_OK) else None
    with (
        tempfile.TemporaryDirectory(prefix="maa-", dir=parent, ignore_cleanup_errors=True) as name,
        open(Path(name, "log"), "wb") as log,
    ):
        private, mark = Path(name), new_mark()
        (private / "journal").touch()
        client = _client(private)
        command = [sys.executable, "-m", "ipykernel_launcher", "-f", client.connection_file]
        process = launch_kernel(
            [*command, "--HistoryManager.enabled=False"],
            cwd=str(folder),
            env=_environment(private, enclosing_bundle(folder), limits.threads) | mark,
            stdout=log.fileno(),
            stderr=log.fileno(),
        )
        try:
            client.start_channels(stdin=False, hb=False, control=False)
            yield Kernel(process, client, private, limits.stop)
            # A polite end lets the notebook flush its files and remove its temporary ones.
            # `client.shutdown` asks on the control channel, whose thread often hangs the exit.
            client.shell_channel.send(client.session.msg("shutdown_request", {"restart": False}))
            with suppress(subprocess.TimeoutExpired):
                process.wait(timeout=5)
        finally:
            end_tree(process, mark)
            client.context.destroy(linger=0)


def has_ipc(private: Path) -> bool:
    """Whether sockets can be files in `private`, where no port is raced for and nobody listens."""
    short = len(os.fsencode(private)) <= _MAX_SOCKET_FOLDER + 20
    return sys.platform != "win32" and zmq.has("ipc") and short


def _client(private: Path) -> Any:
    transport, address = ("ipc", str(private / "k")) if has_ipc(private) else ("tcp", "127.0.0.1")
    file = str(private / "connection.json")
    client = BlockingKernelClient(connection_file=file, transport=transport, ip=address)
    client.session.key = secrets.token_hex(32).encode()
    client.write_connection_file()
    # By default ZeroMQ drops messages that arrive faster than they are read.
    client.context.setsockopt(zmq.RCVHWM, 0)
    return client


def _environment(private: Path, root: Path | None, threads: int) -> dict[str, str]:
    return {
        **{key: value for key, value in os.environ.items() if key not in _PERSONAL},
        **kernel_environment(
            root and (root / STATE_FOLDER if os.access(root, os.W_OK) else private)
        ),
        **{f"{library}_NUM_THREADS": str(threads) for library in ("OMP", "OPENBLAS", "MKL")},
        "IPYTHONDIR": str(private / "ipython"),
        "MAA_JOURNAL": str(private / "journal"),
        "PYTHONPATH": os.pathsep.join(filter(None, [_STARTUP, os.getenv("PYTHONPATH")])),
        "PYTHONHASHSEED": "0",
        "PYTHONIOENCODING": "utf-8",
    }
