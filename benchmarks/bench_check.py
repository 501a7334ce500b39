"""`maa check` from start to finish, against the time that a learner or an instructor will wait.

There is no peer, so each row is set against its budget. The class is constructed from the
chapter's solution and the tests' right and wrong submissions.
"""

import json
import subprocess
import sys
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

from benchmarks.harness import Row, best_of, require

ROOT = Path(__file__).parents[1]
SOLUTION = ROOT / "solutions" / "ch02.py"
SUBMISSIONS = ROOT / "tests" / "feedback" / "submissions" / "ch02"


def _row(work: str, files: list[Path], budget: float) -> Row:
    command = [sys.executable, "-m", "math_ai_agents", "check", "2", "--json", *files]
    timing = best_of(lambda: subprocess.run(command, capture_output=True, check=False))
    passed = [entry["passed"] for entry in json.loads(timing.result.stdout)]
    right = [not file.name.startswith("wrong") for file in files]
    require(passed == right, "The tutor passed a wrong submission, or failed a right one.")
    return Row(work, f"a budget of {budget:g} s", timing.seconds, budget, 1.0)


def rows() -> Iterator[Row]:
    yield _row("`maa check 2`, one file", [SUBMISSIONS / "right_classes.py"], 1)
    yield _row("`maa check 2`, one file with predictions", [SOLUTION], 1)
    everyone = list(islice(cycle([SOLUTION, *sorted(SUBMISSIONS.glob("*.py"))]), 100))
    yield _row("`maa check 2`, a class of 100", everyone, 60)
