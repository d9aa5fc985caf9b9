"""Decide whether each of two tables has its subjects in rows or in columns."""

import itertools
import re
from collections.abc import Sequence

import pandas as pd

from ..._data.inputs import examples
from .columns import subjects_by_name
from .table import Table

Way = tuple[str, str]

OTHER = {"rows": "columns", "columns": "rows"}
FEWEST_SHARED = 8  # two tables with the same few column names do not have those as subjects
SAMPLE = 2000  # of more names, about this many show whether half are shared
ID_STEMS = re.compile(r"(?=(?<![a-z])([a-z]+\d+)|(?<!\d)(\d{4,}))")


def find_orientation(x: Table, y: Table) -> Way:
    ways = [
        (first, second)
        for first, second in itertools.product(OTHER, OTHER)
        if x.subjects_in in (None, first) and y.subjects_in in (None, second)
    ]
    shared = [way for way in ways if are_shared(getattr(x, way[0]), getattr(y, way[1]))]
    corners = [table.subjects_in or subjects_by_name(table.corner) for table in (x, y)]
    if not shared:  # rows are matched by position, or the join shows how the ids differ
        nearly = [way for way in ways if _are_alike(getattr(x, way[0]), getattr(y, way[1]))]
        return nearly[0] if len(nearly) == 1 else (corners[0] or "rows", corners[1] or "rows")
    if len(shared) == 1:
        # The same genes are shared even when the subjects' ids are absent or spelt differently.
        first, second = opposite = OTHER[shared[0][0]], OTHER[shared[0][1]]
        ids = getattr(x, first), getattr(y, second)
        unnamed = opposite == ("rows", "rows") and (ids[0] is None or ids[1] is None)
        genes = any(says == "columns" != way for says, way in zip(corners, shared[0], strict=True))
        if opposite not in ways or not (unnamed or genes or _are_alike(*ids)):
            return shared[0]
        shared.append(opposite)
    settled = [
        way
        for way in shared
        if all(says in (None, w) for says, w in zip(corners, way, strict=True))
    ]
    if len(settled) == 1:
        return settled[0]
    choices = " or ".join("--subjects-in " + ",".join(dict.fromkeys(way)) for way in shared)
    raise ValueError(
        f"the subjects could be in the rows or in the columns. {_describe(x)}. {_describe(y)}. "
        f"Give {choices}"
    )


def are_shared(first: pd.Index | None, second: pd.Index | None) -> bool:
    if first is None or second is None:
        return False
    fewer, more = sorted((first, second), key=len)
    if len(fewer) < FEWEST_SHARED:
        return False
    sample = fewer[:: len(fewer) // SAMPLE + 1]
    return 2 * len(set(sample).intersection(more.to_numpy())) >= len(sample)


def _are_alike(first: pd.Index | None, second: pd.Index | None) -> bool:
    """Whether the ids share their stems, as muscle_M12 and M12.islet do."""
    if first is None or second is None or min(len(first), len(second)) < FEWEST_SHARED:
        return False
    return 2 * len(_stems(first) & _stems(second)) >= max(len(first), len(second))


def _stems(ids: Sequence[str] | pd.Index) -> set[str]:
    return {a or b for a, b in ID_STEMS.findall(" ".join(map(str, ids)).lower())}


def _describe(table: Table) -> str:
    rows, columns = (
        "without names" if names is None else examples(names, 2)
        for names in (table.rows, table.columns)
    )
    return f"{table.name} has rows {rows}, and columns {columns}"
