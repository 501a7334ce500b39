"""A stored notebook as a page, and its questions beside their answers."""

import ast
import base64
import html
import re
import textwrap
from typing import Any
from xml.etree import ElementTree

from math_ai_agents.bundle.links import relinked
from math_ai_agents.bundle.notebook_file import code_cells
from math_ai_agents.bundle.outputs import tidy

_EMBEDDED = re.compile(r'<img src="data:image/svg\+xml;base64,([A-Za-z0-9+/=]+)"[^>]*>')
_QUESTIONS = re.compile(r"^## Questions *\n(.*?)(?=^#{1,2} |\Z)", re.MULTILINE | re.DOTALL)
_NUMBERED = re.compile(r"^(\d+)\. +(.*(?:\n(?!\d+\. )\S.*|\n+ +\S.*)*)", re.MULTILINE)
_PIXELS_PER_POINT = 4 / 3
_SVG = "{http://www.w3.org/2000/svg}"


def arrange_lesson(notebook: Any, download: str) -> str:
    """Make a notebook ready for Sphinx, with a link to `download`. Return all of its Markdown."""
    for cell in code_cells(notebook.cells):
        cell["outputs"] = tidy(cell["outputs"])  # which leaves a widget's still picture
        _fold(cell)
        _arrange_figures(cell)
    prose = [cell for cell in notebook.cells if cell.cell_type == "markdown"]
    for cell in prose:
        for file, pictures in cell.get("attachments", {}).items():  # pasted in JupyterLab
            for kind, picture in pictures.items():
                address = f"data:{kind};base64,{''.join(picture.split())}"
                cell.source = cell.source.replace(f"attachment:{file}", address)
    if prose:
        title, _, rest = prose[0].source.lstrip().partition("\n")
        prose[0].source = f"{title}\n\n{{download}}`Download this notebook <{download}>`\n\n{rest}"
    return "\n\n".join(cell.source for cell in prose)


def _only_shows(source: str) -> bool:
    try:
        statements = ast.parse(source).body
    except SyntaxError:
        return False
    return all(re.match(r"(show_\w+|explore|mark)\(", ast.unparse(each)) for each in statements)


def _fold(cell: Any) -> None:
    """Code that only sets up or draws waits behind a click."""
    tags = cell.metadata.setdefault("tags", [])
    hidden = cell.metadata.get("jupyter", {}).get("source_hidden") or _only_shows(cell.source)
    if hidden and not {"hide-input", "hide-cell"} & set(tags):
        tags.append("hide-input")
    if "set-up" in tags:
        prompts = {"code_prompt_show": "Show the set-up", "code_prompt_hide": "Hide the set-up"}
        cell.metadata["mystnb"] = prompts | cell.metadata.get("mystnb", {})


def _arrange_figures(cell: Any) -> None:
    """Our own figures come apart into described panels. Another is described by its caption."""
    for data in (output.data for output in cell.outputs if "data" in output):
        if "text/html" in data:
            data["text/html"] = _EMBEDDED.sub(
                lambda found: separate_panels(base64.b64decode(found[1])) or found[0],
                data["text/html"],
            )
        elif panels := separate_panels(data.get("image/svg+xml", "")):
            data["text/html"] = panels
            del data["image/svg+xml"]
        elif (caption := data.get("text/markdown", "")).startswith("**Figure"):
            image = cell.metadata.setdefault("mystnb", {}).setdefault("image", {})
            image.setdefault("alt", re.sub(r"[*$`]", "", caption))


def separate_panels(svg: str | bytes) -> str:
    """A described image of each panel that a `<view>` marks. Only our own figures have any."""
    try:
        root = ElementTree.fromstring(svg)
    except ElementTree.ParseError:
        return ""
    images = ""
    for number, view in enumerate(root.findall(f"{_SVG}view[{_SVG}desc][@viewBox]"), 1):
        if (group := root.find(f".//{_SVG}g[@id='panel-{number}']")) is None:
            return ""
        box = view.attrib["viewBox"]
        left, top, width, height = box.split()
        alone = ElementTree.Element(root.tag, viewBox=box, width=f"{width}pt", height=f"{height}pt")
        # A marker is defined inside the first panel that uses it.
        alone.extend(root.iter(f"{_SVG}defs"))
        ground = {"x": left, "y": top, "width": width, "height": height, "fill": "white"}
        alone.extend([ElementTree.Element(f"{_SVG}rect", ground), group])
        data, words = (
            base64.b64encode(ElementTree.tostring(alone)),
            view.findtext(f"{_SVG}desc", ""),
        )
        images += (
            f'<img src="data:image/svg+xml;base64,{data.decode()}" '
            f'width="{float(width) * _PIXELS_PER_POINT:.0f}" '
            f'height="{float(height) * _PIXELS_PER_POINT:.0f}" alt="{html.escape(words)}">'
        )
    return images and f'<div class="panels">{images}</div>'


def with_questions(answers: str, page: str, lesson: str, markdown: str) -> str:
    """The solutions on `page`, each numbered one under its question from the lesson's Markdown."""
    section = _QUESTIONS.search(markdown)
    questions = dict(_NUMBERED.findall(section[1])) if section else {}

    def ask(heading: re.Match[str]) -> str:
        if heading[1] not in questions:
            return heading[0]
        first, _, rest = questions[heading[1]].partition("\n")
        text = f"{first}\n{textwrap.dedent(rest)}\n\n[Back to the lesson](#questions)"
        return (
            f"{heading[0]}\n\n`````{{container}} question\n{relinked(lesson, text, page)}\n`````\n"
        )

    return re.sub(r"^## (\d+)\. .*", ask, answers, flags=re.MULTILINE)
