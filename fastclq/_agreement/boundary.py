"""The test of one boundary that both views draw."""

import math
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from .._data.view import Floats
from .axis import FEWEST_PILED, Axis
from .calibration import dispersion
from .mixture import Mixture
from .profile import Profile

MIXED, DROPOUT = "between the clusters in both views", "at the end of the scale, as a dropout is"
PLAIN_EXCESS = 3.5  # standard errors

Mask = NDArray[np.bool_]


class Boundary:
    """Two views' scores across it, which are negative on the same side.

    `set_aside` holds, by cause, the subjects whose scores fit no cluster, and `kept` picks out the
    others. `columns` and `atypical` are as for `Profile`.
    """

    def __init__(
        self, x: Floats, y: Floats, flexible: bool, columns: float, atypical: int, workers: int = 1
    ) -> None:
        self.x, self.y = x, y
        # The model sees one orientation and one order of the views, however they were given.
        self._sign = -1 if _leaning(x) + _leaning(y) > 0 else 1
        axes = [Axis(scores if self._sign > 0 else -scores, workers) for scores in (x, y)]
        found = {MIXED: _mixed(*axes), DROPOUT: _dropouts(*axes)}
        self.set_aside = {cause: rows for cause, rows in found.items() if len(rows)}
        self.kept: slice | NDArray[np.intp] = slice(None)
        if self.set_aside:
            self.kept = np.delete(np.arange(len(x)), np.concatenate(list(found.values())))
            axes = [Axis(self._sign * scores[self.kept], workers) for scores in (x, y)]
        axes.sort(key=lambda axis: (axis.separation, axis.sides))
        # Views of two values each are clusterings, with no noise whose shape could be in doubt.
        flexible &= any(len(axis.histogram.knots) > 4 for axis in axes)
        mixture = Mixture(axes[0], axes[1], flexible, workers)
        self.profile = Profile(mixture, columns, atypical + len(x) - mixture.n)

    @cached_property
    def limits(self) -> tuple[float, float]:
        """Of the number of discordant subjects."""
        low, high = self.profile.interval()
        return low * self.profile.n, high * self.profile.n

    @property
    def rests_on_misfit(self) -> bool:
        """Whether the fit misses the scores grossly, and the views' own overlap would explain the
        subjects in opposite clusters without it.
        """
        mixture = self.profile.mixture
        if not mixture.flexible or dispersion(self.profile.features) == 1:
            return False
        return mixture.opposite < mixture.overlap + PLAIN_EXCESS * math.sqrt(mixture.overlap)

    def discordance(self, pvalue: float) -> Floats:
        """For each subject that was kept."""
        return self.profile.discordance(pvalue).take(self.profile.mixture.cell_of_subject)

    def log_upper_odds(self) -> Floats:
        """For each subject that was kept: the positive side against the other, in both views."""
        by_cell = self._sign * self.profile.best.laws.log_upper_odds
        return by_cell.take(self.profile.mixture.cell_of_subject)


def _leaning(scores: Floats) -> float:
    """Positive if most scores are; the largest in size breaks a tie."""
    most = np.count_nonzero(scores > 0) - np.count_nonzero(scores < 0)
    return int(most) + math.tanh(scores.max() + scores.min()) / 4


def _mixed(x: Axis, y: Axis) -> NDArray[np.intp]:
    """Subjects between the clusters in both views, by more than any would be by chance.

    One that is between them in one view alone stays, as it may be the only sign of a heavy tail.
    """
    # Normal noise with a correlation of a half passes u in both views with a chance of about
    # exp(-2 u^2 / 3) / 10. This bar leaves all n subjects under it in 19 data sets of 20.
    bar = math.sqrt(1.5 * math.log(2 * len(x.scores)))
    if not (x.count_between(bar) and y.count_between(bar)):
        return np.zeros(0, np.intp)
    inside = np.full(len(x.scores), True)
    for axis in x, y:
        lower, upper = axis.sides
        inside &= axis.scores > lower.center + bar * lower.spread
        inside &= axis.scores < upper.center - bar * upper.spread
    return np.flatnonzero(inside)


def _dropouts(x: Axis, y: Axis) -> NDArray[np.intp]:
    """Subjects tied at an end of a view's scale, if the other view disputes them far more often
    than their neighbours. Such a value says that the measurement failed, and not where it lies.
    """
    piles = [(axis, pile) for axis in (x, y) for pile in _piles(axis)]
    found: list[NDArray[np.intp]] = [np.zeros(0, np.intp)]
    for axis, pile in piles:
        opposite = (x.scores > 0) != (y.scores > 0)
        side = (axis.scores > 0) == (axis.scores[pile.argmax()] > 0)
        for other, its_pile in piles:
            if other is not axis and not opposite[its_pile].mean() <= opposite[~its_pile].mean():
                side &= ~its_pile  # those may be the other view's dropouts
        if _excess(opposite[side & pile], opposite[side & ~pile]) > PLAIN_EXCESS:
            found.append(np.flatnonzero(pile))
    return np.unique(np.concatenate(found))


def _piles(axis: Axis) -> list[Mask]:
    below, scores = axis.histogram.below, axis.scores
    ends = (below[1], scores.min), (below[-1] - below[-2], scores.max)
    piles = [scores == end() for count, end in ends if FEWEST_PILED <= count < len(scores)]
    return [pile for pile in piles if np.count_nonzero(pile) >= FEWEST_PILED]


def _excess(first: Mask, second: Mask) -> float:
    """By how many standard errors the first rate is above twice the second."""
    if min(len(first), len(second)) < FEWEST_PILED:
        return 0.0
    gap = math.asin(math.sqrt(first.mean())) - math.asin(math.sqrt(min(2 * second.mean(), 1)))
    return 2 * gap / math.sqrt(1 / len(first) + 1 / len(second))
