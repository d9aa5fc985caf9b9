"""Run a function on Dask arrays' chunks of rows, where they live."""

import copy
import operator
import pickle
import sys
import uuid
import warnings
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np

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
    """Filtering leaves the sizes of the chunks unknown until they are computed."""
    return matrix.copy().compute_chunk_sizes() if np.isnan(matrix.size) else matrix


def column_of_chunks(matrix: Any, function: Callable[[Any], Any]) -> Any:
    """The Dask array of one float column that `function` makes of each chunk of whole rows."""
    sizes = _row_chunks(matrix)
    return matrix.rechunk((sizes, -1)).map_blocks(
        _Packed(function),
        chunks=(sizes, (1,)),
        meta=np.empty((0, 0)),
        name=f"scores-{uuid.uuid4().hex}",
    )


def map_chunks(
    function: Callable[[Sequence[Any], int], Any], matrices: Sequence[Any], add: bool
) -> Any:
    """`function(chunks, first row)` for the same rows of each matrix, as a list or added up.

    The widest Dask array keeps its chunks of rows, so that the least data move. Only the results
    come back, and no scheduler is chosen here.
    """
    from dask.array import Array, optimize
    from dask.base import get_scheduler
    from dask.highlevelgraph import HighLevelGraph

    sizes = _row_chunks(max(filter(is_dask, matrices), key=lambda matrix: matrix.shape[1]))
    matrices = [m.rechunk((sizes, -1)) if is_dask(m) else m for m in matrices]
    # The graph is written out, because `dask.delayed` takes longer to make a task than to run it.
    name = f"fastclq-{uuid.uuid4().hex}"
    graph: dict[Any, Any] = {(name, "function"): _Packed(function)}  # one copy a worker

    def task(*call: Any) -> tuple[str, int]:
        graph[key := (name, len(graph))] = call
        return key

    tasks, start = [], 0
    for k, size in enumerate(sizes):
        chunks = [(m.name, k, 0) if is_dask(m) else m[start : start + size] for m in matrices]
        tasks.append(task(operator.call, (name, "function"), chunks, start))
        start += size
    while add and len(tasks) > MERGED_AT_ONCE:
        groups = (tasks[k : k + MERGED_AT_ONCE] for k in range(0, len(tasks), MERGED_AT_ONCE))
        tasks = [task(_add_up, group) for group in groups]
    layers = HighLevelGraph.from_collections(name, graph, [*filter(is_dask, matrices)])
    run = get_scheduler(cls=Array)
    with warnings.catch_warnings():
        # A number a subject, computed here, is sent with the tasks so that it survives a worker.
        warnings.filterwarnings("ignore", "Sending large graph")
        results = copy.deepcopy(run(optimize(layers, tasks), tasks))  # aligns them; see _Packed
    return _add_up(results) if add else [each for result in results for each in result]


def _add_up(results: Sequence[Any]) -> Any:
    return reduce(operator.add, results)


def _row_chunks(matrix: Any) -> tuple[int, ...]:
    return tuple(filter(None, matrix.chunks[0]))
