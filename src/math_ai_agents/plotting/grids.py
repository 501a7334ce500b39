"""Drawing a `Grid` panel."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm, ListedColormap, Normalize
from matplotlib.patches import Patch

from math_ai_agents.errors import printable
from math_ai_agents.panels import MAX_LETTERED_CELLS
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
    look = {"cmap": shades.with_extremes(bad=_WALL), "norm": norm}
    if values.size <= MAX_LETTERED_CELLS:  # shapes stay crisp in any viewer, but take more bytes
        edges = np.arange(columns + 1) - 0.5, np.arange(rows + 1) - 0.5
        image: Any = axes.pcolormesh(*edges, values, edgecolors="white", linewidth=0.5, **look)
        axes.invert_yaxis()
    else:
        image = axes.imshow(values, interpolation="none", **look)
    # Only a map has square cells, and not if it is so long that it would become a sliver.
    square = panel["x_label"] == "column" and 1 / 5 <= rows / columns <= 5
    axes.set_aspect("equal" if square else "auto", anchor="NW")
    if not names:
        scale = axes.figure.colorbar(image, cax=axes.inset_axes((1.03, 0, 0.035, 1)))
        scale.set_label(wording(panel["value_label"], 20 if square and columns > 2 * rows else 36))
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
