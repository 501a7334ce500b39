"""A report as a fragment of HTML. Every piece of text in it is escaped."""

import base64
import html
from collections.abc import Iterable, Mapping
from typing import Any

from math_ai_agents.errors import printable
from math_ai_agents.plotting import describe, figure_svg
from math_ai_agents.reports.page import Listing
from math_ai_agents.reports.text import brief_json, check_report, null_reasons, split_quantities

_NO_FORMULAS = "tex2jax_ignore mathjax_ignore"


def escaped(text: object) -> str:
    """Text that stays text in a page."""
    return html.escape(printable(text))


def tags(tag: str, texts: Iterable[object]) -> str:
    """Each text, escaped, in an element of its own."""
    return "".join(f"<{tag}>{escaped(text)}</{tag}>" for text in texts)


def prose(paragraphs: Iterable[object]) -> str:
    """Paragraphs in which Jupyter will not read the text between two dollar signs as a formula."""
    return f'<div class="{_NO_FORMULAS}">{tags("p", paragraphs)}</div>'


def folded(title: str, content: str) -> str:
    """Markup that waits behind a click on its title."""
    summary = f'<summary style="cursor:pointer">{escaped(title)}</summary>'
    return f'<details class="{_NO_FORMULAS}">{summary}{content}</details>'


def table_html(listing: Listing) -> str:
    """A table that scrolls sideways on a narrow screen."""
    rows = "\n".join(f"<tr>{tags('td', row)}</tr>" for row in listing.rows)
    return (
        f'<div style="overflow-x:auto"><table>{tags("caption", filter(None, [listing.title]))}'
        f"<thead><tr>{tags('th', listing.header)}</tr></thead>\n"
        f"<tbody>{rows}</tbody></table></div>{tags('p', filter(None, [listing.left_out]))}"
    )


def image_html(svg: str, description: str) -> str:
    """A figure inside the page itself."""
    data = base64.b64encode(svg.encode()).decode()
    source = f"data:image/svg+xml;base64,{data}"
    return f'<img src="{source}" alt="{escaped(description)}" style="max-width:100%">'


def report_html(report: Mapping[str, Any]) -> str:
    """The interpretation and the figure, then the quantities and the small print, folded."""
    check_report(report)
    rest, listings = split_quantities(report)
    rows = [[name, " ".join(brief_json(value, 2).split())] for name, value in rest.items()]
    quantities = map(table_html, [Listing("", "", ["quantity", "value"], rows), *listings])
    parts = [
        f'<div class="maa-report {_NO_FORMULAS}">',
        f"<p><b>Chapter {escaped(report['chapter'])}: {escaped(report['question'])}</b><br>",
        f"Evidence: {escaped(report['evidence_kind'])}</p>",
        tags("p", report["interpretation"].split("\n\n")),
        image_html(figure_svg(report), describe(report)) if report["panels"] else "",
        folded("Every quantity", "\n".join([*quantities, tags("p", null_reasons(report))])),
        folded(
            "Assumptions and limitations",
            f"<ul>{tags('li', report['assumptions'] + report['limitations'])}</ul>",
        ),
        "</div>",
    ]
    return "\n".join(parts)
