# Logs of binomial and Poisson probabilities that stay accurate for counts up to 1e12.
# Counts are doubles, and need not be whole. Callers give q = 1 - p, so that either may be tiny.

from libc.math cimport INFINITY, M_PI, exp, fabs, log, log1p, tgamma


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
    if k != <int>k:
        return k * log(k) - k - log(tgamma(k + 1))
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
    while fabs(value - previous) > 1e-15 * value:
        previous = value
        for _ in range(4):
            term = -odds * (k + m) * (n - k - m) / ((k + 2 * m) * (k + 2 * m + 1))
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
