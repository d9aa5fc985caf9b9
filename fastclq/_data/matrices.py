"""Turn each kind of container into a matrix of real numbers, without a copy where possible."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from .containers import is_instance
from .dask import is_dask, with_known_shape

if TYPE_CHECKING:
    import pandas as pd


def as_matrix(data: Any, name: str) -> Any:
    """An array, a memory map, a CSR array or a Dask array, in two dimensions."""
    if isinstance(data, str | os.PathLike):
        data = _map_file(data, name)
    elif hasattr(data, "to_memory"):  # a sparse matrix that anndata has left on disk
        data = data.to_memory()
    elif is_instance(data, "sparse", "SparseArray"):
        as_scipy = data.ndim == 2 and data.fill_value == 0
        data = data.asformat("coo").tocsr() if as_scipy else data.todense()
    sparse = sys.modules.get("scipy.sparse")
    is_sparse = sparse is not None and sparse.issparse(data)
    if not is_sparse and not is_dask(data):
        data = array_values(data, name)
    elif data.dtype.kind not in "fiub":
        raise ValueError(f"{name} must hold real numbers; got {data.dtype}")
    elif not is_sparse:
        data = with_known_shape(data)
    if data.ndim not in (1, 2):
        raise ValueError(
            f"{name} must have subjects in rows and measurements in columns, "
            f"but it has {data.ndim} dimensions"
        )
    if 0 in data.shape:
        raise ValueError(f"{name} is empty: its shape is {data.shape}")
    if data.ndim == 1:
        data = data.reshape(-1, 1) if is_sparse else data[:, None]
    return _checked_csr(data, name) if is_sparse else data


def _map_file(path: str | os.PathLike[str], name: str) -> Any:
    if not os.fspath(path).lower().endswith(".npy"):
        raise ValueError(
            f"{name} must be an array, a DataFrame or the path of a .npy file; got "
            f"{os.fspath(path)!r}. Read other files with pandas, or use `fastclq compare`"
        )
    try:
        return np.lib.format.open_memmap(path, "r")
    except ValueError as error:
        raise ValueError(f"{name} is not a whole .npy file of numbers: {error}") from None


def _checked_csr(matrix: Any, name: str) -> Any:
    """The kernels trust the indices, so they are checked here. CSR input shares its memory."""
    from scipy.sparse import csr_array

    rows = csr_array(matrix)
    try:
        rows.check_format(full_check=True)
    except ValueError as error:
        raise ValueError(f"{name} is not a valid sparse matrix: {error}") from None
    if np.isnan(rows.data.max(initial=0)) and not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()  # or a missing cell that is stored twice would be filled twice
    rows.data, rows.indices, rows.indptr = (
        np.require(part, requirements=["C", "A"]) for part in (rows.data, rows.indices, rows.indptr)
    )
    return rows


def frame_values(frame: pd.DataFrame, name: str) -> Any:
    dtypes = set(frame.dtypes.to_numpy())
    if all(isinstance(dtype, np.dtype) and dtype.kind in "fiu" for dtype in dtypes):
        return frame.to_numpy()
    if all(getattr(dtype, "fill_value", None) == 0 for dtype in dtypes):
        return cast(Any, frame.sparse).to_coo()
    if not any(dtype.kind in "cmM" for dtype in dtypes):
        with suppress(TypeError, ValueError):
            return frame.to_numpy(np.float64, na_value=np.nan)
    # Slower, but it finds the column at fault, and reads pandas.NA among Python objects.
    return np.array([_column_values(column, name) for _, column in frame.items()]).T


def _column_values(column: pd.Series, name: str) -> Any:
    if column.dtype.kind in "cmM":
        raise ValueError(f"{name} column {column.name!r} holds {column.dtype}, not real numbers")
    try:
        return column.to_numpy(np.float64, na_value=np.nan)
    except (TypeError, ValueError):
        subject, cell = next(item for item in column.dropna().items() if _is_text(item[1]))
        raise ValueError(
            f"{name} has text in column {column.name!r}: {cell!r} for subject {subject!r}. "
            "Correct the cell, or drop the column if it is not a measurement"
        ) from None


def array_values(data: Any, name: str) -> Any:
    try:
        array = data if isinstance(data, np.memmap) else np.asarray(data)
    except ValueError:
        raise ValueError(f"{name} has rows of different lengths") from None
    if array.dtype.kind == "O" and array.ndim > 0 and "pandas" in sys.modules:
        array = np.where(sys.modules["pandas"].isna(array), np.nan, array)
    if array.dtype.kind in "OUS" and array.ndim > 0:
        try:
            array = array.astype(np.float64)
        except (TypeError, ValueError):
            place, cell = next(item for item in np.ndenumerate(array) if _is_text(item[1]))
            raise ValueError(
                f"{name} has text where a number belongs: {str(cell)!r} at {list(place)}"
            ) from None
    if array.dtype.kind not in "fiub":
        found = array.dtype if array.ndim else type(data).__name__
        raise ValueError(f"{name} must be an array or DataFrame of real numbers; got {found}")
    if np.ma.isMaskedArray(data) and data.mask.any():
        return np.where(data.mask, np.nan, array)
    return array


def _is_text(cell: Any) -> bool:
    try:
        float("nan" if cell is None else cell)
    except (TypeError, ValueError):
        return True
    return False
