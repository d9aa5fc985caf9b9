# Immediate p-values of the standard HC and Berk-Jones statistics, from null_tables.pxi.

from libc.math cimport exp, expm1, log

import numpy as np


cdef inline int cubic_weights(const double* nodes, int count, double x,
                              double* weights) noexcept nogil:
    """Lagrange weights of the four nodes around x, and the index of the first."""
    cdef int start = 0, i, j
    cdef double above, below
    for i in range(2, count - 2):
        start += nodes[i] < x
    for i in range(4):
        above = below = 1
        for j in range(4):
            if j != i:
                above *= x - nodes[start + j]
                below *= nodes[start + i] - nodes[start + j]
        weights[i] = above / below
    return start


cdef double look_up(const double* table, const double* nodes, int count, double log_statistic,
                    double n) noexcept nogil:
    """Interpolate a table. Past its last statistic it is continued a little, then constant."""
    cdef double across[4]
    cdef double down[4]
    cdef double value = 0
    cdef double x = min(max(log_statistic, nodes[0]), nodes[count - 1] + 0.15)
    cdef int column = cubic_weights(nodes, count, x, across)
    cdef int row = cubic_weights(LOG_SIZES, sizeof(LOG_SIZES) // 8, log(n), down), i, j
    for i in range(4):
        for j in range(4):
            value += down[i] * across[j] * table[(row + i) * count + column + j]
    return value


cdef inline double chance_of(double log_hazard) noexcept nogil:
    """1 - exp(-hazard). The tables are only rough where that is 1 to five digits."""
    return 1.0 if log_hazard > 2.5 else -expm1(-exp(log_hazard))


cdef double hc_tail(double statistic, double n, bint two_sided) noexcept nogil:
    if statistic <= 0:
        return 1
    if n == 1:
        return min(1.0, (2 if two_sided else 1) / (1 + statistic * statistic))
    cdef const double* table = &HC_TWO_SIDED_TABLE[0] if two_sided else &HC_GREATER_TABLE[0]
    cdef double x = log(statistic)
    return chance_of(look_up(table, LOG_HC, sizeof(LOG_HC) // 8, x, n) - 2 * x)


cdef double berk_jones_tail(double statistic, double n) noexcept nogil:
    if statistic <= 0:
        return 1
    if n == 1:
        return exp(-statistic)
    return chance_of(look_up(BERK_JONES_TABLE, LOG_BERK_JONES, sizeof(LOG_BERK_JONES) // 8,
                             log(statistic), n) - statistic)


def tabulated_tail(double statistic, double n, bint is_hc, bint two_sided):
    return hc_tail(statistic, n, two_sided) if is_hc else berk_jones_tail(statistic, n)


def tabulated_tails(const double[::1] statistics, double n, bint is_hc, bint two_sided):
    result = np.empty(statistics.shape[0])
    cdef double[::1] tails = result
    cdef Py_ssize_t i
    with nogil:
        for i in range(statistics.shape[0]):
            tails[i] = (hc_tail(statistics[i], n, two_sided) if is_hc
                        else berk_jones_tail(statistics[i], n))
    return result
