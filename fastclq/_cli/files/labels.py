"""Read the file of recorded labels."""

from dataclasses import replace

import pandas as pd

from ..._data.inputs import examples
from .cells import is_missing
from .formats import read_table
from .table import ReadOptions


def read_labels(
    source: str, column: str | None, options: ReadOptions
) -> tuple[pd.Series, list[str]]:
    """One column of a file as text, indexed by id if the file has ids, and notes on the file."""
    table = read_table(source, replace(options, labels=True))
    names = [name for name in table.annotations if name]
    if not names:
        raise ValueError(f"{source}: it has no column of labels beside its ids")
    if column is None and len(names) == 1:
        column = names[0]
    matches = [name for name in names if name == column] or [
        name for name in names if name.lower() == str(column).lower()
    ]
    if len(matches) != 1:
        raise ValueError(
            f"{source}: give --label-column with one of its columns: {examples(names, 20)}"
        )
    cells = table.annotations[matches[0]]
    groups = {cell for cell in set(cells) if not is_missing(cell)}
    if len(groups) == 1:  # "-" beside "+", or "none" beside "drug", is a group
        groups |= {cell for cell in set(cells) if cell.lower() in ("-", "none", "null")}
    labels = [cell if cell in groups else None for cell in cells]
    notes = [f"{source}: {note}" for note in table.notes]
    return pd.Series(labels, table.rows, object, matches[0]), notes
