"""Find the subjects that were entered more than once."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import blocks
from .categories import Groups
from .view import Floats, View

LEAST_REPEATED = 0.01  # of the rows: fewer change no answer, and are not worth a copy of the views
MOST_COPIES = 20  # on average; values that recur more often are the steps of a scale
LEAST_DISTINCT = 0.9  # of the distinct subjects, the share that each view alone tells apart


def distinct_rows(
    views: Sequence[View], groups: Sequence[Groups | None]
) -> tuple[NDArray[np.intp], NDArray[np.intp]] | None:
    """The first of each set of rows that are the same in all views and groups, and each row's set.

    None if there are next to no repeats, or if chance could tie rows, as it does counts: it would
    then tie many more of them in one view than in all.
    """
    n, keys, counts = views[0].n, [], []
    for view in sorted(views, key=lambda view: view.p):
        keys.append(_fingerprints(view))
        ordered = np.sort(keys[-1])
        counts.append(1 + np.count_nonzero(ordered[1:] != ordered[:-1]))
        if not n / MOST_COPIES <= counts[-1] <= (1 - LEAST_REPEATED) * n:
            return None
    keys += [each.codes.astype(np.float64) for each in groups if each is not None]
    _, firsts, sets = np.unique(np.array(keys), axis=1, return_index=True, return_inverse=True)
    if len(firsts) > (1 - LEAST_REPEATED) * n or min(counts) < LEAST_DISTINCT * len(firsts):
        return None
    order = np.argsort(firsts)
    return firsts[order], np.argsort(order)[sets.ravel()]


def _fingerprints(view: View) -> Floats:
    weights = np.sin(np.arange(1.0, view.p + 1)) + 2

    def of_block(block: Any, _: slice) -> Floats:
        sums = blocks.project(block, weights)
        if np.isnan(sums).any():
            sums = blocks.project(blocks.filled(block, np.zeros(len(weights))), weights)
        return sums

    return np.concatenate(view.map(of_block))
