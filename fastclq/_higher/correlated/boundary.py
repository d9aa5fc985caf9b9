"""A band of p-values as limits on the sorted sizes of their z-scores: |z|, or z for one tail."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._data.view import Floats
from ..crossing import Band
from .scores import Singles

MOST_SIZE = 37.0  # its p-value is about 1e-300
LEAST_SIZE = 1e-30  # for two tails, in single precision
WINDOW = 0.5  # over n |z|, the steepest slope of a sorted size's log density: it bends by 1%


class Window(NamedTuple):
    place: int
    start: float
    end: float


class Boundary:
    """Rank `ranks[i]` crosses if its size is at most `cap`, and at least `high[i]` or at most
    `low[i]`. Ranks count from the largest size, and fall, so that sizes rise.
    """

    def __init__(self, band: Band, tails: int) -> None:
        variant = band.variant
        self.n, self.tails, self.two_sided = variant.n, tails, band.large is not None
        rising = np.arange(variant.first, variant.last + 1.0)
        self.ranks = rising[::-1]
        cap = size_at(np.array([variant.min_pvalue]), np.array([1 - variant.min_pvalue]), tails)[0]
        high = size_at(*_chances(band.small(rising)[::-1]), tails)
        low = np.full(rising.size, -np.inf)
        high[high >= min(cap, MOST_SIZE)] = np.inf
        if band.large is not None:
            low = size_at(*_chances(band.large(self.n + 1 - self.ranks))[::-1], tails)
            low[low < (LEAST_SIZE if tails == 2 else -MOST_SIZE)] = -np.inf
        self.high, self.low = high.astype(np.float32), low.astype(np.float32)
        self.cap, self.widening = np.float32(cap), 1.0
        # Near the greatest statistic that min_pvalue allows, one rank is left a narrow window.
        is_open = high < np.inf
        has_window = is_open.sum() == 1 and cap < np.inf and (low == -np.inf).all()
        self.window = Window(int(is_open.argmax()), high.min(), cap) if has_window else None
        self.widen(WINDOW / (self.n * max(abs(cap), 1)))

    def widen(self, width: float) -> None:
        """Let draws hit a narrow window. Its chance is in proportion to its width."""
        if self.window:
            place, start, end = self.window
            self.widening = max(self.widening, width / (end - start))
            added = (self.widening - 1) * (end - start) / 2
            self.high[place], self.cap = start - added, np.float32(end + added)

    @property
    def can_be_crossed(self) -> bool:
        return bool((self.high < np.inf).any() or (self.low > -np.inf).any())

    def counted(self, scores: Singles) -> Singles:
        """In each row of z-scores, the sizes at the ranks that count."""
        start, sizes = (
            self.n - int(self.ranks[0]),
            abs(scores) if self.tails == 2 else scores.copy(),
        )
        sizes.sort()
        return sizes[:, start : start + self.ranks.size]

    def crossings(self, counted: Singles, capped: bool = True) -> NDArray[np.bool_]:
        crossed = counted >= self.high
        if self.two_sided:
            crossed |= counted <= self.low
        if capped and self.cap < np.inf:
            crossed &= counted <= self.cap
        return crossed


def size_at(p: Floats, q: Floats, tails: int) -> Floats:
    """The size whose p-value is p = 1 - q. Either may be tiny."""
    from scipy.special import erfinv, ndtri

    low = np.sqrt(2) * erfinv(q) if tails == 2 else ndtri(q)
    return np.where(p < 0.5, -ndtri(p / tails), low)


def chances_at(sizes: Singles, tails: int) -> tuple[Floats, Floats]:
    """The p-values of these sizes, and their complements."""
    from scipy.special import erf, ndtr

    exact = sizes.astype(np.float64)
    return tails * ndtr(-exact), erf(exact / np.sqrt(2)) if tails == 2 else ndtr(exact)


def _chances(odds: Floats) -> tuple[Floats, Floats]:
    odds = np.minimum(odds, 1e305)
    return odds / (1 + odds), 1 / (1 + odds)
