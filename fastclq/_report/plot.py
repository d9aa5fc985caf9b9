"""Draw a comparison: the two scores against each other, with their margins."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from . import marks
from .marks import SIZE as SIZE
from .text import format_pvalue, with_status

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from .._comparison import Comparison

SCORES = ["x_score", "y_score"]
STYLES = {
    "agree": marks.BULK,
    "uncertain": marks.DOUBTFUL,
    "discordant": marks.CALLED,
    "mislabelled": marks.ODD,
}


def plot(result: Comparison, figure: Figure | None = None) -> Figure:
    evidence = "" if np.isnan(result.pvalue) else f", {format_pvalue(result.pvalue)}"
    details = f"{result.n:,} subjects{evidence}"
    figure = marks.titled_figure(figure, result.verdict, details, result.reason)
    axes = figure.subplot_mosaic(
        [["top", "."], ["main", "side"]], width_ratios=(6, 1), height_ratios=(1, 6)
    )
    main, top, side = axes["main"], axes["top"], axes["side"]
    top.sharex(main)
    side.sharey(main)
    subjects = result.subjects
    _draw_margin(top, subjects["x_score"], "vertical")
    _draw_margin(side, subjects["y_score"], "horizontal")
    _draw_subjects(main, subjects.dropna(subset=SCORES), result.verdict)
    for name, split, line, label in (
        ("x", result.x_split, main.axvline, main.set_xlabel),
        ("y", result.y_split, main.axhline, main.set_ylabel),
    ):
        if split is None:
            label(f"Score in {name.upper()} (no two clusters found)")
            continue
        line(0, **marks.GUIDE)
        low, high = (marks.short(cluster) for cluster in _low_then_high(subjects, name))
        label(
            f"{low}  ←  score in {name.upper()} (noise standard deviations)  →  {high}",
            parse_math=False,
        )
    _name_suspects(main, result)
    return figure


def _draw_margin(axes: Axes, scores: pd.Series, orientation: Any) -> None:
    bins = int(np.clip(3 * np.sqrt(len(scores)), 15, 120))
    counts, edges = np.histogram(scores.dropna(), bins)
    axes.stairs(counts, edges, orientation=orientation, fill=True, color="0.65")
    axes.set_axis_off()


def _draw_subjects(axes: Axes, subjects: pd.DataFrame, verdict: str) -> None:
    for status, style in STYLES.items():
        points = subjects.loc[subjects["status"] == status, SCORES]
        marks.draw_points(axes, points, status, marks.BULK if verdict == "undetermined" else style)
    if verdict != "undetermined":
        marks.draw_legend(axes)


def _low_then_high(subjects: pd.DataFrame, view: str) -> list[Any]:
    """The names of a view's clusters, in the order of their scores."""
    means = subjects.groupby(f"{view}_cluster", observed=False)[f"{view}_score"].mean()
    return means.sort_values().index.tolist()


def _name_suspects(axes: Axes, result: Comparison) -> None:
    named = with_status(result, "discordant", "mislabelled", "uncertain")
    called = named["status"] != "uncertain"
    likely = called | (named["discordance"] > 0.5)
    marks.name_points(
        axes, named.loc[likely if likely.sum() <= marks.MOST_NAMED else called, SCORES]
    )
