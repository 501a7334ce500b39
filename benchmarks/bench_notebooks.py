"""`maa verify` on the whole course, against `jupyter execute`, which checks no output.

One run takes minutes, so each side is timed once, after a run that fills the compilers' caches.
"""

import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Row, best_of, require

ROOT = Path(__file__).parents[1]
MAA = [sys.executable, "-m", "math_ai_agents"]
JUPYTER = [sys.executable, "-c", "from nbclient.cli import main; main()", "--kernel_name=python3"]


def _seconds(*commands: list[str]) -> float:
    began = time.perf_counter()
    for command in commands:
        done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
        require(done.returncode == 0, done.stderr)
    return time.perf_counter() - began


def rows() -> Iterator[Row]:
    notebooks = [str(path) for path in sorted(ROOT.glob("notebooks/*.ipynb"))]
    work = f"`maa verify`, {len(notebooks)} notebooks"
    _seconds([*MAA, "verify"])
    ours = _seconds([*MAA, "verify"])
    in_turn = _seconds(*([*JUPYTER, notebook] for notebook in notebooks))
    yield Row(work, "`jupyter execute`, one after another", ours, in_turn, 1.8)
    together = _seconds([*JUPYTER, *notebooks])
    yield Row(work, "one `jupyter execute` given them all", ours, together, None)
    idle = best_of(lambda: _seconds([*MAA, "execute", "--changed"])).seconds
    yield Row("`maa execute --changed`, nothing changed", "a budget of 1 s", idle, 1, 1.0)
