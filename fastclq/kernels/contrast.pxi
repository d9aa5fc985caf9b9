# The contrast C- of equation (40) and its null law (39), where a = |theta| and b = |eta|.

from libc.math cimport INFINITY, copysign, erfc, exp, fabs, log, log1p

import numpy as np


cdef inline double contrast(double a, double b) noexcept nogil:
    """|a - b| - |a + b| for the scores a and b, without its cancellation. C+ is its negative."""
    return -2 * copysign(min(fabs(a), fabs(b)), a * b)


cdef inline double normal_cdf(double x) noexcept nogil:
    return erfc(-0.7071067811865476 * x) / 2


cdef double log_normal_cdf(double x) noexcept nogil:
    if x > 0:
        return log1p(-normal_cdf(-x))
    if x > -37:
        return log(normal_cdf(x))
    cdef double v = 1 / (x * x)
    cdef double series = v * (-1 + v * (3 + v * (-15 + v * (105 - v * 945))))
    return -x * x / 2 - log(-x) - 0.9189385332046728 + log1p(series)


cdef inline double log_add(double x, double y) noexcept nogil:
    """log(exp(x) + exp(y))."""
    return x if y == -INFINITY else max(x, y) + log1p(exp(-fabs(x - y)))


cdef inline double contrast_above(double t, double a, double b) noexcept nogil:
    cdef double tails[2]
    contrast_tails(t, a, b, tails)
    return tails[1]


cdef inline double contrast_below(double t, double a, double b) noexcept nogil:
    cdef double tails[2]
    contrast_tails(t, a, b, tails)
    return tails[0]


cdef double log_contrast_above(double t, double a, double b) noexcept nogil:
    """log P(C- > t), also where that chance underflows."""
    cdef double c = fabs(t) / 2, either, below = contrast_below(t, a, b)
    if below < 0.5:
        return log1p(-below)
    cdef double x_right = log_normal_cdf(a - c / a)
    cdef double x_wrong = log_normal_cdf(-a - c / a), y_wrong = log_normal_cdf(-b - c / b)
    if t >= 0:
        return log_add(x_right + y_wrong, x_wrong + log_normal_cdf(b - c / b))
    either = log_add(log_normal_cdf(c / a - a), x_right + log_normal_cdf(c / b - b))
    return either + log1p(-exp(x_wrong + y_wrong - either))


cdef double log_contrast_below(double t, double a, double b) noexcept nogil:
    """log P(C- <= t), also where that chance underflows."""
    cdef double above = contrast_above(t, a, b)
    if above <= 0.5:
        return log1p(-above)
    return log_add(log_normal_cdf(a + t / (2 * a)) + log_normal_cdf(b + t / (2 * b)),
                   log_normal_cdf(-a + t / (2 * a)) + log_normal_cdf(-b + t / (2 * b)))


def pair_contrasts(const double[:] a, const double[:] b):
    """C- for each pair of scores."""
    values = np.empty(a.shape[0])
    cdef double[::1] out = values
    cdef Py_ssize_t i
    for i in range(a.shape[0]):
        out[i] = contrast(a[i], b[i])
    return values


def contrast_log_tails(const double[::1] t, double a, double b):
    """Two rows: log P(C- <= t) and log P(C- > t)."""
    tails = np.empty((2, t.shape[0]))
    cdef double[:, ::1] out = tails
    cdef Py_ssize_t i
    with nogil:
        for i in range(t.shape[0]):
            out[0, i], out[1, i] = log_contrast_below(t[i], a, b), log_contrast_above(t[i], a, b)
    return tails
