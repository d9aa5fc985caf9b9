"""What the fitted model says of the discordant share: a test, an interval, and who it is."""

import math
from functools import cached_property

import numpy as np

from ._mixture import Mixture, angle_of
from ._optimise import Optimum
from ._results import TestResult
from ._shapes import ANGLE_SD, SKEW, TAIL
from ._view import Floats


class Laws:
    """A fit's probabilities for each cell of the table, for agreeing and discordant subjects."""

    def __init__(self, mixture: Mixture, fit: Optimum) -> None:
        logs = mixture.log_probabilities(fit)
        log_discordant = np.logaddexp(logs[:, 1], logs[:, 2])
        self.log_agreeing = np.logaddexp(logs[:, 0], logs[:, 3])
        self.log_ratio = log_discordant - self.log_agreeing
        self.log_upper_odds = logs[:, 3] - logs[:, 0]  # for a subject whose views agree
        self.discordant = np.exp(log_discordant)
        self.discordant /= self.discordant.sum()


class Profile:
    """The likelihood of the share, with the clusters' shapes refitted at each value."""

    def __init__(self, mixture: Mixture) -> None:
        self.mixture, self.n = mixture, mixture.n
        self.best = mixture.fit()
        self.angle = angle_of(self.best)
        self.laws = Laws(mixture, self.best)

    @property
    def share(self) -> float:
        """Past one half, it is the clusters' names that are the wrong way round."""
        share = math.sin(self.angle) ** 2
        return min(share, 1 - share) if share * self.n > 0.01 else 0.0

    @cached_property
    def null(self) -> Optimum:
        return self.mixture.fit_at(0.0, self.best)

    @cached_property
    def doubt(self) -> float:
        """The factor by which doubt about the clusters' tails inflates the share's variance.

        No family fits real tails exactly. A small error in them passes for a number of discordant
        subjects in proportion to the clusters' overlap, while chance grows only with its root.
        The overlap is how many discordant subjects it takes before the clearest quarter of them
        outnumber the agreeing subjects around them.
        """
        if not self.mixture.flexible:
            return 1.0
        order = np.argsort(-self.laws.log_ratio)
        quarter = order[np.searchsorted(self.laws.discordant[order].cumsum(), 0.25)]
        overlap = self.n * math.exp(min(-self.laws.log_ratio[quarter], 0))
        return 1.1 + overlap / 150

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
        statistic = max(2 * (self.best.value - null.value), 0.0)
        pvalue = self._tail_weight(tolerance) * math.erfc(math.sqrt(statistic / self.doubt / 2))
        return TestResult(statistic, min(pvalue, 1.0) if statistic else 1.0, self.n)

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
            return _logistic(self.best_odds())
        angle, fit = self._lower
        laws = self.laws if fit is self.best else Laws(self.mixture, fit)
        cautious = laws.log_ratio + self._log_odds(angle, least=0.5)
        return _logistic(trust * self.best_odds() + (1 - trust) * cautious)

    def _log_odds(self, angle: float, least: float) -> float:
        count = min(max(self.n * math.sin(angle) ** 2, least), self.n - least)
        return math.log(count / (self.n - count))

    @cached_property
    def _lower(self) -> tuple[float, Optimum]:
        return self._limit(-1) if self.share > 0 else (0.0, self.best)

    def _limit(self, side: int) -> tuple[float, Optimum]:
        """The angle at which the likelihood has fallen by 1.96 standard errors, and a fit there."""
        goal = 1.96 * math.sqrt(self.doubt)
        room = math.pi / 2 - self.angle if side > 0 else self.angle
        step = goal * max(ANGLE_SD * math.sqrt(abs(self.best.covariance[0, 0])), 0.5 / self.n**0.5)
        fit, near, far = self.best, (0.0, 0.0), None
        for _ in range(8):
            step = min(step, room)
            at_zero = side < 0 and step == room
            fit = self.null if at_zero else self.mixture.fit_at(self.angle + side * step, fit)
            root = math.sqrt(max(2 * (self.best.value - fit.value), 1e-4))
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

    def _tail_weight(self, tolerance: float) -> float:
        """The factor on the chi-square(1) tail, which textbooks put at one half.

        Its constants were set by simulation, to keep false alarms near 5% on every kind of noise
        in studies/noise.py; studies/error_rates.py checks them on fresh draws.
        """
        mixture, weight = self.mixture, 0.5
        if mixture.flexible:
            # Where a lone discordant subject would stand out, chance seldom fakes one.
            conspicuous = 0.0
            if tolerance == 0 and not mixture.wild:
                laws = Laws(mixture, self.null)
                conspicuous = float(laws.discordant @ _logistic(laws.log_ratio - math.log(self.n)))
                conspicuous = min(conspicuous, 1.0)
            # Heavy or skewed tails are less sure than Gaussian ones, and tend to be fitted short.
            shapes = mixture.shapes(self.best)
            heavy = min(max((shapes[:, TAIL].mean() - 0.1) / 0.55, 0), 1)
            skewed = min(max((math.sqrt((shapes[:, SKEW] ** 2).mean()) - 0.1) / 0.3, 0), 1)
            weight = 0.27 * (1 - conspicuous) ** 1.3
            weight += (1.45 * heavy + 0.65 * skewed) * (1 - conspicuous**1.5)
            weight = max(weight, 0.7 if mixture.wild else 0.5 if tolerance else 0.05)
        # A small sample that barely shows a valley owes it partly to luck, which thins its tails.
        return weight * (1 + 440 / self.n * math.exp(-mixture.valley_margin / 1.5))


def _logistic(log_odds: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(log_odds / 2)
