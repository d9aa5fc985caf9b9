"""The statistics as one would write them with NumPy and SciPy, with no checks and no p-value."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import betainc, ndtr


def scores(view, mean):
    view = np.asarray(view)
    return view * mean if view.ndim == 1 else view @ mean


def contrasts(x, y, theta, eta):
    a, b = scores(x, theta), scores(y, eta)
    return np.abs(a - b) - np.abs(a + b)


def contrast_tail(t, a, b):
    c, side = np.abs(t) / 2, np.where(t >= 0, 1, -1)
    tail = ndtr(a - c / a) * ndtr(-side * b - c / b) + ndtr(-a - c / a) * ndtr(side * b - c / b)
    return np.where(t >= 0, tail, 1 - tail)


def bonferroni_test(x, y, theta, eta):
    """This alone has its p-value, which is in closed form."""
    minus = contrasts(x, y, theta, eta)
    tail = contrast_tail(min(minus.max(), -minus.min()), np.linalg.norm(theta), np.linalg.norm(eta))
    return 1 - (1 - tail) ** len(minus)


def hc_test(x, y, theta, eta):
    minus, a, b = contrasts(x, y, theta, eta), np.linalg.norm(theta), np.linalg.norm(eta)
    return min(higher_criticism(contrast_tail(t, a, b)) for t in (minus, -minus))


def lr_test(x, y, theta, eta):
    a, b = scores(x, theta), scores(y, eta)
    log_ratio = np.logaddexp(a - b, b - a) - np.logaddexp(a + b, -a - b)
    excess = np.expm1(np.minimum(log_ratio if log_ratio.sum() < 0 else -log_ratio, 700))
    return -2 * minimize_scalar(lambda share: -np.log1p(share * excess).sum(), bounds=(0, 1)).fun


def higher_criticism(p):
    p, n = np.sort(p), p.shape[-1]
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.max(np.sqrt(n) * (np.arange(1, n + 1) / n - p) / np.sqrt(p * (1 - p)), axis=-1)


def berk_jones(p):
    n = p.shape[-1]
    ranks = np.arange(1, n + 1)
    with np.errstate(divide="ignore"):
        return -np.log(betainc(ranks, n - ranks + 1, np.sort(p)).min(axis=-1))
