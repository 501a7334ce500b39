"""The one-page report as a document that needs nothing else. All of its text is escaped."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from importlib.resources import files
from typing import Any

from math_ai_agents.interval import Interval, numeral
from math_ai_agents.plotting import describe, figure_svg
from math_ai_agents.reports.markup import escaped, folded, image_html, tags
from math_ai_agents.reports.page import MOST_ROWS, Figure, Listing, Page

SIGNATURE = "<footer><p>Made by maa-lab "  # a page that has it may be replaced
POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
OPEN_ROWS = 8  # the rest are folded, and left off paper
LONGEST_CELL, LONGEST_WORD = 90, 14  # a longer cell is cut short, and a longer word may break
# Only what looks like an option or a column is set as code, so a name keeps its own backticks.
CODE = re.compile(r"`(--[a-z-]+[ A-Z\d.a-z-]*|[a-z]+_[a-z_]+|task)`")


def _prose(tag: str, texts: Sequence[str]) -> str:
    return CODE.sub(r"<code>\1</code>", tags(tag, texts))


def _scale(figure: Figure, value: Interval, low: float, high: float) -> str:
    def at(number: float) -> str:
        return f"{100 * min(max((number - low) / (high - low), 0), 1):.2f}%"

    def line(kind: str, start: float, end: float, rise: int = 0) -> str:
        heights = f'y1="{50 - rise}%" y2="{50 + rise}%"'
        return f'<line class="{kind}" x1="{at(start)}" x2="{at(end)}" {heights}/>'

    shapes = [line("track", low, high)]
    if value.width < math.inf:
        shapes.append(line("band", value.lower, value.upper))
    if figure.mark is not None:
        shapes.append(line("mark", figure.mark, figure.mark, 50))
    if math.isfinite(value.estimate):
        shapes.append(f'<circle cx="{at(value.estimate)}" cy="50%" r="3.5"/>')
    left, right = (numeral(end, figure.percent) for end in (low, high))
    return f'<p class="scale soft">{left}<svg aria-hidden="true">{"".join(shapes)}</svg>{right}</p>'


def _figure(figure: Figure) -> str:
    value, number, ends, scale = figure.value, "unknown", "", ""
    if value is not None:
        if math.isfinite(value.estimate):
            number = numeral(value.estimate, figure.percent)
        ends = "No bound."
        if value.width < math.inf:
            ends = "Between {} and {}.".format(*value.numerals(figure.percent))
        if figure.scale and 0 < figure.scale[1] - figure.scale[0] < math.inf:
            scale = _scale(figure, value, *figure.scale)
    return (
        f'<div class="figure"><p class="top">{escaped(figure.label)}<b>{number}</b></p>{scale}'
        f'<div class="soft">{_prose("p", [f"{ends} {figure.note}".strip()])}</div></div>'
    )


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    def cell(label: str, text: str) -> str:
        half = LONGEST_CELL // 2
        text = text if len(text) <= LONGEST_CELL else f"{text[:half]}…{text[-half:]}"
        kind = ' class="long"' * any(len(word) > LONGEST_WORD for word in text.split())
        return f'<td{kind} data-label="{escaped(label)}">{escaped(text)}</td>'

    body = "\n".join(f"<tr>{''.join(map(cell, header, row))}</tr>" for row in rows)
    return f"<table><thead><tr>{tags('th', header)}</tr></thead><tbody>{body}</tbody></table>"


def _listing(listing: Listing) -> Iterator[str]:
    rows, total = listing.rows[:MOST_ROWS], listing.total or len(listing.rows)
    yield tags("h2", [listing.title])
    yield f'<div class="soft">{_prose("p", [listing.caption])}</div>'
    yield _table(listing.header, rows[:OPEN_ROWS])
    if rest := rows[OPEN_ROWS:]:
        yield folded(f"{len(rest):,} more", _table(listing.header, rest))
        yield f'<p class="soft on-paper">{len(rest):,} more are shown on screen.</p>'
    if total > len(rows):
        yield f'<p class="soft">The JSON report has all {total:,}.</p>'


def page_html(page: Page, report: Mapping[str, Any]) -> str:
    """A chapter's page, and below it the rest of the report that it came with."""
    provenance = report["provenance"]
    names = [each["name"] for each in provenance["files"]]
    title = ": ".join([page.title, *names[:1]])
    about = " · ".join(filter(None, [title, page.about]))
    badges = (
        f'<li>{escaped(each.label)}: <b class="{each.tone}">{escaped(each.text)}</b></li>'
        for each in page.badges
    )
    charts = (image_html(figure_svg([p], narrow=True), describe([p])) for p in report["panels"])
    hashes = (f"{each['name']}: SHA-256 {each['sha256']}" for each in provenance["files"])
    style = files(__package__).joinpath("page.css").read_text(encoding="utf-8")
    parts = [
        '<!doctype html><html lang="en-GB"><head><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">',
        f'<title>{escaped(title)}</title><link rel="icon" href="data:,"><style>{style}</style>',
        f'</head><body><header><p class="soft">{escaped(about)}</p>',
        f"<h1>{escaped(page.headline)}</h1></header><main>",
        f'<div class="figures">{"".join(map(_figure, page.figures))}</div>',
        f'<div class="advice"><h2>What to do</h2><ol>{_prose("li", page.advice)}</ol></div>',
        f'<ul class="badges">{"".join(badges)}</ul>',
        *(part for listing in page.listings if listing.rows for part in _listing(listing)),
        "<h2>The findings in full</h2>",
        _prose("p", report["interpretation"].split("\n\n")),
        f'<div class="charts">{"".join(charts)}</div>',
        f"<h2>What this assumes</h2><ul>{_prose('li', report['assumptions'])}</ul>",
        f"<h2>What it cannot say</h2><ul>{_prose('li', report['limitations'])}</ul></main>",
        f"{SIGNATURE}{escaped(provenance['lab_version'])}.",
        f"Evidence: {escaped(report['evidence_kind'])}.</p>{tags('p', hashes)}</footer>",
        "</body></html>\n",
    ]
    return "\n".join(parts)
