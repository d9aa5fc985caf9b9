"""Lay out an answer, a verdict with titled tables under it, as text or as HTML."""

from __future__ import annotations

import html
import math
import textwrap
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    import pandas as pd

MOST_SUSPECTS = 20
MOST_NAMES = 5
WIDTH = 88

Rows = list[list[Any]]


class Section(NamedTuple):
    """A table of any values. One with no rows, its header aside, is not shown."""

    title: str
    rows: Rows
    has_header: bool = False


def render_text(verdict: str, reason: str, sections: Iterable[Section]) -> str:
    lines = [f"Verdict: {verdict}", textwrap.fill(printable(reason), WIDTH)]
    for title, rows, _ in _shown(sections):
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


def render_html(verdict: str, reason: str, sections: Iterable[Section]) -> str:
    parts = [f"<p><strong>Verdict: {verdict}</strong><br>{_escape(reason)}</p>"]
    for title, rows, has_header in _shown(sections):
        parts.append(f"<p><strong>{_escape(title)}</strong></p><table>")
        for i, row in enumerate(rows):
            tag = "th" if has_header and i == 0 else "td"
            cells = (f'<{tag} style="text-align:left">{_escape(cell)}</{tag}>' for cell in row)
            parts.append(f"<tr>{''.join(cells)}</tr>")
        parts.append("</table>")
    return '<div class="tex2jax_ignore mathjax_ignore">' + "\n".join(parts) + "</div>"


def suspects_section(columns: dict[str, pd.Series]) -> Section:
    """The first few subjects, under these headings. The columns are indexed by id."""
    ids, title = next(iter(columns.values())).index, "Subjects to check"
    if len(ids) > MOST_SUSPECTS:
        title += f" (the first {MOST_SUSPECTS} of {len(ids):,}; the table of subjects has all)"
    heads = (column.head(MOST_SUSPECTS) for column in columns.values())
    cells = [head.astype(object).where(head.notna(), "-") for head in heads]
    rows = zip(ids[:MOST_SUSPECTS], *cells, strict=True)
    return Section(title, [["Id", *columns], *map(list, rows)], True)


def left_out_section(left_out: dict[str, list[Any]]) -> Section:
    return Section("Subjects left out", [[why, counted(ids)] for why, ids in left_out.items()])


def printable(value: Any) -> str:
    """Text with its line breaks and terminal codes spelt out."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(value))


def some(names: Sequence[Any] | pd.Index) -> str:
    shown = ", ".join(map(str, names[:MOST_NAMES]))
    return shown if len(names) <= MOST_NAMES else f"{shown} and {len(names) - MOST_NAMES:,} more"


def counted(names: Sequence[Any] | pd.Index) -> str:
    return f"{len(names):,}: {some(names)}"


def percent(share: float) -> str:
    """To two significant digits."""
    decimals = 1 - math.floor(math.log10(100 * share)) if share > 1e-9 else 0
    return f"{share:.{max(decimals, 0)}%}"


def chance(probability: float) -> str:
    return "> 99%" if probability > 0.99 else "< 1%" if probability < 0.01 else f"{probability:.0%}"


def _shown(sections: Iterable[Section]) -> list[Section]:
    return [
        Section(printable(title), [list(map(printable, row)) for row in rows], has_header)
        for title, rows, has_header in sections
        if len(rows) > has_header
    ]


def _escape(text: str) -> str:
    # Notebooks typeset what lies between two dollar signs, unless each is in its own element.
    return html.escape(text).replace("$", "<span>$</span>")
