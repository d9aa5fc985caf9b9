"""One view's matrix, read block by block: in memory, on disk or on a Dask cluster."""

from __future__ import annotations

import copy
import itertools
import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from .._base.progress import progress
from .._base.threads import map_threads
from . import _gaps
from .blocks import (
    Deferred,
    dense,
    project,
    read_rows,
    row_cells,
    sparse_rows,
    stack,
    stored,
    take_rows,
    without_repeats,
)
from .blocks import Floats as Floats
from .dask import is_dask, map_chunks, map_rows
from .matrices import as_matrix

if TYPE_CHECKING:
    import pandas as pd

Result = TypeVar("Result")

BLOCK_CELLS = 2**19
ROUND_BLOCKS = 64  # the blocks whose results are held at once while they are added up


@dataclass(frozen=True)
class View:
    """A matrix with subjects in rows. `map_blocks` passes over it, wherever it lies."""

    name: str
    matrix: Any = field(repr=False)
    workers: int = 1
    ids: pd.Index | None = None
    columns: pd.Index | None = None
    fill: Floats | None = None  # what each column's missing cells are read as
    categories: list[Any] | None = None  # if it is a clustering: what its one column's codes mean

    @property
    def n(self) -> int:
        return self.matrix.shape[0]

    @property
    def p(self) -> int:
        return self.matrix.shape[1]

    def map(self, function: Callable[[Any, slice], Result]) -> list[Result]:
        """`function(block, rows)` for each block of rows, in order."""
        return map_blocks(function, [self])

    def total(self, function: Callable[..., Result], *others: View) -> Result:
        """The sum of `function(block, *the others' blocks, rows)`."""
        return map_blocks(function, [self, *others], add=True)

    def gathered(self, rows: slice | NDArray[np.intp]) -> View:
        """These rows, in memory and as sparse as they are. Only a slice may share its memory."""
        if not is_dask(self.matrix):
            matrix = read_rows(take_rows(self.matrix, rows), slice(None), self.fill)
        elif isinstance(rows, slice):
            matrix = as_matrix(self.matrix[rows].compute(), self.name)
            matrix = read_rows(matrix, slice(None), self.fill)
        else:
            matrix = self.map_among(lambda block: block, rows)
        return View(self.name, matrix, self.workers, columns=self.columns)

    def map_among(self, function: Callable[[Any], Any], rows: NDArray[np.intp]) -> Any:
        """The rows that `function` makes of these, in their order, from one pass over the view."""
        wanted, order = np.unique(rows, return_inverse=True)

        def among(block: Any, span: slice) -> Any:
            first, last = wanted.searchsorted([span.start, span.stop])
            whole = last - first == block.shape[0]
            return function(block if whole else block[wanted[first:last] - span.start])

        return stack(self.map(among))[order]

    def few_rows(self, rows: slice | NDArray[np.intp]) -> Floats:
        """A copy of them, as an array."""
        return dense(self.gathered(rows).matrix)

    def first_row(self) -> Floats:
        return self.few_rows(slice(1))[0]

    def scores(self, weights: Floats, offset: float) -> Floats:
        """`matrix @ weights - offset`."""
        parts = self.map(lambda block, _: project(block, weights, offset))
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def projected(self, weights: Floats, offset: float) -> View:
        """The `scores` as a view of one column. On Dask they stay where they are computed."""
        name, fill = self.name, self.fill

        def column(chunk: Any) -> Floats:
            return View(name, as_matrix(chunk, name), fill=fill).scores(weights, offset)[:, None]

        if is_dask(self.matrix):
            return View(name, map_rows(self.matrix, column, 1), self.workers, self.ids)
        return View(name, self.scores(weights, offset)[:, None], self.workers, self.ids)

    def without_repeats(self) -> View:
        """The view with each cell stored once."""
        if is_dask(self.matrix):
            return replace(self, matrix=map_rows(self.matrix, without_repeats, self.p))
        return replace(self, matrix=without_repeats(self.matrix))

    def transformed(self, function: Callable[[Any], Any]) -> View:
        """`function` of each block, which must keep zeros and give float32.

        What is in memory is computed once, and the rest whenever it is read.
        """
        matrix = self.matrix
        if is_dask(matrix):
            matrix = map_rows(matrix, partial(_transformed_chunk, self.name, function), self.p)
        elif isinstance(matrix, np.memmap | Deferred):
            matrix = Deferred(matrix, function)
        elif isinstance(matrix, np.ndarray):
            matrix = np.empty_like(matrix, np.float32)
            self.map(lambda block, rows: np.copyto(matrix[rows], function(block)))
        else:
            matrix, starts = copy.copy(matrix), matrix.indptr
            matrix.data = np.empty(matrix.nnz, np.float32)

            def fill_in(rows: slice) -> None:
                values = stored(function(sparse_rows(self.matrix, rows)))
                matrix.data[starts[rows.start] : starts[rows.stop]] = values

            map_threads(fill_in, row_blocks(self.n, row_cells(matrix)), self.workers)
        return replace(self, matrix=matrix)

    def recoded(self, function: Callable[[Floats], Floats]) -> View:
        """`function` of the cells as an array, for a view of few columns. Computed as above."""
        if is_dask(self.matrix):
            recode = partial(_recoded_chunk, self.name, function)
            return replace(self, matrix=map_rows(self.matrix, recode, self.p))
        if isinstance(self.matrix, np.memmap):
            return replace(self, matrix=Deferred(self.matrix, function))
        return replace(self, matrix=function(self.few_rows(slice(None))))

    def filled(self, fill: Floats) -> View:
        """The view with `fill` in its missing cells. Only an array in memory is copied for it."""
        if type(self.matrix) is np.ndarray:
            whole = np.empty_like(self.matrix, np.float64)
            self.map(lambda block, rows: _gaps.blend(block, fill, whole[rows]))
            return replace(self, matrix=whole)
        return replace(self, fill=fill)


def map_blocks(function: Callable[..., Any], views: Sequence[View], *, add: bool = False) -> Any:
    """`function(*blocks, rows)` for the same rows of each view: a list in order, or their sum.

    On Dask the function runs in other processes. It must return its result, and hold on to
    nothing large, such as a view.
    """
    matrices, fills = [view.matrix for view in views], [view.fill for view in views]
    if any(map(is_dask, matrices)):
        names = [view.name for view in views]
        return map_chunks(partial(_map_chunk, function, names, fills, add), matrices, add)
    return _map_local(function, matrices, fills, add, 0, views[0].workers)


def row_blocks(n: int, p: int) -> list[slice]:
    """Cut n rows of p cells into blocks. The cut depends on nothing else, so results repeat."""
    count = -(-n // max(BLOCK_CELLS // p, 64))
    size = -(-n // count)
    return [slice(start, min(start + size, n)) for start in range(0, n, size)]


def _transformed_chunk(name: str, function: Callable[[Any], Any], chunk: Any) -> Any:
    if isinstance(chunk, np.ndarray):
        return View(name, np.asarray(chunk)).transformed(function).matrix
    return type(chunk)(View(name, as_matrix(chunk, name)).transformed(function).matrix)


def _recoded_chunk(name: str, function: Callable[[Floats], Floats], chunk: Any) -> Floats:
    return function(dense(as_matrix(chunk, name)))


def _map_chunk(
    function: Callable[..., Any],
    names: Sequence[str],
    fills: Sequence[Floats | None],
    add: bool,
    chunks: Sequence[Any],
    start: int,
) -> Any:
    return _map_local(function, list(map(as_matrix, chunks, names)), fills, add, start, None)


def _map_local(
    function: Callable[..., Any],
    matrices: Sequence[Any],
    fills: Sequence[Floats | None],
    add: bool,
    start: int,
    workers: int | None,
) -> Any:
    """The matrices' first row is the views' row `start`. In a Dask task, `workers` is None."""

    def visit(rows: slice) -> Any:
        blocks = [read_rows(m, rows, fill) for m, fill in zip(matrices, fills, strict=True)]
        return function(*blocks, slice(start + rows.start, start + rows.stop))

    blocks = row_blocks(matrices[0].shape[0], max(map(row_cells, matrices)))
    results: Iterable[Any]
    if workers is None or len(blocks) == 1:
        results = map(visit, blocks)
    else:
        step = max(ROUND_BLOCKS, 8 * workers)
        rounds: Iterable[int] = range(0, len(blocks), step)
        if len(blocks) > step:
            rounds = progress(rounds, "Passing over the data")
        results = itertools.chain.from_iterable(
            map_threads(visit, blocks[k : k + step], workers) for k in rounds
        )
    return reduce(operator.add, results) if add else list(results)
