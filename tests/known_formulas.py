"""The known-means statistics, written straight from their definitions with NumPy and SciPy."""

import numpy as np
from scipy import optimize, special


def scores(view, mean):
    return np.reshape(view, (len(view), -1)).astype(float) @ np.atleast_1d(mean)


def contrasts(x, y, theta, eta):
    """C- of (40)."""
    a, b = scores(x, theta), scores(y, eta)
    return np.abs(a - b) - np.abs(a + b)


def bonferroni(x, y, theta, eta):
    """The left side of (46)."""
    minus = contrasts(x, y, theta, eta)
    return min(minus.max(), (-minus).max())


def likelihood_ratio(x, y, theta, eta):
    """2 (max l(e) - max(l(0), l(1))), with l(e) = sum log(1 - e + e L)."""
    a, b = scores(x, theta), scores(y, eta)
    log_ratio = np.logaddexp(a - b, b - a) - np.logaddexp(a + b, -a - b)
    if log_ratio.sum() > 0:
        log_ratio = -log_ratio

    def slope(logit):  # has the sign of l'(e)
        return special.expit(logit + log_ratio).mean() - special.expit(logit)

    if slope(-30) <= 0:
        return 0.0
    share = special.expit(optimize.brentq(slope, -30, 5))
    return 2 * np.logaddexp(np.log1p(-share), np.log(share) + log_ratio).sum()
