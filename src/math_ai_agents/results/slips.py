"""Tables that can be read, but would then give a wrong score."""

import re
from collections.abc import Mapping

import numpy as np

from math_ai_agents.errors import InputError, listed, shown
from math_ai_agents.results.results import Labels
from math_ai_agents.tables.cells import coded
from math_ai_agents.tables.names import look_alikes, without_case
from math_ai_agents.tables.schema import Field, spelling
from math_ai_agents.tables.table import Table
from math_ai_agents.values import Bools, Ints

_SUMMARIES = ("total", "totals", "grand total", "overall", "average", "avg", "mean")
_ROW_IDS = ("id", "sampleid")  # names for a task that are often those of a row
_MEASURE = re.compile(r"(metric|scorer|filter)(name)?")
_VARIANT = re.compile(
    r".*(variant|version|config|configuration|method|condition|setting|experiment|checkpoint"
    r"|temperature|scaffold|strategy|policy|provider|engine)(name|id)?"
)
_COUNTER = re.compile(  # of trials, or of when they were run
    r".*(trial|attempt|try|run|rep|repeat|repetition|replicate|rollout|sample|seed|epoch|iter"
    r"|iteration|episode|randomstate|generation|completion|date|day|timestamp|startedat|createdat)"
    r"(index|idx|number|num|no|id|i)?|[ikn]|index|idx"
)
_PEEK, _MOST_VARIANTS = 256, 32  # rows, and the most values among them of a column of variants


def refuse_hand_slips(table: Table, columns: Mapping[str, Labels]) -> None:
    """Refuse what a sheet kept by hand may hold, and would pass for a task or for an agent."""
    tasks = columns["task"]
    last = len(tasks) - 1
    if tasks[last].lower().rstrip(":") in _SUMMARIES:
        table.refuse(
            last, f"{shown(tasks[last])} looks like a summary of the rows above. Remove it."
        )
    for column in columns.keys() & {"agent", "model"}:
        if alike := look_alikes(columns[column].names, without_case):
            raise InputError(
                f"{table.source.name}: {listed(alike)} look like one {column}. Spell it in one way."
            )


def _codes(table: Table, fields: Mapping[str, Field], rows: int = 0) -> dict[str, Ints]:
    """For each of these columns, numbers that are equal where its cells are; of `rows`, or all."""
    known: dict[str, dict[int, int]] = {heading: {} for heading in fields}
    pieces: dict[str, list[Ints]] = {heading: [] for heading in fields}
    for batch in table.batches(fields, rows) if fields else ():
        for heading, seen in known.items():
            cells = batch[heading].coded
            numbers = [seen.setdefault(hash(str(value)), len(seen)) for value in cells.values]
            pieces[heading].append(np.take(numbers, cells.codes))
        if 0 < rows <= batch[heading].first_row + len(cells):
            break
    return {heading: np.concatenate(each)[: rows or None] for heading, each in pieces.items()}


def _tops(table: Table, fields: Mapping[str, Field]) -> dict[str, Ints]:
    """The codes of the first rows, less what is no column, such as a note beside the columns."""
    try:
        return _codes(table, {"": table.fields["task"], **fields}, _PEEK)
    except InputError:
        singly = [_tops(table, {h: field}) for h, field in fields.items() if len(fields) > 1]
        return {heading: codes for each in singly for heading, codes in each.items()}


def _cure(table: Table, heading: str) -> tuple[str, bool]:
    """What to do if a column tells apart the rows of a task, and if its heading warns of that."""
    schema, word = table.schema, spelling(heading)
    if "task" in schema.candidates([heading]) and word.endswith("id") and word not in _ROW_IDS:
        return f"If it names the task, give {schema.option('task', heading)}.", True
    if _MEASURE.fullmatch(word):
        return "Otherwise keep the rows of one.", True
    free = "model" if "agent" in table and "model" not in table else "agent"
    return f"To score them apart, give {schema.option(free, heading)}.", bool(
        _VARIANT.fullmatch(word)
    )


def _distinct(unit: Ints, codes: Ints) -> tuple[Ints, Bools]:
    """[unit] -> how many different codes its rows have, and whether it has each equally often."""
    pairs, counts = np.unique(unit * (codes.max() + 1) + codes, return_counts=True)
    owner = pairs // (codes.max() + 1)
    kinds = np.bincount(owner)
    return kinds, kinds * np.bincount(owner, counts**2) == np.bincount(owner, counts) ** 2


def _by_design(agent: Ints, task: Ints, codes: Ints) -> bool:
    """Whether some agent ran nearly every task equally often with each value. Chance does not."""
    (kinds, even), agent_of = _distinct(task, codes), np.zeros(task.max() + 1, np.int64)
    agent_of[task] = agent
    crossed = even & (kinds > 1) & (kinds == _distinct(agent, codes)[0][agent_of])
    enough = np.maximum(0.9 * np.bincount(agent_of), 3)
    return bool((np.bincount(agent_of, crossed) >= enough).any())


def _refuse_row_ids(table: Table, agent: Ints) -> None:
    """`id` may number the rows, while another name for the task repeats."""
    named, schema = table.heading("task"), table.schema
    if spelling(named) not in _ROW_IDS or "task" in schema.chosen:
        return
    rivals = {h: field for h, field in table.unread.items() if "task" in schema.candidates([h])}
    for heading, codes in _codes(table, rivals).items():
        if codes.any() and _distinct(agent, codes)[0].sum() <= len(codes) // 2:
            choices = (schema.option("task", each) for each in (heading, named))
            raise InputError(
                f"{table.source.name}: {shown(named)} differs in every row, but {shown(heading)} "
                "repeats, and trials of one task must not count as several tasks. Give "
                f"{' or '.join(choices)}."
            )


def _refuse_variants(table: Table, agent: Ints, task: Ints) -> None:
    """A column shows variants by its heading, or by how its few values are spread over tasks."""
    top, suspects = _tops(table, table.unread), {}
    for heading in filter(top.__contains__, table.unread):
        few = len(np.unique(top[heading])) <= _MOST_VARIANTS
        if _cure(table, heading)[1] or (few and not _COUNTER.fullmatch(spelling(heading))):
            suspects[heading] = table.unread[heading]
    for heading, codes in _codes(table, suspects).items():
        cure, warned = _cure(table, heading)
        if _distinct(task, codes)[0].max() > 1 and (warned or _by_design(agent, task, codes)):
            trial = table.heading("trial") if "trial" in table else heading
            raise InputError(
                f"{table.source.name}: the rows of one task differ in {shown(heading)}, so they "
                "may not be trials of one agent. If they are, give "
                f"{table.schema.option('trial', trial)}. {cure}"
            )


def refuse_wrong_units(table: Table, columns: Mapping[str, Labels]) -> None:
    """Refuse to take different things for trials of a task, or a task's trials for tasks."""
    if not table.unread:
        return
    agent = np.zeros(len(columns["task"]), np.int64)
    for labels in (columns[each] for each in ("agent", "model") if each in columns):
        agent = agent * len(labels.names) + labels.codes
    agent = coded(agent).codes.astype(np.int64)
    task = coded(agent * len(columns["task"].names) + columns["task"].codes).codes.astype(np.int64)
    if task.max() + 1 == len(task):
        _refuse_row_ids(table, agent)
    elif "trial" not in table.schema.chosen:
        _refuse_variants(table, agent, task)
