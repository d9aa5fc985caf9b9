"""The distribution of one view's scores."""

import numpy as np
from numpy.typing import NDArray

from .._base.threads import map_threads
from .._data.view import Floats, row_blocks
from . import _bins

BINS = 2**14
OUTER = 0.02  # of the scores at either end, which may be outliers
REACH = 8  # times the span of the others: outliers beyond it go in the end bins
MOST_ZOOMS = 8
POINT_MASS = 0.1  # of the scores
MOST_STEPS = 1000  # distinct values that may be those of a count or a rounded scale


class Histogram(_bins.Distribution):
    """Scores in fine bins. Everything learned from it is the same for any order of subjects."""

    def __init__(
        self, knots: Floats, below: Floats, codes: NDArray[np.uint16], low: float, width: float
    ) -> None:
        super().__init__(knots, below)
        self.codes, self.low, self.width = codes, low, width  # each subject's bin, and the bins

    def coarse(self) -> tuple[Floats, Floats]:
        """The mean score and the share of subjects in each of a few hundred wider bins."""
        places, counts = (self.knots[::2] + self.knots[1::2]) / 2, np.diff(self.below)[::2]
        wider = ((places - places[0]) * (511 / (places[-1] - places[0] or 1))).astype(np.intp)
        totals, sums = np.bincount(wider, counts), np.bincount(wider, counts * places)
        return sums[totals > 0] / totals[totals > 0], totals[totals > 0] / self.n

    def bin_of_code(self, edges: Floats, step: int) -> NDArray[np.intc]:
        """Which of the wider bins between `edges` each fine bin falls in, times `step`."""
        bounds = np.ceil((edges - self.low) / self.width - 0.5).astype(np.intp)
        bounds = np.minimum(np.maximum(bounds, 0), BINS)
        bounds[0], bounds[-1] = 0, BINS
        wider = np.arange(0, step * (len(edges) - 1), step, dtype=np.intc)
        return wider.repeat(bounds[1:] - bounds[:-1])


def histogram(scores: Floats, workers: int = 1, *, about_zero: bool = False) -> Histogram:
    """Bin finite scores, zooming in until gross outliers no longer take up the range.

    `about_zero` keeps in range the far side of zero, where a rare cluster may lie.
    """
    low, high = float(scores.min()), float(scores.max())
    for _ in range(MOST_ZOOMS):
        counted = _count(scores, low, high, workers)
        outer = counted.n * OUTER - 0.25
        first, last = counted.score_at(outer), counted.score_at(counted.n - outer)
        if about_zero:
            first, last = min(first, -last), max(last, -first)
        reach = REACH * (last - first)
        if high - low < 4 * reach or reach < 1e-12 * (abs(first) + abs(last)):
            break
        low, high = max(low, first - reach), min(high, last + reach)
    return counted


def _count(scores: Floats, low: float, high: float, workers: int) -> Histogram:
    width = (high - low) / (BINS - 1) or 1.0
    low -= width / 2
    codes = np.empty(len(scores), np.uint16)
    parts = map_threads(
        lambda rows: _bins.count_scores(scores[rows], low, width, BINS, codes[rows]),
        row_blocks(len(scores), 1),
        workers,
    )
    knots, below, fullest = _bins.occupied_bins(sum(parts[1:], parts[0]))
    rounded = len(knots) < min(len(scores), 2 * MOST_STEPS)
    mass = max(POINT_MASS * len(scores), 4)
    if len(knots) > 2 and (rounded or fullest > mass):
        _widen_ties(knots, rounded, masses=np.diff(below)[::2] > mass)
    return Histogram(low + width * knots, below, codes, low, width)


def _widen_ties(knots: Floats, rounded: bool, masses: NDArray[np.bool_]) -> None:
    """Let tied values stand for a wider stretch.

    The gaps between counts or rounded values are no valleys, unless one is much wider than its
    neighbours. A point mass reaches towards the next value, as if it had some noise.
    """
    gaps = knots[2::2] - knots[1:-1:2]
    beside = np.maximum(np.r_[0, gaps[:-1]], np.r_[gaps[1:], 0])
    filled = np.minimum(gaps, 2 * beside * rounded) / 2
    reach = np.minimum(gaps / 2, (knots[-2] - knots[0]) / 16)
    down, up = np.maximum(filled, reach * masses[1:]), np.maximum(filled, reach * masses[:-1])
    knots[0::2] -= np.r_[up[0], down]
    knots[1::2] += np.r_[up, down[-1]]
