"""One view's scores across one boundary, which lies at zero."""

from typing import NamedTuple

import numpy as np

from .._clustering.histogram import histogram
from .._data.view import Floats
from .levels import as_levels

# Bin edges about a cluster's centre, in its spreads: a quarter apart near it, wider far away.
OFFSETS = 3 * np.sinh((np.arange(-140, 140) + 0.5) / 12)
ONE_SIGMA = (0.16, 0.5, 0.84)  # a normal law's quantiles at -1, 0 and 1
BORROWED = 5  # the subjects' worth of the pooled spread in each side's own
FEWEST_PILED = 5  # tied scores that show a limit of the scale


class Side(NamedTuple):
    center: float
    spread: float
    size: float


class Axis:
    """The scores' histogram, and the subjects below and above the boundary by their quantiles."""

    def __init__(self, scores: Floats, workers: int = 1) -> None:
        self.scores, self.histogram = scores, histogram(scores, workers, about_zero=True)
        if (levels := as_levels(scores, self.histogram)) is not None:
            self.scores, self.histogram = levels, histogram(levels, workers)
        boundary = np.zeros(1)
        self.histogram.snap(boundary)
        self.boundary = float(boundary[0])
        below = self.histogram.count_below(self.boundary)
        lower, upper = self._side(0, below), self._side(below, len(scores) - below)
        # A few subjects say little of their spread, so each side borrows from both.
        pooled = (lower.spread * lower.size + upper.spread * upper.size) / len(scores)
        self.sides = lower, upper = _steadied(lower, pooled), _steadied(upper, pooled)
        self.distance = upper.center - lower.center
        self.spread = (lower.spread + upper.spread) / 2
        self.separation = self.distance / self.spread

    def count_outside(self, low: float, high: float) -> float:
        counted = self.histogram
        return counted.count_below(low) + counted.n - counted.count_below(high)

    def count_far(self, spreads: float) -> float:
        """The subjects this far out on their cluster's far side, which discordance leaves alone."""
        lower, upper = self.sides
        return self.count_outside(
            lower.center - spreads * lower.spread, upper.center + spreads * upper.spread
        )

    def farthest(self, rank: int) -> tuple[float, float]:
        """How many spreads out each cluster's far side has its subject of this rank, from 0."""
        (lower, upper), at = self.sides, self.histogram.score_at
        low, high = at(rank + 0.5), at(self.histogram.n - rank - 0.5)
        return (lower.center - low) / lower.spread, (high - upper.center) / upper.spread

    def count_between(self, spreads: float) -> float:
        """The subjects this far from both clusters, and between them."""
        lower, upper = self.sides
        low, high = lower.center + spreads * lower.spread, upper.center - spreads * upper.spread
        return max(self.histogram.n - self.count_outside(low, high), 0)

    def count_overlap(self) -> float:
        """The subjects that noise carries over the boundary, going by the far sides.

        Each cluster's near tail is taken to be like its own far tail, or like the other cluster's.
        """
        lower, upper = self.sides
        up, down = self.boundary - lower.center, upper.center - self.boundary
        below = self.histogram.count_below
        mirrored = self.count_outside(lower.center - up, upper.center + down)
        shifted = (self.histogram.n - below(upper.center + up)) * lower.size / max(upper.size, 1)
        shifted += below(lower.center - down) * upper.size / max(lower.size, 1)
        return max(mirrored, shifted)

    def edges(self) -> Floats:
        """Of the model's bins. None cuts through tied scores, and one is the boundary."""
        counted, (lower, upper) = self.histogram, self.sides
        below, above = lower.center + lower.spread * OFFSETS, upper.center + upper.spread * OFFSETS
        inner = np.concatenate(
            [below[below < self.boundary], [self.boundary], above[above > self.boundary]]
        )
        counted.snap(inner)
        inner = inner[np.append(True, inner[1:] > inner[:-1])]
        first, last = counted.knots[0], counted.knots[-1]
        start, stop = inner.searchsorted(first, "right"), inner.searchsorted(last)
        # The end bins are open. They stay empty, unless scores pile up at a limit in a tail.
        piled_low = counted.below[1] >= FEWEST_PILED and counted.knots[1] < lower.center
        piled_high = (
            counted.n - counted.below[-2] >= FEWEST_PILED and counted.knots[-2] > upper.center
        )
        floor = [first] if piled_low else inner[:start][-2:]
        ceiling = [last] if piled_high else inner[stop:][:2]
        return np.concatenate([floor, inner[start:stop], ceiling])

    def _side(self, start: float, size: float) -> Side:
        low, middle, high = (self.histogram.score_at(start + size * q) for q in ONE_SIGMA)
        return Side(middle, max((high - low) / 2, self.histogram.width), size)


def _steadied(side: Side, pooled: float) -> Side:
    spread = (side.size * side.spread + BORROWED * pooled) / (side.size + BORROWED)
    return Side(side.center, spread, side.size)
