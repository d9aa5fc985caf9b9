"""The null law of a subject's exact likelihood ratio, which (35) needs."""

import math

import numpy as np

from .. import _kernels
from .._data.view import Floats


def ratio_log_odds(log_ratios: Floats, a: float, b: float) -> Floats:
    """The log odds of the null chance of a greater L = cosh(A - B) / cosh(A + B).

    |log L| exceeds 2c where tanh |A| tanh |B| > tanh c. That region is a quadrant, in which |A| and
    |B| both pass a corner and the law of C- applies, and two thin arms along its sides.
    """
    c = np.maximum(np.abs(log_ratios) / 2, 1e-100)
    opposite = np.where(log_ratios > 0, 1.0, -1.0)
    width = np.log1p(np.sqrt(-np.expm1(-4 * c))) / 2
    below, above = _kernels.contrast_log_tails(2 * opposite * (c + width), a, b)
    arms = np.logaddexp(_log_arm(c, width, opposite, a, b), _log_arm(c, width, opposite, b, a))
    gains, loses = np.where(opposite > 0, (above, below), (below, above))
    return opposite * (np.logaddexp(gains, arms) - loses - np.log1p(-np.exp(arms - loses)))


def _log_arm(c: Floats, width: Floats, opposite: Floats, a: float, b: float) -> Floats:
    """The log chance of the arm where c < |B| < c + width, by tanh-sinh quadrature over |B|."""
    from scipy.special import expit, log_ndtr

    step = 1 / 8
    total = np.full(c.shape, -np.inf)
    for node in np.arange(-3.2, 3.2, step):
        part, rest = expit(math.pi * math.sinh(node) * np.array([1, -1]))
        past = width * part
        # The |A| at which tanh |A| tanh |B| = tanh c.
        edge = c + np.log(np.expm1(-4 * c - 2 * past) / np.expm1(-2 * past)) / 2
        weight = step * math.pi * math.cosh(node) * part * rest / (b * math.sqrt(2 * math.pi))
        for sign in 1, -1:
            density = -(((c + past) / b - sign * b) ** 2) / 2 + math.log(weight)
            total = np.logaddexp(total, density + log_ndtr(-sign * opposite * a - edge / a))
    return total + np.log(width)
