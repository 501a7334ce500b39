"""`load_world`: every way of naming a world."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from math_ai_agents.errors import InputError, nearest, shown
from math_ai_agents.files import beside, names_a_file, read_json
from math_ai_agents.worlds import builtin
from math_ai_agents.worlds.arrays import from_named_arrays, read_npz
from math_ai_agents.worlds.building import Outcome, check_size, from_outcomes
from math_ai_agents.worlds.gym import from_environment, make_environment
from math_ai_agents.worlds.values import as_flag, as_label, as_number
from math_ai_agents.worlds.world import World

_OUTCOME_FIELDS = ("state", "action", "next_state", "probability", "reward", "terminated")


def load_world(source: Any) -> World:
    """A world from a built-in name, Gymnasium, inline transitions, a file or a data frame.

    `docs/inputs.md` lists the forms. No form runs code or loads a pickle.
    """
    if isinstance(source, World):
        return source
    if names_a_file(source):
        return _from_file(Path(source))
    if isinstance(source, str):
        if source.startswith("gymnasium:"):
            return from_environment(make_environment(source.removeprefix("gymnasium:")))
        return builtin.build(source)
    if isinstance(source, Mapping):
        return _from_mapping(source)
    if isinstance(source, list | tuple):
        return _from_mapping({"transitions": source})
    if hasattr(source, "unwrapped"):
        return from_environment(source)
    if hasattr(source, "columns"):
        return _from_table(source)
    raise InputError(
        f"Found {shown(source)}; expected a world: a built-in name such as 'asteroid-hop', "
        "'gymnasium:Taxi-v4', a file, or an object with 'transitions'."
    )


def _from_file(path: Path) -> World:
    suffix = path.suffix.lower()
    if suffix not in (".json", ".npz"):
        return _from_table(path)
    content = read_json(path) if suffix == ".json" else read_npz(path)
    if isinstance(content, list):
        content = {"transitions": content}
    try:
        if not isinstance(content, dict):
            raise InputError(f"found {shown(content)}; expected an object with 'transitions'.")
        content = beside(path, content)
        is_arrays = suffix == ".npz" and not _is_columns(content)
        return from_named_arrays(content) if is_arrays else _from_mapping(content)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _is_columns(spec: Mapping[str, Any]) -> bool:
    from math_ai_agents.worlds.tables.schema import WORLD

    return {"state", "action"} <= set(map(WORLD.meaning, spec))


def _from_table(source: Any, start: Any = None) -> World:
    from math_ai_agents.worlds.tables import read_world_table

    return read_world_table(source, start)


def refuse_unknown(mapping: Mapping[Any, Any], known: Collection[str], where: str) -> None:
    """Refuse a field that is not known, naming the nearest that is."""
    for field in mapping:
        if field not in known:
            raise InputError(
                f"{where} has an unknown field {shown(field)}. {nearest(field, known)}"
            )


def _from_mapping(spec: Mapping[str, Any]) -> World:
    if "transitions" in spec:
        refuse_unknown(spec, ("transitions", "start", "description"), "The world")
        rows = spec["transitions"]
        if names_a_file(rows) or hasattr(rows, "columns"):
            return _from_table(rows, spec.get("start"))
        return from_outcomes(_inline_outcomes(rows), spec.get("start"))
    if "gymnasium" in spec:
        refuse_unknown(spec, ("gymnasium", "options"), "The world")
        return from_environment(make_environment(spec["gymnasium"], spec.get("options")))
    if "name" in spec:
        refuse_unknown(spec, ("name", "options"), "The world")
        return builtin.build(spec["name"], spec.get("options"))
    if "transition" in spec and "reward" in spec:
        return from_named_arrays(dict(spec))
    if _is_columns(spec):
        return _from_table(spec)
    refuse_unknown(spec, ("transitions", "gymnasium", "name", "start", "options"), "The world")
    raise InputError("The world needs one of the fields 'transitions', 'gymnasium' or 'name'.")


def _inline_outcomes(rows: Any) -> Iterator[Outcome]:
    if not isinstance(rows, list | tuple):
        raise InputError(f"transitions: found {shown(rows)}; expected a list of outcomes.")
    check_size(0, len(rows))
    for index, row in enumerate(rows):
        where = f"transitions[{index}]"
        if not isinstance(row, Mapping):
            fields = ", ".join(_OUTCOME_FIELDS)
            raise InputError(f"{where}: found {shown(row)}; expected an object with {fields}.")
        refuse_unknown(row, _OUTCOME_FIELDS, where)
        for field in _OUTCOME_FIELDS[:-1]:
            if field not in row:
                raise InputError(f"{where}: the field {shown(field)} is missing.")
        yield (
            as_label(row["state"], f"{where}.state"),
            as_label(row["action"], f"{where}.action"),
            as_label(row["next_state"], f"{where}.next_state"),
            as_number(row["probability"], f"{where}.probability"),
            as_number(row["reward"], f"{where}.reward"),
            as_flag(row.get("terminated", False), f"{where}.terminated"),
        )
