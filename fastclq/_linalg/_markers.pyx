"""Tell two groups apart by a few telling columns among many, chosen anew without each row."""

from libc.math cimport INFINITY, copysign, fabs, sqrt
from libc.stdint cimport int64_t

import numpy as np

from fastclq._base.simd cimport bits_of, double_of, simd
from fastclq._data.rows cimport dot

from ._ridge import LEAST_ERROR

cdef double KEPT = 0.6  # a column counts by how far its t statistic exceeds this share of the top
cdef double SAFE = 1.3  # or, if that is lower, this multiple of the largest that luck would give

cdef enum:  # rows of a Fit's memory
    ORIGIN, FIRST, SECOND, SCATTER, FLOOR, RESIDUAL, STRENGTH, EXCESS, WEIGHTS, ROWS


cdef struct Fit:
    const double* table
    const Py_ssize_t* rows
    Py_ssize_t n, size, p
    double beyond_luck
    double* memory


cdef inline double* residual(const Fit* fit, Py_ssize_t i) noexcept nogil:
    """From the row's group's mean. That is held about an origin, so constants stay exact."""
    cdef const double* row = fit.table + fit.rows[i] * fit.p
    cdef const double* mean = fit.memory + (FIRST if i < fit.size else SECOND) * fit.p
    cdef double* out = fit.memory + RESIDUAL * fit.p
    cdef Py_ssize_t k
    for k in range(fit.p):
        out[k] = row[k] - fit.memory[ORIGIN * fit.p + k] - mean[k]
    return out


cdef simd describe(const Fit* fit) noexcept nogil:
    cdef Py_ssize_t i, k, p = fit.p
    cdef const double* row
    cdef double* sums
    for i in range(fit.n):
        row, sums = fit.table + fit.rows[i] * p, fit.memory + (FIRST + (i >= fit.size)) * p
        for k in range(p):
            sums[k] += row[k] - fit.memory[ORIGIN * p + k]
    for k in range(p):
        fit.memory[FIRST * p + k] /= fit.size
        fit.memory[SECOND * p + k] /= fit.n - fit.size
    for i in range(fit.n):
        row, sums = residual(fit, i), fit.memory + SCATTER * p
        for k in range(p):
            sums[k] += row[k] * row[k]


cdef simd weigh(const Fit* fit, double on_gap, double on_scatter) noexcept nogil:
    """Fill WEIGHTS, once these multiples of RESIDUAL and of its square are taken away."""
    cdef Py_ssize_t k, p = fit.p
    cdef const double* given = fit.memory
    cdef double* strength = fit.memory + STRENGTH * p
    cdef double* excess = fit.memory + EXCESS * p
    cdef double* weights = fit.memory + WEIGHTS * p
    cdef double own, scatter
    cdef int64_t top = 0  # as bits, whose maximum vectorises and sorts alike
    for k in range(p):
        own = given[RESIDUAL * p + k]
        scatter = max(given[SCATTER * p + k] - own * own * on_scatter, 0.0)
        weights[k] = 1 / sqrt(scatter + given[FLOOR * p + k])
    for k in range(p):
        own = given[FIRST * p + k] - given[SECOND * p + k] - on_gap * given[RESIDUAL * p + k]
        strength[k] = own * weights[k]
    for k in range(p):
        top = max(top, <int64_t>bits_of(fabs(strength[k])))
    cdef double bar = min(KEPT * double_of(top), fit.beyond_luck)
    for k in range(p):
        excess[k] = copysign(max(fabs(strength[k]) - bar, 0.0), strength[k])
    cdef double apart = max(dot(<const double*>excess, 1, strength, p), 1e-300)
    for k in range(p):
        weights[k] *= excess[k] * (1 / apart)


cdef class Markers:
    """Weights under which the means of the first `size` of `rows` and the others are one apart."""

    cdef Fit fit
    cdef object held
    cdef readonly object weights

    def __init__(self, const double[:, ::1] table, const Py_ssize_t[::1] rows, Py_ssize_t size):
        cdef Py_ssize_t n = rows.shape[0], p = table.shape[1], k
        cdef double harmonic = 1.0 / size + 1.0 / (n - size), total, least = LEAST_ERROR
        cdef double[:, ::1] memory = np.zeros((ROWS, p))
        # The largest of p null t statistics on f degrees of freedom has t^2 / f = p^(2 / f) - 1.
        cdef double lucky = (<double>p) ** (2.0 / (n - 3)) - 1
        self.fit = Fit(&table[0, 0], &rows[0], n, size, p, SAFE * sqrt(lucky * harmonic),
                       &memory[0, 0])
        memory[ORIGIN, :] = table[rows[0]]
        with nogil:
            describe(&self.fit)
            # Without a floor, a column that is constant in a few rows by luck would win outright.
            for k in range(p):
                total = memory[SCATTER, k] + (memory[FIRST, k] - memory[SECOND, k]) ** 2 / harmonic
                memory[FLOOR, k] = least * total if total > 0 else INFINITY
            weigh(&self.fit, 0, 0)
        self.held, self.weights = (table, rows, memory), np.array(memory[WEIGHTS])

    def pulls(self):
        """What each row's score, from the rows' mean, gains when it has no part in the weights."""
        cdef const double[::1] whole = self.weights
        cdef Fit* fit = &self.fit
        cdef Py_ssize_t i, k, p = fit.p
        cdef double size, sign, share
        cdef double* row
        pulls = np.empty(fit.n)
        cdef double[::1] out = pulls
        with nogil:
            for i in range(fit.n):
                size, sign = (fit.size, 1) if i < fit.size else (fit.n - fit.size, -1)
                row, share = residual(fit, i), sign * (1 - size / fit.n)
                weigh(fit, sign / (size - 1), size / (size - 1))
                for k in range(p):
                    row[k] += share * (fit.memory[FIRST * p + k] - fit.memory[SECOND * p + k])
                out[i] = dot(<const double*>row, 1, fit.memory + WEIGHTS * p, p)
                out[i] -= dot(<const double*>row, 1, &whole[0], p)
        return pulls
