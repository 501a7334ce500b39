"""Drawing a `Grid` panel."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm, ListedColormap, Normalize
from matplotlib.patches import Patch

from math_ai_agents.errors import printable
from math_ai_agents.plotting.style import INK, colour, name_ticks, number_ticks, wording

_WALL = "#bbbbbb"


def draw_grid(axes: Axes, panel: Mapping[str, Any], room: int) -> list[tuple[Any, str]]:
    """Draw the panel, and return its legend's entries. `room` is its width in letters."""
    values = np.array(panel["values"], float)
    rows, columns = values.shape
    names = panel["legend"] or []
    shades: Any = colormaps["RdBu" if panel["centred"] else "viridis"]
    norm = CenteredNorm() if panel["centred"] else Normalize()
    if names:
        shades = ListedColormap([colour(index) for index in range(len(names))])
        norm = Normalize(-0.5, len(names) - 0.5)
    square = panel["x_label"] == "column"
    image = axes.imshow(
        values,
        cmap=shades.with_extremes(bad=_WALL),
        norm=norm,
        aspect="equal" if square else "auto",
        interpolation="none",
    )
    if not names:
        scale = axes.figure.colorbar(image, cax=axes.inset_axes((1.03, 0, 0.035, 1)))
        scale.set_label(wording(panel["value_label"], 36))
        number_ticks(scale.ax.yaxis, "linear")
    for row, line in enumerate(panel["text"] or ()):
        for column, text in ((column, text) for column, text in enumerate(line) if text):
            red, green, blue, _ = image.cmap(image.norm(np.ma.masked_invalid(values[row]))[column])
            dark = 0.3 * red + 0.59 * green + 0.11 * blue < 0.5
            axes.text(
                column,
                row,
                "\n".join(printable(part)[:12] for part in text.split("\n")[:2]),
                color="white" if dark else INK,
                fontsize=8.5 if max(rows, columns) <= 6 else 7,
                ha="center",
                va="center",
                in_layout=False,
            )
    name_ticks(axes.xaxis, panel["x_names"] or range(columns), room)
    name_ticks(axes.yaxis, panel["y_names"] or range(rows))
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
    return [(Patch(color=colour(index)), name) for index, name in enumerate(names)]
