"""Find the samples that are most like a few, block by block, so that nothing is n by n."""

import numpy as np

from .._base.progress import progress
from .._base.threads import map_threads
from .._data.view import Floats
from ._rows import keep_highest
from .link import Link
from .profiles import Rows, Singles

QUERIES, CANDIDATES = 128, 4096  # a block of scores this size stays in the cache
ROUND = 16  # blocks of queries between two updates of the progress bar


def nearest(
    queries: Singles, own: Rows, candidates: Singles, offsets: Singles, count: int, workers: int
) -> tuple[Singles, Rows]:
    """The highest of `queries @ candidates.T + offsets` in each row, and their columns.

    A row's `own` column is passed over, and stands in where too few offsets are finite.
    """
    highest = np.full((len(queries), count), -np.inf, np.float32)
    places = np.repeat(own[:, None], count, axis=1)

    def search(start: int) -> None:
        rows = slice(start, start + QUERIES)
        for first in range(0, len(candidates), CANDIDATES):
            columns = slice(first, first + CANDIDATES)
            scores = queries[rows] @ candidates[columns].T
            inside = np.flatnonzero(own[rows] // CANDIDATES == first // CANDIDATES)
            scores[inside, own[rows][inside] - first] = -np.inf
            keep_highest(scores, offsets[columns], first, highest[rows], places[rows])

    starts = range(0, len(queries), QUERIES)
    for k in progress(range(0, len(starts), ROUND), "Searching for partners"):
        map_threads(search, starts[k : k + ROUND], workers)
    return highest, places


def shortlist(
    link: Link, rows: Rows, among: Rows | slice, bonus: Floats, count: int, workers: int
) -> Rows:
    """For each of these subjects' two samples, the others whose samples fit it best.

    It ranks by the score under normal noise, which is one product of matrices, plus a bonus.
    """
    subjects, found = np.arange(len(bonus))[among], []
    for view, other in (0, 1), (1, 0):
        pull = link.variates[view][rows] * (link.correlations * link.precisions)
        queries = np.empty((len(rows), link.sides[other].scores.shape[1]), np.float32)
        for fold, weights in enumerate(link.maps[other].weights):
            chosen = rows % link.folds == fold
            queries[chosen] = pull[chosen] @ weights.T
        side, lengths = link.sides[other], link.variates[other][among] ** 2 @ (link.precisions - 1)
        offsets = np.where(side.has[among], bonus[among] - lengths / 2, -np.inf).astype(np.float32)
        own = np.searchsorted(subjects, rows)
        found.append(
            subjects[nearest(queries, own, side.scores[among], offsets, count, workers)[1]]
        )
    return np.hstack(found)
