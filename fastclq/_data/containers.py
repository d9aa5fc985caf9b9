"""Take the ids and the columns' names out of each library's container."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

from .ids import examples, is_row_numbers, names_ids, names_subjects

if TYPE_CHECKING:
    import pandas as pd


def is_instance(data: Any, package: str, *kinds: str) -> bool:
    """Without importing the package: if nobody has, nothing is an instance of its classes."""
    module = sys.modules.get(package)
    return module is not None and isinstance(data, tuple(getattr(module, kind) for kind in kinds))


def as_pandas(data: Any, name: str) -> Any:
    """Any library's table or column as pandas', indexed by its ids. Anything else as it is."""
    if is_instance(data, "dask.dataframe", "DataFrame", "Series"):
        data = data.compute()
        if data.index.name is None and data.index.dtype.kind == "i" and not data.index.is_unique:
            data = data.reset_index(drop=True)  # each partition counts its own rows
    elif is_instance(data, "xarray", "Dataset"):
        data = data.to_dataframe()
    elif is_instance(data, "polars", "LazyFrame"):
        return as_pandas(data.collect(), name)
    elif is_instance(data, "polars", "DataFrame") or is_instance(data, "pyarrow", "Table"):
        data = data.to_pandas()
    elif is_instance(data, "polars", "Series"):
        return data.to_pandas().array
    if is_instance(data, "pandas", "DataFrame") and data.shape[1] > 1:
        return _indexed(data, name) if is_row_numbers(data.index) else data
    return data


def xarray_names(array: Any, axis: int) -> pd.Index | None:
    """The coordinate along one axis of a DataArray, if it has one."""
    if axis >= array.ndim:
        return None
    along = [name for name, values in array.coords.items() if values.dims == (array.dims[axis],)]
    if array.dims[axis] in along:
        return array.get_index(array.dims[axis])
    return next((array[name].to_index() for name in along if names_ids(name)), None)


def _indexed(frame: pd.DataFrame, name: str) -> pd.DataFrame:
    """A table with no index of its own may have its ids in a column."""
    found = [
        title
        for j, (title, dtype) in enumerate(frame.dtypes.items())
        if (dtype.kind in "OU" or (isinstance(title, str) and names_ids(title)))
        and _could_be_ids(frame.iloc[:, j])
    ]
    found = [title for title in found if names_subjects(title)] or found
    if len(found) > 1:
        raise ValueError(
            f"{name} has several columns that could be its ids: {examples(found)}. Keep one"
        )
    return frame.set_index(found[0]) if found else frame


def _could_be_ids(column: pd.Series) -> bool:
    import pandas as pd

    numbers = pd.to_numeric(column.astype(object), errors="coerce")
    if names_ids(column.name):
        return column.is_unique and not (numbers % 1 > 0).any()
    return column.is_unique and bool(numbers.isna().all())
