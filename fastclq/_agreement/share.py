"""What the fitted model says of the discordant share: a test, an interval, and who it is."""

import math
from functools import cached_property
from typing import NamedTuple

from .._data.view import Floats
from .calibration import Calibration
from .mixture import Fit, Mixture, logistic


class Outcome(NamedTuple):
    statistic: float
    pvalue: float
    n: int


class Profile:
    """The likelihood of the share, with the clusters' shapes refitted at each value.

    Shares are handled as angles, share = sin(angle)^2, on which scale their errors are even.
    """

    def __init__(self, mixture: Mixture) -> None:
        self.mixture, self.n = mixture, mixture.n
        self.best = mixture.fit()
        self._calibration = Calibration(mixture, self.best)
        self._too_high, self._too_low = self._calibration.bias()

    @property
    def share(self) -> float:
        """Past one half, it is the clusters' names that are the wrong way round."""
        share = math.sin(self.best.angle) ** 2
        return min(share, 1 - share) if share * self.n > 0.01 else 0.0

    def test(self, tolerance: float = 0.0) -> Outcome:
        """The profile likelihood ratio test that the share is at most `tolerance`."""
        if tolerance == 0:
            return self._test_of_zero
        if self.share <= tolerance + self._too_high:
            return Outcome(0.0, 1.0, self.n)
        edge = math.asin(math.sqrt(tolerance + self._too_high))
        edge = edge if self.best.angle < math.pi / 4 else math.pi / 2 - edge
        null = self.mixture.fit_at(edge, self.best)
        drop = self._drop(null)
        pvalue = self._calibration.pvalue(drop, null) if drop else 1.0
        # This null hypothesis includes a share of zero, so it can be no easier to reject.
        return Outcome(drop, max(pvalue, self._test_of_zero.pvalue), self.n)

    def interval(self) -> tuple[float, float]:
        """95% limits. The upper one allows one subject more, as zero in n is worth 3 / n."""
        low = max(math.sin(self._lower[0]) ** 2 - self._too_high, 0)
        high = min(math.sin(self._limit(+1)[0]) ** 2 + self._too_low, 1)
        return min(low, 1 - high), min(high + 1 / self.n, 1 - low, 0.5)

    def best_odds(self) -> Floats:
        """Each cell's log odds of being discordant, under the best fit."""
        return self.best.laws.log_ratio + self._log_odds(self.best.angle, least=1)

    def discordance(self) -> Floats:
        """Each cell's probability of being discordant.

        Where the clusters are close, the best fit is too sure: it owes its discordant share to the
        very subjects in question. There the fit at the share's lower limit speaks instead.
        """
        trust = min(max((self.mixture.separation - 6) / 4, 0), 1)
        if trust == 1:
            return logistic(self.best_odds())
        angle, fit = self._lower
        cautious = fit.laws.log_ratio + self._log_odds(angle, least=0.5)
        return logistic(trust * self.best_odds() + (1 - trust) * cautious)

    @cached_property
    def _zero(self) -> Fit:
        return self.mixture.fit_at(0.0, self.best)

    @cached_property
    def _test_of_zero(self) -> Outcome:
        if self.share == 0 or (drop := self._drop(self._zero)) == 0:
            return Outcome(0.0, 1.0, self.n)
        return Outcome(drop, self._calibration.pvalue_at_zero(drop, self._zero), self.n)

    @cached_property
    def _lower(self) -> tuple[float, Fit]:
        return self._limit(-1) if self.share > 0 else (0.0, self.best)

    def _drop(self, fit: Fit) -> float:
        """Twice the log likelihood lost against the best fit."""
        return max(2 * (self.best.value - fit.value), 0.0)

    def _log_odds(self, angle: float, least: float) -> float:
        count = min(max(self.n * math.sin(angle) ** 2, least), self.n - least)
        return math.log(count / (self.n - count))

    def _errors(self, fit: Fit) -> float:
        """How far the fit is from the best one, in 1.96 standard errors."""
        doubt = self._calibration.doubt
        if doubt > 1.2:  # the clusters overlap, more or less so as the share moves
            doubt = self._calibration.doubt_under(fit.laws)
        return math.sqrt(max(self._drop(fit), 1e-4) / doubt) / 1.96

    def _limit(self, side: int) -> tuple[float, Fit]:
        """The angle of the lower (-1) or upper (+1) 95% limit, and a fit near it."""
        start, doubt = self.best.angle, self._calibration.doubt
        room = math.pi / 2 - start if side > 0 else start
        step = 1.96 * math.sqrt(doubt) * max(self.best.angle_error, 0.5 / math.sqrt(self.n))
        fit, inside, outside = self.best, (0.0, 0.0), None
        if side > 0 and doubt > 5:
            # With much overlap, a second peak may take most of the disputed subjects as discordant.
            second = self.mixture.fit_at(
                math.asin(math.sqrt(0.6 * self.mixture.disputed_share)), fit
            )
            if second.angle > start + step and self._errors(second) < 1:
                fit, inside = second, (second.angle - start, self._errors(second))
                step = 1.2 * inside[0]
        # Step out until the limit is passed, then interpolate between the steps on either side.
        for _ in range(8):
            step = min(step, room)
            at_zero = side < 0 and step == room
            fit = self._zero if at_zero else self.mixture.fit_at(start + side * step, fit)
            errors = self._errors(fit)
            if errors >= 1:
                outside = step, errors
            elif step == room:
                break
            else:
                inside = step, errors
            if outside is None:
                step *= min(1 / errors, 3)
            else:
                fraction = (1 - inside[1]) / (outside[1] - inside[1])
                step = inside[0] + fraction * (outside[0] - inside[0])
            if abs(errors - 1) < 0.1:
                break
        return start + side * min(step, room), fit
