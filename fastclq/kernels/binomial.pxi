# Logs of binomial and Poisson probabilities that stay accurate for counts up to 1e12.
# Counts are whole numbers held in doubles. Callers give q = 1 - p, so that either may be tiny.

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, M_PI, exp, fabs, log, log1p, sqrt

import numpy as np


cdef inline double stirling_excess(double k) noexcept nogil:
    """log k! less Stirling's formula, for k >= 16."""
    cdef double inverse = 1 / k, r = inverse * inverse
    return inverse * (
        1 / 12.0 - r * (1 / 360.0 - r * (1 / 1260.0 - r * (1 / 1680.0 - r * (1 / 1188.0)))))


cdef inline double log_poisson_peak(double k) noexcept nogil:
    """log P(Poisson(k) = k)."""
    cdef double ratio = 1
    cdef int j
    if k >= 16:
        return -0.5 * log(2 * M_PI * k) - stirling_excess(k)
    for j in range(1, <int>k):
        ratio *= k / j
    return log(ratio) - k


cdef inline double half_deviance(double k, double mean) noexcept nogil:
    """k log(k / mean) - (k - mean), if that ratio is finite. Compilers can vectorise it.

    In this form, the rounding of the ratio cancels.
    """
    cdef double ratio = k / mean
    return k * simd_log(ratio) - mean * (ratio - 1)


cdef inline double log_poisson_pmf(double k, double mean) noexcept nogil:
    cdef double excess = k - mean
    if k == 0:
        return -mean
    if fabs(excess) < 0.5 * mean:
        return log_poisson_peak(k) + (excess - k * log1p(excess / mean))
    return log_poisson_peak(k) + (excess - k * (log(k) - log(mean)))


cdef double log_binomial_pmf(double k, double n, double p, double q) noexcept nogil:
    """log P(Binomial(n, p) = k), as two Poisson counts given their sum."""
    return log_poisson_pmf(k, n * p) + log_poisson_pmf(n - k, n * q) - log_poisson_peak(n)


cdef inline double tail_over_pmf(double k, double n, double odds) noexcept nogil:
    """P(X >= k) / P(X = k) for k above the mean: Gauss's fraction for 2F1(1, k-n; k+1; -odds)."""
    cdef double top = 0, bottom = 1, value = 1, below = 1, previous = 0, m = 0, term
    # The last two convergents are top / bottom and value / below. Dividing seldom saves time.
    while fabs(value - previous) > 1e-15 * value and m < n - k:
        previous = value
        for _ in range(4):
            term = -odds * (k + m) * max(n - k - m, 0.0) / ((k + 2 * m) * (k + 2 * m + 1))
            top, bottom = value + term * top, below + term * bottom
            term = odds * (m + 1) * (n + 1 + m) / ((k + 2 * m + 1) * (k + 2 * m + 2))
            value, below = top + term * value, bottom + term * below
            m += 1
        top, bottom, value, below = top / below, bottom / below, value / below, 1
    return value


cdef inline double log_tail_from_pmf(double k, double n, double odds,
                                     double log_pmf) noexcept nogil:
    cdef double rise = odds * (n - k + 1) / k  # P(X = k) / P(X = k - 1)
    if rise <= 1:
        return log_pmf + log(tail_over_pmf(k, n, odds))
    return log1p(-exp(log_pmf) / rise * tail_over_pmf(n - k + 1, n, 1 / odds))


cdef double log_binomial_tail(double k, double n, double p, double q) noexcept nogil:
    """log P(Binomial(n, p) >= k): the chance that the kth of n sorted uniforms is at most p."""
    if k <= 0 or q <= 0:
        return 0
    if p <= 0:
        return -INFINITY
    return log_tail_from_pmf(k, n, p / q, log_binomial_pmf(k, n, p, q))


def order_statistic_odds(const double[::1] ranks, double n, double log_level):
    """The odds p / (1 - p) at which `log_binomial_tail` equals `log_level`, for each rank."""
    result = np.empty(ranks.shape[0])
    cdef double[::1] odds = result
    # In standard deviations from the mean the root moves slowly, so each predicts the next.
    cdef double z = -sqrt(-2 * log_level), drift = 0, k, center, sd, root
    cdef Py_ssize_t i
    with nogil:
        for i in range(ranks.shape[0]):
            k = ranks[i]
            center, sd = log(k / (n + 1 - k)), sqrt(1 / k + 1 / (n + 1 - k))
            root = solve_log_odds(k, n, log_level, center + (z + drift) * sd, sd)
            odds[i] = exp(root) if root > -708 else 0
            drift = (root - center) / sd - z if i else 0
            z = (root - center) / sd
            if i % 65536 == 65535:
                with gil:
                    PyErr_CheckSignals()
    return result


cdef double solve_log_odds(double k, double n, double log_level, double x,
                           double reach) noexcept nogil:
    """Halley's method on the log tail, which is concave in the log odds x."""
    cdef double odds, p, q, log_pmf, log_tail, slope, step, bend
    for _ in range(200):
        x = min(max(x, -708.0), 708.0)
        odds = exp(x)
        p, q = 1 / (1 + 1 / odds), 1 / (1 + odds)
        log_pmf = log_binomial_pmf(k, n, p, q)
        log_tail = log_tail_from_pmf(k, n, odds, log_pmf)
        if x == -708 and log_tail > log_level:
            break
        slope = k * q * exp(log_pmf - log_tail)
        step = (log_level - log_tail) / slope
        bend = 0.5 * step * (k * q - (n + 1 - k) * p - slope)
        if not fabs(step) < reach:
            step = reach if log_level > log_tail else -reach
            reach *= 2
        elif fabs(bend) < 0.5:
            step /= 1 + bend
        x += step
        if fabs(log_level - log_tail) < 1e-5 * min(1.0, -log_level):
            break
    return x
