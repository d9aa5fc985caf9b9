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
    def null_laws(self) -> Laws:
        return Laws(self.mixture, self.null)

    @cached_property
    def overlap(self) -> float:
        """How many discordant subjects it takes for a quarter of them to outweigh the rest."""
        order = np.argsort(-self.laws.log_ratio)
        clearest = order[np.searchsorted(self.laws.discordant[order].cumsum(), 0.25)]
        return self.n * math.exp(min(-self.laws.log_ratio[clearest], 0))

    @property
    def doubt(self) -> float:
        """The factor by which doubt about the clusters' tails inflates the share's variance.

        No family fits real tails exactly. A small error in them passes for a number of discordant
        subjects in proportion to the overlap, while chance grows only with its root.
        """
        return 1 + self.overlap / 100 if self.mixture.flexible else 1.0

    def test(self, tolerance: float = 0.0) -> TestResult:
        """The profile likelihood ratio test that the share is at most `tolerance`."""
        if self.share <= tolerance:
            return TestResult(0.0, 1.0, self.n)
        null = self.null
        if tolerance > 0:
            edge = math.asin(math.sqrt(tolerance))
            edge = edge if self.angle < math.pi / 4 else math.pi / 2 - edge
            null = self.mixture.fit_at(edge, self.best)
        statistic = max(2 * (self.best.value - null.value), 0.0)
        weight = self._tail_weight(tolerance)
        pvalue = weight * math.erfc(math.sqrt(statistic / self.doubt / 2)) if statistic else 1.0
        return TestResult(statistic, pvalue, self.n)

    def interval(self) -> tuple[float, float]:
        """95% limits. The upper one allows one subject more, as zero in n is worth 3 / n."""
        low = math.sin(self._limit(-1)) ** 2 if self.share > 0 else 0.0
        high = math.sin(self._limit(+1)) ** 2
        return min(low, 1 - high), min(high + 1 / self.n, 1 - low, 0.5)

    def discordance(self) -> Floats:
        """Each cell's probability of being discordant, for a share of at least one subject."""
        share = min(max(math.sin(self.angle) ** 2, 1 / self.n), 1 - 1 / self.n)
        return _logistic(self.laws.log_ratio + math.log(share / (1 - share)))

    def _limit(self, side: int) -> float:
        """The angle at which the likelihood has fallen by 1.96 standard errors."""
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
        return self.angle + side * min(step, room)

    def _tail_weight(self, tolerance: float) -> float:
        """The factor on the chi-square(1) tail, which textbooks put at one half.

        It is less where a lone discordant subject would stand out, because the statistic is then
        seldom positive by chance. It is more where the clusters are not Gaussian, because their
        fitted tails are then less sure. The constants come from studies/error_rates.py.
        """
        shapes = self.mixture.shapes(self.best)
        tail, skew = shapes[:, TAIL].mean(), math.sqrt((shapes[:, SKEW] ** 2).mean())
        departure = min(math.hypot(max(tail - 0.1, 0) / 0.6, max(skew - 0.08, 0) / 0.3), 1)
        if self.mixture.wild:
            return 1.0
        if tolerance > 0 or not self.mixture.flexible:
            return 0.5 + 0.5 * departure
        laws = self.null_laws
        conspicuous = float(laws.discordant @ _logistic(laws.log_ratio - math.log(self.n)))
        gaussian, other = 0.4 * (1 - conspicuous) ** 2, 1 - conspicuous**2
        return max(gaussian + departure * (other - gaussian), 0.08)


def _logistic(log_odds: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(log_odds / 2)
