"""A Sphinx extension: folded answers, links that lead somewhere, formulas that fit, and search."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx import addnodes
from sphinx.util import logging

from math_ai_agents.bundle.website.formulas import breakable

_log = logging.getLogger(__name__)
_UNSEARCHED = ("solutions/", "skills/", "downloads", "index")


def _arrange_page(app: Any, document: Any) -> None:
    page = app.env.docname
    metadata = app.env.metadata[page]
    metadata["orphan"] = ""  # Many pages are reached only by a link, and that is no fault.
    metadata["nosearch"] = ""  # The index is our own.
    if page.startswith("solutions/"):
        _fold_answers(document)
    _unlink_absent_files(document)
    for formula in list(document.findall(nodes.math_block)):
        if not (formula.get("no-wrap") or formula.get("nowrap") or formula.get("label")):
            formula.replace_self(breakable(formula.astext()))


def _fold_answers(document: Any) -> None:
    for title in (child for child in document.children if isinstance(child, nodes.section)):
        for answer in (child for child in title.children if isinstance(child, nodes.section)):
            opening = '<details class="answer"><summary>Show the answer</summary>'
            asks = len(answer) > 1 and "question" in answer[1]["classes"]
            answer.insert(1 + asks, nodes.raw("", opening, format="html"))
            answer.append(nodes.raw("", "</details>", format="html"))


def _unlink_absent_files(document: Any) -> None:
    """A link to a folder, or to a file that the bundle lacks, keeps only its words."""
    for link in list(document.findall(addnodes.pending_xref)):
        if link["reftype"] == "myst" and link["refdomain"] != "doc":
            target = link["reftarget"]
            _log.warning(f"the link to {target} leads to no file of the bundle", location=link)
            link.replace_self(link.children)


def _text(node: Any) -> Iterator[str]:
    """A section's own words: not its subsections', nor those of a notebook's code and outputs."""
    for child in node.children:
        if isinstance(child, nodes.Text):
            yield child.astext()
        elif not isinstance(
            child, nodes.section | nodes.title | nodes.raw | nodes.comment
        ) and not ({"cell", "formula"} & set(child["classes"])):
            yield from _text(child)
            yield "" if isinstance(child, nodes.Inline) else " "


def _searchable(section: Any) -> dict[str, Any]:
    own = (child for child in section.children if not isinstance(child, nodes.section))
    return {
        "anchor": section["ids"][0],
        "heading": section[0].astext(),
        "terms": [term.astext() for child in own for term in child.findall(nodes.strong)],
        "text": " ".join("".join(_text(section)).split()),
    }


def _write_index(app: Any, error: Exception | None) -> None:
    """What static/search.js ranks. Sphinx's own index knows no phrases, and counts no words."""
    pages = []
    for name in sorted(each for each in app.env.found_docs if not each.startswith(_UNSEARCHED)):
        if sections := list(map(_searchable, app.env.get_doctree(name).findall(nodes.section))):
            lesson = app.config.lesson_titles.get(f"{name}.ipynb")
            title = lesson or sections[0]["heading"]
            pages.append(
                {"title": title, "lesson": bool(lesson), "path": name, "sections": sections}
            )
    Path(app.outdir, "searchindex.js").write_text(f"const PAGES = {json.dumps(pages)};\n")


def setup(app: Any) -> None:
    # After Sphinx has collected each page's metadata, which it does at priority 500.
    app.connect("doctree-read", _arrange_page, priority=600)
    app.add_config_value("lesson_titles", {}, "html")
    app.connect("build-finished", _write_index)
