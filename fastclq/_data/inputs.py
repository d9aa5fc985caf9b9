"""Turn what users pass into views of the same subjects, or say what is wrong with it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from .._base.threads import count_workers
from .anndata import from_anndata
from .blocks import each_cell
from .categories import encode, is_categorical
from .containers import as_pandas, is_instance, xarray_names
from .ids import examples as examples
from .join import Joined as Joined
from .join import join_views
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


def join(
    views: Mapping[str, Any], workers: int | None = None, *, categories: bool = False
) -> Joined:
    """Match the subjects of the named views: by id where they have ids, otherwise by position."""
    workers = count_workers(workers)
    return join_views(
        [as_view(data, name, workers, categories=categories) for name, data in views.items()]
    )


def as_pair(x: Any, y: Any, workers: int | None = None) -> Pair:
    joined = join({"x": x, "y": y}, workers)
    first, second = joined.views
    return Pair(first, second, joined.left_out)


def as_view(data: Any, name: str, workers: int | None = None, *, categories: bool = False) -> View:
    """Wrap any kind of input. Its values are not read here, so not yet checked.

    With `categories`, one categorical, text or boolean column becomes a clustering's codes.
    """
    workers = count_workers(workers)
    if is_plain(data):
        return View(name, data if data.ndim == 2 else data[:, None], workers)
    view = unwrap(data, name)
    column = as_column(view.matrix) if categories and _may_be_categories(view.matrix) else None
    if column is not None and is_categorical(column):
        groups = encode(column, name)
        codes = np.where(groups.codes < 0, np.nan, groups.codes)
        view = replace(view, matrix=codes, categories=groups.names)
    data = view.matrix
    if is_instance(data, "pandas", "Series"):
        plain = isinstance(data.dtype, np.dtype) and data.dtype.kind in "fiu"
        data = data.to_numpy() if plain else data.to_frame()
    if is_instance(data, "pandas", "DataFrame"):
        data = frame_values(data, name)
    return replace(view, matrix=as_matrix(data, name), workers=workers)


def unwrap(data: Any, name: str) -> View:
    """The ids and the columns' names of any container, beside values that are not converted."""
    if is_instance(data, "mudata", "MuData"):
        raise ValueError(
            f"{name} is a whole MuData object. Pass one of its modalities, as in "
            f"mdata[name]. It has {examples(list(data.mod), 20)}"
        )
    if is_instance(data, "anndata", "AnnData", "Raw"):
        data = from_anndata(data)
    if isinstance(data, View):
        return replace(data, name=name)
    if is_instance(data, "xarray", "DataArray"):
        return View(name, data.data, ids=xarray_names(data, 0), columns=xarray_names(data, 1))
    data = as_pandas(data, name)
    if is_instance(data, "pandas", "Series"):
        return View(name, data, ids=data.index, columns=_only_column(data.name))
    if is_instance(data, "pandas", "DataFrame"):
        return View(name, data, ids=data.index, columns=data.columns)
    return View(name, data)


def as_column(data: Any) -> pd.Series | None:
    """The values, if they are one column."""
    import pandas as pd

    if isinstance(data, pd.DataFrame):
        return data.iloc[:, 0] if data.shape[1] == 1 else None
    if is_instance(data, "pyarrow", "Array", "ChunkedArray"):
        return data.to_pandas()
    if isinstance(data, pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        return pd.Series(data)
    if np.ma.isMaskedArray(data):
        data = data.tolist()
    array = np.asarray(data, object if isinstance(data, list | tuple) else None)
    one_column = array.ndim == 1 or array.shape[1:] == (1,)
    return pd.Series(array.ravel()).infer_objects() if one_column else None


def _may_be_categories(data: Any) -> bool:
    """From the type and shape alone, so that no large matrix is read to find out."""
    if isinstance(data, list | tuple) or is_instance(data, "pyarrow", "Array", "ChunkedArray"):
        return True
    one_column = hasattr(data, "shape") and data.shape[1:] in ((), (1,))
    return one_column and getattr(getattr(data, "dtype", None), "kind", "O") in "OUTb"


def is_plain(data: Any) -> bool:
    """Whether this is an array that can serve as a view as it is."""
    return (
        type(data) is np.ndarray
        and data.dtype.kind in "fiu"
        and 0 < data.ndim < 3
        and data.size > 0
    )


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


@lru_cache(typed=True)  # making an index takes longer than testing a thousand subjects
def _only_column(name: Any) -> pd.Index:
    import pandas as pd

    return pd.Index([0 if name is None else name])
