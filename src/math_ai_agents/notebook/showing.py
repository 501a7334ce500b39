"""Showing a verdict, a table, a figure, source or an input contract in a lesson."""

import inspect
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from math_ai_agents.chapters import find_chapter
from math_ai_agents.errors import printable
from math_ai_agents.plotting import Drawable, figure_svg
from math_ai_agents.reports.findings import json_safe, with_bounds
from math_ai_agents.reports.inputs import contract_markdown
from math_ai_agents.reports.markup import escaped, folded, prose, table_html
from math_ai_agents.reports.text import table_lines, tabulated


def _show(**by_type: str) -> None:
    from IPython.display import display

    names = {"svg": "image/svg+xml"}
    display({names.get(kind, f"text/{kind}"): data for kind, data in by_type.items()}, raw=True)


def show_verdict(report: Mapping[str, Any], paragraphs: int | None = 1) -> None:
    """The opening paragraphs of a report's interpretation, or with None all of them."""
    chosen = report["interpretation"].split("\n\n")[:paragraphs]
    _show(html=prose(chosen), plain="\n".join(map(printable, chosen)))


def show_folded(title: str, text: str) -> None:
    """Text for the deeper route, such as a whole `report_text`, behind a click."""
    block = (
        f'<pre style="white-space:pre-wrap">{"<br>".join(map(escaped, text.splitlines()))}</pre>'
    )
    _show(html=folded(title, block), plain=f"[{title}]")


def show_source(*functions: Any, fold: str = "") -> None:
    """The library's own code. With `fold`, it waits behind a click on those words."""
    sources = (inspect.getsource(getattr(each, "py_func", each)) for each in functions)
    code = "\n\n".join(map(textwrap.dedent, sources))
    listing = f"```python\n{code}```"
    _show(markdown=folded(fold, f"\n\n{listing}\n\n") if fold else listing)


def show_figure(subject: Drawable, number: str, caption: str) -> None:
    """The figure of a report, or of some panels, with a numbered caption in Markdown."""
    _show(svg=figure_svg(subject), plain=f"Figure {number}")
    _show(markdown=f"**Figure {number}.** {caption}")


def show_table(columns: Mapping[str, Sequence[Any]], digits: int = 4) -> None:
    """Named columns of one length, as a table. Bounds round outwards; None is a dash."""
    sides: dict[str, str] = {}
    plain = json_safe(columns, "", {}, sides)
    typed = {name: with_bounds(values, name, sides) for name, values in plain.items()}
    table = tabulated({k: ["–" if v is None else v for v in typed[k]] for k in typed}, digits)
    _show(html=table_html(table), plain="\n".join(table_lines(table)))


def show_contract(chapter: int | str) -> None:
    """A chapter's inputs, from the model that checks them, behind a click."""
    contract = contract_markdown(find_chapter(chapter).load().inputs)
    _show(markdown=folded("Every input of this chapter", f"\n\n{contract}\n\n"))
