"""Placing panels in a figure, two to a row, each with its legend underneath.

Margins are worked out from the lengths of the labels. Matplotlib's layout engines would draw the
figure several times to find them, which is too slow behind a slider.
"""

import gc
import html
import io
import math
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import ScaledTranslation

from math_ai_agents.plotting.description import describe_panel
from math_ai_agents.plotting.grids import draw_grid
from math_ai_agents.plotting.plots import draw_plot
from math_ai_agents.plotting.style import STYLE, wording

# In inches. No panel is so wide that its words are too small on a phone.
_CELL_WIDTH, _LONE_WIDTH, _AXES_HEIGHT = 4.7, 5.2, 2.45
_LETTER, _LINE, _LEGEND_ROW = 0.078, 0.16, 0.18
_NO_DATES = {"svg": {"Date": None, "Creator": None}, "pdf": {"CreationDate": None}}


def _longest(labels: Sequence[Any]) -> int:
    return max((len(line) for label in labels for line in label.get_text().split("\n")), default=0)


def _legend_columns(labels: Sequence[str], room: int) -> int:
    """As many columns as fit in `room` letters, counting seven for each entry's sample."""
    lengths = [len(label) + 7 for label in labels]
    fitting = (
        columns
        for columns in range(len(labels), 1, -1)
        if sum(part.max() for part in np.array_split(lengths, columns)) <= room
    )
    return next(fitting, 1)


def _fill(axes: Axes, panel: Mapping[str, Any], width: float) -> tuple[float, ...]:
    """Draw one panel, and return the margins that it needs: left, right, top and bottom."""
    room = int((width - 1.0) / _LETTER)
    entries = (draw_grid if panel["type"] == "grid" else draw_plot)(axes, panel, room)
    title = axes.set_title(wording(panel["title"], int(room * 0.92), 3))
    axes.set_xlabel(wording(panel["x_label"], room + 4))
    axes.set_ylabel(wording(panel["y_label"], 36))

    def lines(label: Any) -> int:
        return label.get_text().count("\n") + 1

    ticks = axes.get_xticklabels()
    tick_height = _LINE * max(map(lines, ticks), default=1)
    if ticks and ticks[0].get_rotation():
        tick_height = 0.1 + 0.72 * _LETTER * _longest(ticks)
    bottom = 0.18 + tick_height + _LINE * lines(axes.xaxis.label)
    if entries:
        labels = [wording(label, room) for _, label in entries]
        columns = _legend_columns(labels, room + 13)
        axes.legend(
            [handle for handle, _ in entries],
            labels,
            loc="upper left",
            bbox_to_anchor=(0, 0),
            bbox_transform=axes.transAxes
            + ScaledTranslation(-0.15, -bottom, axes.figure.dpi_scale_trans),
            ncols=columns,
            borderaxespad=0,
            columnspacing=1.2,
            labelspacing=0.35,
        )
        folds = sum(label.count("\n") for label in labels)
        bottom += _LEGEND_ROW * (math.ceil(len(labels) / columns) + folds) + 0.06
    left = 0.3 + _LETTER * _longest(axes.get_yticklabels()) + _LINE * lines(axes.yaxis.label)
    right = 1.1 if panel["type"] == "grid" and not panel["legend"] else 0.25
    return left, right, 0.22 + 0.17 * lines(title), bottom + 0.06


def _height(axes: Axes, span: float) -> float:
    """A wide grid of square cells needs less than a plot does."""
    if axes.get_aspect() == "auto":
        return _AXES_HEIGHT
    return min(_AXES_HEIGHT, span * axes.get_data_ratio())


def _figure(panels: Sequence[Mapping[str, Any]], narrow: bool) -> tuple[Figure, str]:
    """A figure with every panel in its place, and an SVG `<view>` of each with its labels.

    By the views, which are described in words, a page can show the panels one by one.
    """
    figure = Figure()
    width = _CELL_WIDTH if narrow or len(panels) > 1 else _LONE_WIDTH
    places, views, depth = [], "", 0.0
    for first in range(0, len(panels), 2):
        row = [(figure.add_axes((0, 0, 1, 1)), panel) for panel in panels[first : first + 2]]
        margins = [_fill(axes, panel, width) for axes, panel in row]
        spans = [width - left - right for left, right, *_ in margins]
        height = max(_height(axes, span) for (axes, _), span in zip(row, spans, strict=True))
        top = depth
        depth += max(margin[2] for margin in margins) + height
        for column, (axes, panel) in enumerate(row):
            number, (left, _, _, bottom) = first + column + 1, margins[column]
            axes.set_gid(f"panel-{number}")
            places.append((axes, column * width + left, depth, spans[column], height))
            box = (column * width, top, width, depth + bottom - top)
            views += (
                f' <view id="view-{number}" viewBox="{" ".join(f"{72 * at:.1f}" for at in box)}">'
                f"<desc>{html.escape(describe_panel(panel), quote=False)}</desc></view>\n"
            )
        depth += max(margin[3] for margin in margins)
    total = width * min(2, len(panels))
    figure.set_size_inches(total, depth)
    for axes, left, foot, span, height in places:
        axes.set_position((left / total, 1 - foot / depth, span / total, height / depth))
    return figure, views


def drawn(panels: Sequence[Mapping[str, Any]], file_format: str, narrow: bool) -> bytes:
    """The panels as a file."""
    file, collecting = io.BytesIO(), gc.isenabled()
    # A figure is thousands of short-lived objects. Collected while it is drawn, they would pass
    # for long-lived ones, and every few figures Python would stop to search its whole heap.
    gc.disable()
    try:
        with matplotlib.style.context(STYLE, after_reset=True), warnings.catch_warnings():
            # In an SVG the viewer's own fonts supply any letters that matplotlib's font lacks.
            warnings.filterwarnings("ignore", message="Glyph .* missing")
            figure, views = _figure(panels, narrow)
            figure.savefig(file, format=file_format, metadata=_NO_DATES.get(file_format))
    finally:
        if collecting:
            gc.enable()
    if file_format == "svg":
        return file.getvalue().replace(b"</svg>", f"{views}</svg>".encode())
    return file.getvalue()
