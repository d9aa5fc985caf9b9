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


def tail_weight(mixture: Mixture, best: Fit, null: Laws, misfit: float, at_zero: bool) -> float:
    """`at_zero` says that the null hypothesis is no discordance at all."""
    weight = 0.5
    if mixture.flexible:
        rough = mixture.wild or misfit > 4
        # Where a lone discordant subject would stand out, chance seldom fakes one.
        conspicuous = 0.0
        if at_zero and not rough:
            standing_out = logistic(null.log_ratio - math.log(mixture.n))
            conspicuous = min(float((null.discordant * standing_out).sum()), 1.0)
        # Heavy or skewed tails are less sure than Gaussian ones, and tend to be fitted short.
        shapes = mixture.shapes(best).T.tolist()
        heavy = min(max(sum(shapes[TAIL]) / 4 / 0.6, 0), 1)
        skewed = min(max((math.hypot(*shapes[SKEW]) / 2 - 0.1) / 0.3, 0), 1)
        weight = 0.21 * (1 - conspicuous**1.2) ** 1.4
        weight += (1.45 * heavy + 0.65 * skewed) * (1 - conspicuous**1.5)
        weight = max(weight, 0.7 if rough else 0.05 if at_zero else 0.5)
        if mixture.wild and mixture.separation > 15:
            weight = 0.5  # that far out it is the strays that count, and their law is generous
    # A small sample that barely shows a valley owes it partly to luck, which thins its tails.
    return float(weight) * (1 + 440 / mixture.n * math.exp(-mixture.valley_margin / 1.5))
