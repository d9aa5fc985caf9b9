"""What the fitted model says of the discordant share: a test, an interval, and who it is."""

import math
from functools import cache, cached_property

from .._data.view import Floats
from .._results import TestResult
from .calibration import LEAST_DOUBT, doubt, misfit, pvalue, pvalue_at_zero
from .mixture import Fit, Laws, Mixture, logistic
from .shapes import ANGLE_SD


class Profile:
    """The likelihood of the share, with the clusters' shapes refitted at each value."""

    def __init__(self, mixture: Mixture) -> None:
        self.mixture, self.n = mixture, mixture.n
        self.best = mixture.fit()
        self.angle = self.best.angle
        self._laws_of = cache(mixture.laws)
        self.laws = self._laws_of(self.best)
        self._misfit = misfit(mixture, self.laws, math.sin(self.angle) ** 2)
        self._own_doubt = doubt(mixture, self.laws, self._misfit)

    @property
    def share(self) -> float:
        """Past one half, it is the clusters' names that are the wrong way round."""
        share = math.sin(self.angle) ** 2
        return min(share, 1 - share) if share * self.n > 0.01 else 0.0

    @cached_property
    def null(self) -> Fit:
        return self.mixture.fit_at(0.0, self.best)

    def test(self, tolerance: float = 0.0) -> TestResult:
        """The profile likelihood ratio test that the share is at most `tolerance`."""
        return self._test(tolerance) if tolerance else self._exact_test

    @cached_property
    def _exact_test(self) -> TestResult:
        return self._test(0.0)

    def _test(self, tolerance: float) -> TestResult:
        if self.share <= tolerance:
            return TestResult(0.0, 1.0, self.n)
        if tolerance == 0:
            null = self.null
        else:
            edge = math.asin(math.sqrt(tolerance))
            edge = edge if self.angle < math.pi / 4 else math.pi / 2 - edge
            null = self.mixture.fit_at(edge, self.best)
        statistic = 2 * (self.best.value - null.value)
        if statistic <= 0:
            return TestResult(0.0, 1.0, self.n)
        laws = self._laws_of(null)
        common = statistic, self._doubt(laws), self.mixture
        if tolerance:
            return TestResult(statistic, pvalue(*common), self.n)
        return TestResult(statistic, pvalue_at_zero(*common, self.best, laws, self._misfit), self.n)

    def interval(self) -> tuple[float, float]:
        """95% limits. The upper one allows one subject more, as zero in n is worth 3 / n."""
        low, high = math.sin(self._lower[0]) ** 2, math.sin(self._limit(+1)[0]) ** 2
        return min(low, 1 - high), min(high + 1 / self.n, 1 - low, 0.5)

    def best_odds(self) -> Floats:
        """Each cell's log odds of being discordant, under the best fit."""
        return self.laws.log_ratio + self._log_odds(self.angle, least=1)

    def discordance(self) -> Floats:
        """Each cell's probability of being discordant.

        Where the clusters are close, the best fit is too sure: it owes its discordant share to the
        very subjects in question. There the fit at the share's lower limit speaks instead.
        """
        trust = min(max((self.mixture.separation - 6) / 4, 0), 1)
        if trust == 1:
            return logistic(self.best_odds())
        angle, fit = self._lower
        laws = self._laws_of(fit)
        cautious = laws.log_ratio + self._log_odds(angle, least=0.5)
        return logistic(trust * self.best_odds() + (1 - trust) * cautious)

    def _doubt(self, laws: Laws) -> float:
        """The doubt under another fit, which may see tails where the best one sees discordance.

        It is capped, because tails that swell to swallow a large share are no longer tails.
        """
        unit = max(self._own_doubt - LEAST_DOUBT, self.n * self.share / 800)
        most = self._own_doubt + 9 * unit * max(1 - (self.share / 0.3) ** 2, 0)
        return min(doubt(self.mixture, laws, self._misfit), most)

    def _log_odds(self, angle: float, least: float) -> float:
        count = min(max(self.n * math.sin(angle) ** 2, least), self.n - least)
        return math.log(count / (self.n - count))

    @cached_property
    def _lower(self) -> tuple[float, Fit]:
        return self._limit(-1) if self.share > 0 else (0.0, self.best)

    def _limit(self, side: int) -> tuple[float, Fit]:
        """The angle at which the likelihood has fallen by 1.96 standard errors, and a fit there."""
        goal = 1.96 * math.sqrt(self._own_doubt)
        room = math.pi / 2 - self.angle if side > 0 else self.angle
        step = goal * max(ANGLE_SD * math.sqrt(abs(self.best.covariance[0, 0])), 0.5 / self.n**0.5)
        # Step out until the goal is passed, then interpolate between the steps on either side.
        fit, near, far = self.best, (0.0, 0.0), None
        for _ in range(8):
            step = min(step, room)
            at_zero = side < 0 and step == room
            fit = self.null if at_zero else self.mixture.fit_at(self.angle + side * step, fit)
            root = math.sqrt(max(2 * (self.best.value - fit.value), 1e-4))
            if self._own_doubt > 1.2:  # the clusters overlap, more or less so as the share moves
                root *= math.sqrt(self._own_doubt / self._doubt(self._laws_of(fit)))
            if root < goal and step == room:
                break
            near, far = ((step, root), far) if root < goal else (near, (step, root))
            if far is None:
                step *= min(goal / root, 3)
            else:
                step = near[0] + (far[0] - near[0]) * (goal - near[1]) / (far[1] - near[1])
            if abs(root / goal - 1) < 0.1:
                break
        return self.angle + side * min(step, room), fit
