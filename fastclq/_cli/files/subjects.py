"""Turn a table whose ids are chosen into a view, and a column of it into labels or clusters."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..._data.ids import examples
from ..._data.view import View
from .cells import as_text
from .choice import Source
from .keys import DOUBTFUL, are_shared
from .table import set_aside
from .tidy import SUMMARY, TOTAL, all_but


class File(NamedTuple):
    """A file's measurements, its labels or clusters, and notes on how they were read."""

    view: View | None
    groups: View | None
    notes: list[str]


def take_subjects(source: Source, sources: Sequence[Source]) -> File:
    table, options, key = source.table, source.options, source.key
    in_rows, titles, notes = source.way == "rows", _id_columns(source, sources), [*table.notes]
    matrix, columns, ids = table.matrix, table.columns, key.ids if key else None
    text = {title: cells for title, cells in table.text.items() if title not in titles}
    if len(columns):
        unused = columns.isin(titles) & (table.subjects_in != "rows")
        unused[-1] |= len(columns) > 2 and bool(TOTAL.fullmatch(str(columns[-1])))
        if not in_rows:
            unused[len(columns) - len([*takewhile(SUMMARY.fullmatch, columns[::-1])]) :] = True
            ids = None if ids is None else ids[~unused]
        aside = [*(title for title in table.text if title not in columns), *columns[unused]]
        matrix, columns = matrix[:, all_but(unused)], columns[~unused]
        if table.subjects_in != "rows" and len(columns):
            used = [options.column, key.ids.name if key and in_rows else next(iter(titles), None)]
            aside = [title for title in aside if title not in used]
            notes += set_aside("columns that are not measurements", aside)
        for name in filter(columns.__contains__, table.faults):
            raise ValueError(f"{table.name}: {table.faults[name]}")
    if not in_rows:
        notes.append("the subjects are in columns")
        features = max(source.keys["rows"], key=lambda key: key.rank, default=None)
        matrix, columns, text = matrix.T, features.ids if features else columns[:0], {}
        if options.labels:
            names, *cells = table.text.values()
            text = dict(zip(names, map(pd.Series, np.transpose(cells)), strict=True))
    kept: Any = slice(None)
    if ids is not None and "" in ids:
        notes.append(f"set aside {np.sum(ids == ''):,} row(s) without an id")
        kept = all_but(ids == "")
        matrix, ids = matrix[kept], ids[kept]
    groups = None
    if options.column or 0 in matrix.shape:
        title = _choose_column(source, list(text))
        values = pd.Series(as_text(text[title].iloc[kept]), ids, "category", title)
        groups = View(title, values, ids=ids, columns=pd.Index([title]))
    view = View(table.name, matrix, ids=ids, columns=columns if len(columns) else None)
    return File(
        None if 0 in matrix.shape else view, groups, [f"{table.name}: {note}" for note in notes]
    )


def _id_columns(source: Source, sources: Sequence[Source]) -> list[Any]:
    """All the columns that name the rows. Doubtful numbers do if they are another file's ids."""
    theirs = [other.key for other in sources if other.key and other is not source]
    return [
        key.ids.name
        for key in source.keys["rows"]
        if key is source.key
        or (key.rank != DOUBTFUL and (key.ids.is_unique or key.ids.name in source.table.columns))
        or (key.numbers is None and any(are_shared(key, other) for other in theirs))
    ]


def _choose_column(source: Source, names: Sequence[str]) -> str:
    table, wanted = source.table, source.options.column
    found = [name for name in names if wanted in (None, name) and name not in source.options.ignore]
    found = found or [name for name in names if name.lower() == str(wanted).lower()]
    if len(found) == 1:
        return found[0]
    advice = "Name the one to use with --label-column, or for clusters as FILE:COLUMN"
    if not source.options.labels and wanted is None:
        advice = "They hold no numbers. Give --delimiter, or for clusters --x-clusters NAME"
    columns = examples(names, 20) or "none"
    raise ValueError(f"{table.name}: beside any ids, its columns are {columns}. {advice}")
