"""Test whether two clusterings are unrelated.

Each view is clustered alone, so under the null hypothesis every table with the same margins arises
as by a random permutation.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data.view import Floats

DRAWS = 1999
BEYOND_DRAWS = 1e-6  # below this, no draw would reach the table, and the large-sample law speaks


def independence_pvalue(table: NDArray[np.intp], seed: int) -> float:
    """Of the likelihood ratio statistic G."""
    table = table[table.any(axis=1)][:, table.any(axis=0)]
    if min(table.shape) < 2:
        return 1.0
    if (tail := large_sample_pvalue(table)) < BEYOND_DRAWS:
        return tail

    from scipy.stats import random_table

    margins = sorted(sorted(table.sum(axis=k)) for k in (0, 1))  # in no order of the views
    found = _entropy(table).sum()
    drawn = random_table(*margins).rvs(DRAWS, random_state=np.random.default_rng(seed))
    reached = np.count_nonzero(_entropy(drawn).sum(axis=(1, 2)) >= found * (1 - 1e-12))
    return float(reached + 1) / (DRAWS + 1)


def large_sample_pvalue(table: NDArray[np.intp]) -> float:
    """By chi-square, erring on the high side."""
    rows, columns = table.sum(axis=1), table.sum(axis=0)
    margins = _entropy(rows).sum() + _entropy(columns).sum() - _entropy(rows.sum())
    statistic = 2 * (_entropy(table).sum() - margins)
    # In sparse tables G runs up to a fifth above chi-square, whose cube root is close to normal.
    degrees = (len(rows) - 1) * (len(columns) - 1)
    variance = 2 / (9 * degrees)
    z = (np.cbrt(statistic / degrees / 1.2) - 1 + variance) / math.sqrt(variance)
    return math.erfc(z / math.sqrt(2)) / 2


def _entropy(counts: NDArray[Any]) -> Floats:
    return counts * np.log(np.maximum(counts, 1))
