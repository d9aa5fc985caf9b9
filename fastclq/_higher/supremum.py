"""Spread the search for a supremum over t across blocks of keys and threads."""

import math
import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _kernels
from .._base.threads import map_threads
from .._data.blocks import readable
from .._data.view import Floats, row_blocks

Pass = Callable[[Callable[[Any], None]], object]  # calls its argument on each block of keys
# For each rule of a plan, the supremum and the key at it: (-inf, inf) if no rank counts.
Found = list[tuple[float, float]]

REFINED_AT_ONCE = 2**16  # the keys in a thread's task


def search_passes(plan: _kernels.Plan, first: Pass, second: Pass, workers: int) -> Found:
    """Search keys that can be read twice. A bad key raises FloatingPointError."""
    search = _kernels.BlockSearch(plan)
    tallies: dict[int, Any] = defaultdict(search.new_counts)
    first(lambda block: search.count(block, tallies[threading.get_ident()]))
    ranges = search.choose(tallies.values(), REFINED_AT_ONCE)
    second(search.keep)
    search.refine_ends()
    map_threads(search.refine, ranges, workers)
    return search.found


def search_blocks(plan: _kernels.Plan, blocks: Sequence[NDArray[Any]], workers: int) -> Found:
    """Search the keys held in these one-column arrays."""
    if len(blocks) == 1:
        return plan.run(readable(blocks[0]))

    def each(function: Callable[[Any], None]) -> None:
        map_threads(lambda block: function(readable(block)), blocks, workers)

    return search_passes(plan, each, each, workers)


def search_vector(plan: _kernels.Plan, keys: NDArray[Any], workers: int) -> Found:
    return search_blocks(plan, [keys[rows, None] for rows in row_blocks(keys.size, 1)], workers)


def search_set(plan: _kernels.Plan, pvalues: NDArray[Any], workers: int) -> Sequence[float]:
    """The statistic and threshold of one set of p-values."""
    if pvalues.size > _kernels.MOST_SORTED:
        return search_vector(plan, pvalues, workers)[0]
    return _search_short_sets(plan, pvalues[None]).ravel().tolist()


def search_sets(plan: _kernels.Plan, pvalues: NDArray[Any], workers: int) -> Floats:
    """The statistics and thresholds of the sets along the last axis."""
    sets = pvalues.reshape(-1, pvalues.shape[-1])
    count, n = sets.shape

    def search(group: NDArray[Any]) -> Floats:
        if n <= _kernels.MOST_SORTED:
            return _search_short_sets(plan, group)
        return np.transpose([search_set(plan, one, workers) for one in group])

    step = max(REFINED_AT_ONCE // n, 1)
    groups = [sets[start : start + step] for start in range(0, count, step)]
    # A set of several blocks has the threads to itself.
    found = map_threads(search, groups, workers if len(row_blocks(n, 1)) == 1 else 1)
    return np.hstack(found).reshape(2, *pvalues.shape[:-1])


def _search_short_sets(plan: _kernels.Plan, sets: NDArray[Any]) -> Floats:
    ordered = readable(sets).copy()
    ordered.sort()
    return _kernels.search_sorted_sets(plan, ordered.astype(np.float64, copy=False))


def hc_of_log_odds(
    log_odds: Floats,
    *,
    two_sided: bool,
    root_denominator: bool = False,
    limits: tuple[float, float] = (-math.inf, math.inf),
) -> float:
    """The HC statistic of p-values given as log p - log(1 - p), which keeps both tails accurate.

    Only p-values whose log odds lie within `limits` give terms. `root_denominator` divides by
    sqrt(p) alone, as (51)-(52) do.
    """
    plan = _kernels.Plan.for_log_odds(log_odds.size, two_sided, root_denominator, *limits)
    return search_vector(plan, log_odds, 1)[0][0]
