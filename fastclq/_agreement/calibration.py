"""Allowances for what the fitted shapes may have got wrong.

The null law of the learned likelihood ratio T is P(T > t) = weight * P(chi-square(1) > t / doubt),
where textbooks put the weight at one half and the doubt at one. The constants here were set by
simulation on the kinds of noise in studies/noise.py. studies/error_rates.py checks them on fresh
draws, and on other kinds.
"""

import math

import numpy as np

from .mixture import Fit, Laws, Mixture, logistic
from .shapes import (
    FAR_SHOULDERS,
    NEAR_SHOULDERS,
    NO_SHOULDERS,
    SKEW,
    STRAY,
    TAIL,
    freedom,
    stray_odds,
)

LEAST_DOUBT = 1.1
LEAST_DOUBT_AT_ZERO = 1.45  # keeps small p-values from being too small
# The overlap that adds one to the doubt. A shoulder is only a rough stand-in for outliers.
TRUSTED_OVERLAP = {NO_SHOULDERS: 200, NEAR_SHOULDERS: 60, FAR_SHOULDERS: 25}


class Calibration:
    """What the best fit says of how far its own shapes can be trusted."""

    def __init__(self, mixture: Mixture, best: Fit) -> None:
        self.mixture, self.n, self._laws = mixture, mixture.n, best.laws
        share = math.sin(best.angle) ** 2
        self._share, self._misfit = min(share, 1 - share), _misfit(mixture, best.laws, share)
        # Heavy or skewed tails are less sure than Gaussian ones, and tend to be fitted short.
        shapes = best.shapes().T.tolist()
        self._heavy = _unit(sum(shapes[TAIL]) / 4 / 0.6) * mixture.flexible
        self._skewed = _unit((math.hypot(*shapes[SKEW]) / 2 - 0.1) / 0.3)
        self._strays = sum(map(stray_odds, shapes[STRAY])) / 4
        self.doubt = self._doubt_of(best.laws)

    def doubt_under(self, laws: Laws) -> float:
        """The doubt under another fit, which may see tails where the best one sees discordance.

        It is capped, because tails that swell to swallow a large share are no longer tails.
        """
        unit = max(self.doubt - LEAST_DOUBT, self.n * self._share / 800)
        most = self.doubt + 9 * unit * max(1 - (self._share / 0.3) ** 2, 0)
        return min(self._doubt_of(laws), most)

    def pvalue(self, statistic: float, null: Fit) -> float:
        """For a null hypothesis that allows some discordance."""
        return self._tail(statistic / self.doubt_under(null.laws), 0.5)

    def pvalue_at_zero(self, statistic: float, null: Fit) -> float:
        """For the null hypothesis of no discordance at all, where only the far tails count."""
        if not self.mixture.flexible:
            return self.pvalue(statistic, null)
        doubt = max(self.doubt_under(null.laws), LEAST_DOUBT_AT_ZERO)
        if self.mixture.shoulders:
            # Between distant clusters the fit can miss a thin tail that the far sides plainly show.
            shown = math.sqrt(max(self.mixture.mirror_images - 5, 0))
            doubt += 1.4 * shown * _unit(self.mixture.separation - 6.5)
        return self._tail(statistic / doubt, self._weight_at_zero(null))

    def bias(self) -> tuple[float, float]:
        """By how much the estimated share may be too high, and too low, however large n is.

        Part of the clusters' overlap may pass for discordance or the reverse, and discordant
        subjects may pass for strays. In a small study chance swamps both.
        """
        large = _unit(freedom(self.n) - 1)
        if large == 0:
            return 0.0, 0.0
        overlap = float(np.exp(self._laws.log_agreeing[self._laws.log_ratio > 0]).sum())
        overlap *= _unit(self._heavy + self._skewed + bool(self.mixture.shoulders))
        overlap *= 0.6 * _unit((6 - self.mixture.separation) / 2)
        return large * min(overlap, 0.2 * self._share), large * (overlap + self._strays)

    def _weight_at_zero(self, null: Fit) -> float:
        """A fifth or less for Gaussian clusters, and more for each sign that they are not."""
        mixture = self.mixture
        if mixture.wild and mixture.separation > 15:
            return 0.5  # that far out it is the strays that count, and their law is generous
        # Discordance skews two clusters towards each other, so a common lean is their own.
        x0, x1, y0, y1 = null.shapes()[:, SKEW].tolist()
        lean = _unit(((abs(x0 + x1) + abs(y0 + y1)) / 4 - 1.3 / math.sqrt(self.n)) / 0.02)
        # A wide cluster's tail shows up sharply inside a narrow one.
        lopsided = _unit((math.log(mixture.spread_ratio) - 0.25) / 0.6)
        unsure = 0.8 * self._heavy + 0.33 * max(self._skewed, lean) + 0.2 * lopsided
        unsure += 0.25 * self._skewed * _unit(5 - mixture.separation)
        if mixture.shoulders:
            # Few subjects show too little of a shoulder to tell it from a close cluster's edge.
            close = _unit(130 / self.n - 0.13) * _unit((10 - mixture.separation) / 2)
            return max(0.2 + unsure, (0.8 if mixture.shoulders == FAR_SHOULDERS else 0.38) + close)
        if mixture.wild or self._misfit > 4:
            return max(0.2 + unsure, 0.5)
        # Where a lone discordant subject would stand out, chance seldom fakes one.
        standing_out = logistic(null.laws.log_ratio - math.log(self.n))
        plain = _unit(float((null.laws.discordant * standing_out).sum()))
        return max(0.175 * (1 - plain**2) ** 1.3 + unsure * (1 - plain**6), 0.05)

    def _doubt_of(self, laws: Laws) -> float:
        """The factor by which doubt about the clusters' tails inflates the share's variance.

        No family fits real tails exactly. An error in them passes for a number of discordant
        subjects in proportion to the clusters' overlap, while chance grows only with its root. The
        overlap is how many discordant subjects it takes before the clearest quarter of them
        outnumber the agreeing subjects around them.
        """
        if not self.mixture.flexible:
            return 1.0
        steps = np.minimum(np.maximum(32 * laws.log_ratio + 0.5, 0), 1000).astype(np.intp)
        passed = np.bincount(steps, laws.discordant).cumsum()
        overlap = self.n * math.exp(-passed.searchsorted(0.75 * passed[-1]) / 32)
        trusted = TRUSTED_OVERLAP[self.mixture.shoulders]
        # Scores that fit no smooth shape, such as a comb of rounded values, distort the tails too.
        rough = max(self._misfit / 4 - 1, 0) * _unit((10 - self.mixture.separation) / 3)
        return LEAST_DOUBT + overlap / trusted * max(self._misfit / 2, 1) + rough

    def _tail(self, chi_square: float, weight: float) -> float:
        # A small sample that barely shows a valley owes it partly to luck, which thins its tails.
        weight *= 1 + 440 / self.n * math.exp(-self.mixture.valley_margin / 1.5)
        return min(weight * math.erfc(math.sqrt(chi_square / 2)), 1.0)


def _misfit(mixture: Mixture, laws: Laws, share: float) -> float:
    """How badly the fit misses each view's own histogram: about 1 if only by chance."""
    expected = mixture.n * ((1 - share) * np.exp(laws.log_agreeing) + share * laws.discordant)
    expected = expected.reshape(mixture.table.shape)
    fitted = np.concatenate([expected.sum(axis=1), expected.sum(axis=0)])
    errors = (np.sqrt(np.concatenate(mixture.totals)) - np.sqrt(fitted))[fitted > 5]
    return float(4 * errors @ errors / len(errors)) if len(errors) else 1.0


def _unit(value: float) -> float:
    return min(max(value, 0.0), 1.0)
