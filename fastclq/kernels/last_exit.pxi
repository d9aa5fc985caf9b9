# The chance that n sorted uniforms cross one boundary, at any n. Notation as in crossing.pxi.

from libc.math cimport M_PI, exp, pow, sqrt

import numpy as np


cdef simd return_terms(double n, const double* ranks, const double* odds, const double* peaks,
                       double slope, Py_ssize_t count, double* out) noexcept nogil:
    """For 0 < j < count, the chance that a path at the first boundary point is at the jth too,
    times the factor for its slope. `peaks` holds `log_poisson_peak` of n - ranks.
    """
    cdef double first = ranks[0], start = odds[0], peak = peaks[0], left = n - first
    cdef double ahead, scale, p, q, log_chance
    cdef Py_ssize_t j, near = 1
    while near < count and ranks[near] - first < 16:
        near += 1
    for j in range(1, count):
        ahead, scale = ranks[j] - first, 1 / (1 + odds[j])
        p, q = max((odds[j] - start) * scale, 1e-290), max((1 + start) * scale, 1e-290)
        log_chance = (peaks[j] - peak - stirling_excess(ahead)
                      - half_deviance(ahead, left * p) - half_deviance(left - ahead, left * q))
        out[j] = (p - slope * ahead) / (p * sqrt(2 * M_PI * ahead)) * simd_exp(log_chance)
    for j in range(1, near):  # where Stirling's series has not converged
        ahead = ranks[j] - first
        out[j] *= exp(log_poisson_peak(ahead) + stirling_excess(ahead)) * sqrt(2 * M_PI * ahead)


def last_exit(double n, const double[::1] ranks, const double[::1] odds,
              const double[::1] slopes, double least):
    """The chance that least <= p_(i) <= b_i for some i from ranks[0] to ranks[-1].

    If i is the last such rank then N(b_i) = i. So the chance is the sum over i of
    P(N(b_i) = i, N(least) < i) clear_i, where clear_i is the chance of no crossing from there on.
    Expanding in that way the certain crossings from N(b_i) = i and from N(b_i) = i + 1, and
    subtracting, gives clear_i from the later ones. The sums are taken by the trapezoid rule over
    `ranks`, and are exact if it skips none. Any slopes would do then; the boundary's own,
    (b_(i+1) - b_i) / (1 - b_i), make the terms vanish where they would be singular.
    """
    cdef Py_ssize_t end = ranks.shape[0] - 1, i
    cdef double[::1] weighted = np.empty(end + 1), peaks = np.empty(end + 1)
    cdef double[::1] returns = np.empty(end + 1)
    cdef double p = odds[end] / (1 + odds[end]), q = 1 / (1 + odds[end])
    cdef double total = (exp(log_binomial_tail(ranks[end], n, p, q))
                         - exp(log_binomial_tail(ranks[end], n, least, 1 - least)))
    cdef double left, tangent, ahead, clear
    with nogil:
        for i in range(end - 1, -1, -1):
            left, ahead = n - ranks[i], ranks[end] - ranks[i]
            tangent = slopes[i] * left
            p, q = (odds[end] - odds[i]) / (1 + odds[end]), (1 + odds[i]) / (1 + odds[end])
            clear = ((1 - tangent) * (1 - exp(log_binomial_tail(ahead, left, p, q)))
                     + tangent * q * exp(log_binomial_pmf(ahead - 1, left - 1, p, q)))
            peaks[i] = log_poisson_peak(left)
            return_terms(n, &ranks[i], &odds[i], &peaks[i], slopes[i], end - i, &returns[0])
            clear -= dot(&returns[1], 1, &weighted[i + 1], end - i - 1)
            weighted[i] = max(clear, 0.0) * ((ranks[i + 1] - ranks[i - 1]) / 2 if i else 1)
            p, q = odds[i] / (1 + odds[i]), 1 / (1 + odds[i])
            total += (weighted[i] * exp(log_binomial_pmf(ranks[i], n, p, q))
                      * (1 - pow(least / p, ranks[i])))
    return total
