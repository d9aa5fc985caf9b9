"""Read the command's files into two views and their labels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from .._data.inputs import examples
from .._data.threads import map_threads
from .._data.view import View
from .cells import is_missing
from .columns import are_whole, count_up, subjects_by_name
from .formats import read_table
from .orientation import find_orientation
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
    ways = subjects_in or find_orientation(*tables)
    x, y = (
        replace(table, subjects_in=table.subjects_in or way)
        for table, way in zip(tables, ways, strict=True)
    )
    notes = [f"{table.name}: {note}" for table in (x, y) for note in _notes(table, options)]
    return Files(_as_view(x, "x"), _as_view(y, "y"), notes)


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
    return pd.Series(labels, table.rows, object, matches[0]), [
        f"{source}: {note}" for note in table.notes
    ]


def _check_column_options(tables: Sequence[Table], options: ReadOptions) -> None:
    """A column that an option names may be in one file only, but not in neither."""
    if options.id_column not in (None, *(table.corner for table in tables)):
        raise ValueError(f"--id-column: neither file has a column {options.id_column!r}")
    for name in options.ignore:
        if not any(name in table.annotations for table in tables):
            raise ValueError(f"--ignore: neither file has a column {name!r} beside its ids")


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
    ids = table.rows if table.subjects_in == "rows" else table.columns
    if table.subjects_in == "columns":
        yield "the subjects are in columns"
    if ids is None:
        yield "it has no ids, so subjects are matched by their order"
    elif not table.corner and count_up(ids):
        yield "its ids only count the subjects, so they are matched by their order"
