"""A comparison for people to read: a short answer, as text or as HTML."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from .layout import (
    MOST_NAMES,
    Rows,
    Section,
    chance,
    counted,
    left_out_section,
    percent,
    render_html,
    render_text,
    some,
    suspects_section,
)
from .marks import short

if TYPE_CHECKING:
    import pandas as pd

    from .._comparison import Comparison

MOST_BOUNDARIES = 8
MOST_CLUSTERS = 12  # in a line of sizes
MOST_CELLS = 4  # in a row of a cross-table that is too wide for a grid
GRID_WIDTH = 86


def as_text(result: Comparison) -> str:
    return render_text(result.verdict, result.reason, _sections(result))


def as_html(result: Comparison) -> str:
    return render_html(result.verdict, result.reason, _sections(result))


def with_status(result: Comparison, *statuses: str) -> pd.DataFrame:
    """These subjects, the likeliest to be discordant first."""
    chosen = result.subjects[result.subjects["status"].isin(statuses)]
    return chosen.sort_values("discordance", ascending=False, kind="stable")


def format_pvalue(pvalue: float) -> str:
    return f"p = {pvalue:.2g}" if pvalue > 1e-300 else "p < 1e-300"


def _sections(result: Comparison) -> list[Section]:
    atypical = with_status(result, "atypical").groupby("cause", observed=True).groups
    many = max(result.crosstab.shape) > 2 and min(result.crosstab.shape) > 0
    return [
        _suspects(result),
        Section("Atypical subjects", [[cause, counted(ids)] for cause, ids in atypical.items()]),
        Section("Evidence", _evidence_rows(result, many)),
        *([_crosstab(result), _boundaries(result)] if many else []),
        Section("What splits each view", _split_rows(result)),
        left_out_section(result.left_out),
        Section("How the data were read", [[note] for note in result.notes]),
    ]


def _second(result: Comparison) -> str:
    return "Label" if result._details.one_view else "Y"


def _suspects(result: Comparison) -> Section:
    named = with_status(result, "discordant", "mislabelled")
    columns = {"Status": named["status"], "In X": named["x_cluster"]}
    if result._details.one_view:
        return suspects_section(
            columns | {"Label": named["label"], "P(wrong)": named["discordance"].map(chance)}
        )
    columns["In Y"] = named["y_cluster"]
    if "label" in named:
        columns["Label"] = named["label"]
        columns["Odd one out"] = named["odd_one_out"].map({"x": "X", "y": "Y", "label": "label"})
    return suspects_section(columns | {"P(discordant)": named["discordance"].map(chance)})


def _evidence_rows(result: Comparison, many: bool) -> Rows:
    rows = [["Subjects compared", f"{result.n:,}"]]
    if math.isnan(result.pvalue):
        return rows
    low, high = map(percent, result.share_interval)
    allowed = f", allowing for {percent(result.tolerance)} discordant" if result.tolerance else ""
    rows += [
        ["Test", f"{format_pvalue(result.pvalue)} (alpha = {result.alpha:g}{allowed})"],
        ["Discordant share", f"{percent(result.share)} (95% interval {low} to {high})"],
    ]
    if many or result.relation != "same":
        independence = format_pvalue(result.independence_pvalue)
        rows.append(["Relation", f"{result.relation} (against independence, {independence})"])
    if result.relation != "unrelated" and len(doubtful := with_status(result, "uncertain").index):
        rows.append(["Uncertain subjects", counted(doubtful)])
    return rows


def _crosstab(result: Comparison) -> Section:
    """A grid if it fits, and otherwise where most of each of X's clusters go."""
    table = result.crosstab
    header = [f"X \\ {_second(result)}", *map(short, table.columns)]
    grid = [[short(name), *(f"{k:,}" if k else "." for k in row)] for name, row in table.iterrows()]
    widths = [max(map(len, column)) + 2 for column in zip(header, *grid, strict=True)]
    if sum(widths) <= GRID_WIDTH:
        return Section("Subjects by cluster", [header, *grid], True)
    rows = []
    for name, row in table.iterrows():
        cells = row[row > 0].sort_values(ascending=False, kind="stable")
        listed = [f"{count:,} in {short(other)}" for other, count in cells.head(MOST_CELLS).items()]
        listed += [f"{cells.iloc[MOST_CELLS:].sum():,} elsewhere"] * (len(cells) > MOST_CELLS)
        rows.append([short(name), ", ".join(listed)])
    return Section("Subjects by cluster", [["X", _second(result)], *rows], True)


def _boundaries(result: Comparison) -> Section:
    """Those where the views part: the most crossed first, then those that one view alone draws."""
    table = result.boundaries
    table = table[(table["opposite"] > 0) | (table["drawn_by"] != "both")]
    table = table.sort_values(["discordant", "opposite"], ascending=False, kind="stable")
    title = "Where the views part"
    if len(table) > MOST_BOUNDARIES:
        title += f" (the first {MOST_BOUNDARIES} of {len(table):,} boundaries)"
    rows = [
        [
            f"{short(first)} | {short(second)}",
            {"x": "X", "y": _second(result)}.get(drawn_by, drawn_by),
            *(f"{apart:.1f}" if math.isfinite(apart) else "-" for apart in (in_x, in_y)),
            f"{opposite:,}",
            f"{named:,}",
        ]
        for first, second, in_x, in_y, drawn_by, opposite, named in table.to_numpy()[
            :MOST_BOUNDARIES
        ]
    ]
    header = ["Boundary", "Drawn by", "Apart in X", "In Y", "Opposite", "Named"]
    return Section(title, [header, *rows], True)


def _split_rows(result: Comparison) -> Rows:
    rows = []
    for name, split in ("X", result.x_split), (_second(result), result.y_split):
        if split is None:
            rows.append([name, "no clusters found"])
            continue
        sizes = [f"{size:,} in {cluster}" for cluster, size in split.sizes.items()]
        line = " and ".join([", ".join(sizes[:-1]), sizes[-1]])
        line = line if len(sizes) <= MOST_CLUSTERS else f"{len(sizes)} clusters"
        if math.isfinite(split.separation):
            nearest = "; the nearest are" if len(sizes) > 2 else ","
            line += f"{nearest} {split.separation:.1f} noise standard deviations apart"
        rows.append([name, line])
        if split.top_columns:
            rows.append(["", f"top columns: {some(split.top_columns[:MOST_NAMES])}"])
        if split.unused_columns:
            rows.append(["", f"unused columns: {some(split.unused_columns)}"])
    return rows
