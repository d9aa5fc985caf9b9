"""One view's matrix, read block by block."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ._threads import map_threads

if TYPE_CHECKING:
    import pandas as pd

Floats = NDArray[np.float64]
Result = TypeVar("Result")

BLOCK_CELLS = 2**19


@dataclass(frozen=True)
class View:
    """A matrix with subjects in rows. Everything that reads it does so through `map`."""

    name: str
    matrix: Any
    workers: int = 1
    ids: pd.Index | None = None
    columns: pd.Index | None = None
    fill: Floats | None = None  # what each column's missing cells are read as

    @property
    def n(self) -> int:
        return self.matrix.shape[0]

    @property
    def p(self) -> int:
        return self.matrix.shape[1]

    def map(self, function: Callable[[Any, slice], Result]) -> list[Result]:
        """`function(block, rows)` for each block of rows, in order, as the kernels can read it."""
        return map_threads(
            lambda rows: function(self._read(rows), rows), row_blocks(self.n, self.p), self.workers
        )

    def total(self, function: Callable[[Any, slice], Floats]) -> Floats:
        """The sum of `map`'s results."""
        parts = self.map(function)
        return sum(parts[1:], parts[0])

    def first_row(self) -> Floats:
        return self._read(slice(0, 1))[0].astype(np.float64)

    def filled(self, fill: Floats) -> View:
        """The view with `fill` in its missing cells: a copy, unless the matrix is on disk."""
        view = replace(self, fill=fill)
        if isinstance(self.matrix, np.memmap):
            return view
        return replace(self, matrix=view._read(slice(None)))

    def _read(self, rows: slice) -> NDArray[Any]:
        block = readable(self.matrix[rows])
        return block if self.fill is None else np.where(np.isnan(block), self.fill, block)


def row_blocks(n: int, p: int) -> list[slice]:
    """Cut n rows of p cells into blocks. The cut depends on nothing else, so results repeat."""
    count = -(-n // max(BLOCK_CELLS // p, 64))
    size = -(-n // count)
    return [slice(start, min(start + size, n)) for start in range(0, n, size)]


def readable(block: NDArray[Any]) -> NDArray[Any]:
    """The block itself if it is native float32 or float64, otherwise a float64 copy."""
    if block.dtype in (np.float64, np.float32) and block.flags.aligned:
        return block
    return block.astype(np.float64)
