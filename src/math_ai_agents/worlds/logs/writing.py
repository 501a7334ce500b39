"""Saving a log as CSV, TSV or Parquet."""

import os
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from math_ai_agents.errors import InputError
from math_ai_agents.files import expanded
from math_ai_agents.tables.delimited import escaped
from math_ai_agents.values import Label, is_integer_label
from math_ai_agents.worlds.logs.log import Log
from math_ai_agents.writing import check_new, creating

_FORMATS = {".csv": ",", ".tsv": "\t", ".parquet": None}  # and their delimiters


def check_destination(path: str | os.PathLike[str]) -> Path:
    """A path at which a log can be saved without replacing anything."""
    target = expanded(path)
    if target.suffix.lower() not in _FORMATS:
        raise InputError(f"Cannot write {path}: end the name in one of {', '.join(_FORMATS)}.")
    check_new(path)
    return target


def _cells(labels: Sequence[Label], for_spreadsheet: bool) -> pa.Array:
    if all(map(is_integer_label, labels)):
        return pa.array(map(int, labels), pa.int64())
    return pa.array([escaped(str(label)) if for_spreadsheet else str(label) for label in labels])


def _batches(log: Log, for_spreadsheet: bool) -> Iterator[pa.RecordBatch]:
    states, actions, tasks = (
        _cells(labels or (), for_spreadsheet) for labels in (log.states, log.actions, log.tasks)
    )
    taken = 0  # by the episode that is under way when a chunk begins
    for experience, action_probability, episode, _, task in (log.whole or log).chunks():
        step = np.arange(len(episode)) - np.searchsorted(episode, episode)
        step[episode == episode[0]] += taken
        taken = 0 if experience.terminated[-1] or experience.truncated[-1] else step[-1] + 1
        batch = {"episode": episode, "step": step, **experience._asdict()}
        for name, names in (("state", states), ("action", actions), ("next_state", states)):
            batch[name] = names.take(batch[name])
        if action_probability is not None:
            batch["action_probability"] = action_probability
        if task is not None:
            batch["task"] = tasks.take(task)
        if log.whole:
            del batch["next_state"]
        yield pa.record_batch(batch)


def _writer(file: Any, schema: pa.Schema, delimiter: str | None) -> Any:
    if not delimiter:
        return pyarrow.parquet.ParquetWriter(file, schema)
    options = pyarrow.csv.WriteOptions(delimiter=delimiter, quoting_header="none")
    return pyarrow.csv.CSVWriter(file, schema, write_options=options)


def write_log(log: Log, path: str | os.PathLike[str]) -> None:
    """Save a log in a new file, whole or not at all. `load_log` reads it back the same."""
    target = check_destination(path)
    delimiter = _FORMATS[target.suffix.lower()]
    batches = _batches(log, for_spreadsheet=bool(delimiter))
    first = next(batches)
    with (
        creating(target) as draft,
        open(draft, "wb") as file,
        _writer(file, first.schema, delimiter) as writer,
    ):
        for batch in chain([first], batches):
            writer.write_batch(batch)
