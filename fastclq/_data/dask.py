"""Run a function on Dask arrays' chunks of rows, where they live."""

import copy
import pickle
import sys
import uuid
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._base.extras import import_extra

MERGED_AT_ONCE = 8


class _Packed:
    """A function that travels as one string of bytes, so that the arrays in it arrive aligned.

    Dask would leave them wherever they lie in its message, and the kernels cannot read that.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    def __call__(self, *arguments: Any) -> Any:
        return self.function(*arguments)

    def __getstate__(self) -> bytes:
        return import_extra("cloudpickle", "dask").dumps(self.function)

    def __setstate__(self, state: bytes) -> None:
        self.function = pickle.loads(state)


def is_dask(matrix: Any) -> bool:
    module = sys.modules.get("dask.array")
    return module is not None and isinstance(matrix, module.Array)


def with_known_shape(matrix: Any) -> Any:
    """The array in chunks of whole rows and known sizes, any sparse ones as CSR."""
    if np.isnan(matrix.size):  # as filtering leaves it
        matrix = matrix.copy().compute_chunk_sizes()
    if matrix.ndim != 2 or matrix.size == 0:
        return matrix
    return matrix.map_blocks(_sliceable, meta=np.empty((0, 0), matrix.dtype)).rechunk({1: -1})


def _sliceable(chunk: Any) -> Any:
    if not hasattr(chunk, "tocsr"):
        return chunk
    from scipy.sparse import csr_matrix

    return csr_matrix(chunk.tocsr())


def map_rows(matrix: Any, function: Callable[[Any], Any], width: int) -> Any:
    """The Dask array of `width` columns that `function` makes of each chunk of whole rows."""
    sizes = _row_chunks(matrix)
    return matrix.rechunk((sizes, -1)).map_blocks(
        _Packed(function),
        chunks=(sizes, (width,)),
        meta=np.empty((0, 0)),
        name=f"fastclq-{uuid.uuid4().hex}",
    )


def map_chunks(
    function: Callable[[Sequence[Any], int], Any], matrices: Sequence[Any], add: bool
) -> Any:
    """`function(chunks, first row)` for the same rows of each matrix, as a list or added up.

    The widest Dask array keeps its chunks of rows, so that the least data move. Only the results
    come back, and no scheduler is chosen here.
    """
    import dask.array as da

    sizes = _row_chunks(max(filter(is_dask, matrices), key=lambda matrix: matrix.shape[1]))
    arrays = [
        m.rechunk((sizes, -1))
        if is_dask(m)
        else da.from_array(m, (sizes, -1), False, asarray=False)
        for m in matrices
    ]
    # In a chunk of its own, the function is sent once to a worker, not once for each task.
    shared = da.from_array(_boxed(_Packed(function)), 1, False)
    starts = da.from_array(np.cumsum([0, *sizes[:-1]])[:, None], 1, False)
    boxes = da.map_blocks(_call, shared, starts, *arrays, chunks=starts.chunks, meta=_boxed(0)[:0])
    if add:
        boxes = boxes.sum(axis=0, keepdims=True, split_every=MERGED_AT_ONCE)
    with warnings.catch_warnings():
        # A number a subject, computed here, is sent with the tasks so that it survives a worker.
        warnings.filterwarnings("ignore", "Sending large graph")
        results = copy.deepcopy(boxes.compute()[:, 0])  # aligns them; see _Packed
    return results[0] if add else [each for result in results for each in result]


def _call(function: NDArray[np.object_], start: NDArray[np.intp], *chunks: Any) -> Any:
    return _boxed(function.item()(chunks, start.item()))


def _boxed(value: object) -> NDArray[np.object_]:
    """Any object, as the one cell of a chunk."""
    box = np.empty((1, 1), object)
    box[0, 0] = value
    return box


def _row_chunks(matrix: Any) -> tuple[int, ...]:
    return tuple(filter(None, matrix.chunks[0]))
