"""A report as plain text: cut down to about a screen, and saying what was left out."""

import json
import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from math_ai_agents.errors import InputError, printable, shown
from math_ai_agents.interval import Interval, places_for
from math_ai_agents.reports.findings import FORMAT, with_bounds
from math_ai_agents.reports.page import Listing, Page

EXECUTION = (
    "computed locally, with no network call. That shows what follows from these inputs; "
    "it does not prove that they describe any real system."
)
MAX_ROWS = 25
MAX_ITEMS = 12
MAX_CELL = 48
WIDTH = 100
_SENTENCE_END = re.compile(r"(?<=\.) (?=[A-Z])")
# A report of release 0.1.0 has no `bounds`, and shows them by these endings of a column's name.
_SAVED_BOUNDS = {
    "lower": ("lower", "at_least", "epsilon_needed", "epsilon_for_envelope"),
    "upper": ("upper", "at_most", "radius"),
}
_REQUIRED = ("chapter", "method", "question", "evidence_kind", "quantities", "interpretation")


def check_report(report: Any) -> None:
    """Refuse what is not a report, or is one from a later release."""
    if not isinstance(report, Mapping) or not all(key in report for key in _REQUIRED):
        raise InputError(f"Found {shown(report)}; expected a report from `analyze`.")
    if report.get("format", FORMAT) != FORMAT:
        raise InputError(
            f"This report has format {shown(report['format'])}, and this release reads format "
            f"{FORMAT}. Upgrade maa-lab to open it."
        )


def _cell(value: Any, digits: int) -> str:
    if value is None:
        return "null"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float | Interval):
        return f"{value:.{digits}g}"
    if isinstance(value, Mapping):
        value = [f"{key} {_cell(item, digits)}" for key, item in islice(value.items(), MAX_CELL)]
    if isinstance(value, list):
        value = ", ".join(_cell(item, digits) for item in value[:MAX_CELL]) or "–"
    text = printable(value)
    return text if len(text) <= MAX_CELL else text[: MAX_CELL - 1] + "…"


def column_cells(values: Sequence[Any], digits: int) -> list[str]:
    """Cells whose decimal points line up, with `digits` significant digits in the largest.

    A `Bound` or an `Interval` rounds itself to its safe side.
    """
    top = max((abs(value) for value in values if isinstance(value, float)), default=0)
    aligned = 1e-4 <= top < 1e9
    spec = f"z.{max(0, places_for(top, digits))}f" if aligned else f".{digits}g"
    return [format(v, spec) if isinstance(v, float) else _cell(v, digits) for v in values]


def tabulated(columns: Mapping[str, Sequence[Any]], digits: int) -> Listing:
    """Named columns of one length, as rows of text."""
    cells = (column_cells(values, digits) for values in columns.values())
    return Listing("", "", list(columns), list(map(list, zip(*cells, strict=True))))


def _sides(report: Mapping[str, Any], name: str, first: Any) -> Mapping[str, str]:
    """Which paths under a quantity hold bounds, and on which side."""
    if "bounds" in report:
        return report["bounds"]
    paths = [f"{name}.{field}" for field in first] if isinstance(first, Mapping) else [name]
    return {p: side for p in paths for side, ends in _SAVED_BOUNDS.items() if p.endswith(ends)}


def _listing(report: Mapping[str, Any], table: Mapping[str, Any], names: list[str]) -> Listing:
    """The table of these quantities. One of records has their name as its title."""
    count, most = len(report["quantities"][names[0]]), table.get("most")
    rows: Sequence[int] = range(count)
    if count > (most or MAX_ROWS):
        first = dict.fromkeys(chain(table["rows"] or (), range(MAX_ROWS)))
        rows = sorted(islice(first, most or 16))
    title = ""
    columns: dict[str, list[Any]] = {}
    for name in names:
        picked = [report["quantities"][name][row] for row in rows]
        sides = _sides(report, name, picked[0])
        if isinstance(picked[0], Mapping):
            title = name
            for key in table["fields"] or picked[0]:
                columns[key] = with_bounds([r.get(key) for r in picked], f"{name}.{key}", sides)
        else:
            columns[name] = with_bounds(picked, name, sides)
    return replace(tabulated(columns, table["digits"]), title=title, total=count)


def split_quantities(report: Mapping[str, Any]) -> tuple[dict[str, Any], list[Listing]]:
    """The quantities that no table prints, and the tables. A null column stays with the former."""
    rest, listings = dict(report["quantities"]), []
    for table in report.get("tables", ()):
        if names := [name for name in table["columns"] if report["quantities"].get(name)]:
            listings.append(_listing(report, table, names))
            rest = {name: value for name, value in rest.items() if name not in names}
    return rest, listings


def brief_json(value: Any, indent: int = 0, room: int = MAX_ITEMS) -> str:
    """Indented JSON with 10 significant digits. A long list ends by saying how much is missing."""
    if isinstance(value, float):
        return repr(float(f"{value:.10g}"))
    if isinstance(value, str):
        return printable(json.dumps(value[:300] + "…" * (len(value) > 300), ensure_ascii=False))
    if not isinstance(value, list | Mapping):
        return json.dumps(value)
    if isinstance(value, list):
        most = room if value and isinstance(value[0], list | Mapping) else MAX_ITEMS
        kept = value if len(value) <= most else value[: max(2, most // 2)]
        items = [brief_json(item, indent + 2, room // 3) for item in kept]
        opening, closing, note = "[", "]", '"… {:,} more in the JSON"'
    else:
        kept = list(islice(value, 3) if indent and len(value) > 2 * MAX_ITEMS else value)
        items = [f"{brief_json(k)}: {brief_json(value[k], indent + 2, room)}" for k in kept]
        opening, closing, note = "{", "}", '"…": "{:,} more in the JSON"'
    if len(kept) < len(value):
        items.append(note.format(len(value) - len(kept)))
    line = opening + ", ".join(items) + closing
    flat = isinstance(value, list) and not any(isinstance(item, list | Mapping) for item in kept)
    if not items or flat or (indent and "\n" not in line and indent + len(line) <= WIDTH):
        return line
    inside = ",\n".join(" " * (indent + 2) + item for item in items)
    return f"{opening}\n{inside}\n{' ' * indent}{closing}"


def null_reasons(report: Mapping[str, Any]) -> list[str]:
    """One sentence for each reason that a quantity is null."""
    by_reason: dict[str, list[str]] = {}
    for name, reason in report.get("undetermined", {}).items():
        by_reason.setdefault(reason, []).append(name)
    return [
        f"null in {', '.join(names[:8])}{', …' * (len(names) > 8)}: {reason}"
        for reason, names in by_reason.items()
    ]


def table_lines(listing: Listing) -> Iterator[str]:
    """A table in aligned columns."""
    lines = [list(map(printable, row)) for row in (listing.header, *listing.rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for cells in lines:
        yield "  ".join(map(str.rjust, cells, widths))
    if listing.left_out:
        yield f"({listing.left_out})"


def report_text(report: Mapping[str, Any]) -> str:
    """The report in about a screen of text, the same on every run."""
    check_report(report)
    rest, listings = split_quantities(report)
    lines = [
        f"Chapter {report['chapter']}: {report['method']}",
        report["question"],
        f"Evidence: {report['evidence_kind']}",
        "",
        "Calculated quantities:",
        *brief_json(rest).split("\n"),
    ]
    for listing in listings:
        lines += ["", *[f"{listing.title}:"] * bool(listing.title), *table_lines(listing)]
    lines += [f"({reason})" for reason in null_reasons(report)]
    lines += ["", "Interpretation:", *report["interpretation"].split("\n\n")]
    for section in ("assumptions", "limitations"):
        lines += ["", f"{section.title()}:", *(f"- {item}" for item in report.get(section, ()))]
    lines += ["", f"Execution: {EXECUTION}"]
    return "\n".join(map(printable, lines))


def page_text(page: Page, report: Mapping[str, Any]) -> str:
    """A one-page report for a terminal: how good, how sure and what to do; then the details."""

    def wrapped(text: str, indent: str = "") -> str:
        return textwrap.fill(
            printable(text), WIDTH, subsequent_indent=indent, break_on_hyphens=False
        )

    def bullets(title: str, items: Sequence[str]) -> str:
        return "\n".join([title, *(wrapped(f"- {item}", "  ") for item in items)]) * bool(items)

    def unsaid(paragraph: str) -> str:
        said = {sentence for each in page.advice for sentence in _SENTENCE_END.split(each)}
        return " ".join(each for each in _SENTENCE_END.split(paragraph) if each not in said)

    verdict, *findings = report["interpretation"].split("\n\n")
    blocks = [
        wrapped(verdict),
        bullets("What to do:", page.advice),
        *(wrapped(unsaid(each)) for each in findings),
        "\n".join(wrapped(f"{badge.label}: {badge.text}") for badge in page.badges),
    ]
    for each in (each for each in page.listings if each.rows):
        first = replace(each, rows=each.rows[:MAX_ROWS], total=each.total or len(each.rows))
        blocks.append("\n".join([wrapped(f"{each.title}. {each.caption}"), *table_lines(first)]))
    return "\n\n".join(filter(None, [*blocks, bullets("This assumes:", report["assumptions"])]))
