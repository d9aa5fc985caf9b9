"""The distribution of one view's scores, and whether it shows two clusters."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._base.threads import map_threads
from .._data.view import Floats, row_blocks
from . import _bins

BINS = 2**14
# Windows' half widths, in 80ths of the span of the scores, each with a handicap:
# narrow windows fit in more places, so they find more dips by chance.
WINDOWS = {4: 0.7, 6: 0.3, 9: 0.0, 13: 0.0}


class Valley(NamedTuple):
    """The clearest dip between two peaks. A positive margin means that it is no fluke."""

    place: float
    margin: float  # in standard errors


class Cluster(NamedTuple):
    center: float
    spread: float


class Histogram(_bins.Distribution):
    """Scores in fine bins. Everything learned from it is the same for any order of subjects."""

    def __init__(
        self,
        knots: Floats,
        below: Floats,
        codes: NDArray[np.uint16],
        low: float,
        width: float,
        clipped: bool,
    ) -> None:
        super().__init__(knots, below)
        self.codes, self.low, self.width = codes, low, width  # each subject's bin, and the bins
        self.clipped = clipped  # whether outliers were put in the end bins

    def span(self, outer: float = 0.02) -> tuple[float, float]:
        """Where the scores begin and end, less this share at either end."""
        return self.score_at(self.n * outer - 0.25), self.score_at(self.n * (1 - outer) + 0.25)

    def coarse(self) -> tuple[Floats, Floats]:
        """The mean score and the share of subjects in each of a few hundred wider bins."""
        places, counts = (self.knots[::2] + self.knots[1::2]) / 2, np.diff(self.below)[::2]
        wider = ((places - places[0]) * (511 / (places[-1] - places[0] or 1))).astype(np.intp)
        totals, sums = np.bincount(wider, counts), np.bincount(wider, counts * places)
        return sums[totals > 0] / totals[totals > 0], totals[totals > 0] / self.n

    def mirrored(self) -> "Histogram":
        """The histogram of the negated scores."""
        low, below = -self.low - BINS * self.width, self.n - self.below[::-1]
        codes = BINS - 1 - self.codes
        return Histogram(-self.knots[::-1], below, codes, low, self.width, self.clipped)

    @cached_property
    def valley(self) -> Valley:
        valley = self._deepest_valley(0.02)
        if valley.margin <= 0 and self.n > 500 and not self.clipped:
            # A cluster of under 2% lies outside that span. Its margin is kept small, so that any
            # direction with a larger cluster is preferred.
            rare = self._deepest_valley(10 / self.n)
            if rare.margin > 1:
                return Valley(rare.place, 1e-3)
        return valley

    @cached_property
    def clusters(self) -> tuple[Cluster, Cluster]:
        """The scores below the valley and those above it, by their quantiles."""

        def cluster(start: float, size: float) -> Cluster:
            low, middle, high = (self.score_at(start + size * level) for level in (0.16, 0.5, 0.84))
            return Cluster(middle, max((high - low) / 2, self.width))

        lower = self.count_below(self.valley.place)
        return cluster(0, lower), cluster(lower, self.n - lower)

    @property
    def spread(self) -> float:
        return (self.clusters[0].spread + self.clusters[1].spread) / 2

    @property
    def spread_ratio(self) -> float:
        narrow, wide = sorted(cluster.spread for cluster in self.clusters)
        return wide / narrow

    @property
    def shorter_tail(self) -> float:
        """Of the clusters' two far tails: the distance to its 2% point over that to its 16% point.

        It is 2.07 for Gaussian clusters, and about 1.6 on the short side of skewed ones.
        """
        lower, ratios = self.count_below(self.valley.place), []
        for end, size in (0, lower), (self.n, lower - self.n):
            far, near, middle = (self.score_at(end + size * level) for level in (0.02, 0.16, 0.5))
            ratios.append((far - middle) / (near - middle or math.inf))
        return min(ratios)

    def far_share(self, spreads: float) -> float:
        """The share of subjects that lie this far out, or farther, on their cluster's far side."""
        lower, upper = self.clusters
        low, high = lower.center - spreads * lower.spread, upper.center + spreads * upper.spread
        return 1 - (self.count_below(high) - self.count_below(low)) / self.n

    @property
    def distance(self) -> float:
        return self.clusters[1].center - self.clusters[0].center

    @property
    def separation(self) -> float:
        return self.distance / self.spread

    def bin_of_code(self, edges: Floats, step: int) -> NDArray[np.intc]:
        """Which of the wider bins between `edges` each fine bin falls in, times `step`."""
        bounds = np.ceil((edges - self.low) / self.width - 0.5).astype(np.intp)
        bounds = np.minimum(np.maximum(bounds, 0), BINS)
        bounds[0], bounds[-1] = 0, BINS
        wider = np.arange(0, step * (len(edges) - 1), step, dtype=np.intc)
        return wider.repeat(bounds[1:] - bounds[:-1])

    def _deepest_valley(self, outer: float) -> Valley:
        """Find the window that holds fewest subjects against an equal window on either side.

        A density with one mode has no such window, however skewed or heavy-tailed it is.
        """
        place, depth = self.deepest_window(*self.span(outer), WINDOWS)
        # Real valleys deepen with n, so the bar can rise until even flat densities stay below it.
        return Valley(place, depth - 2.05 - 0.6 * min(max(math.log(self.n / 1000), 0), 3))


def histogram(scores: Floats, workers: int = 1) -> Histogram:
    """Bin finite scores, zooming in until wild outliers no longer take up the range."""
    low, high = float(scores.min()), float(scores.max())
    for zooms in range(8):
        counted = _count(scores, low, high, workers, clipped=zooms > 0)
        first, last = counted.span()
        reach = 8 * (last - first)
        if high - low < 4 * reach or reach < 1e-12 * (abs(first) + abs(last)):
            break
        low, high = max(low, first - reach), min(high, last + reach)
    return counted


def _count(scores: Floats, low: float, high: float, workers: int, clipped: bool) -> Histogram:
    width = (high - low) / (BINS - 1) or 1.0
    low -= width / 2
    codes = np.empty(len(scores), np.uint16)
    parts = map_threads(
        lambda rows: _bins.count_scores(scores[rows], low, width, BINS, codes[rows]),
        row_blocks(len(scores), 1),
        workers,
    )
    knots, below, fullest = _bins.occupied_bins(sum(parts[1:], parts[0]))
    rounded, heap = len(knots) < min(len(scores), 2000), max(len(scores) / 10, 4)
    if len(knots) > 2 and (rounded or fullest > heap):
        _widen_ties(knots, rounded, heaps=np.diff(below)[::2] > heap)
    return Histogram(low + width * knots, below, codes, low, width, clipped)


def _widen_ties(knots: Floats, rounded: bool, heaps: NDArray[np.bool_]) -> None:
    """Let tied values stand for a wider stretch.

    The gaps between counts or rounded values are no valleys, unless one is much wider than its
    neighbours. A heap of ties reaches towards the next value, as if it had some noise.
    """
    gaps = knots[2::2] - knots[1:-1:2]
    beside = np.maximum(np.r_[0, gaps[:-1]], np.r_[gaps[1:], 0])
    filled = np.minimum(gaps, 2 * beside * rounded) / 2
    reach = np.minimum(gaps / 2, (knots[-2] - knots[0]) / 16)
    down, up = np.maximum(filled, reach * heaps[1:]), np.maximum(filled, reach * heaps[:-1])
    knots[0::2] -= np.r_[up[0], down]
    knots[1::2] += np.r_[up, down[-1]]
