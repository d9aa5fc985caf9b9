"""What the fitted model says of one boundary's discordant share: a test, an interval, and who."""

import math
from functools import cached_property

from .._data.view import Floats
from . import calibration
from .features import Features, describe
from .levels import least_pvalue
from .mixture import Fit, Mixture, NotConvergedError, logistic
from .pooling import TRUNCATION, Z
from .shapes import CONTAMINATED, NOT_NORMAL

NOBODY = 0.01  # a fit with fewer discordant subjects than this has none
SOMEBODY = 0.05  # but it has one after all, if the p-value is this small
LEAST_STATISTIC = 0.5  # below which there is no evidence to weigh
# Discordant subjects mostly lie in opposite clusters. A fit with this many for each that does has
# taken part of one cluster for them.
MOST_UNSEEN = 4
ONE_SUBJECT = 1  # the most log likelihood that it costs to suppose one discordant subject
MOST_STEPS = 8  # in the search for a limit


class Profile:
    """The likelihood of the share, with the clusters' shapes refitted at each value.

    Shares are handled as angles, share = sin(angle)^2, on which scale their errors are even.
    `columns` is the fewer of the views' columns, and `set_aside` counts the atypical subjects.
    """

    def __init__(self, mixture: Mixture, columns: float, set_aside: int) -> None:
        self.mixture, self.n = mixture, mixture.n
        self._context = columns, set_aside
        self.best, self.zero = self._fits(mixture.fit((mixture.opposite + 1) / 2))
        self.statistic = 0.0 if self._has_nobody(self.best) else self.deviance(self.zero)
        self._smooth, self.smooth_statistic, self._gain = self.best, 0.0, 0.0
        if mixture.flexible and mixture.opposite:
            try:
                self._smooth, self.smooth_statistic = self._without_contamination()
                self._gain = self.best.value - self._smooth.value
            except NotConvergedError:  # no smooth tail reaches the outliers
                self._gain = math.inf

    @property
    def share(self) -> float:
        if self._has_nobody(self.best):
            return (self.pvalue <= SOMEBODY) / self.n
        return self.best.share

    @property
    def has_evidence(self) -> bool:
        return max(self.smooth_statistic, self.statistic) > LEAST_STATISTIC

    @cached_property
    def features(self) -> Features:
        try:
            bending = self._smooth.value - self.mixture.fit_without(NOT_NORMAL, self._smooth).value
        except NotConvergedError:
            bending = math.inf
        gains = self._gain, bending
        return describe(self.mixture, self.best, self._smooth, gains, *self._context)

    @cached_property
    def pvalue(self) -> float:
        """For the null hypothesis that nobody is discordant."""
        if not self.mixture.flexible:
            return _half_chi_square(self.statistic) if self.statistic else 1.0
        if not self.has_evidence:
            return 1.0
        pvalue = calibration.pvalue(self.features, self.smooth_statistic, self.statistic)
        return max(pvalue, self.least_pvalue)

    @property
    def least_pvalue(self) -> float:
        """The calibrated p-value may be no smaller."""
        least = least_pvalue(self.mixture.table, self.mixture.corner)
        if not calibration.may_be_too_bold(self.features):
            return least
        plain = max(self.smooth_statistic - 2 * ONE_SUBJECT, self.statistic)
        return max(least, _half_chi_square(plain / calibration.dispersion(self.features)))

    def test(self, tolerance: float) -> float:
        """The p-value for a share of at most `tolerance`, which is never easier to reject."""
        if tolerance == 0:
            return self.pvalue
        if self.best.share <= tolerance:
            return 1.0
        deviance = self.deviance(self.mixture.fit_at(math.asin(math.sqrt(tolerance)), self.best))
        return max(_half_chi_square(deviance / self._inflations[0]), self.pvalue)

    def interval(self) -> tuple[float, float]:
        """95% limits. The upper one allows one subject more, as zero in n is worth 3 / n."""
        low = math.sin(self._limit(-1)) ** 2 if self.pvalue < TRUNCATION else 0.0
        return low, min(math.sin(self._limit(+1)) ** 2 + 1 / self.n, 1.0)

    @property
    def unexpected(self) -> float:
        """The subjects in opposite clusters beyond those that the best fit expects."""
        (i, j), expected = self.mixture.corner, self.mixture.expected(self.best)
        return self.mixture.opposite - float(expected[:i, j:].sum() + expected[i:, :j].sum())

    def log_odds(self) -> Floats:
        """Each cell's log odds of being discordant, under the best fit."""
        count = min(max(self.n * self.best.share, 1), self.n - 1)
        return self.best.laws.log_ratio + math.log(count / (self.n - count))

    def discordance(self, pvalue: float) -> Floats:
        """Each cell's probability of being discordant, given the evidence that anybody is.

        The best fit alone is too sure: it owes its share to the very subjects in question.
        """
        if not self.mixture.flexible:
            return logistic(self.log_odds())
        return logistic(calibration.log_odds(self.features, pvalue, self.log_odds()))

    def deviance(self, fit: Fit) -> float:
        """Twice the log posterior lost against the best fit."""
        return max(2 * (self.best.value - fit.value), 0.0)

    def _without_contamination(self) -> tuple[Fit, float]:
        """The smooth family's best fit, and its statistic."""
        best, zero = self._fits(self.mixture.fit_without(CONTAMINATED, self.best))
        # If anybody is discordant, at least one subject is. Measured from the cost of that, even a
        # subject that the free fit gives to the tail counts for something.
        one = math.asin(1 / math.sqrt(self.n))
        some = best if best.angle > one else self.mixture.fit_at(one, best)
        return best, max(2 * (some.value - zero.value + ONE_SUBJECT), 0.0)

    def _fits(self, best: Fit) -> tuple[Fit, Fit]:
        """In one family: the best fit, and the best with nobody discordant."""
        zero = best if self._has_nobody(best) else self.mixture.fit_at(0.0, best)
        unseen = best.share * self.n > MOST_UNSEEN * (self.mixture.opposite + 1)
        if zero.value > best.value or unseen:  # that was a lesser peak, or a false one
            best = self.mixture.freed(zero)
        return best, zero

    def _has_nobody(self, fit: Fit) -> bool:
        return fit.share * self.n < NOBODY

    @cached_property
    def _inflations(self) -> tuple[float, float]:
        return calibration.inflations(self.features) if self.mixture.flexible else (1.0, 1.0)

    def _limit(self, side: int) -> float:
        """The angle of the lower (-1) or upper (+1) limit."""
        start, inflation = self.best.angle, self._inflations[side > 0]
        if side < 0 and self.statistic < Z * Z * inflation:
            return 0.0
        room = math.pi / 2 - start if side > 0 else start
        step = Z * math.sqrt(inflation) * max(self.best.angle_error, 0.5 / math.sqrt(self.n))
        fit, inside, outside = self.best, (0.0, 0.0), None
        # Step out until the limit is passed, then interpolate between the steps on either side.
        for _ in range(MOST_STEPS):
            step = min(step, room)
            at_zero = side < 0 and step == room
            fit = self.zero if at_zero else self.mixture.fit_at(start + side * step, fit)
            reached = math.sqrt(max(self.deviance(fit), 1e-4) / inflation) / Z
            if reached >= 1:
                outside = step, reached
            elif step == room:
                break
            else:
                inside = step, reached
            if outside is None:
                step *= min(1 / reached, 3)
            else:
                fraction = (1 - inside[1]) / (outside[1] - inside[1])
                step = inside[0] + fraction * (outside[0] - inside[0])
            if abs(reached - 1) < 0.1:
                break
        return start + side * min(step, room)


def _half_chi_square(statistic: float) -> float:
    return math.erfc(math.sqrt(statistic / 2)) / 2
