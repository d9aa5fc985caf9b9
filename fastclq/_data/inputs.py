"""Turn what users pass into views of the same subjects, or say what is wrong with it."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from .._base.threads import count_workers
from .anndata import from_anndata
from .blocks import each_cell
from .matrices import as_matrix, frame_values
from .view import View

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Pair:
    """Two views with the same subjects in the same order, and the ids left out, by reason."""

    x: View
    y: View
    left_out: dict[str, list[Any]] = field(default_factory=dict)
    kept: Any = None  # after a join, a mask of the rows of x that remain


def as_view(data: Any, name: str, workers: int | None = None) -> View:
    """Wrap any kind of input. Its values are not read here, so not yet checked."""
    if is_plain(data):
        return View(name, data if data.ndim == 2 else data[:, None], count_workers(workers))
    ids = columns = None
    if _is_instance(data, "anndata", "AnnData"):
        data = from_anndata(data)
    if isinstance(data, View):
        data, ids, columns = data.matrix, data.ids, data.columns
    if _is_instance(data, "pandas", "Series"):
        if isinstance(data.dtype, np.dtype) and data.dtype.kind in "fiu":
            data, ids, columns = data.to_numpy(), data.index, _only_column(data.name)
        else:
            data = data.to_frame()
    if _is_instance(data, "pandas", "DataFrame"):
        data, ids, columns = frame_values(data, name), data.index, data.columns
    return View(name, as_matrix(data, name), count_workers(workers), ids, columns)


def is_plain(data: Any) -> bool:
    """Whether this is an array that can serve as a view as it is."""
    return (
        type(data) is np.ndarray
        and data.dtype.kind in "fiu"
        and 0 < data.ndim < 3
        and data.size > 0
    )


def as_pair(x: Any, y: Any, workers: int | None = None) -> Pair:
    """Match the subjects: by id when both views have ids, otherwise by position."""
    first = as_view(x, "x", workers)
    second = as_view(y, "y", first.workers)
    for view in (first, second):
        if view.ids is not None:
            refuse_duplicate_ids(view.ids, view.name)
    if first.ids is not None and second.ids is not None:
        numbered = is_row_numbers(first.ids) and is_row_numbers(second.ids)
        if not numbered and not first.ids.equals(second.ids):
            return _join(first, second)
    if first.n != second.n:
        raise ValueError(
            f"x has {first.n} rows and y has {second.n}. Give one row per subject in the same "
            "order, or two DataFrames indexed by subject id"
        )
    if (first.ids is None) == (second.ids is None):
        return Pair(first, second)
    ids = second.ids if first.ids is None else first.ids
    return Pair(replace(first, ids=ids), replace(second, ids=ids))


def refuse_duplicate_ids(ids: pd.Index, name: str) -> None:
    if not ids.is_unique:
        repeated = examples(ids[ids.duplicated()].unique())
        raise ValueError(f"{name} has duplicate ids: {repeated}. Give each subject one row")


def refuse_non_finite(view: View, *, allow_missing: bool = False) -> None:
    """Raise an error at the first infinity, or at the first NaN too unless it is allowed."""

    def first_in(block: Any, rows: slice) -> list[tuple[int, int, float]]:
        bad = each_cell(block, lambda v, _: np.isinf(v) if allow_missing else ~np.isfinite(v))
        places = np.transpose(bad.nonzero())[:1].tolist()
        return [(rows.start + i, j, block[i, j]) for i, j in places]

    for found in view.map(first_in):
        for i, j, value in found:
            row = f"in row {i}" if view.ids is None else f"for subject {view.ids.tolist()[i]!r}"
            column = j if view.columns is None else view.columns.tolist()[j]
            advice = (
                "Correct the cell, or leave it empty"
                if allow_missing
                else "Every cell must be finite here: correct it, or drop the subject"
            )
            raise ValueError(
                f"{view.name} has {'NaN' if np.isnan(value) else 'an infinity'} {row}, column "
                f"{column!r}. {advice}"
            )


def examples(values: Sequence[Any] | pd.Index, most: int = 4) -> str:
    """The first few values, for a message."""
    shown = ", ".join(repr(value) for value in list(values[:most]))
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"


def is_row_numbers(ids: pd.Index) -> bool:
    """Whether this is the index that pandas makes up, which identifies nobody."""
    import pandas as pd

    return isinstance(ids, pd.RangeIndex) and ids.name is None and ids.start == 0 and ids.step == 1


@lru_cache(typed=True)  # making an index takes longer than testing a thousand subjects
def _only_column(name: Any) -> pd.Index:
    import pandas as pd

    return pd.Index([0 if name is None else name])


def _is_instance(data: Any, package: str, kind: str) -> bool:
    """Without importing the package: if nobody has, nothing is an instance of its classes."""
    return package in sys.modules and isinstance(data, getattr(sys.modules[package], kind))


def _join(x: View, y: View) -> Pair:
    assert x.ids is not None and y.ids is not None
    if x.ids.nlevels != y.ids.nlevels:
        raise ValueError(
            f"x's index has {x.ids.nlevels} level(s) and y's has {y.ids.nlevels}. Index both by "
            "the same subject id"
        )
    row_in_y = y.ids.get_indexer(x.ids)
    shared = row_in_y >= 0
    ids = x.ids[shared]
    unmatched = np.ones(y.n, bool)
    unmatched[row_in_y[shared]] = False
    only_x, only_y = x.ids[~shared], y.ids[unmatched]
    if 2 * len(ids) < min(x.n, y.n):
        raise ValueError(
            f"x and y share only {len(ids):,} ids, of {x.n:,} and {y.n:,}. Only in x: "
            f"{examples(only_x)}. Only in y: {examples(only_y)}. Spell the ids alike, or, if so "
            "few subjects are really shared, keep just those"
        )
    left_out = {"only in x": only_x.tolist(), "only in y": only_y.tolist()}
    return Pair(
        x if shared.all() else replace(x, matrix=_take(x.matrix, shared.nonzero()[0]), ids=ids),
        replace(y, matrix=_take(y.matrix, row_in_y[shared]), ids=ids),
        {reason: missing for reason, missing in left_out.items() if missing},
        shared,
    )


def _take(matrix: Any, rows: Any) -> Any:
    if type(matrix) is np.ndarray and matrix.flags.f_contiguous:  # as a DataFrame's values are
        return matrix.T.take(rows, axis=1).T
    return matrix[rows]
