"""Draws the panels that a report describes. It knows no chapter."""

from collections.abc import Mapping, Sequence
from typing import Any

from math_ai_agents.errors import InputError, shown
from math_ai_agents.panels import Grid, Panel, Plot
from math_ai_agents.plotting.description import describe_panel
from math_ai_agents.reports.findings import json_safe

Drawable = Mapping[str, Any] | Panel | Sequence[Panel | Mapping[str, Any]]


def _panels(subject: Drawable) -> list[dict[str, Any]]:
    if isinstance(subject, Plot | Grid):
        subject = [subject]
    elif isinstance(subject, Mapping):
        subject = subject.get("panels", ())
    if isinstance(subject, list | tuple) and subject:
        panels = json_safe(subject, "", {})
        if all(isinstance(p, dict) and p.get("type") in ("plot", "grid") for p in panels):
            return panels
    raise InputError(f"Found {shown(subject)}; expected a report from `analyze`, or its panels.")


def figure_bytes(subject: Drawable, file_format: str, narrow: bool = False) -> bytes:
    """The figure of a report, or of some panels, as the bytes of an SVG, PNG or PDF file."""
    # Here, so that a report that is only printed does not wait half a second for matplotlib.
    from math_ai_agents.plotting.layout import drawn

    return drawn(_panels(subject), file_format, narrow)


def describe(subject: Drawable) -> str:
    """The figure in words, as its alternative text."""
    return " ".join(map(describe_panel, _panels(subject)))


def figure_svg(subject: Drawable, narrow: bool = False) -> str:
    """The figure of a report as SVG text, the same on every run. `narrow` suits a phone."""
    return figure_bytes(subject, "svg", narrow).decode()
