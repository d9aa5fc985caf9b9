"""Run a function on Dask arrays' chunks of rows, where they live."""

import operator
import sys
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

MERGED_AT_ONCE = 8


def is_dask(matrix: Any) -> bool:
    module = sys.modules.get("dask.array")
    return module is not None and isinstance(matrix, module.Array)


def with_known_shape(matrix: Any) -> Any:
    """Filtering leaves the sizes of the chunks unknown until they are computed."""
    return matrix if matrix.size == matrix.size else matrix.copy().compute_chunk_sizes()


def map_chunks(
    function: Callable[[Sequence[Any], int], Any], matrices: Sequence[Any], add: bool
) -> Any:
    """`function(chunks, first row)` for the same rows of each matrix, as a list or added up.

    The widest Dask array keeps its chunks of rows, so that the least data move. Only the results
    come back, and no scheduler is chosen here.
    """
    from dask import compute, delayed

    widest = max(filter(is_dask, matrices), key=lambda matrix: matrix.shape[1])
    sizes = tuple(filter(None, widest.chunks[0]))
    sources = [m.rechunk((sizes, -1)).to_delayed().ravel() if is_dask(m) else m for m in matrices]
    shared = delayed(function, traverse=False)  # one copy a worker, not one a chunk
    tasks, start = [], 0
    for k, size in enumerate(sizes):
        chunks = [
            source[k] if is_dask(matrix) else matrix[start : start + size]
            for matrix, source in zip(matrices, sources, strict=True)
        ]
        tasks.append(delayed(operator.call)(shared, chunks, start))
        start += size
    merge = delayed(partial(reduce, operator.add))
    while add and len(tasks) > 1:
        tasks = [merge(tasks[k : k + MERGED_AT_ONCE]) for k in range(0, len(tasks), MERGED_AT_ONCE)]
    results = compute(*tasks)
    return results[0] if add else [each for result in results for each in result]
