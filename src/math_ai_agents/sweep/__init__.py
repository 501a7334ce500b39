"""One chapter over a grid of settings, into one table and one plot."""

import itertools
import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from math_ai_agents.chapters import find_chapter
from math_ai_agents.core import Given, gather_inputs, read_inputs
from math_ai_agents.errors import InputError, check_limit, shown
from math_ai_agents.files import expanded, input_paths, with_paths
from math_ai_agents.plotting import figure_bytes
from math_ai_agents.progress import report_progress
from math_ai_agents.sweep.journal import Journal, setting_keys
from math_ai_agents.sweep.table import Row, sweep_plot, table_bytes, table_rows
from math_ai_agents.sweep.workers import Job, on_cluster, on_local_cores

MAX_SETTINGS = 100_000


@dataclass(frozen=True)
class Swept:
    """What a sweep did."""

    rows: list[Row]
    reused: int  # settings that an earlier sweep had finished
    plot: Path | None
    earlier: Path | None  # the copy of a table that another release wrote


def _absolute(inputs: Mapping[str, Any]) -> dict[str, Any]:
    """A worker may have another working folder."""
    return {
        name: with_paths(value, lambda path: os.path.abspath(os.path.expanduser(path)))
        for name, value in inputs.items()
    }


def _settings(vary: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
    if not vary or not all(map(len, vary.values())):
        raise InputError("Give at least one input to vary, each with at least one value.")
    check_limit("Settings in the sweep", math.prod(map(len, vary.values())), MAX_SETTINGS)
    return [dict(zip(vary, values, strict=True)) for values in itertools.product(*vary.values())]


def sweep(
    chapter: int | str,
    vary: Mapping[str, Sequence[Any]],
    out: str | os.PathLike[str],
    inputs: Given = None,
    case: str | None = None,
    *,
    show: str | None = None,
    keep: Sequence[str] = (),
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Swept:
    """Run every combination of the values in `vary`, and write a CSV or Parquet table.

    `inputs` and `case` are as for `analyze`. `show` is the column to plot, and `keep` names
    per-state quantities to add to the table. Called again, it runs only what is not yet done.
    """
    out, entry = expanded(out), find_chapter(chapter)
    if out.suffix.lower() not in (".csv", ".parquet"):
        raise InputError(f"A sweep's table is a .csv or .parquet file; found {shown(out.name)}.")
    own = read_inputs(inputs) if isinstance(inputs, str | os.PathLike) else inputs
    settings = _settings(vary)
    given = [_absolute(gather_inputs(chapter, own, case, **setting)) for setting in settings]
    work = [Job(entry.number, each, tuple(keep)) for each in given]
    keys, plot = setting_keys(work), out.with_suffix(".svg")

    journal = Journal(out, plot, input_paths(inputs, *(v for each in given for v in each.values())))
    earlier = journal.protect_rows(keys)
    waiting = {key: job for key, job in zip(keys, work, strict=True) if not journal.done(key)}
    reused = sum(key not in waiting for key in keys)
    results = on_cluster(waiting, scheduler) if scheduler else on_local_cores(waiting, jobs)
    for count, (key, result) in enumerate(results, 1):
        journal.record(key, result)
        report_progress(f"{count:,} of {len(waiting):,} settings done")

    rows = table_rows(settings, [journal.results[key] for key in keys])
    journal.publish(out, table_bytes(rows, out.suffix.lower()), keys)
    panel = sweep_plot(rows, list(vary), show or entry.load().headline)
    if panel is None and show:
        raise InputError(
            f"The table is written, but it has no numbers in a column {shown(show)} to plot."
        )
    if panel:
        journal.publish(plot, figure_bytes(panel, "svg"), keys)
    return Swept(rows, reused, plot if panel else None, earlier)
