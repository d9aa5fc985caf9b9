"""Draw a matching: each subject's likeness to its own label against its best other one."""

from __future__ import annotations

from typing import TYPE_CHECKING

from . import marks
from .match_text import suspects

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from .._match import Matching

SCORES = ["own_score", "other_score"]
STYLES = {
    "matched": marks.BULK,
    "uncertain": marks.DOUBTFUL,
    "mismatched": marks.CALLED,
    "unmatched": marks.ODD,
}


def plot(result: Matching, figure: Figure | None = None) -> Figure:
    subjects = result.subjects.dropna(subset=SCORES)
    details = f"{result.n:,} subjects"
    if len(subjects) < result.n:
        details += f", of which {len(subjects):,} that fit their labels worst are drawn"
    figure = marks.titled_figure(figure, result.verdict, details, result.reason)
    axes = figure.subplots()
    undetermined = result.verdict == "undetermined"
    for status, style in STYLES.items():
        points = subjects.loc[subjects["status"] == status, SCORES]
        marks.draw_points(axes, points, status, marks.BULK if undetermined else style)
    if not undetermined:
        marks.draw_legend(axes)
    marks.name_points(axes, suspects(result)[SCORES].dropna())
    axes.autoscale_view()
    axes.set_autoscale_on(False)
    axes.axline((0, 0), slope=1, **marks.GUIDE)
    axes.set_xlabel("Likeness to its own label (log likelihood ratio)")
    axes.set_ylabel("Likeness to the best other label (log likelihood ratio)")
    return figure
