"""Turn scores into likelihood ratios that hold for these data, whatever the link assumed."""

import math
from dataclasses import dataclass

import numpy as np

from .._data.view import Floats

FEWEST_LOOKALIKES = 0.1  # for each subject; fewer could be missed among the strangers tried
EXACT_SCORES = 300  # the tail that decides the fit; the rest is summed up by as many quantiles
POOR_SLOPE = 0.25  # how much of the evidence against its label still tells against a poor fit
SLOPES = 0.02, 1.5
TIE_BREAK = 2.0  # how gently the evidence still grows past its ceiling


@dataclass(frozen=True)
class Scores:
    """Likelihood ratios of one subject against two, for pairs of an X sample and a Y sample."""

    fitting: Floats
    poor: Floats  # for a subject that the link fits badly
    excused: Floats  # the chance that one of the two samples can say nothing

    def weights(self, poor_share: float) -> Floats:
        informed = (1 - poor_share) * self.fitting + poor_share * self.poor
        return (1 - self.excused) * informed + self.excused


@dataclass(frozen=True)
class Calibration:
    """A logistic regression of labelled pairs on strangers, with some of each among the other."""

    slope: float
    intercept: float
    wrong: float  # the share of labelled pairs that score as strangers
    ceiling: float  # minus the log of the share of strangers that score as one subject
    floor: float  # the median stranger's tempered score

    def tempered(self, scores: Floats) -> Floats:
        return self.slope * scores + self.intercept

    def weigh(self, tempered: Floats, excused: Floats) -> Scores:
        """Relatives score as high as one subject does, so no score proves more than their rarity.
        And for a poor sample, a score under most strangers' is no worse than theirs."""
        excess = np.logaddexp(0, tempered - self.ceiling)
        capped = tempered - excess + TIE_BREAK * np.log1p(np.maximum(excess - 1, 0) / 8)
        return Scores(np.exp(capped), np.exp(POOR_SLOPE * tempered.clip(self.floor, 0)), excused)


def calibrate(own: Floats, strangers: Floats) -> Calibration:
    """From the scores of labelled pairs and of other pairs."""
    from scipy.optimize import minimize
    from scipy.special import expit

    low, low_counts = _summary(np.sort(own))
    high, high_counts = _summary(np.sort(strangers, axis=None)[::-1])
    scores, counts = np.r_[low, high], np.r_[low_counts, high_counts] / len(own)
    labelled = np.arange(len(scores)) < len(low)
    n, base = len(own), math.log(len(own) / strangers.size)
    unit = max(float(strangers.std()), 1.0)  # so that the parameters have like scales

    def loss(parameters: Floats) -> tuple[float, Floats]:
        slope, intercept, log_wrong, ceiling = parameters
        t = slope / unit * scores + intercept
        right = t + math.log1p(-math.exp(log_wrong))
        logit = base + np.logaddexp(right, log_wrong) - np.logaddexp(0, t - ceiling)
        pull = counts * (expit(logit) - labelled)
        is_right, is_alike = expit(right - log_wrong), expit(t - ceiling)
        by_t = pull * (is_right - is_alike)
        by_wrong = pull @ (1 - is_right / -math.expm1(log_wrong))
        gradient = np.array([by_t @ scores / unit, by_t.sum(), by_wrong, pull @ is_alike])
        return counts @ np.logaddexp(0, np.where(labelled, -logit, logit)), gradient

    # Where a gap parts the two kinds, every line in it fits. Start from its middle, so that a
    # label is doubted for scoring as strangers do, and not for a misfit of the link alone.
    start = -min(high[len(high_counts[high_counts == 1]) // 30], 0) / 2
    # Always allow for one swap, or in a small study a gentle slope would explain it away.
    most = math.log(n / FEWEST_LOOKALIKES)
    bounds = [
        (SLOPES[0] * unit, SLOPES[1] * unit),
        (None, None),
        (math.log(2 / n), math.log(0.6)),
        (0, most),
    ]
    fit = minimize(loss, [unit, start, -3, most - 1], jac=True, method="L-BFGS-B", bounds=bounds)
    slope, intercept, log_wrong, ceiling = fit.x
    floor = min(slope / unit * float(np.median(strangers)) + intercept, 0)
    return Calibration(slope / unit, intercept, math.exp(log_wrong), ceiling, floor)


def _summary(ordered: Floats) -> tuple[Floats, Floats]:
    """The first scores, then ever fewer of the rest, and how many each stands for."""
    first = min(EXACT_SCORES, len(ordered))
    rest = np.geomspace(first, len(ordered), EXACT_SCORES).round().astype(np.intp)
    edges = np.unique(np.r_[np.arange(first), rest, len(ordered)])
    return ordered[(edges[:-1] + edges[1:]) // 2], np.diff(edges).astype(np.float64)
