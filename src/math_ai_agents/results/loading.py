"""`load_results`: a path, a list of paths, a frame or a list of rows, as `Results`."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

from math_ai_agents.errors import InputError, listed, shown
from math_ai_agents.files import file_kind
from math_ai_agents.results.attempts import Attempts, combine
from math_ai_agents.results.folders import Folder, is_one_table
from math_ai_agents.results.formats import read_file
from math_ai_agents.results.from_table import RESULTS, attempts_in
from math_ai_agents.results.harnesses.runs import Run, attempts_of
from math_ai_agents.results.results import Results
from math_ai_agents.results.transcripts import attempts_in_rows
from math_ai_agents.tables.opening import open_table, table_path
from math_ai_agents.tables.schema import Schema


def load_results(
    source: Any, *, columns: Mapping[str, str] | None = None, scorer: str | None = None
) -> Results:
    """The checked attempts in a file, a folder, a list of those, a frame or a list of rows.

    A file is a table, or what Inspect, tau-bench, Terminal-Bench, Harbor, SWE-bench or
    lm-evaluation-harness writes; `docs/result-files.md` says how each is read. `columns` names
    other headings, as in {"score": "info.reward"}, and `scorer` picks one of a harness's scores.
    """
    if scorer is not None and not isinstance(scorer, str):
        raise InputError(f"scorer: found {shown(scorer)}; expected a scorer's name.")
    schema = RESULTS.choosing(columns)
    paths = [source] if isinstance(source, str | os.PathLike) else source
    if isinstance(paths, list | tuple) and paths and isinstance(paths[0], str | os.PathLike):
        return _from_paths(paths, schema, scorer)
    if isinstance(source, Results):
        if columns or scorer:
            raise InputError("columns and scorer: these results are already read; leave them out.")
        return source
    _refuse_scorer(scorer)
    if isinstance(source, list | tuple):
        part = attempts_in_rows(lambda: [source], schema, "results")
    else:
        part = attempts_in(open_table(source, schema, "results"))
    return combine([part])


def _refuse_scorer(scorer: str | None) -> None:
    if scorer is not None:
        raise InputError(f"scorer: a table has none. For a column, give --column score={scorer}.")


def _from_paths(sources: Sequence[Any], schema: Schema, scorer: str | None) -> Results:
    for source in sources:
        if not isinstance(source, str | os.PathLike):
            raise InputError(f"results: found {shown(source)} in a list of paths.")
    paths = list(map(table_path, sources))
    for outer, inner in pairwise(sorted(paths, key=Path.resolve)):
        if inner.resolve().is_relative_to(outer.resolve()):
            raise InputError(f"{outer} and {inner} hold the same attempts. Give each of them once.")
    notes: list[str] = []
    found = {path: _found_in(path, schema, notes) for path in paths}
    runs = [(each, path) for path in paths for each in found[path] if isinstance(each, Run)]
    if not runs:
        _refuse_scorer(scorer)
    first: dict[str, Path] = {}
    for run, path in runs:
        if run.identity and first.setdefault(run.identity, path) != path:
            raise InputError(f"{path} holds the same run as {first[run.identity]}. Give one.")
    given = [_parts(path, found[path], schema, scorer, notes) for path in paths]
    named = {name for parts in given for part in parts for name in part.labels("agent").names}
    called = zip(given, _names_of(paths, named), strict=True)
    return combine([replace(part, path=name) for parts, name in called for part in parts], notes)


def _found_in(path: Path, schema: Schema, notes: list[str]) -> Sequence[Run | Attempts]:
    if not path.is_dir() or is_one_table(path):
        return [read_file(path, schema)]
    folder = Folder(path, schema)
    if unread := [each.relative_to(path).as_posix() for each in folder.unread]:
        notes.append(f"Not read in {_stem(path)} ({len(unread):,}): {listed(unread, 20)}.")
    return folder.found


def _parts(
    path: Path,
    found: Sequence[Run | Attempts],
    schema: Schema,
    scorer: str | None,
    notes: list[str],
) -> list[Attempts]:
    """The attempts in one path. Runs of several owners are called after them."""
    owners = {each.owner for each in found if isinstance(each, Run)} - {""}
    parts = []
    for each in found:
        part = attempts_of(each, schema.chosen, scorer) if isinstance(each, Run) else each
        if isinstance(each, Run) and len(owners) > 1:
            agent = part.labels("agent", each.owner or _stem(each.path))
            part = replace(part, names={**part.names, "agent": agent})
        parts.append(part)
    if len(pooled := [Path(part.source).name for part in parts if "agent" not in part.names]) > 1:
        notes.append(
            f"{len(pooled):,} files in {_stem(path)} are read as one agent's: {listed(pooled)}. "
            "If they are different agents', give each as a path of its own."
        )
    return parts


def _stem(path: Path) -> str:
    name, kind = Path(os.path.abspath(path)).name, file_kind(path)
    has_extension = path.is_file() or kind == ".parquet"
    return name[: name.lower().rindex(kind)] if has_extension and kind else name


def _names_of(paths: Sequence[Path], taken: set[str]) -> list[str]:
    """Each path's name without its extension. Where two agree, what differs in their paths."""
    alike: dict[str, list[Path]] = {}
    whole = [Path(os.path.abspath(path)) for path in paths]
    for path in whole:
        alike.setdefault(_stem(path), []).append(path)
    names = {group[0]: stem for stem, group in alike.items()}
    for group in (group for group in alike.values() if len(group) > 1):
        common = os.path.commonpath(group)
        relative = [path.relative_to(common) for path in group]
        folders = [path.parent for path in relative]
        apart = len(set(folders) - {Path()}) == len(group)
        names |= zip(group, map(Path.as_posix, folders if apart else relative), strict=True)
    uses = Counter([*names.values(), *taken])
    return [
        names[path] if uses[names[path]] == 1 else given.as_posix()
        for path, given in zip(whole, paths, strict=True)
    ]
