"""What every picture is made of: the figure, its title, and points with their names."""

from __future__ import annotations

import textwrap
from typing import TYPE_CHECKING, Any

import numpy as np

from .._base.extras import import_extra
from .layout import printable

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

SIZE = (7.5, 7.5)
MOST_POINTS = 5000
MOST_NAMED = 24
FEW_NAMED = 6  # when there are more, a long list would hide the points
LINE_HEIGHT = 0.033  # of a name, as a share of the axes

Style = dict[str, Any]

# Okabe and Ito's colours, which all kinds of colour vision tell apart. The shapes differ too.
BULK: Style = {"color": "#0072B2", "marker": "o", "alpha": 0.45, "linewidths": 0}
DOUBTFUL: Style = {"color": "#E69F00", "marker": "s", "alpha": 0.9, "linewidths": 0}
CALLED: Style = {"color": "#D55E00", "marker": "X", "edgecolors": "black", "linewidths": 0.4}
ODD: Style = {"color": "black", "marker": "^", "edgecolors": "white", "linewidths": 0.4}
GUIDE: Style = {"color": "0.6", "linewidth": 0.8, "linestyle": "--", "zorder": 0}


def titled_figure(figure: Figure | None, verdict: str, details: str, reason: str) -> Figure:
    """This figure, or a new one of pyplot's. An undetermined verdict is shown with its reason."""
    if figure is None:
        figure = import_extra("matplotlib.pyplot", "plot").figure(figsize=SIZE)
    figure.set_layout_engine("constrained")
    title = f"Verdict: {verdict} ({details})"
    if verdict == "undetermined":
        title += "\n" + textwrap.fill(printable(reason), 90)
    figure.suptitle(title, fontsize=10, parse_math=False)
    return figure


def draw_points(axes: Axes, points: pd.DataFrame, name: str, style: Style) -> None:
    """One group of subjects, from two columns. A bulk of very many is drawn as a density."""
    from matplotlib import colormaps, colors

    if points.empty:
        return
    axes.use_sticky_edges = False
    axes.margins(0.06)
    x, y = points.to_numpy().T
    label = f"{name} ({len(points):,})"
    if style is BULK and len(points) > MOST_POINTS:
        blues = colors.ListedColormap(colormaps["Blues"](np.linspace(0.35, 1)))
        axes.hexbin(x, y, gridsize=110, bins="log", mincnt=1, cmap=blues, linewidths=0.3)
        x, y, label = x[:0], y[:0], f"{label}, darker where denser"
    size = 70 if "edgecolors" in style else 30
    size = size if not len(x) else int(np.clip(size * (100 / len(x)) ** 0.5, 5, size))
    axes.scatter(x, y, size, label=label, rasterized=len(x) > MOST_POINTS, **style)


def draw_legend(axes: Axes) -> None:
    axes.figure.legend(loc="outside lower center", ncols=4, frameon=False, fontsize=9)


def name_points(axes: Axes, named: pd.DataFrame) -> None:
    """Write each id beside its point, moved up or down as needed to keep clear of the others.

    The two columns are the coordinates. Of many subjects, only the first few are named.
    """
    if len(named) > MOST_NAMED:
        axes.set_title(f"{FEW_NAMED} of the {len(named):,} suspects are named", fontsize=8)
        named = named.head(FEW_NAMED)
    if named.empty:
        return
    named = named.sort_values(named.columns[1])
    points = named.to_numpy()
    axes.autoscale_view()
    across, up = axes.transLimits.transform(points).T
    heights = _spread(up)
    for side, shift, align in (across < 0.5, 0.05, "left"), (across >= 0.5, -0.05, "right"):
        if not side.any():
            continue
        edge = across[side].max() if shift > 0 else across[side].min()
        for name, point, height in zip(named.index[side], points[side], heights[side], strict=True):
            axes.annotate(
                short(name),
                point,
                (edge + shift, height),
                textcoords="axes fraction",
                horizontalalignment=align,
                verticalalignment="center",
                fontsize=8,
                parse_math=False,
                bbox={"color": "white", "alpha": 0.8, "pad": 1, "linewidth": 0},
                arrowprops={
                    "arrowstyle": "-",
                    "color": "0.4",
                    "linewidth": 0.5,
                    "relpos": (shift < 0, 0.5),
                    "shrinkB": 4,
                },
            ).set_in_layout(False)


def short(name: Any) -> str:
    text = printable(name)
    return text if len(text) <= 28 else f"{text[:13]}…{text[-14:]}"


def _spread(heights: np.ndarray) -> np.ndarray:
    """The nearest rising heights that are a line apart and within the axes."""
    from scipy.optimize import isotonic_regression

    steps = LINE_HEIGHT * np.arange(len(heights))
    lowest = isotonic_regression(heights - steps).x
    return np.clip(lowest, LINE_HEIGHT, 1 - LINE_HEIGHT - steps[-1]) + steps
