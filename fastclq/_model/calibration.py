"""The null law of the learned likelihood ratio T: P(T > t) = weight * P(chi-square(1) > t / doubt).

Textbooks put the weight at one half and the doubt at one. The constants here were set by
simulation, to hold false alarms near 5% on the kinds of noise in studies/noise.py, and
studies/error_rates.py checks them on fresh draws.
"""

import math

import numpy as np

from .mixture import Fit, Laws, Mixture, logistic
from .shapes import SKEW, TAIL

LEAST_DOUBT = 1.1
TAIL_DOUBT = 0.33  # more for a test of zero; it keeps small p-values from being too small


def misfit(mixture: Mixture, laws: Laws, share: float) -> float:
    """How badly the fit misses each view's own histogram: about 1 if only by chance."""
    expected = mixture.n * ((1 - share) * np.exp(laws.log_agreeing) + share * laws.discordant)
    expected = expected.reshape(mixture.table.shape)
    fitted = np.concatenate([expected.sum(axis=1), expected.sum(axis=0)])
    errors = (np.sqrt(np.concatenate(mixture.totals)) - np.sqrt(fitted))[fitted > 5]
    return float(4 * errors @ errors / len(errors)) if len(errors) else 1.0


def doubt(mixture: Mixture, laws: Laws, misfit: float) -> float:
    """The factor by which doubt about the clusters' tails inflates the share's variance.

    No family fits real tails exactly. An error in them passes for a number of discordant subjects
    in proportion to the clusters' overlap, while chance grows only with its root. The overlap is
    how many discordant subjects it takes before the clearest quarter of them outnumber the
    agreeing subjects around them.
    """
    if not mixture.flexible:
        return 1.0
    steps = np.minimum(np.maximum(32 * laws.log_ratio + 0.5, 0), 1000).astype(np.intp)
    passed = np.bincount(steps, laws.discordant).cumsum()
    overlap = mixture.n * math.exp(-passed.searchsorted(0.75 * passed[-1]) / 32)
    return LEAST_DOUBT + overlap / 200 * max(misfit / 2, 1)


def pvalue_at_zero(
    statistic: float, doubt: float, mixture: Mixture, best: Fit, null: Laws, misfit: float
) -> float:
    """For the null hypothesis of no discordance at all, where only the far tails count."""
    if not mixture.flexible:
        return pvalue(statistic, doubt, mixture)
    # Heavy or skewed tails are less sure than Gaussian ones, and tend to be fitted short.
    shapes = mixture.shapes(best).T.tolist()
    heavy = min(max(sum(shapes[TAIL]) / 4 / 0.6, 0), 1)
    skewed = min(max((math.hypot(*shapes[SKEW]) / 2 - 0.1) / 0.3, 0), 1)
    unsure = 0.8 * heavy + 0.3 * skewed
    if mixture.wild or misfit > 4:
        # Between very distant clusters it is the strays that count, and their law is generous.
        weight = 0.5 if mixture.wild and mixture.separation > 15 else max(0.2 + unsure, 0.5)
    else:
        # Where a lone discordant subject would stand out, chance seldom fakes one.
        standing_out = logistic(null.log_ratio - math.log(mixture.n))
        conspicuous = min(float((null.discordant * standing_out).sum()), 1.0)
        weight = max(0.2 * (1 - conspicuous**1.2) ** 1.4 + unsure * (1 - conspicuous**1.5), 0.05)
    return pvalue(statistic, doubt + TAIL_DOUBT, mixture, weight)


def pvalue(statistic: float, doubt: float, mixture: Mixture, weight: float = 0.5) -> float:
    # A small sample that barely shows a valley owes it partly to luck, which thins its tails.
    weight *= 1 + 440 / mixture.n * math.exp(-mixture.valley_margin / 1.5)
    return min(weight * math.erfc(math.sqrt(statistic / doubt / 2)), 1.0)
