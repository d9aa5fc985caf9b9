# Each subject's p-value under the paper's HC statistics, as log p - log(1 - p), for `asymptotic`.
# The tails are found as they are, which is quick, and again in logs where they lose precision.

from libc.math cimport expm1, fabs, log

import numpy as np

cdef enum:
    NEAR_UNDERFLOW = 600  # in log odds


cdef inline double rough_log_odds(double above, double below) noexcept nogil:
    return simd_log(max(above, 1e-290) / max(below, 1e-290))


cdef simd rough_square_log_odds(const double* values, Py_ssize_t n, double mean,
                                double* out) noexcept nogil:
    cdef double size, near, far
    cdef Py_ssize_t i
    for i in range(n):
        size = fabs(values[i])
        near, far = normal_tail(fabs(size - mean)), normal_tail(size + mean)
        out[i] = rough_log_odds((near if size > mean else 1 - near) + far,
                                (1 - near if size > mean else near) - far)


def square_log_odds(const double[::1] values, double mean):
    """For the chance that N(mean, 1) is further from 0 than each value."""
    log_odds = np.empty(values.shape[0])
    cdef double[::1] out = log_odds
    cdef double size, right, left
    cdef Py_ssize_t i
    rough_square_log_odds(&values[0], values.shape[0], mean, &out[0])
    for i in range(values.shape[0]):
        size = fabs(values[i])
        if fabs(out[i]) > NEAR_UNDERFLOW or size < 1e-4:  # near 0 the two tails cancel
            right, left = log_normal_cdf(size - mean), log_normal_cdf(-size - mean)
            out[i] = log_add(log_normal_cdf(mean - size), left) - right - log(-expm1(left - right))
    return log_odds


def contrast_log_odds(const double[::1] contrasts, double a, double b):
    """For the chance (39) of a greater C-."""
    log_odds = np.empty(contrasts.shape[0])
    cdef double[::1] out = log_odds
    cdef double[2] tails
    cdef Py_ssize_t i
    for i in range(contrasts.shape[0]):
        contrast_tails(contrasts[i], a, b, tails)
        out[i] = rough_log_odds(tails[1], tails[0])
        if fabs(out[i]) > NEAR_UNDERFLOW:
            out[i] = log_contrast_above(contrasts[i], a, b) - log_contrast_below(contrasts[i], a, b)
    return log_odds
