"""All that is done to a block of rows, which is a float array or, if wide and sparse, CSR."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _dense, _gaps, _sparse

Floats = NDArray[np.float64]

NARROW = 256  # a block of sparse rows with up to this many columns is read as an array


@dataclass(frozen=True)
class Deferred:
    """`function` of a mapped file's rows, applied to those that are read."""

    matrix: Any  # or another of these
    function: Callable[[Any], Any]

    @property
    def shape(self) -> tuple[int, ...]:
        return self.matrix.shape

    def __getitem__(self, rows: Any) -> NDArray[Any]:
        return self.function(readable(self.matrix[rows]))


def readable(block: NDArray[Any]) -> NDArray[Any]:
    """The block itself if it is native float32 or float64, otherwise a float64 copy."""
    if block.dtype in (np.float64, np.float32) and block.flags.aligned:
        return block
    return block.astype(np.float64)


def dense(block: Any) -> Floats:
    """A float64 copy, as an array."""
    return np.array(block if isinstance(block, np.ndarray) else block.toarray(), np.float64)


def row_cells(matrix: Any) -> int:
    """What a row counts for in a block. Sparse blocks are larger, as each costs more to set up."""
    n, p = matrix.shape
    if isinstance(matrix, np.ndarray | Deferred) or p <= NARROW:
        return int(p)
    return int(matrix.nnz // (4 * n) + 1)


def read_rows(matrix: Any, rows: slice, fill: Floats | None = None) -> Any:
    """A block, sharing the matrix's memory where it can, with `fill` in its missing cells."""
    if isinstance(matrix, np.ndarray | Deferred):
        block = readable(matrix[rows])
    else:
        block = sparse_rows(matrix, rows)
        if matrix.shape[1] <= NARROW:
            block = block.toarray()
    return block if fill is None else filled(block, fill)


def take_rows(matrix: Any, rows: slice | NDArray[np.intp]) -> Any:
    """`matrix[rows]`, for rows that are within the matrix and not negative."""
    if isinstance(rows, slice) or type(matrix) is not np.ndarray or matrix.flags.c_contiguous:
        return matrix[rows]
    native = matrix.dtype == np.float64 and matrix.flags.aligned
    return _dense.take_rows(matrix, rows) if native else matrix[rows]


def sparse_rows(matrix: Any, rows: slice) -> Any:
    start, stop, _ = rows.indices(matrix.shape[0])
    starts = matrix.indptr[start : stop + 1]
    cells = slice(starts[0], starts[-1])
    values = readable(matrix.data[cells])
    return _csr(values, matrix.indices[cells], starts - starts[0], matrix.shape[1])


def filled(block: Any, fill: Floats) -> Any:
    """A float64 copy with each column's `fill` in its missing cells."""
    if not isinstance(block, np.ndarray):
        return each_cell(block, lambda cells, j: np.where(np.isnan(cells), fill[j], cells))
    out = np.empty_like(block, np.float64, subok=False)
    if out.size:
        _gaps.blend(readable(block), np.ascontiguousarray(fill, np.float64), out)
    return out


def gap_sums(block: Any, weights: Floats) -> Floats:
    """`back_project` of the cells that are present, and of ones in place of those missing."""
    if isinstance(block, np.ndarray):
        return _gaps.gap_sums(readable(block), weights)
    parts = filled(block, np.zeros(block.shape[1])), _marks(block)
    return np.array([back_project(part, weights) for part in parts])


def over_gaps(block: Any, values: Floats) -> Floats:
    """For each row, the sum of `values` over the columns in which its cell is missing."""
    if isinstance(block, np.ndarray):
        return _gaps.gap_sums(readable(block).T, values)[1]
    return project(_marks(block), values)


def _marks(block: Any) -> Any:
    return each_cell(block, lambda cells, _: np.isnan(cells).astype(float))


def each_cell(block: Any, function: Callable[[Any, Any], Any]) -> Any:
    """`function(cells, their columns)`, which must turn 0 into 0, as a block of the same kind."""
    if isinstance(block, np.ndarray):
        return function(block, slice(None))
    return _csr(function(block.data, block.indices), block.indices, block.indptr, block.shape[1])


def stored(block: Any) -> NDArray[Any]:
    """The cells that are stored. Any others are zero."""
    return block if isinstance(block, np.ndarray) else block.data


def count_cells(block: Any, marks: NDArray[np.bool_], axis: int) -> NDArray[np.intp]:
    """How many of the `stored` cells are marked, in each column (axis 0) or row (axis 1)."""
    if isinstance(block, np.ndarray):
        return np.count_nonzero(marks, axis=axis)
    if axis == 0:
        return np.bincount(block.indices[marks], minlength=block.shape[1])
    return np.diff(np.searchsorted(np.flatnonzero(marks), block.indptr))


def without_repeats(matrix: Any) -> Any:
    """A sparse matrix may store a cell in parts, which only a linear function can take singly."""
    if getattr(matrix, "has_canonical_format", True):
        return matrix
    matrix = matrix.astype(np.promote_types(matrix.dtype, np.float32))
    matrix.sum_duplicates()
    return matrix


def missing_cells(block: Any) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Their rows and their columns."""
    marks = each_cell(block, lambda cells, _: np.isnan(cells))
    if not isinstance(marks, np.ndarray):
        return marks.nonzero()
    # In two dimensions, NumPy's nonzero is ten times slower.
    if marks.flags.f_contiguous:
        return np.divmod(np.flatnonzero(marks.T), len(marks))[::-1]
    return np.divmod(np.flatnonzero(marks), marks.shape[1])


def stack(blocks: Sequence[Any]) -> Any:
    if len(blocks) == 1:
        return blocks[0]
    if isinstance(blocks[0], np.ndarray):
        return np.concatenate(blocks)
    from scipy.sparse import vstack

    return vstack(blocks, "csr")


def project(block: Any, weights: Floats, offset: float = 0.0) -> Floats:
    """`block @ weights - offset`."""
    if isinstance(block, np.ndarray):
        return _dense.project(block, weights, offset)
    scores = np.full(block.shape[0], -offset, float)
    _sparse.sparse_products(block.data, block.indices, block.indptr, weights, scores, None)
    return scores


def back_project(block: Any, scores: Floats) -> Floats:
    """`block.T @ scores`."""
    if isinstance(block, np.ndarray):
        return _dense.back_project(block, scores)
    back = np.zeros(block.shape[1])
    _sparse.sparse_products(block.data, block.indices, block.indptr, None, scores.copy(), back)
    return back


def project_and_back(block: Any, weights: Floats, offset: float) -> Floats:
    """`back_project` of `project`, then the latter's sum."""
    if isinstance(block, np.ndarray):
        return _dense.project_and_back(block, weights, offset)
    scores, back = np.full(block.shape[0], -offset, float), np.zeros(block.shape[1])
    _sparse.sparse_products(block.data, block.indices, block.indptr, weights, scores, back)
    return np.append(back, scores.sum())


def project_many(block: Any, weights: Floats, offsets: Floats) -> Floats:
    """A row of scores for each row of `weights`."""
    if isinstance(block, np.ndarray):
        scores = weights @ block.T
        scores -= offsets[:, None]
        return scores
    parts = block.data, block.indices, block.indptr
    return _sparse.sparse_many_products(*parts, weights, offsets, False)[0]


def project_many_and_back(block: Any, weights: Floats, offsets: Floats) -> Floats:
    """`project_and_back` for each row of `weights`."""
    if isinstance(block, np.ndarray):
        block = block.astype(np.float64, copy=False)
        scores = project_many(block, weights, offsets)
        back = scores @ block
    else:
        parts = block.data, block.indices, block.indptr
        scores, back = _sparse.sparse_many_products(*parts, weights, offsets, True)
    return np.column_stack([back, scores.sum(axis=1)])


def column_powers(block: Any, shift: Floats, *, higher: bool = False) -> Floats:
    """Each column's sums of the powers 1 and 2 about `shift`, or with `higher` of 3 and 4."""
    if not isinstance(block, np.ndarray):
        sums = _sparse.sparse_powers(block.data, block.indices, block.indptr, shift, higher)
        zeros = (block.shape[0] - sums[0]) * -shift * (shift * shift if higher else 1)
        return sums[1:] + np.stack([zeros, zeros * -shift])
    return _dense.column_powers(block, shift, higher)


def _csr(values: NDArray[Any], columns: NDArray[Any], starts: NDArray[Any], width: int) -> Any:
    from scipy.sparse import csr_array

    # Given to the constructor, slices of a larger matrix's arrays would be copied.
    block: Any = csr_array((len(starts) - 1, width))
    block.data, block.indices, block.indptr = values, columns, starts
    return block
