"""A comparison for people to read: a short answer, as text or as HTML."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from . import layout
from .layout import MOST_NAMES, Rows, Section, counted, percent, some
from .layout import printable as printable

if TYPE_CHECKING:
    import pandas as pd

    from .._comparison import Comparison


def as_text(result: Comparison, notes: Sequence[str] = ()) -> str:
    return layout.render_text(result.verdict, result.reason, _sections(result, notes))


def as_html(result: Comparison) -> str:
    return layout.render_html(result.verdict, result.reason, _sections(result))


def with_status(result: Comparison, *statuses: str) -> pd.DataFrame:
    """These subjects, the likeliest to be discordant first."""
    chosen = result.subjects[result.subjects["status"].isin(statuses)]
    return chosen.sort_values("discordance", ascending=False, kind="stable")


def format_pvalue(pvalue: float) -> str:
    return f"p = {pvalue:.2g}" if pvalue > 1e-300 else "p < 1e-300"


def _sections(result: Comparison, notes: Sequence[str] = ()) -> list[Section]:
    return [
        _suspects(with_status(result, "discordant", "mislabelled")),
        Section("Evidence", _evidence_rows(result)),
        Section("What splits each view", _split_rows(result)),
        layout.left_out_section(result.left_out),
        Section("How the files were read", [[note] for note in notes]),
    ]


def _suspects(named: pd.DataFrame) -> Section:
    columns = {"Status": named["status"], "In X": named["x_cluster"], "In Y": named["y_cluster"]}
    if "label" in named:
        columns |= {
            "Label": named["label"],
            "Odd one out": named["odd_one_out"].map({"x": "X", "y": "Y", "label": "label"}),
        }
    columns["P(discordant)"] = named["discordance"].map(layout.chance)
    return layout.suspects_section(columns)


def _evidence_rows(result: Comparison) -> Rows:
    rows = [["Subjects compared", f"{result.n:,}"]]
    if math.isnan(result.pvalue):
        return rows
    low, high = result.share_interval
    allowed = f", allowing for {percent(result.tolerance)} discordant" if result.tolerance else ""
    rows += [
        ["Test", f"{format_pvalue(result.pvalue)} (alpha = {result.alpha:g}{allowed})"],
        [
            "Discordant share",
            f"{percent(result.share)} (95% interval {percent(low)} to {percent(high)})",
        ],
    ]
    if len(doubtful := with_status(result, "uncertain").index):
        rows.append(["Uncertain subjects", counted(doubtful)])
    return rows


def _split_rows(result: Comparison) -> Rows:
    rows = []
    for name, split in ("X", result.x_split), ("Y", result.y_split):
        if split is None:
            rows.append([name, "no two clusters found"])
            continue
        sizes = " and ".join(f"{size:,} in {cluster}" for cluster, size in split.sizes.items())
        rows.append([name, f"{sizes}, {split.separation:.1f} noise standard deviations apart"])
        rows.append(["", f"top columns: {', '.join(map(str, split.top_columns[:MOST_NAMES]))}"])
        if len(split.unused_columns):
            rows.append(["", f"constant or empty, so unused: {some(split.unused_columns)}"])
    return rows
