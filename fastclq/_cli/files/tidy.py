"""Set aside the rows and columns of delimited text that are not data, and refuse what is wrong."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..._data.view import Floats
from .cells import is_number
from .layout import Layout
from .table import Table

Mask = NDArray[np.bool_]

TOTALS = {"total", "totals", "total:", "sum", "grand total"}


@dataclass(frozen=True)
class Grid:
    """Every row of the file. `text` has the id and annotation columns, and `numbers` the rest."""

    numbers: Floats
    text: NDArray[np.object_]
    cell_counts: NDArray[np.int64]
    words: list[tuple[int, int, str]]  # row and column in `numbers`, and the word found there


def tidy(grid: Grid, layout: Layout, name: str) -> Table:
    text = dict(zip(layout.text_columns, grid.text.T, strict=True))
    ids = None if layout.id_column is None else text.pop(layout.id_column)
    names = np.delete(np.array(layout.names, object), layout.text_columns)

    def place(row: Any) -> str:
        line = f"line {layout.skipped_lines + row + 1:,}"
        return f"{line} ({ids[row]!r})" if ids is not None and ids[row] else line

    empty = _rows_without_numbers(grid.numbers)
    ragged = grid.cell_counts != len(layout.names)
    if (ragged & ~empty).any():
        row = np.argmax(ragged & ~empty)
        raise ValueError(
            f"{place(row)} has {grid.cell_counts[row]:,} cells, but the table has "
            f"{len(layout.names):,} columns. Correct the line, or check that the file is complete"
        )
    remarks, unused = _sort_words(grid, empty, ragged)
    for i, j, word in grid.words:
        if not remarks[i] and not unused[j]:
            fix = "give --decimal" if is_number(word) and word[-1].isdigit() else "give --ignore"
            raise ValueError(
                f"{place(i)}, column {names[j]!r}: {word!r} is not a finite number. "
                f"Correct or empty the cell, or {fix} if the whole column is like it"
            )

    blank = empty & ~remarks
    blank[blank] = np.all(grid.text[blank] == "", axis=1)
    dropped = blank | remarks | ragged
    if ids is not None:
        dropped |= ids == ""
        last = np.flatnonzero(~dropped)[-1:]
        dropped[last] = [each.lower() in TOTALS for each in ids[last]]
    if len(names) > 2:
        unused[-1] |= names[-1].lower() in TOTALS

    notes = list(layout.notes)
    if (shown := np.flatnonzero(dropped & ~blank)).size:
        more = f" and {len(shown) - 3:,} more" if len(shown) > 3 else ""
        listed = ", ".join(map(place, shown[:3]))
        notes.append(f"set aside rows that are not data or have no id: {listed}{more}")
    rows, columns = _all_but(dropped), _all_but(unused)
    return Table(
        name,
        grid.numbers[rows][:, columns],
        None if ids is None else pd.Index(ids[rows], dtype=object),
        pd.Index(names[columns], dtype=object) if layout.has_header else None,
        "" if layout.id_column is None else layout.names[layout.id_column],
        {layout.names[j]: cells[rows] for j, cells in text.items()}
        | dict.fromkeys(names[unused], ()),
        notes,
    )


def _rows_without_numbers(numbers: Floats) -> Mask:
    empty = np.asarray(np.isnan(numbers[:, :1]).all(axis=1))
    empty[empty] = np.isnan(numbers[empty]).all(axis=1)
    return empty


def _sort_words(grid: Grid, empty: Mask, ragged: Mask) -> tuple[Mask, Mask]:
    """The rows, such as units and footnotes, and the columns that hold words and no numbers."""
    remarks, wordy = np.zeros(len(empty), bool), np.zeros(grid.numbers.shape[1], bool)
    if grid.words and not empty.all():
        rows, columns = np.array([word[:2] for word in grid.words]).T
        first, last = np.flatnonzero(~empty)[[0, -1]]
        # One word beside an id is that subject's measurement, so a mistake and not a remark.
        sentence = (np.bincount(rows)[rows] > 1) | np.all(grid.text[rows] == "", axis=1)
        remarks[rows] = ragged[rows] | (((rows < first) | (rows > last)) & sentence)
        columns = np.unique(columns[~remarks[rows]])
        wordy[columns] = np.isnan(grid.numbers[:, columns]).all(axis=0)
    return remarks, wordy


def _all_but(mask: Mask) -> Any:
    """An index of the others: where possible a slice, which spares a copy of the matrix."""
    kept = np.flatnonzero(~mask)
    if len(kept) and kept[-1] - kept[0] == len(kept) - 1:
        return slice(kept[0], kept[-1] + 1)
    return kept
