"""A Sphinx extension: answers wait behind a click, links lead somewhere, formulas stay whole."""

import textwrap
from typing import Any

from docutils import nodes
from sphinx import addnodes
from sphinx.util import logging

_log = logging.getLogger(__name__)


def _arrange_page(app: Any, document: Any) -> None:
    page = app.env.docname
    metadata = app.env.metadata[page]
    metadata["orphan"] = ""  # Many pages are reached only by a link, and that is no fault.
    if page.startswith(("solutions/", "skills/")):
        metadata["nosearch"] = ""
    if page.startswith("solutions/"):
        _fold_answers(document)
    _unlink_absent_files(document)
    _keep_formulas_as_written(document)
    _wrap_printed_prose(document)


def _fold_answers(document: Any) -> None:
    for title in (child for child in document.children if isinstance(child, nodes.section)):
        for answer in (child for child in title.children if isinstance(child, nodes.section)):
            opening = '<details class="answer"><summary>Show the answer</summary>'
            answer.insert(1, nodes.raw("", opening, format="html"))
            answer.append(nodes.raw("", "</details>", format="html"))


def _unlink_absent_files(document: Any) -> None:
    """A link to a folder, or to a file that the bundle lacks, keeps only its words."""
    for link in list(document.findall(addnodes.pending_xref)):
        if link["reftype"] == "myst" and link["refdomain"] != "doc":
            target = link["reftarget"]
            _log.warning(f"the link to {target} leads to no file of the bundle", location=link)
            link.replace_self(link.children)


def _keep_formulas_as_written(document: Any) -> None:
    """Sphinx puts a formula of several lines in `split`, where a \\tag is an error."""
    for formula in document.findall(nodes.math_block):
        if not (formula.get("no-wrap") or formula.get("nowrap")):
            formula[:] = [nodes.Text(rf"\[{formula.astext()}\]")]
            formula["no-wrap"] = formula["nowrap"] = True


def _wrap_printed_prose(document: Any) -> None:
    """Prose wraps to the screen. With a table, known by its runs of spaces, the output scrolls."""
    for block in document.findall(nodes.literal_block):
        if "stream" not in block["classes"]:
            continue
        lines = block.astext().split("\n")
        if any("  " in line.strip() for line in lines):
            block.rawsource = "\n".join(
                line if len(line) <= 100 or "  " in line.strip() else textwrap.fill(line, 100)
                for line in lines
            )
            block[:] = [nodes.Text(block.rawsource)]
        else:
            block["classes"].append("prose")


def setup(app: Any) -> dict[str, Any]:
    # After Sphinx has collected each page's metadata, which it does at priority 500.
    app.connect("doctree-read", _arrange_page, priority=600)
    return {"parallel_read_safe": True}
