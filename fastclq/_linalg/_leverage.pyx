"""Invert a scatter matrix plus a ridge, and leave rows out of the solution."""

from libc.math cimport sqrt
from libc.string cimport memset

import numpy as np

from fastclq._base.lanes cimport pieces
from fastclq._base.simd cimport simd
from fastclq._data._products cimport FULL, UPPER_RIGHT, multiply, rows_at, transposed
from fastclq._data.rows cimport Rows, combine_lines, dot, rows_of, some_rows

cdef enum:
    PANEL = 24  # rows of the factors that are made from one product with the earlier ones
    SLAB = 128  # rows that are whitened at once


cdef simd eliminate(double* upper, double* root, Py_ssize_t n, Py_ssize_t start,
                    Py_ssize_t end) noexcept nogil:
    """Finish a panel's rows, from which those before the panel have been taken."""
    cdef double[PANEL] factors
    cdef double scale
    cdef Py_ssize_t i, k
    memset(factors, 0, sizeof(factors))
    for i in range(start, end):
        for k in range(start, i):
            factors[k - start] = -upper[k * n + i]
        combine_lines(<const double*>upper + start * n + i, n, 1, factors, i - start, n - i,
                      upper + i * n + i)
        combine_lines(<const double*>root + start * n, n, 1, factors, i - start, i, root + i * n)
        root[i * n + i], scale = 1, 1 / sqrt(upper[i * n + i])
        for k in range(i, n):
            upper[i * n + k] *= scale
        for k in range(i + 1):
            root[i * n + k] *= scale


cdef void invert(double* upper, double* root, Py_ssize_t n, double* factors) noexcept nogil:
    """The steps that turn a matrix into Cholesky's upper factor turn the identity into the root."""
    cdef Py_ssize_t panel, start, height, i, k
    for panel in range(pieces(n, PANEL)):
        start = panel * PANEL
        height = min(PANEL, n - start)
        for k in range(start):
            for i in range(height):
                factors[i * n + k] = -upper[k * n + start + i]
        multiply(rows_at(factors, height, start, n), rows_at(upper + start, start, n - start, n),
                 upper + start * n + start, n, FULL)
        for k in range(panel):
            multiply(rows_at(factors + k * PANEL, height, start - k * PANEL, n),
                     rows_at(root + k * PANEL * (n + 1), start - k * PANEL, PANEL, n),
                     root + start * n + k * PANEL, n, FULL)
        eliminate(upper, root, n, start, start + height)


def inverse_root(const double[:, ::1] matrix, double ridge):
    """The lower triangular R for which R' R is the inverse of the matrix plus the ridge."""
    cdef Py_ssize_t n = matrix.shape[0], i, k
    cdef double[:, ::1] room = np.empty((n + PANEL, n))
    root = np.zeros((n, n))
    cdef double[:, ::1] out = root
    with nogil:
        for i in range(n):
            for k in range(n):
                room[i, k] = matrix[i, k]
            room[i, i] += ridge
        invert(&room[0, 0], &out[0, 0], n, &room[n, 0])
    if out[n - 1, n - 1] != out[n - 1, n - 1]:
        raise np.linalg.LinAlgError("the matrix is not positive definite")
    return root


cdef simd square_rows(const double* rows, Py_ssize_t n, Py_ssize_t p, double* out) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        out[i] = dot(rows + i * p, 1, rows + i * p, p)


def leverages(residuals, root):
    """The squared length of the lower triangular `root` times each row."""
    cdef Rows rows = rows_of(residuals), upper = transposed(rows_of(root)), slab
    cdef double[::1] whitened = np.empty(min(SLAB, rows.n) * rows.p)
    found = np.empty(rows.n)
    cdef double[::1] out = found
    cdef Py_ssize_t k
    with nogil:
        for k in range(pieces(rows.n, SLAB)):
            slab = some_rows(&rows, k * SLAB, SLAB)
            memset(&whitened[0], 0, slab.n * rows.p * sizeof(double))
            multiply(slab, upper, &whitened[0], rows.p, UPPER_RIGHT)
            square_rows(&whitened[0], slab.n, rows.p, &out[k * SLAB])
    return found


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
