"""Input contracts: the base model, the fields that chapters share, and their messages."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from types import UnionType
from typing import Annotated, Any, ClassVar, Self, Union, get_args, get_origin

import numpy as np
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    ValidationError,
    ValidationInfo,
    WithJsonSchema,
    field_validator,
)

from math_ai_agents.errors import InputError, check_limit, nearest, shown
from math_ai_agents.values import MAX_MAGNITUDE, Floats, as_array, as_number
from math_ai_agents.worlds.loading import load_world
from math_ai_agents.worlds.world import World


@dataclass(frozen=True)
class Slider:
    """Marks a field that `explore` offers as a slider, over a range that redraws quickly."""

    low: float
    high: float
    step: float | None = None
    log: bool = False


@dataclass(frozen=True)
class Menu:
    """Marks a field that `explore` offers as a menu. A `Literal` field is one already."""

    options: Sequence[Any]


def _typed(annotation: Any, value: Any, where: str) -> Any:
    """Numbers as people and numpy write them, for a field declared as int, float or a list."""
    if value is None:
        return None
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated or (origin in (Union, UnionType) and arguments[1:] == (type(None),)):
        return _typed(arguments[0], value, where)
    if origin in (list, tuple) and isinstance(value, list | tuple | range | np.ndarray):
        items = enumerate(np.atleast_1d(value) if isinstance(value, np.ndarray) else value)
        return [_typed(arguments[0], item, f"{where}[{index}]") for index, item in items]
    if annotation is int and type(value) is int:
        return value
    if annotation in (int, float):
        number = as_number(value, where)
        return int(number) if annotation is int and number.is_integer() else number
    return value.item() if isinstance(value, np.generic) else value


class Inputs(BaseModel):
    """A chapter's inputs. A validator raises InputError; `parse` adds the field's name."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        arbitrary_types_allowed=True,
        validate_default=True,
        protected_namespaces=(),
    )

    # Where fields are alternatives: a change that gives the key drops the fields it lists.
    displaces: ClassVar[Mapping[str, Sequence[str]]] = {}
    # A case's values of these fields suit only its own value of the key. A reader's are kept.
    made_for: ClassVar[Mapping[str, Sequence[str]]] = {}

    @field_validator("*", mode="before")
    @classmethod
    def _numbers_as_typed(cls, value: Any, info: ValidationInfo) -> Any:
        name = str(info.field_name)
        return _typed(cls.model_fields[name].annotation, value, name)

    @classmethod
    def check_names(cls, names: Any) -> None:
        """Refuse a field that the chapter does not have, before any file is read."""
        for name in names:
            if name not in cls.model_fields:
                raise InputError(f"Unknown input {shown(name)}. {nearest(name, cls.model_fields)}")

    def require_one_of(self, first: str, second: str) -> None:
        """Refuse two alternative fields that were both given, or both left out."""
        if (getattr(self, first) is None) == (getattr(self, second) is None):
            raise InputError(f"Give exactly one of `{first}` and `{second}`.")

    def refuse_with_a_log(self, *names: str) -> None:
        """Refuse those of these fields that were given: they say how to play a world."""
        for name in names:
            if name in self.model_fields_set:
                raise InputError(f"{name}: leave this out with a log, which is one fixed run.")

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> Self:
        """Checked inputs, or an InputError that lists what is wrong."""
        cls.check_names(given)
        if all(given.get(name) is None for name in ("log", "results")) and given.get("columns"):
            raise InputError("columns: there is no log or table of results for it to describe.")
        try:
            return cls.model_validate(dict(given), context=given)
        except ValidationError as error:
            problems = [cls._worded(problem) for problem in error.errors()]
            raise InputError("\n".join(problems[:5])) from None

    @classmethod
    def of(cls, arguments: Mapping[str, Any]) -> Self:
        """Checked inputs from a typed function's `locals()`, in which None means "not given"."""
        return cls.parse({name: value for name, value in arguments.items() if value is not None})

    @classmethod
    def _worded(cls, problem: Any) -> str:
        parts = (f"[{part}]" if isinstance(part, int) else f".{part}" for part in problem["loc"])
        place = "".join(parts).lstrip(".")
        if problem["type"] == "value_error":
            message = str(problem["ctx"]["error"])
            return message if message.startswith(place) else f"{place}: {message}"
        if problem["type"] == "missing":
            about = cls.model_fields[place].description if place in cls.model_fields else ""
            return f"{place}: this input is missing. {about}".strip()
        expected = problem["msg"].replace("Input should", "it should")
        return f"{place}: found {shown(problem['input'])}; {expected}."

    @classmethod
    def changed(cls, base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
        """`base` with some inputs changed, and without the alternatives to them."""
        cls.check_names(changes)
        return _without(base, cls.displaces, changes) | dict(changes)

    @classmethod
    def borrowed(cls, case: Mapping[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
        """The inputs of a constructed case that still apply beside the reader's own."""
        return _without(case, cls.made_for, own)

    @classmethod
    def contract(cls) -> list[tuple[str, str, str, str]]:
        """For each input: its name, what it accepts, its default and its meaning."""
        rows = []
        for name, schema in cls.model_json_schema()["properties"].items():
            field = cls.model_fields[name]
            default = field.get_default(call_default_factory=True)
            usual = "required" if field.is_required() else "optional"
            if not field.is_required() and default is not None:
                usual = str(list(default) if isinstance(default, tuple) else default)
            rows.append((name, _accepted(schema), usual, field.description or ""))
        return rows


def _without(
    base: Mapping[str, Any], listed: Mapping[str, Sequence[str]], changes: Mapping[str, Any]
) -> dict[str, Any]:
    given = [name for name, value in changes.items() if value is not None]
    dropped = {other for name in given for other in listed.get(name, ())}
    return {name: value for name, value in base.items() if name not in dropped}


def _accepted(schema: Mapping[str, Any]) -> str:
    """A JSON Schema in a few words."""
    if "anyOf" in schema:
        return " or ".join(_accepted(s) for s in schema["anyOf"] if s.get("type") != "null")
    if "enum" in schema:
        return "one of " + ", ".join(map(str, schema["enum"]))
    if "prefixItems" in schema:
        return f"list of {len(schema['prefixItems'])}: {_accepted(schema['prefixItems'][0])}"
    if schema.get("items"):
        most = f"up to {schema['maxItems']:,}" if "maxItems" in schema else "items"
        return f"list of {most}, each: {_accepted(schema['items'])}"
    signs = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}
    limits = [f"{sign} {schema[key]:,.12g}" for key, sign in signs.items() if key in schema]
    kind = schema.get("format") or schema.get("type", "object")
    return f"{kind} {' and '.join(limits)}".strip()


def reader(read: Any, accepts: str) -> tuple[Any, Any]:
    """The annotations of a field that `read(value, field name)` checks and converts."""
    return (
        PlainValidator(lambda value, info: read(value, info.field_name)),
        WithJsonSchema({"format": accepts}),
    )


def _as_list(value: Any) -> list[Any]:
    """For a list field: one item may stand alone, and an item given twice counts once."""
    if isinstance(value, str) and "," in value:
        raise InputError(f'found {shown(value)}; write a list as [4, 8] or ["a", "b"].')
    items = value if isinstance(value, list) else [value]
    return list({repr(item): item for item in items}.values())


def low_then_high(allow_equal: bool = False) -> AfterValidator:
    """The check on a field that is a range, or None."""

    def check(ends: tuple[float, float] | None) -> tuple[float, float] | None:
        if ends is not None:
            low, high = ends
            if not (low <= high if allow_equal else low < high):
                raise InputError(f"found {low:g}, {high:g}; give the low end first, then a higher.")
            check_limit("its size", max(map(abs, ends)), MAX_MAGNITUDE)
        return ends

    return AfterValidator(check)


ONE_OR_MORE = BeforeValidator(_as_list)

WorldInput = Annotated[World, *reader(lambda source, where: load_world(source), "world")]
ColumnsInput = Annotated[
    dict[str, str] | None,
    Field(description='Which heading holds a column, if not a usual one: {"reward": "click"}.'),
]
PolicyInput = Annotated[Any, WithJsonSchema({"format": "policy"})]  # see `resolve_policy`
Vector = Annotated[Floats, *reader(lambda v, where: as_array(v, where, [1]), "list of numbers")]
Matrix = Annotated[Floats, *reader(lambda v, where: as_array(v, where, [2]), "matrix")]
Discount = Annotated[
    float, Field(ge=0, le=1, description="γ: what a reward is worth for each step that it waits.")
]
Seed = Annotated[int, Field(ge=0, description="Fixes the random numbers of every run.")]
Runs = Annotated[
    int, Field(ge=1, le=100_000, description="Repeats of the experiment, on independent streams.")
]

# What the words in a contract's "accepts" column stand for.
FORMS = {
    "world": (
        'a built-in name such as `"asteroid-hop"`, or `{"name": …, "options": {…}}`; '
        '`"gymnasium:Taxi-v4"`, or `{"gymnasium": …, "options": {…}}`; '
        '`{"transitions": [{"state", "action", "next_state", "probability", "reward", '
        '"terminated"}, …], "start": …}`; or the path of a JSON, CSV, TSV, Parquet, JSON Lines, '
        "`.xlsx` or `.npz` file"
    ),
    "policy": (
        '`"optimal"`, `"uniform"`, a list of actions in state order, or a mapping from each state '
        "to an action or to action probabilities"
    ),
    "feature set": (
        "a row of numbers for each state, as a list in state order, a mapping from states, or a "
        'JSON or table file (a `state` column, and one for each feature); or a name: `"one-hot"` '
        '(a table), `"constant"`, `"position"` (a constant and the state\'s number, or its row and '
        'column), `"powers:3"` (of those), `"groups:10"` or `"tents:10"` (on each axis)'
    ),
    "hidden-state model": (
        '`"tiger"`, or `{"name": "tiger", "options": {"accuracy": 0.85}}`; an object with '
        "the lists `states`, `actions` and `observations`, an optional `start` (uniform if left "
        "out), and three mappings from each action: `transition` to a matrix "
        "[state][next state], `observation` to a matrix [next state][observation], and `reward` "
        "to a number, a list "
        '[state] or a matrix [state][next state]; `{"world": …, "shows": {state: observation}}`, '
        "where states left out look alike; or the path of a JSON file that holds one of those"
    ),
    "set of results": (
        "a path or a list of paths, to folders or files: a table with the columns `task` and "
        "`score`, and optionally `agent`, `trial`, `cost`, `steps`, `group` and `judge`; or what "
        "Inspect, tau-bench, Terminal-Bench, Harbor, SWE-bench or lm-evaluation-harness writes. "
        "It may also be a data frame or a list of rows"
    ),
    "log": (
        "the path of a CSV, TSV, Parquet, JSON Lines, `.xlsx`, `.npz` or HDF5 file with the "
        "columns `action` and `reward`; `episode`, `state`, `next_state` and `terminated`, unless "
        "they follow from the rest; and "
        "optionally `step`, `truncated`, `action_probability` and `task`"
    ),
}


def contract_markdown(model: type[Inputs]) -> str:
    """The contract as a Markdown table, for notebooks and skills."""
    rows = model.contract()
    lines = ["| Input | Accepts | Default | Meaning |", "|---|---|---|---|"]
    for name, *cells in rows:
        lines.append(f"| `{name}` | " + " | ".join(c.replace("|", r"\|") for c in cells) + " |")
    used = {word for row in rows for word in row[1].split(" or ")}
    forms = [f"A **{form}** is {text}." for form, text in FORMS.items() if form in used]
    return "\n\n".join(["\n".join(lines), *forms])
