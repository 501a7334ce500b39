"""`load_log`: every way of naming a log."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from math_ai_agents.errors import InputError, refuse_unknown
from math_ai_agents.files import beside
from math_ai_agents.tables.columns import is_column
from math_ai_agents.tables.json_files import holds_rows, json_rows
from math_ai_agents.tables.opening import open_table, read_whole, table_path
from math_ai_agents.worlds.columns import LOG
from math_ai_agents.worlds.loading import load_world
from math_ai_agents.worlds.logs.datasets import as_columns, episodes_in, is_episode
from math_ai_agents.worlds.logs.log import Log
from math_ai_agents.worlds.logs.playing import simulate_log
from math_ai_agents.worlds.logs.reading import read_log
from math_ai_agents.worlds.logs.recording import record_log

_PLAY_FIELDS = ("policy", "episodes", "steps", "max_steps", "seed")


def load_log(source: Any, columns: Mapping[str, str] | None = None) -> Log:
    """A checked log from a file, a data frame, inline rows or columns, a dataset or a recipe.

    - A file is CSV, TSV, Parquet, JSON Lines, JSON, `.xlsx`, `.npz` or HDF5. `columns` names any
      heading that is not a usual one, as in {"reward": "click"}.
    - `{"simulate": WORLD, "episodes": 500}` plays a constructed log in anything that
      `load_world` takes; `{"record": "gymnasium:FrozenLake-v1", "steps": 10000}` records the
      environment itself. Either may add `policy` (default "uniform"), `seed` and `max_steps`.

    A log knows only the states and actions that occur in it, so match them to a world's by name.
    """
    if not isinstance(source, str | os.PathLike):
        return _load(source, columns, "The log")
    path = table_path(source)
    content = _content(path)
    if not _is_recipe(content):
        return replace(_load(content, columns, str(path)), path=path)
    try:
        return replace(_load(beside(path, content), columns, str(path)), path=path)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _content(path: Path) -> Any:
    """What a file holds, or the path itself if that is a table of steps to be streamed."""
    if holds_rows(path) and is_episode(next(json_rows(path), None)):
        return list(json_rows(path))
    content = read_whole(path)
    return path if content is None else content


def _load(source: Any, columns: Mapping[str, str] | None, name: str) -> Log:
    if isinstance(source, Log) or _is_recipe(source):
        if columns:
            raise InputError("columns: this log is not a table still to be read; leave it out.")
        return source if isinstance(source, Log) else _from_recipe(source)
    if (episodes := episodes_in(source)) is not None:
        source = as_columns(episodes, name)
    return read_log(open_table(source, LOG.choosing(columns), name))


def _is_recipe(source: Any) -> bool:
    """Any mapping that holds no steps, so that a misspelt recipe gets a recipe's message."""
    if not isinstance(source, Mapping):
        return False
    settings = [source[key] for key in ("episodes", "steps") if key in source]
    has_steps = any(is_column(value) or is_episode(value) for value in settings or source.values())
    named = LOG.candidates(list(source))
    return bool({"simulate", "record"} & source.keys()) or not (has_steps or "action" in named)


def _from_recipe(recipe: Mapping[str, Any]) -> Log:
    refuse_unknown(recipe, ("simulate", "record", *_PLAY_FIELDS), "The log")
    if ("simulate" in recipe) == ("record" in recipe):
        raise InputError("The log needs one of 'simulate' and 'record', or columns of steps.")
    settings = {field: recipe[field] for field in _PLAY_FIELDS if recipe.get(field) is not None}
    if "simulate" in recipe:
        return simulate_log(load_world(recipe["simulate"]), **settings)
    return record_log(recipe["record"], **settings)
