"""Draw a comparison: the scores across each disputed boundary, and the table of clusters."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from . import marks
from .marks import short
from .text import format_pvalue

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from .._comparison import Comparison
    from .details import Details, Panel

ATYPICAL: marks.Style = {
    "color": "#009E73",
    "marker": "D",
    "edgecolors": "white",
    "linewidths": 0.4,
}
STYLES = {
    "agree": marks.BULK,
    "uncertain": marks.DOUBTFUL,
    "atypical": ATYPICAL,
    "discordant": marks.CALLED,
    "mislabelled": marks.ODD,
}
SCORES = ["x_score", "y_score"]
CORNER = 0.3  # of a cell, from its centre
MOST_COUNTS_SHOWN = 14  # clusters a side; beyond, the cells are too small for their numbers


def plot(result: Comparison, details: Details, figure: Figure | None = None) -> Figure:
    evidence = "" if np.isnan(result.pvalue) else f", {format_pvalue(result.pvalue)}"
    if result.relation not in ("same", None):
        evidence += f"; relation: {result.relation}"
    summary = f"{result.n:,} subjects{evidence}"
    figure = marks.titled_figure(figure, result.verdict, summary, result.reason)
    second = "the labels" if details.one_view else "Y"
    if max(result.crosstab.shape) <= 2 or min(result.crosstab.shape) == 0:
        _draw_two_clusters(figure, result, second)
        return figure
    count = len(details.panels)
    mosaic: list[Any] = [["table"] * max(count, 1), list(range(count))]
    heights = [1 + (len(result.crosstab) > MOST_COUNTS_SHOWN), 1]
    if count == 3 and heights[0] == 1:
        mosaic = [["table", 0], [1, 2]]
    rows = 2 if count else 1
    axes = figure.subplot_mosaic(mosaic[:rows], height_ratios=heights[:rows])
    _draw_crosstab(axes["table"], result.crosstab, second)
    for k, panel in enumerate(details.panels):
        _draw_panel(axes[k], result, panel, second)
    _mark_the_rest(axes["table"], result, details.panels)
    _draw_legend(figure, result)
    return figure


def _draw_two_clusters(figure: Figure, result: Comparison, second: str) -> None:
    axes = figure.subplot_mosaic(
        [["top", "."], ["main", "side"]], width_ratios=(6, 1), height_ratios=(1, 6)
    )
    main, top, side = axes["main"], axes["top"], axes["side"]
    top.sharex(main)
    side.sharey(main)
    subjects = result.subjects.dropna(subset=SCORES)
    _draw_margin(top, subjects["x_score"], "vertical")
    _draw_margin(side, subjects["y_score"], "horizontal")
    _draw_subjects(main, subjects, result)
    _draw_legend(figure, result)
    for name, split, line, label in (
        ("X", result.x_split, main.axvline, main.set_xlabel),
        (second, result.y_split, main.axhline, main.set_ylabel),
    ):
        if split is None:
            label(f"Score in {name} (no clusters found)")
        elif np.isinf(split.separation):
            ticks = main.set_xticks if name == "X" else main.set_yticks
            ticks([-1, 1], list(map(short, split.sizes))[:2], parse_math=False)
            label(f"Cluster in {name}")
        elif len(split.sizes) > 2:
            label(f"Distance from the nearest boundary in {name} (noise standard deviations)")
        else:
            line(0, **marks.GUIDE)
            low, high = map(short, split.sizes)
            text = f"{low}  ←  score in {name} (noise standard deviations)  →  {high}"
            label(text, parse_math=False)


def _draw_margin(axes: Axes, scores: pd.Series, orientation: Any) -> None:
    bins = int(np.clip(3 * np.sqrt(len(scores)), 15, 120))
    low, high = scores.min(), scores.max()
    # Given its edges, np.histogram sorts; given their number, it crashes if memory runs out.
    edges = np.linspace(low, high, bins + 1) if high > low else low + np.array([-0.5, 0.5])
    counts, _ = np.histogram(scores, edges)
    axes.stairs(counts, edges, orientation=orientation, fill=True, color="0.65")
    axes.set_axis_off()


def _draw_panel(axes: Axes, result: Comparison, panel: Panel, second: str) -> None:
    subjects = result.subjects.iloc[panel.rows].assign(x_score=panel.x, y_score=panel.y)
    _draw_subjects(axes, subjects, result)
    low, high = short(panel.first), short(panel.second)
    for name, line, label in (
        ("X", axes.axvline, axes.set_xlabel),
        (second, axes.axhline, axes.set_ylabel),
    ):
        line(0, **marks.GUIDE)
        label(f"{low}  ← {name} →  {high}", parse_math=False, fontsize=8)
    axes.tick_params(labelsize=8)


def _draw_subjects(axes: Axes, subjects: pd.DataFrame, result: Comparison) -> None:
    status = subjects["status"]
    for name, style in STYLES.items():
        bulk = name == "uncertain" and result.relation in (None, "unrelated")
        points = subjects.loc[status == name, SCORES]
        marks.draw_points(axes, points, name, marks.BULK if bulk else style)
    called = status.isin(["discordant", "mislabelled"])
    likely = (subjects["discordance"] > 0.5) & subjects["cause"].isna()
    likely &= result.relation != "unrelated"
    for chosen in called | likely | (status == "atypical"), called | likely, called:
        if chosen.sum() <= marks.MOST_NAMED * axes.get_position().height:
            break
    named = subjects[chosen].sort_values("discordance", ascending=False, kind="stable")
    marks.name_points(axes, named[SCORES])


def _draw_legend(figure: Figure, result: Comparison) -> None:
    """One entry for each status, with its count in the whole study."""
    counts = result.subjects["status"].value_counts()
    entries = {
        label.split()[0]: (handle, label.partition(")")[2])
        for axes in figure.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    shown = [status for status in STYLES if status in entries]
    if shown in ([], ["uncertain"]):
        return
    labels = [f"{status} ({counts[status]:,}){entries[status][1]}" for status in shown]
    handles = [entries[status][0] for status in shown]
    figure.legend(handles, labels, loc="outside lower center", ncols=5, frameon=False, fontsize=8)


def _draw_crosstab(axes: Axes, table: pd.DataFrame, second: str) -> None:
    from matplotlib.colors import LogNorm

    counts = table.to_numpy()
    shading = LogNorm(0.4, max(counts.max(), 2))
    extent = -0.5, counts.shape[1] - 0.5, 0.5 - len(counts), 0.5  # row i lies at a height of -i
    image = axes.imshow(
        np.ma.masked_equal(counts, 0), "Blues", shading, aspect="auto", extent=extent
    )
    size = float(np.clip(200 / max(counts.shape), 5, 8))
    rows, columns = (list(map(short, names)) for names in table.axes)
    axes.set_yticks(-np.arange(len(rows)), rows, fontsize=size, parse_math=False)
    slant = 90 * (sum(map(len, columns)) > 30)
    axes.set_xticks(range(len(columns)), columns, fontsize=size, parse_math=False, rotation=slant)
    axes.set_ylabel("Cluster in X", fontsize=8)
    axes.set_xlabel(f"Cluster in {second}", fontsize=8)
    if max(counts.shape) > MOST_COUNTS_SHOWN:
        axes.figure.colorbar(image, ax=axes, label="Subjects")
        return
    for i, j in np.argwhere(counts):
        colour = "white" if shading(counts[i, j]) > 0.6 else "black"
        axes.text(j, -i, f"{counts[i, j]}", ha="center", va="center", fontsize=7, color=colour)


def _mark_the_rest(axes: Axes, result: Comparison, panels: list[Panel]) -> None:
    """Put the suspects that no panel shows in a corner of their cell."""
    subjects, table = result.subjects, result.crosstab
    chosen = subjects["status"].isin(["discordant", "mislabelled", "atypical"]).to_numpy(copy=True)
    for panel in panels:
        chosen[panel.rows] = False
    rest, limits = subjects[chosen], axes.axis()
    across, down = (
        rest[f"{view}_cluster"].astype(object).map({name: k for k, name in enumerate(names)})
        for view, names in (("y", table.columns), ("x", table.index))
    )
    rest = rest.assign(x_score=across + CORNER, y_score=-down - CORNER)
    axes.set_autoscale_on(False)
    _draw_subjects(axes, rest, result)
    axes.axis(limits)
