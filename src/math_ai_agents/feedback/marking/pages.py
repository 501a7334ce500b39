"""A page of feedback for each student, which holds nothing of anyone else's."""

import hashlib
import html
import re
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path, PurePath

from math_ai_agents.errors import InputError, printable
from math_ai_agents.feedback.wording import Feedback, outline
from math_ai_agents.files import expanded
from math_ai_agents.writing import Output

MAX_NAME = 60  # characters, of up to four bytes each
# For each role in the feedback's outline, from its label and its text.
ELEMENTS = {
    "headline": "<p>{1}</p>",
    "heading": "<h3>{1}</h3>",
    "item": "<li>{1}</li>",
    "task": "<h4>{1}</h4>",
    "reason": "<p>{1}</p>",
    "mistake": "<h5>{1}</h5>",
    "evidence": "<dt>{0}</dt><dd>{1}</dd>",
}
LISTS = {"item": "<ul>{}</ul>", "evidence": "<dl>{}</dl>"}
STYLE = """
:root { color-scheme: light dark; }
body { margin: 0 auto; padding: 1rem; max-width: 46rem; font: 1rem/1.5 system-ui, sans-serif;
  overflow-wrap: anywhere; }
h1 { font-size: 1.5rem; } h2 { font-size: 1.2rem; } h3 { font-size: 1.1rem; margin-bottom: 0; }
h4 { margin: 1rem 0 0; font-family: monospace; } h5 { margin: .6rem 0 0; font-size: 1rem; }
dl { display: grid; grid-template-columns: 4rem 1fr; gap: .2rem; margin: .3rem 0; }
dd { margin: 0; } dt, footer { opacity: .7; } footer { margin-top: 2rem; font-size: .85rem; }
"""


def page_files(folder: Path, labels: Sequence[str]) -> list[Output]:
    """Where each student's page will go. A page that was edited is never replaced."""
    if expanded(folder).is_file():
        raise InputError(f"--feedback {folder} is a file. Name a folder.")
    taken: set[str] = set()
    outputs = []
    for label in labels:
        stem = name = re.sub(r"[^\w@+-]+", "_", label).strip("_-")[-MAX_NAME:] or "student"
        while name.casefold() in taken:
            name = f"{stem}-{len(taken)}" if name == stem else f"{name}-2"
        taken.add(name.casefold())
        outputs.append(Output(folder / f"{name}.html", _is_unedited))
    return outputs


def _seal(text: bytes) -> bytes:
    return f"<!-- {hashlib.sha256(text).hexdigest()} -->\n".encode()


def _is_unedited(content: bytes) -> bool:
    length = len(_seal(b""))
    return content[-length:] == _seal(content[:-length])


def _text(text: object) -> str:
    return re.sub(r"`([^`]+)`", r"<code>\1</code>", html.escape(printable(text)))


def _section(feedback: Feedback) -> str:
    # The rest of the path is the instructor's business.
    parts = [f"<h2>{_text(PurePath(feedback['file']).name)}</h2>"]
    for role, group in groupby(outline(feedback), lambda part: part[0]):
        inside = "".join(ELEMENTS[role].format(label, _text(text)) for _, label, text in group)
        parts.append(LISTS.get(role, "{}").format(inside))
    return "\n".join(parts)


def page(title: str, who: str, results: Sequence[Feedback]) -> bytes:
    """One student's page. It needs no other file, and runs nothing."""
    heading = _text(f"{title}: {who}")
    body = "".join(map(_section, results)) or "<p>Nothing was handed in.</p>"
    text = (
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        '<meta http-equiv="Content-Security-Policy" '
        "content=\"default-src 'none'; style-src 'unsafe-inline'\">"
        f"<title>{heading}</title><style>{STYLE}</style>\n<h1>{heading}</h1>\n{body}"
        "<footer><p>Made by maa-lab's tutor.</p></footer></html>\n"
    ).encode()
    return text + _seal(text)
