"""Draw a comparison: the two scores against each other, with their margins."""

from __future__ import annotations

import textwrap
from typing import TYPE_CHECKING, Any

import numpy as np

from .._base.extras import import_extra
from .text import format_pvalue, printable, with_status

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from .._comparison import Comparison

SIZE = (7.5, 7.5)
MOST_POINTS = 5000
MOST_NAMED = 24
FEW_NAMED = 6  # when there are more, a long list would hide the points
LINE_HEIGHT = 0.033  # of a name, as a share of the axes

# Okabe and Ito's colours, which all kinds of colour vision tell apart. The shapes differ too.
STYLES: dict[str, dict[str, Any]] = {
    "agree": {"color": "#0072B2", "marker": "o", "alpha": 0.45, "linewidths": 0},
    "uncertain": {"color": "#E69F00", "marker": "s", "alpha": 0.9, "linewidths": 0},
    "discordant": {"color": "#D55E00", "marker": "X", "edgecolors": "black", "linewidths": 0.4},
    "mislabelled": {"color": "black", "marker": "^", "edgecolors": "white", "linewidths": 0.4},
}


def plot(result: Comparison, figure: Figure | None = None) -> Figure:
    if figure is None:
        figure = import_extra("matplotlib.pyplot", "plot").figure(figsize=SIZE)
    figure.set_layout_engine("constrained")
    axes = figure.subplot_mosaic(
        [["top", "."], ["main", "side"]], width_ratios=(6, 1), height_ratios=(1, 6)
    )
    main, top, side = axes["main"], axes["top"], axes["side"]
    top.sharex(main)
    side.sharey(main)
    subjects = result.subjects
    _draw_margin(top, subjects["x_score"], "vertical")
    _draw_margin(side, subjects["y_score"], "horizontal")
    _draw_subjects(main, subjects.dropna(subset=["x_score", "y_score"]), result.verdict)
    for name, split, line, label in (
        ("x", result.x_split, main.axvline, main.set_xlabel),
        ("y", result.y_split, main.axhline, main.set_ylabel),
    ):
        if split is None:
            label(f"Score in {name.upper()} (no two clusters found)")
            continue
        line(0, color="0.6", linewidth=0.8, linestyle="--", zorder=0)
        low, high = (_short(cluster) for cluster in _low_then_high(subjects, name))
        label(
            f"{low}  ←  score in {name.upper()} (noise standard deviations)  →  {high}",
            parse_math=False,
        )
    _name_suspects(main, result)
    evidence = "" if np.isnan(result.pvalue) else f", {format_pvalue(result.pvalue)}"
    title = f"Verdict: {result.verdict} ({result.n:,} subjects{evidence})"
    if result.verdict == "undetermined":
        title += "\n" + textwrap.fill(printable(result.reason), 90)
    figure.suptitle(title, fontsize=10, parse_math=False)
    return figure


def _draw_margin(axes: Axes, scores: pd.Series, orientation: Any) -> None:
    bins = int(np.clip(3 * np.sqrt(len(scores)), 15, 120))
    counts, edges = np.histogram(scores.dropna(), bins)
    axes.stairs(counts, edges, orientation=orientation, fill=True, color="0.65")
    axes.set_axis_off()


def _draw_subjects(axes: Axes, subjects: pd.DataFrame, verdict: str) -> None:
    from matplotlib import colormaps, colors

    axes.use_sticky_edges = False
    axes.margins(0.06)
    for status, style in STYLES.items():
        group = subjects[subjects["status"] == status]
        if group.empty:
            continue
        x, y = group["x_score"].to_numpy(), group["y_score"].to_numpy()
        bulk = status == "agree" or verdict == "undetermined"
        style = STYLES["agree"] if bulk else style
        label = f"{status} ({len(group):,})"
        if bulk and len(group) > MOST_POINTS:
            blues = colors.ListedColormap(colormaps["Blues"](np.linspace(0.35, 1)))
            axes.hexbin(x, y, gridsize=110, bins="log", mincnt=1, cmap=blues, linewidths=0.3)
            x, y, label = x[:0], y[:0], f"{label}, darker where denser"
        size = 70 if status in ("discordant", "mislabelled") else 30
        size = size if not len(x) else int(np.clip(size * (100 / len(x)) ** 0.5, 5, size))
        axes.scatter(x, y, size, label=label, rasterized=len(x) > MOST_POINTS, **style)
    if verdict != "undetermined":
        axes.figure.legend(loc="outside lower center", ncols=4, frameon=False, fontsize=9)


def _low_then_high(subjects: pd.DataFrame, view: str) -> list[Any]:
    """The names of a view's clusters, in the order of their scores."""
    means = subjects.groupby(f"{view}_cluster", observed=False)[f"{view}_score"].mean()
    return means.sort_values().index.tolist()


def _name_suspects(axes: Axes, result: Comparison) -> None:
    """Write each name beside its point, moved up or down as needed to keep clear of the others."""
    named = with_status(result, "discordant", "mislabelled", "uncertain")
    called = named["status"] != "uncertain"
    likely = called | (named["discordance"] > 0.5)
    named = named[likely if likely.sum() <= MOST_NAMED else called]
    if len(named) > MOST_NAMED:
        axes.set_title(f"{FEW_NAMED} of the {len(named):,} suspects are named", fontsize=8)
        named = named.head(FEW_NAMED)
    if named.empty:
        return
    named = named.sort_values("y_score")
    points = named[["x_score", "y_score"]].to_numpy()
    axes.autoscale_view()
    across, up = axes.transLimits.transform(points).T
    heights = _spread(up)
    for side, shift, align in (across < 0.5, 0.05, "left"), (across >= 0.5, -0.05, "right"):
        if not side.any():
            continue
        edge = across[side].max() if shift > 0 else across[side].min()
        for name, point, height in zip(named.index[side], points[side], heights[side], strict=True):
            axes.annotate(
                _short(name),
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


def _spread(heights: np.ndarray) -> np.ndarray:
    """The nearest rising heights that are a line apart and within the axes."""
    from scipy.optimize import isotonic_regression

    steps = LINE_HEIGHT * np.arange(len(heights))
    lowest = isotonic_regression(heights - steps).x
    return np.clip(lowest, LINE_HEIGHT, 1 - LINE_HEIGHT - steps[-1]) + steps


def _short(name: Any) -> str:
    text = printable(name)
    return text if len(text) <= 28 else f"{text[:13]}…{text[-14:]}"
