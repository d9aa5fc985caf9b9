"""Passes over a table's rows: which side of each boundary they lie on, and how far from a centre.

A missing cell counts as lying at the centre. Equal rows give equal bits, wherever they stand.
"""

from cython cimport floating
from libc.math cimport INFINITY

import numpy as np

from fastclq._base.simd cimport QUAD_ZERO, quad, quad_at, quad_sum, simd


cdef struct Boundaries:
    Py_ssize_t clusters, width
    const double* weights  # a row for each pair (i, j) with i < j, positive towards i
    const double* offsets
    const double* corrections  # this subject's, for each pair; or NULL


cdef inline double side(const Boundaries* drawn, const double* row, Py_ssize_t own,
                        Py_ssize_t other) noexcept nogil:
    """The row's distance from the boundary between two clusters, positive towards `own`."""
    cdef Py_ssize_t i = min(own, other), j = max(own, other), k
    cdef Py_ssize_t pair = i * (2 * drawn.clusters - i - 3) // 2 + j - 1
    cdef Py_ssize_t whole = drawn.width & ~3
    cdef const double* weights = drawn.weights + pair * drawn.width
    cdef quad sums = QUAD_ZERO
    for k in range(0, whole, 4):
        sums += quad_at(row + k) * quad_at(weights + k)
    cdef double total = quad_sum(sums) - drawn.offsets[pair]
    for k in range(whole, drawn.width):
        total += row[k] * weights[k]
    if drawn.corrections != NULL:
        total += drawn.corrections[pair]
    return total * (1 - 2 * (other < own))


cdef inline double all_sides(const Boundaries* drawn, const double* row, Py_ssize_t own,
                             double* out, Py_ssize_t step) noexcept nogil:
    """Write the distances from each of a cluster's boundaries, and return the least."""
    cdef double least = INFINITY, distance
    cdef Py_ssize_t k
    for k in range(drawn.clusters - 1):
        out[k * step] = distance = side(drawn, row, own, k + (k >= own))
        least = min(least, distance)
    return least


cdef simd place_row(const Boundaries* drawn, const double* row, short* code, double* out,
                    Py_ssize_t step) noexcept nogil:
    """A knockout finds the cluster that beats all others. If none does, take the nearest to it."""
    cdef Py_ssize_t winner = 0, k
    cdef double least, best = -INFINITY
    if code[0] >= 0:
        all_sides(drawn, row, code[0], out, step)
        return
    for k in range(1, drawn.clusters):
        winner += (k - winner) * (side(drawn, row, winner, k) < 0)
    if all_sides(drawn, row, winner, out, step) < 0:
        for k in range(drawn.clusters):
            least = all_sides(drawn, row, k, out, step)
            if least > best:
                winner, best = k, least
        all_sides(drawn, row, winner, out, step)
    code[0] = winner


cdef inline void load(const floating* cells, Py_ssize_t step, const double* center,
                      Py_ssize_t width, double* row) noexcept nogil:
    cdef Py_ssize_t k
    cdef double gap
    for k in range(width):
        gap = cells[k * step] - center[k]
        row[k] = gap if gap == gap else 0


def place(const floating[:, :] table, const double[::1] center, const double[:, ::1] weights,
          const double[::1] offsets, const double[:, ::1] corrections, short[::1] codes,
          Py_ssize_t clusters):
    """Give a cluster to each row whose code is -1. Returns the distances from its boundaries."""
    cdef Py_ssize_t n = table.shape[0], width = table.shape[1], i
    cdef Py_ssize_t step = table.strides[1] // <Py_ssize_t>sizeof(floating)
    cdef Boundaries drawn = Boundaries(clusters, width, &weights[0, 0], &offsets[0], NULL)
    cdef double[::1] row = np.empty(width)
    distances = np.empty((clusters - 1, n))
    cdef double[:, ::1] out = distances
    with nogil:
        for i in range(n):
            load(&table[i, 0], step, &center[0], width, &row[0])
            if corrections is not None:
                drawn.corrections = &corrections[i, 0]
            place_row(&drawn, &row[0], &codes[i], &out[0, i], n)
    return distances


def remoteness(const floating[:, :] table, const short[::1] codes, const double[:, ::1] centers,
               const double[:, ::1] inverse_scales):
    """Of each row's standardised gaps from its cluster's centre: the sum of their squares, the
    largest square, the largest in a cell that holds zero; and the count of such cells.
    """
    cdef Py_ssize_t n = table.shape[0], width = centers.shape[1], i, k, zeros
    cdef Py_ssize_t step = table.strides[1] // <Py_ssize_t>sizeof(floating)
    cdef const floating* cells
    cdef const double* center
    cdef const double* inverse
    cdef double square, total, largest, at_zero
    found = np.empty((4, n))
    cdef double[:, ::1] out = found
    with nogil:
        for i in range(n):
            cells = &table[i, 0]
            center, inverse = &centers[codes[i], 0], &inverse_scales[codes[i], 0]
            total = largest = at_zero = zeros = 0
            for k in range(width):
                square = (cells[k * step] - center[k]) * inverse[k]
                square *= square
                if square == square:
                    total += square
                    largest = largest if largest > square else square
                    if cells[k * step] == 0:
                        at_zero = max(at_zero, square)
                        zeros += 1
            out[0, i], out[1, i], out[2, i], out[3, i] = total, largest, at_zero, zeros
    return found
