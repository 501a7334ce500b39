"""What a harness's reader makes of a file, before a scorer is chosen."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from math_ai_agents.errors import InputError, listed, nearest, shown
from math_ai_agents.results.attempts import Attempts
from math_ai_agents.results.from_table import RESULTS, attempts_in
from math_ai_agents.results.transcripts import Calls
from math_ai_agents.tables.cells import member
from math_ai_agents.tables.records import open_records
from math_ai_agents.tables.schema import NONE
from math_ai_agents.tables.table import Table


@dataclass(frozen=True)
class Attempt:
    """One attempt, as a harness recorded it."""

    task: Any
    scores: Mapping[str, Any]  # by scorer; empty if the attempt crashed
    trial: Any = 0
    agent: str | None = None
    tokens: float | None = None
    usd: float | None = None
    steps: int | None = None
    calls: Calls = ()
    chosen: Mapping[str, Any] = field(default_factory=dict)  # see `chosen_in`


@dataclass(frozen=True)
class Run:
    """The attempts in one of a harness's files."""

    path: Path
    attempts: Sequence[Attempt]
    benchmark: str = ""
    identity: str = ""  # the harness's id for the run; the same twice is a copy
    owner: str = ""  # whose run the files around it say it is, to tell runs in a folder apart
    lone: bool = False  # the file is one attempt's own, which its run's file may hold too
    notes: Sequence[str] = ()


def chosen_in(record: Any, columns: Mapping[str, str]) -> dict[str, Any]:
    """The fields of a harness's record that the user named, such as `metadata.topic`."""
    return {name: member(record, heading.split(".")) for name, heading in columns.items()}


def total(*amounts: float | None) -> float | None:
    """The sum of those amounts that are known, if any is."""
    known = [amount for amount in amounts if amount is not None]
    return sum(known) if known else None


@contextmanager
def expecting(path: Path) -> Iterator[None]:
    """Name the file when a record lacks a field that its harness always writes, or mistypes it."""
    try:
        yield
    except (KeyError, TypeError, AttributeError, IndexError) as error:
        cause = (
            f"the field {error} is missing" if type(error) is KeyError else "a field is mistyped"
        )
        raise InputError(f"{path} looks like a harness's results, but {cause}.") from None


def _scorer(run: Run, wanted: str | None) -> str | None:
    names = list(dict.fromkeys(name for each in run.attempts for name in each.scores))
    if len(names) > 1 and wanted is None:
        raise InputError(
            f"{run.path} has several scores: {listed(names, 20)}. Choose one with --scorer."
        )
    if wanted is None or not names or wanted in names:
        return wanted or next(iter(names), None)
    close = [name for name in names if wanted in name.replace(",", ".").split(".")]
    if len(close) != 1:
        hint = f"Choose among {listed(close, 20)}." if close else nearest(wanted, names)
        raise InputError(f"{run.path} has no one score called {shown(wanted)}. {hint}")
    return close[0]


def attempts_of(run: Run, columns: Mapping[str, str], scorer: str | None) -> Attempts:
    """A run as columns. Its cost is in dollars if every attempt that used tokens has a price."""
    attempts = run.attempts
    if not attempts:
        raise InputError(f"{run.path}: it holds no attempts.")
    for name, heading in columns.items():
        if heading.lower() != NONE and all(each.chosen.get(name) is None for each in attempts):
            raise InputError(f"{run.path}: no attempt has a field {shown(heading)} for {name}.")
    scorer = None if "score" in columns else _scorer(run, scorer)
    priced = all(each.usd is not None for each in attempts if each.tokens)
    rows = []
    for each in attempts:
        row = {
            "task": each.task,
            "score": each.scores.get(scorer or ""),
            "trial": each.trial,
            "agent": each.agent,
            "cost": each.usd if priced else each.tokens,
            "steps": each.steps,
            **each.chosen,
        }
        rows.append({key: cell for key, cell in row.items() if cell is not None or key == "score"})

    def place(row: int) -> str:
        return f"task {shown(attempts[row].task)}"

    found = attempts_in(Table(open_records(lambda: [rows], RESULTS, str(run.path), place), RESULTS))
    return replace(
        found,
        cost_unit="" if "cost" in columns else "USD" if priced else "tokens",
        calls=[(row, *call) for row, each in enumerate(attempts) for call in each.calls],
        benchmark="" if "benchmark" in columns else run.benchmark,
        run=run.identity,
        notes=run.notes,
    )
