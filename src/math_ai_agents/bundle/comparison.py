"""Whether fresh outputs say what the stored ones say, on a machine whose last digits differ."""

import base64
import html
import io
import json
import math
import re
from collections.abc import Iterator
from copy import deepcopy
from itertools import takewhile, zip_longest
from typing import Any

import numpy as np
from PIL import Image, ImageFilter

from math_ai_agents.bundle.notebook_file import cell_name, markers
from math_ai_agents.bundle.outputs import tidy
from math_ai_agents.errors import shown

RELATIVE_TOLERANCE = 1e-8
ABSOLUTE_TOLERANCE = 1e-11
PIXEL_TOLERANCE = 24  # Of 255 levels, after a blur of one pixel.

_NUMBER = re.compile(r"(?<![\w.])([-−]?\d+(?:\.\d*)?(?:[eE][-+−]?\d+)?)(?!\w)")
_EMBEDDED_SVG = re.compile(r"data:image/svg\+xml[^,\"']{0,40};base64,([A-Za-z0-9+/=]+)")
_INLINE_SVG = re.compile(r"<svg\b.*?(?:</svg>|\Z)", re.DOTALL)
# Matplotlib writes a label as text, or as outlines with the text in a comment before them.
_SVG_LABEL = re.compile(r"<!--(.*?)-->|<(text|title|desc)\b[^>]*>(.*?)</\2>", re.DOTALL)
_TAG = re.compile(r"<[^<>]*>")


def differences(stored: list[Any], fresh: list[Any]) -> list[str]:
    """The first difference in each cell whose outputs have changed."""
    found = []
    for index, (before, now) in enumerate(zip(stored, fresh, strict=True)):
        if "nbval-ignore-output" in markers(now):
            continue
        pairs = zip_longest(_contents(before), _contents(now), fillvalue=("nothing", ""))
        if difference := next(filter(None, (_difference(*a, *b) for a, b in pairs)), None):
            found.append(f"{cell_name(fresh, index)}: {difference}")
    return found


def _contents(cell: Any) -> Iterator[tuple[str, Any]]:
    """The kind and the content of all that a cell shows."""
    # JupyterLab may have saved the outputs, with its widgets and all.
    for output in tidy(deepcopy(cell.get("outputs", []))):
        if output.output_type == "stream":
            yield output.name, output.text
        elif output.output_type == "error":
            yield "error", f"{output.ename}: {output.evalue}"
        else:
            yield from sorted(output.data.items())


def _difference(kind: str, stored: Any, fresh_kind: str, fresh: Any) -> str | None:
    if kind != fresh_kind:
        before, now = (f" {shown(each)}" if each else "" for each in (stored, fresh))
        return f"the stored output is {kind}{before}, but now it is {fresh_kind}{now}"
    if stored == fresh:
        return None
    if kind in ("image/png", "image/jpeg"):
        return None if _same_picture(stored, fresh) else "a picture differs"
    return text_difference(_wording(kind, stored), _wording(kind, fresh))


def _wording(kind: str, content: Any) -> str:
    """What an output says. Of a figure that is its labels, since coordinates move with fonts."""
    if not isinstance(content, str):
        return json.dumps(content, indent=0, sort_keys=True)
    if kind == "image/svg+xml":
        return _labels(content)
    if kind == "text/html":
        content = _INLINE_SVG.sub(lambda found: _labels(found[0]), content)
    return _EMBEDDED_SVG.sub(lambda found: _labels(_decoded(found[1])), content)


def _decoded(text: str) -> str:
    try:
        return base64.b64decode(text).decode()
    except ValueError:
        return ""


def _labels(svg: str) -> str:
    labels = (comment or _TAG.sub("", text) for comment, _, text in _SVG_LABEL.findall(svg))
    return "\n".join("figure label: " + " ".join(html.unescape(each).split()) for each in labels)


def text_difference(stored: str, fresh: str) -> str | None:
    """The first place where the words differ, or a number does by more than the tolerance."""
    for before, now in zip_longest(stored.split("\n"), fresh.split("\n"), fillvalue=""):
        if before == now:
            continue
        old, new = _NUMBER.split(before), _NUMBER.split(now)
        for place, pair in enumerate(zip_longest(old, new, fillvalue="")):
            # Splitting leaves numbers at odd places. A table's padding follows their width.
            if not (_same_number(*pair) if place % 2 else pair[0].split() == pair[1].split()):
                return f"stored {_around(old, place, pair)}, but now {_around(new, place, pair)}"
    return None


def _around(pieces: list[str], place: int, pair: tuple[str, str]) -> str:
    at = len("".join(pieces[:place])) + sum(takewhile(bool, map(str.__eq__, *pair)))
    return shown("".join(pieces)[max(0, at - 40) : at + 30].strip())


def _same_number(stored: str, fresh: str) -> bool:
    stored, fresh = stored.replace("−", "-"), fresh.replace("−", "-")
    if not stored or not fresh:
        return False
    if (stored.lstrip("-") + fresh.lstrip("-")).isdigit():
        return stored == fresh or float(stored) == float(fresh) == 0
    return math.isclose(
        float(stored), float(fresh), rel_tol=RELATIVE_TOLERANCE, abs_tol=ABSOLUTE_TOLERANCE
    )


def _same_picture(stored: str, fresh: str) -> bool:
    def pixels(encoded: str) -> Any:
        image = Image.open(io.BytesIO(base64.b64decode(encoded))).convert("RGBA")
        return np.asarray(image.filter(ImageFilter.GaussianBlur(1)), dtype=np.int16)

    try:
        before, now = pixels(stored), pixels(fresh)
    except (OSError, ValueError):
        return False
    return before.shape == now.shape and np.abs(before - now).max() <= PIXEL_TOLERANCE
