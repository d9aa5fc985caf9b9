"""Recorded labels or a user's clusters, matched to the subjects."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .categories import Groups as Groups
from .categories import encode
from .ids import (
    are_comparable,
    examples,
    find_rows,
    is_row_numbers,
    note_spellings,
    refuse_duplicate_ids,
    same_levels,
)
from .inputs import Joined, as_column, unwrap

if TYPE_CHECKING:
    import pandas as pd


def as_groups(values: Any, joined: Joined, name: str = "labels", follows: int = 0) -> Groups:
    """The groups of the subjects in `joined.views`.

    Values with ids are matched by id. Others follow the rows of view number `follows`, as given.
    """
    import pandas as pd

    given = unwrap(pd.Series(values) if isinstance(values, dict) else values, name)
    column = as_column(given.matrix)
    if column is None:
        raise ValueError(f"{name} must be one value per subject; got shape {np.shape(values)}")
    view, rows, notes = joined.whole[follows], joined.rows[follows][joined.shared], list[str]()
    if given.ids is not None and joined.ids is not None and _by_id(given.ids, joined.ids, name):
        rows, notes = _find(given.ids, joined, name)
    elif len(column) != view.n:
        raise ValueError(f"{name} has {len(column):,} values, but {view.name} has {view.n:,} rows")
    groups = encode(column.iloc[rows[rows >= 0]], name)
    if not groups.names:
        raise ValueError(f"{name} has no value for any of the subjects")
    codes = np.full(len(rows), -1, np.int16)
    codes[rows >= 0] = groups.codes
    return Groups(codes, groups.names, notes + groups.notes)


def _by_id(given: pd.Index, ids: pd.Index, name: str) -> bool:
    if (is_row_numbers(given) and is_row_numbers(ids)) or not are_comparable(given, ids):
        return False
    named = ids if is_row_numbers(given) else given if is_row_numbers(ids) else None
    if named is not None and named.name is not None and not given.equals(ids):
        raise ValueError(
            f"{name} could be matched by order or by the numbers in {named.name!r}. Index it and "
            "the views by id, or pass an array to match by order"
        )
    return True


def _find(given: pd.Index, joined: Joined, name: str) -> tuple[NDArray[np.intp], list[str]]:
    """Each joined subject's row among the given ids, or -1."""
    assert joined.ids is not None
    refuse_duplicate_ids(given, name)
    ids, given = same_levels({"the data": joined.ids[joined.shared], name: given})
    rows, respelt = find_rows(ids, given)
    if (rows < 0).all():
        raise ValueError(
            f"{name} shares no id with the data. In {name}: {examples(given)}. "
            f"In the data: {examples(ids)}"
        )
    return rows, note_spellings(name, given[rows[respelt]], ids[respelt])
