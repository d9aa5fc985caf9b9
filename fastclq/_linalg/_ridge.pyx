"""Solve with a symmetric matrix plus each of many ridges, at a tenth of the cost of its
eigenvectors, and leave rows out of the solution.
"""

from libc.math cimport copysign, sqrt
from libc.string cimport memset

import numpy as np

from fastclq._base.simd cimport quad, quad_at, quad_put, simd
from fastclq._data.rows cimport combine_lines, dot

cdef enum:
    LANES = 8  # rows are padded to a multiple of this, so that no loop has a remainder
    BISECTIONS = 30


cdef inline void reflect_rows(double* matrix, Py_ssize_t first, Py_ssize_t length,
                              Py_ssize_t width, const double* u, const double* q, const double* v,
                              double* product) noexcept nogil:
    """Take u q' + q u' from four rows, and add what is left of them, times v, to `product`."""
    cdef double* rows = matrix + first * width
    cdef double[4] us, qs, vs
    cdef quad total, cells, along, across
    cdef Py_ssize_t j, k
    for j in range(4):
        us[j], qs[j], vs[j] = u[first + j], q[first + j], v[first + j]
    for k in range(0, length, 4):
        total, along, across = quad_at(product + k), quad_at(u + k), quad_at(q + k)
        for j in range(4):
            cells = quad_at(rows + j * width + k) - (across * us[j] + along * qs[j])
            quad_put(rows + j * width + k, cells)
            total += cells * vs[j]
        quad_put(product + k, total)


cdef simd reduce(double* matrix, Py_ssize_t n, Py_ssize_t width, Py_ssize_t vectors,
                 double* diagonal, double* beside) noexcept nogil:
    """Householder's method. Below the matrix lie the vectors, and then four rows of zeros."""
    cdef double* u = matrix + (width + vectors) * width
    cdef double* q = u + width
    cdef double* v = q + width
    cdef double* product = v + width
    cdef double* row
    cdef double factor
    cdef Py_ssize_t i, j, k, length
    for i in range(n - 1, -1, -1):  # each reflection is applied while the next is worked out
        row, length = matrix + i * width, (i + LANES - 1) // LANES * LANES
        memset(v, 0, width * sizeof(double))
        memset(product, 0, width * sizeof(double))
        for k in range(i):
            v[k] = row[k] - (u[i] * q[k] + q[i] * u[k])
        diagonal[i] = row[i] - 2 * u[i] * q[i]
        factor = dot(<const double*>v, 1, v, i)
        if factor > 1e-200:
            beside[i] = -copysign(sqrt(factor), v[i - 1])
            factor = 1 / sqrt(factor - v[i - 1] * beside[i])
            v[i - 1] -= beside[i]
        for k in range(i):
            v[k] *= factor
        for j in range(0, i, 4):
            reflect_rows(matrix, j, length, width, u, q, v, product)
        factor = dot(<const double*>v, 1, product, i) / 2
        for k in range(i):
            product[k] -= factor * v[k]
        for j in range(vectors):
            row = matrix + (width + j) * width
            factor = dot(<const double*>row, 1, v, i)
            for k in range(i):
                row[k] -= factor * v[k]
        u, q, v, product = v, product, u, q


cdef class Tridiagonal:
    """A matrix with eigenvalues of about 0 to 1, and rows of `vectors`, turned by the same turn."""

    cdef double[::1] diagonal, beside
    cdef double[:, ::1] turned
    cdef Py_ssize_t n

    def __init__(self, matrix, vectors):
        cdef Py_ssize_t n = len(matrix), count = len(vectors)
        cdef Py_ssize_t width = (n + LANES - 1) // LANES * LANES, size = (width + count + 4) * width
        memory = np.zeros(size + LANES)
        cdef double[::1] flat = memory
        cdef Py_ssize_t start = -(<Py_ssize_t>&flat[0] >> 3) & (LANES - 1)  # of a line of cache
        memory = memory[start : start + size].reshape(-1, width)
        memory[:n, :n], memory[width : width + count, :n] = matrix, vectors
        self.n, self.diagonal, self.beside = n, np.zeros(n), np.zeros(n)
        self.turned = memory[width : width + count]
        with nogil:
            reduce(&flat[start], n, width, count, &self.diagonal[0], &self.beside[0])

    cpdef Py_ssize_t count_below(self, double value) noexcept:
        """Of the eigenvalues, by Sturm's sequence."""
        cdef Py_ssize_t i, count = 0
        cdef double pivot = 1
        for i in range(self.n):
            pivot = self.diagonal[i] - value - self.beside[i] * self.beside[i] / pivot or 1e-300
            count += pivot < 0
        return count

    def eigenvalue(self, Py_ssize_t rank, double low, double high):
        """The one with `rank` below it, which lies between two positive bounds."""
        cdef double middle
        for _ in range(BISECTIONS):
            middle = sqrt(low * high)
            low, high = (low, middle) if self.count_below(middle) > rank else (middle, high)
        return high

    def solve(self, const double[::1] ridges):
        """With A the matrix plus each ridge: the trace of A^-1, and for each two vectors, with g
        their difference, g' A^-1 g and g' A^-2 g.
        """
        cdef Py_ssize_t n = self.n, count = self.turned.shape[0], r, i, j, k, pair
        traces = np.zeros(ridges.shape[0])
        forms = np.zeros((2, ridges.shape[0], count * (count - 1) // 2))
        cdef double[::1] trace = traces
        cdef double[:, :, ::1] out = forms
        cdef double[:, ::1] solved = np.zeros((n + 1, count + 2))  # then the factors L and D^-1
        cdef double slope, lower, inverse, gap
        with nogil:
            for r in range(ridges.shape[0]):
                slope = inverse = 0
                for i in range(n):
                    lower = self.beside[i] * inverse
                    inverse = 1 / (self.diagonal[i] + ridges[r] - lower * self.beside[i])
                    slope = 1 + lower * lower * slope  # of the pivot, as the ridge grows
                    trace[r] += slope * inverse
                    solved[i, count], solved[i, count + 1] = lower, inverse
                    for k in range(count):
                        solved[i, k] = self.turned[k, i] - lower * solved[max(i - 1, 0), k]
                for i in range(n - 1, -1, -1):
                    lower, inverse = solved[i + 1, count], solved[i, count + 1]
                    for k in range(count):
                        solved[i, k] = solved[i, k] * inverse - lower * solved[i + 1, k]
                    pair = 0
                    for j in range(count):
                        for k in range(j + 1, count):
                            gap = solved[i, j] - solved[i, k]
                            out[0, r, pair] += gap * (self.turned[j, i] - self.turned[k, i])
                            out[1, r, pair] += gap * gap
                            pair += 1
        return traces, forms[0], forms[1]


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


def inverse_root(matrix):
    """The lower triangular R for which R' R is the inverse of a positive definite matrix."""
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
