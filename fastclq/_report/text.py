"""A comparison for people to read: a short answer, as text or as HTML."""

from __future__ import annotations

import html
import math
import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

    from .._comparison import Comparison

MOST_SUSPECTS = 20
MOST_NAMES = 5
WIDTH = 88

Rows = list[list[str]]


def as_text(result: Comparison, notes: Sequence[str] = ()) -> str:
    lines = [f"Verdict: {result.verdict}", textwrap.fill(printable(result.reason), WIDTH)]
    for title, rows, _ in _sections(result, notes):
        lines += ["", title]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        for *first, last in rows:
            start = "".join(f"  {cell:{width}}" for cell, width in zip(first, widths, strict=False))
            indent = " " * (len(start) + 2)
            wrapped = textwrap.wrap(
                last, max(WIDTH - len(indent), 40), break_long_words=False, break_on_hyphens=False
            )
            lines.append((f"{start}  " + f"\n{indent}".join(wrapped)).rstrip())
    return "\n".join(lines)


def as_html(result: Comparison) -> str:
    parts = [f"<p><strong>Verdict: {result.verdict}</strong><br>{_escape(result.reason)}</p>"]
    for title, rows, has_header in _sections(result):
        parts.append(f"<p><strong>{title}</strong></p><table>")
        for i, row in enumerate(rows):
            tag = "th" if has_header and i == 0 else "td"
            cells = (f'<{tag} style="text-align:left">{_escape(cell)}</{tag}>' for cell in row)
            parts.append(f"<tr>{''.join(cells)}</tr>")
        parts.append("</table>")
    return '<div class="tex2jax_ignore mathjax_ignore">' + "\n".join(parts) + "</div>"


def with_status(result: Comparison, *statuses: str) -> pd.DataFrame:
    """These subjects, the likeliest to be discordant first."""
    chosen = result.subjects[result.subjects["status"].isin(statuses)]
    return chosen.sort_values("discordance", ascending=False, kind="stable")


def format_pvalue(pvalue: float) -> str:
    return f"p = {pvalue:.2g}" if pvalue > 1e-300 else "p < 1e-300"


def printable(value: Any) -> str:
    """Text with its line breaks and terminal codes spelt out."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(value))


def _sections(result: Comparison, notes: Sequence[str] = ()) -> list[tuple[str, Rows, bool]]:
    """Each part of the answer: its title, its rows, and whether the first is a header."""
    named = with_status(result, "discordant", "mislabelled")
    title = "Subjects to check"
    if len(named) > MOST_SUSPECTS:
        title += f" (the first {MOST_SUSPECTS} of {len(named):,}; the table of subjects has all)"
    left_out = [[why, f"{len(ids):,}: {_some(ids)}"] for why, ids in result.left_out.items()]
    sections = [
        (title, _suspect_rows(named.head(MOST_SUSPECTS)), True),
        ("Evidence", _evidence_rows(result), False),
        ("What splits each view", _split_rows(result), False),
        ("Subjects left out", left_out, False),
        ("How the files were read", [[note] for note in notes], False),
    ]
    return [
        (title, [list(map(printable, row)) for row in rows], has_header)
        for title, rows, has_header in sections
        if len(rows) > has_header
    ]


def _suspect_rows(named: pd.DataFrame) -> Rows:
    columns = {"Status": named["status"], "In X": named["x_cluster"], "In Y": named["y_cluster"]}
    if "label" in named:
        columns |= {
            "Label": named["label"],
            "Odd one out": named["odd_one_out"].map({"x": "X", "y": "Y", "label": "label"}),
        }
    cells = [column.astype(object).where(column.notna(), "-") for column in columns.values()]
    chances = [
        "> 99%" if chance > 0.99 else "< 1%" if chance < 0.01 else f"{chance:.0%}"
        for chance in named["discordance"]
    ]
    rows = zip(named.index, *cells, chances, strict=True)
    return [["Id", *columns, "P(discordant)"], *map(list, rows)]


def _evidence_rows(result: Comparison) -> Rows:
    rows = [["Subjects compared", f"{result.n:,}"]]
    if math.isnan(result.pvalue):
        return rows
    low, high = result.share_interval
    allowed = f", allowing for {_percent(result.tolerance)} discordant" if result.tolerance else ""
    rows += [
        ["Test", f"{format_pvalue(result.pvalue)} (alpha = {result.alpha:g}{allowed})"],
        [
            "Discordant share",
            f"{_percent(result.share)} (95% interval {_percent(low)} to {_percent(high)})",
        ],
    ]
    if len(doubtful := with_status(result, "uncertain").index):
        rows.append(["Uncertain subjects", f"{len(doubtful):,}: {_some(doubtful)}"])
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
            rows.append(["", f"constant or empty, so unused: {_some(split.unused_columns)}"])
    return rows


def _some(names: Sequence[Any] | pd.Index) -> str:
    shown = ", ".join(map(str, names[:MOST_NAMES]))
    return shown if len(names) <= MOST_NAMES else f"{shown} and {len(names) - MOST_NAMES:,} more"


def _percent(share: float) -> str:
    decimals = 1 - math.floor(math.log10(100 * share)) if share > 1e-9 else 0
    return f"{share:.{max(decimals, 0)}%}"


def _escape(text: str) -> str:
    # Notebooks typeset what lies between two dollar signs, unless each is in its own element.
    return html.escape(text).replace("$", "<span>$</span>")
