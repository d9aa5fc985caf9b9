"""Invert a scatter matrix plus a ridge, and leave rows out of the solution."""

import numpy as np

from fastclq._base.simd cimport simd
from fastclq._data.rows cimport combine_lines

cdef enum:
    LANES = 8


cdef simd invert(double* lower, Py_ssize_t n, double* out) noexcept nogil:
    cdef Py_ssize_t i, j, k
    cdef double factor
    for i in range(n):
        for j in range(0, i, 4):  # lines end at the diagonal, but whole lanes are quicker
            combine_lines(<const double*>out + j * n, n, 1, lower + i * n + j, min(4, i - j),
                          min((j + 3 + LANES) // LANES * LANES, n), out + i * n)
        out[i * n + i], factor = -1, -1 / lower[i * n + i]
        for k in range(i + 1):
            out[i * n + k] *= factor


def inverse_root(products, double ridge):
    """The lower triangular R for which R' R is the inverse of the products plus the ridge."""
    matrix = products.copy()
    matrix.ravel()[:: len(matrix) + 1] += ridge
    cdef double[:, ::1] lower = np.linalg.cholesky(matrix)
    root = np.zeros(matrix.shape)
    cdef double[:, ::1] out = root
    with nogil:
        invert(&lower[0, 0], lower.shape[0], &out[0, 0])
    return root


def left_out(Py_ssize_t i, Py_ssize_t j, const short[::1] codes, const Py_ssize_t[::1] sizes,
             const double[::1] leverage, const double[:, :] towards, const double[:, ::1] among):
    """For groups i and j: the weights' scale, and each row's pull by Sherman and Morrison.

    The products are under A^-1: of each residual with itself and with each mean, and among the
    means. A score starts from the pair's overall mean, which no one's code can move. The scale
    is that of regression on an indicator, so scores stay comparable as rows are left out.
    """
    cdef double share = sizes[i] / <double>(sizes[i] + sizes[j])
    cdef double floor = 1.0 / sizes[i] + 1.0 / sizes[j]
    cdef double at_i = among[i, i] - among[j, i], at_j = among[i, j] - among[j, j]
    cdef double squared_gap = at_i - at_j, scale = 1 / (floor + squared_gap)
    cdef double others, pull, weight, with_gap, with_row, with_new_gap, downdate, fitted, gap
    cdef Py_ssize_t row, own
    pulls = np.empty(codes.shape[0])
    cdef double[::1] out = pulls
    for row in range(codes.shape[0]):
        own = codes[row]
        others = max(sizes[own] - 1, 1)
        pull = ((own == i) - (own == j)) / others  # of a residual on the difference of the means
        weight, with_gap = sizes[own] / others, towards[row, i] - towards[row, j]
        with_row = leverage[row] + towards[row, own]
        with_row -= share * towards[row, i] + (1 - share) * towards[row, j]
        with_new_gap = with_gap - pull * leverage[row]
        downdate = weight * with_new_gap / max(1 - weight * leverage[row], 1e-12)
        fitted = with_gap + among[i, own] - among[j, own] - share * at_i - (1 - share) * at_j
        gap = squared_gap - pull * (with_gap + with_new_gap) + downdate * with_new_gap
        out[row] = (fitted + (downdate - pull) * with_row) / (floor + max(gap, 0)) - scale * fitted
    return scale, pulls
