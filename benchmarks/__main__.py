"""`python -m benchmarks [NAME]...` prints a Markdown table; with no name, every benchmark runs."""

import argparse
import os
import pkgutil
import platform
import sys
import traceback
from importlib import import_module
from pathlib import Path

from benchmarks.harness import Row, duration

HEADINGS = ("Work", "Against", "Ours", "Theirs", "Ratio", "Target", "Met", "Notes")


def names() -> list[str]:
    found = (module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)]))
    return [name.removeprefix("bench_") for name in found if name.startswith("bench_")]


def line(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def row_line(row: Row) -> str:
    if row.target is None:
        ratio, target = f"{row.ratio:.3g}×", ""
    elif row.target < 1:
        ratio, target = f"{1 / row.ratio:.3g}× its time", f"at most {1 / row.target:g}×"
    else:
        ratio, target = f"{row.ratio:.3g}×", f"{row.target:g}×"
    met = "" if row.target is None else "yes" if row.met else "**no**"
    times = duration(row.our_seconds), duration(row.peer_seconds)
    return line(row.work, row.peer, *times, ratio, target, met, row.note)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(names()))
    chosen = parser.parse_args().names or names()
    if unknown := [name for name in chosen if name not in names()]:
        parser.error(f"there is no benchmark {unknown[0]!r}; choose from {', '.join(names())}")
    print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores\n")
    print(line(*HEADINGS), line(*["---"] * len(HEADINGS)), sep="\n", flush=True)
    failed = []
    for name in chosen:
        try:
            for row in import_module(f"benchmarks.bench_{name}").rows():
                print(row_line(row), flush=True)
        except Exception:  # a missing peer or a failed accuracy check must not lose the others
            traceback.print_exc()
            failed.append(name)
    if failed:
        print(f"Did not finish: {', '.join(failed)}", file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
