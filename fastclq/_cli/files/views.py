"""Read two files as two views, with notes on what was set aside or assumed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..._base.threads import map_threads
from ..._data.inputs import examples
from ..._data.view import View
from .cells import as_text
from .columns import are_whole, count_up, subjects_by_name
from .formats import read_table
from .orientation import are_shared, find_orientation
from .table import ReadOptions, Table, set_aside


@dataclass(frozen=True)
class Files:
    """Two views, and notes on how their files were read."""

    x: View
    y: View
    notes: list[str]


def read_views(
    sources: Sequence[str],
    options: ReadOptions,
    subjects_in: Sequence[str] | None = None,
    workers: int = 1,
) -> Files:
    tables = map_threads(lambda source: read_table(source, options), sources, workers)
    for table in tables:
        if 0 in table.matrix.shape:
            raise ValueError(
                f"{table.name}: found no numbers. Its columns were read as "
                f"{examples([table.corner, *table.annotations])}. If they were split wrongly, "
                "give --delimiter"
            )
    _check_column_options(tables, options)
    _refuse_unread_ids(*tables)
    ways = subjects_in or find_orientation(*tables)
    x, y = (
        replace(table, subjects_in=table.subjects_in or way)
        for table, way in zip(tables, ways, strict=True)
    )
    notes = [f"{table.name}: {note}" for table in (x, y) for note in _notes(table, options)]
    return Files(_as_view(x, "x"), _as_view(y, "y"), notes)


def _check_column_options(tables: Sequence[Table], options: ReadOptions) -> None:
    """A column that an option names may be in one file only, but not in neither."""
    if options.id_column not in (None, *(table.corner for table in tables)):
        raise ValueError(f"--id-column: neither file has a column {options.id_column!r}")
    for name in options.ignore:
        if not any(name in table.annotations for table in tables):
            raise ValueError(f"--ignore: neither file has a column {name!r} beside its ids")


def _refuse_unread_ids(x: Table, y: Table) -> None:
    """Matching by order would be wrong if what was taken for a count is the other file's ids."""

    def names(table: Table, j: int) -> pd.Index | None:
        if table.rows is not None:
            return table.rows
        if isinstance(table.matrix, np.memmap) or table.matrix.shape[1] < 2:
            return None
        column = table.matrix[:, j]
        distinct = np.array_equal(column, np.floor(column)) and pd.Index(column).is_unique
        return pd.Index(as_text(column.tolist()), dtype=object) if distinct else None

    for table in x, y:
        if table.rows is None and are_shared(names(x, 0), names(y, 0)):
            if are_shared(names(table, 0), names(table, 1)):  # ranks, which every column has
                continue
            first = "column 1" if table.columns is None else table.columns[0]
            raise ValueError(
                f"{table.name}: {first!r} could hold ids, as the other file has the same numbers. "
                f"Give --id-column {first!r}, or --ignore {first!r} to match subjects by order"
            )


def _as_view(table: Table, name: str) -> View:
    if table.subjects_in == "rows":
        return View(name, table.matrix, ids=table.rows, columns=table.columns)
    return View(name, table.matrix.T, ids=table.columns, columns=table.rows)


def _notes(table: Table, options: ReadOptions) -> Iterator[str]:
    yield from table.notes
    yield from set_aside("columns that are not measurements", [*filter(None, table.annotations)])
    guessed = table.corner not in ("", options.id_column) and not subjects_by_name(table.corner)
    if guessed and table.rows is not None and are_whole(table.rows[:10].tolist()):
        yield f"the numbers in {table.corner!r} are read as ids, not as measurements"
    if guessed and table.columns is not None and are_whole(table.columns[:10].tolist()):
        yield "the numbers in its first row are read as names, not as measurements"
    ids = table.rows if table.subjects_in == "rows" else table.columns
    if table.subjects_in == "columns":
        yield "the subjects are in columns"
    if ids is None:
        yield "it has no ids, so subjects are matched by their order"
    elif not table.corner and count_up(ids):
        yield "its ids only count the subjects, so they are matched by their order"
