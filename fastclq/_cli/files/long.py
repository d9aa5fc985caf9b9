"""Tables with a row for each subject and feature."""

from itertools import permutations

import numpy as np
import pandas as pd

from ..._data.ids import names_subjects
from .cells import as_text
from .keys import FEWEST_SHARED, LIKELY, Key
from .table import ReadOptions, Table, check_size


def pivot(table: Table, options: ReadOptions) -> Table:
    """The table with a row for each subject, if it has the columns of `--long`."""
    feature, *value = options.long or [""]
    if feature not in table.text or [*table.columns] != value:
        return table
    for fault in table.faults.values():
        raise ValueError(fault)
    text = pd.DataFrame(table.text)
    columns, features = pd.factorize(text.pop(feature), use_na_sentinel=False)
    # The subjects are the coarsest groups in which no feature comes twice.
    counts = text.nunique().sort_values(kind="stable")
    repeated = counts.index[counts < len(text)].tolist()
    given = [title for title in repeated if title in options.id_column]
    for title in given or [*filter(names_subjects, repeated)] or repeated:
        rows, subjects = pd.factorize(text[title], use_na_sentinel=False)
        if pd.Index(rows * len(features) + columns).is_unique:
            check_size(len(subjects) * len(features))
            matrix = np.full((len(subjects), len(features)), np.nan)
            matrix[rows, columns] = table.matrix[:, 0]
            text = text.loc[:, text.groupby(rows).nunique().max() <= 1].groupby(rows).first()
            found = pd.Index(as_text(features), dtype=object)
            return Table(table.name, matrix, found, dict(text), table.notes, subjects_in="rows")
    raise ValueError(f"a subject has two rows for one {feature!r}. Keep one, or give --id-column")


def refuse_long(table: Table, keys: list[Key]) -> None:
    named = any(key.rank >= LIKELY and key.ids.is_unique and not key.counts_up for key in keys)
    if named or not len(table.columns):
        return
    cells = dict(zip(table.columns[:3], table.matrix.T, strict=False)) | table.text
    codes = {title: pd.factorize(column)[0] for title, column in list(cells.items())[:20]}
    n = len(table.matrix)
    repeated = [title for title in codes if 1 <= codes[title].max() < n / 2]
    for subject, feature in permutations(sorted(repeated, key=names_subjects, reverse=True), 2):
        rows, columns = codes[subject], codes[feature]
        fills = FEWEST_SHARED <= rows.max() + 1 <= 2 * n / (columns.max() + 1)
        if fills and pd.Index(rows * n + columns).is_unique:
            raise ValueError(
                f"{table.name}: it has a row for each {subject!r} and {feature!r}. If it is a long "
                f"table, give --long FEATURE,VALUE, as in --long '{feature},{table.columns[-1]}'"
            )
