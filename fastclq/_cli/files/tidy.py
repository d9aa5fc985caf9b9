"""Set aside the rows and columns of delimited text that are not data, and refuse what is wrong."""

import re
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..._data.view import Floats
from .cells import is_number
from .layout import Layout
from .table import Table, set_aside

Mask = NDArray[np.bool_]
TOTAL = re.compile(r"(?i)(grand |sub)?(totals?|sum):?")
SUMMARY = re.compile(
    r"(?i)((grand |sub)?totals?|sum|n|count|mean|average|avg|median|min(imum)?|max(imum)?|range|iqr"
    r"|s\.?d\.?|st(d|andard)?\.? ?(dev(iation)?|err(or)?)?|sem?|var(iance)?|%?cv ?%?|[257][05]%)"
    r"( ?\(.*\)| of .*)?:?"
)


class Grid(NamedTuple):
    """Every row of the file, in the layout's columns of numbers and of text."""

    numbers: Floats
    text: NDArray[np.object_]
    cell_counts: NDArray[np.int64]
    words: list[tuple[int, int, str]]  # row and column in `numbers`, and the word found there


def tidy(grid: Grid, layout: Layout, name: str) -> Table:
    names = np.array(layout.names, object)[layout.numbers]

    def place(row: Any) -> str:
        first = next(filter(None, grid.text[row, :2]), "")
        return f"line {layout.skipped_lines + row + 1:,}" + f" ({first})" * bool(first)

    def is_summary(row: Any) -> bool:
        names = grid.text[:, :2]
        return any(SUMMARY.fullmatch(name) and np.sum(names == name) == 1 for name in names[row])

    empty = np.asarray(np.isnan(grid.numbers[:, -1:]).all(axis=1))
    empty[empty] = np.isnan(grid.numbers[empty]).all(axis=1)
    ragged = grid.cell_counts != len(layout.names)
    if (ragged & ~empty).any():
        row = np.argmax(ragged & ~empty)
        raise ValueError(
            f"{place(row)} has {grid.cell_counts[row]:,} cells, but the table has "
            f"{len(layout.names):,} columns. Correct the line, or check that the file is complete"
        )
    blank = empty.copy()
    blank[blank] = np.all(grid.text[blank] == "", axis=1)
    blank[[word[0] for word in grid.words]] = False
    remarks, unused = _sort_words(grid, empty, ragged, layout.numbers[:1] == [0])
    dropped = blank | remarks | ragged
    for step in 1, -1:
        dropped[[*takewhile(is_summary, np.flatnonzero(~dropped)[::step])]] = True

    faults: dict[str, str] = {}
    for i, j, word in grid.words:
        if not dropped[i] and names[j] not in faults:
            fix = "give --decimal" if is_number(word) and word[-1].isdigit() else "give --ignore"
            faults[names[j]] = (
                f"{place(i)}, column {names[j]!r}: {word!r} is not a finite number. "
                f"Correct or empty the cell, or {fix} if the whole column is like it"
            )
    aside = [*map(place, np.flatnonzero(dropped & ~blank))]
    notes = layout.notes + set_aside("rows that are not data", aside)
    rows, columns = all_but(dropped), all_but(unused)
    text: dict[str, pd.Series] = {}
    for j, cells in zip(layout.text, grid.text[rows].T, strict=True):
        if (title := layout.names[j]) != f"column {j + 1}" or any(cells):
            text[f"{title} ({j + 1})" if title in text else title] = pd.Series(cells, dtype=object)
    notes += set_aside("columns of text", [title for title in names[unused] if title not in text])
    matrix, titles = grid.numbers[rows][:, columns], pd.Index(names[columns], dtype=object)
    return Table(name, matrix, titles, text, notes, faults, layout.has_header)


def _sort_words(grid: Grid, empty: Mask, ragged: Mask, numbers_first: bool) -> tuple[Mask, Mask]:
    """The rows, such as units and footnotes, and the columns that hold words and no numbers."""
    remarks, wordy = np.zeros(len(empty), bool), np.zeros(grid.numbers.shape[1], bool)
    if grid.words and not empty.all():
        rows, columns = np.array([word[:2] for word in grid.words]).T
        first, last = np.flatnonzero(~empty)[[0, -1]]
        # One word beside an id is that subject's measurement, so a mistake and not a remark.
        sentence = (np.bincount(rows)[rows] > 1) | np.all(grid.text[rows] == "", axis=1)
        sentence |= numbers_first and columns == 0
        remarks[rows] = ragged[rows] | (((rows < first) | (rows > last)) & sentence)
        columns = np.unique(columns[~remarks[rows]])
        wordy[columns] = np.isnan(grid.numbers[:, columns]).all(axis=0)
    return remarks, wordy


def all_but(mask: Any) -> Any:
    """An index of the others: where possible a slice, which spares a copy of the matrix."""
    kept = np.flatnonzero(~mask)
    in_one_piece = len(kept) and kept[-1] - kept[0] == len(kept) - 1
    return slice(kept[0], kept[-1] + 1) if in_one_piece else kept
