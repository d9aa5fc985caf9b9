"""The distribution of one view's scores, and whether it shows two clusters."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _kernels
from .._data.threads import map_threads
from .._data.view import Floats, row_blocks

BINS = 2**14
# Window widths, in fortieths of the span of the scores, each with a handicap:
# narrow windows fit in more places, so they find more dips by chance.
WINDOWS = {4: 0.7, 6: 0.3, 9: 0.0, 13: 0.0}


@dataclass(frozen=True)
class Valley:
    """The clearest dip between two peaks. A positive margin means that it is no fluke."""

    place: float
    margin: float  # in standard errors


@dataclass(frozen=True)
class Histogram:
    """Scores in fine bins. Everything learned from it is the same for any order of subjects."""

    codes: NDArray[np.uint16]  # each subject's bin
    low: float
    width: float
    knots: Floats  # where each occupied bin's subjects begin and end, in turn
    below: Floats  # the subjects below each knot
    clipped: bool  # whether outliers were put in the end bins

    def count_below(self, scores: ArrayLike) -> Floats:
        return np.interp(np.asarray(scores), self.knots, self.below)

    def score_at(self, ranks: ArrayLike) -> Floats:
        return np.interp(np.asarray(ranks), self.below, self.knots)

    def span(self, outer: float = 0.02) -> Floats:
        """Where the scores begin and end, less this share at either end."""
        return self.score_at(self.below[-1] * np.array([outer, 1 - outer]) + [-0.25, 0.25])

    def largest_heap(self) -> float:
        """The share of subjects that have the commonest score."""
        return float(np.diff(self.below).max() / self.below[-1])

    def coarse(self) -> tuple[Floats, Floats]:
        """The mean score and the share of subjects in each of a few hundred wider bins."""
        places, counts = (self.knots[::2] + self.knots[1::2]) / 2, np.diff(self.below)[::2]
        wider = ((places - places[0]) * (511 / (places[-1] - places[0] or 1))).astype(np.intp)
        totals, sums = np.bincount(wider, counts), np.bincount(wider, counts * places)
        return sums[totals > 0] / totals[totals > 0], totals[totals > 0] / self.below[-1]

    def mirrored(self) -> "Histogram":
        """The histogram of the negated scores."""
        low, below = -self.low - BINS * self.width, self.below[-1] - self.below[::-1]
        return Histogram(
            BINS - 1 - self.codes, low, self.width, -self.knots[::-1], below, self.clipped
        )

    @cached_property
    def valley(self) -> Valley:
        valley, n = _deepest_valley(self, 0.02), self.below[-1]
        if valley.margin <= 0 and n > 500 and not self.clipped:
            # A cluster of under 2% lies outside that span. Its margin is kept small, so that any
            # direction with a larger cluster is preferred.
            rare = _deepest_valley(self, 10 / n)
            if rare.margin > 1:
                return Valley(rare.place, 1e-3)
        return valley

    @cached_property
    def clusters(self) -> tuple[Floats, Floats]:
        """Robust centres and spreads of the scores below and above the valley."""
        lower, n = float(self.count_below(self.valley.place)), self.below[-1]
        levels = np.array([0.16, 0.5, 0.84])
        low, middle, high = self.score_at([lower * levels, lower + (n - lower) * levels]).T
        return middle, np.maximum((high - low) / 2, self.width)

    @property
    def separation(self) -> float:
        """The distance between the clusters, in their mean spread."""
        centers, spreads = self.clusters
        return float((centers[1] - centers[0]) / spreads.mean())

    def bin_of_code(self, edges: Floats) -> NDArray[np.intc]:
        """Which of the wider bins between `edges` each fine bin falls in."""
        bounds = np.ceil((edges - self.low) / self.width - 0.5).astype(np.intp).clip(0, BINS)
        bounds[0], bounds[-1] = 0, BINS
        return np.repeat(np.arange(len(edges) - 1, dtype=np.intc), bounds[1:] - bounds[:-1])

    def snap(self, edges: Floats) -> Floats:
        """Move each edge that would cut through tied scores to their nearer side."""
        after = np.searchsorted(self.knots, edges).clip(1, len(self.knots) - 1)
        left, right = self.knots[after - 1], self.knots[after]
        nearer = np.where(edges - left < right - edges, left, right)
        return np.where((after % 2 == 1) & (left < edges) & (edges < right), nearer, edges)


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
        lambda rows: _kernels.count_scores(scores[rows], low, width, BINS, codes[rows]),
        row_blocks(len(scores), 1),
        workers,
    )
    counts = sum(parts[1:], parts[0])
    occupied = np.flatnonzero(counts > 0)
    knots = _footprints(occupied, counts[occupied])
    below = np.zeros(len(knots))
    below[1::2] = counts[occupied].cumsum()
    below[2::2] = below[1:-1:2]
    return Histogram(codes, low, width, low + width * knots, below, clipped)


def _footprints(occupied: NDArray[np.intp], counts: NDArray[np.intp]) -> Floats:
    """Where each occupied bin begins and ends, in turn. Tied values stand for a wider stretch."""
    knots = np.repeat(occupied.astype(np.float64), 2)
    knots[1::2] += 1
    n, gaps = counts.sum(), occupied[1:] - occupied[:-1] - 1.0
    rounded, heaps = len(occupied) < min(n / 2, 1000), counts > max(n / 10, 4)
    if len(gaps) and (rounded or heaps.any()):
        # The gaps between counts or rounded values are no valleys, unless one is much wider than
        # its neighbours. A heap of ties reaches towards the next value, as if it had some noise.
        beside = np.maximum(np.r_[0, gaps[:-1]], np.r_[gaps[1:], 0])
        down = up = np.minimum(gaps, 2 * beside * rounded) / 2
        reach = np.minimum(gaps / 2, (occupied[-1] - occupied[0]) / 16)
        down, up = np.maximum(down, reach * heaps[1:]), np.maximum(up, reach * heaps[:-1])
        knots[0::2] -= np.r_[up[0], down]
        knots[1::2] += np.r_[up, down[-1]]
    return knots


def _deepest_valley(scores: Histogram, outer: float) -> Valley:
    """Find the window that holds fewest subjects against an equal window on either side.

    A density with one mode has no such window, however skewed or heavy-tailed it is.
    """
    first, last = scores.span(outer)
    grid = first + (last - first) / 80 * np.arange(-80, 161)
    below = scores.count_below(grid)
    place, best = float(first + last) / 2, 0.0
    for half, handicap in WINDOWS.items():
        # Twice the root of a count has a standard error of one.
        root = np.sqrt(below[2 * half :] - below[: -2 * half] + 1)
        left = np.maximum.accumulate(root)[: -4 * half]
        right = np.maximum.accumulate(root[::-1])[::-1][4 * half :]
        depth = np.sqrt(2) * (np.minimum(left, right) - root[2 * half : -2 * half]) - handicap
        deepest = depth.max()
        if deepest > best:
            # Of equally deep windows in a row, as in an empty gap, take the middle one.
            tied = np.flatnonzero(depth > deepest - 1e-9)
            run = tied[tied - tied[0] == np.arange(len(tied))]
            place, best = float(grid[3 * half + run].mean()), float(deepest)
    place = float(scores.snap(np.array([place]))[0])
    # Real valleys deepen with n, so the bar can rise until even flat densities stay below it.
    return Valley(place, best - 2.05 - 0.6 * min(max(np.log(scores.below[-1] / 1000), 0), 3))
