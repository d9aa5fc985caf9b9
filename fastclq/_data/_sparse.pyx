"""Passes over rows in compressed sparse row form, whose starts and columns have been checked."""

from cython cimport floating
from libc.stdint cimport int32_t, int64_t

import numpy as np

from fastclq._base.simd cimport quad, quad_at, quad_put, simd

ctypedef fused position:
    int32_t
    int64_t


cdef inline double sparse_dot(const floating* values, const position* columns, Py_ssize_t k,
                              Py_ssize_t stop, const double* weights) noexcept nogil:
    """In four sums, so that no addition waits for the one before."""
    cdef double a = 0, b = 0, c = 0, d = 0
    while k + 4 <= stop:
        a += values[k] * weights[columns[k]]
        b += values[k + 1] * weights[columns[k + 1]]
        c += values[k + 2] * weights[columns[k + 2]]
        d += values[k + 3] * weights[columns[k + 3]]
        k += 4
    while k < stop:
        a += values[k] * weights[columns[k]]
        k += 1
    return (a + b) + (c + d)


def sparse_products(const floating[::1] values, const position[::1] columns,
                    const position[::1] starts, const double[::1] weights, double[::1] scores,
                    double[::1] back):
    """scores += matrix @ weights, then back += matrix.T @ scores. None skips either step."""
    cdef Py_ssize_t i, k
    cdef double score
    with nogil:
        for i in range(scores.shape[0]):
            if weights is not None:
                scores[i] += sparse_dot(&values[0], &columns[0], starts[i], starts[i + 1],
                                        &weights[0])
            if back is not None:
                score = scores[i]
                for k in range(starts[i], starts[i + 1]):
                    back[columns[k]] += score * values[k]


cdef simd add_many(const floating* values, const position* columns, const position* starts,
                   Py_ssize_t n, const double* weights, double* scores,
                   double* back) noexcept nogil:
    cdef quad[2] sums
    cdef Py_ssize_t i, k, half, at
    for i in range(n):
        sums[0], sums[1] = quad_at(scores + 8 * i), quad_at(scores + 8 * i + 4)
        for k in range(starts[i], starts[i + 1]):
            for half in range(2):
                sums[half] += quad_at(weights + 8 * <Py_ssize_t>columns[k] + 4 * half) * (
                    <double>values[k]
                )
        for half in range(2):
            quad_put(scores + 8 * i + 4 * half, sums[half])
        for k in range(starts[i], starts[i + 1] if back != NULL else 0):
            for half in range(2):
                at = 8 * <Py_ssize_t>columns[k] + 4 * half
                quad_put(back + at, quad_at(back + at) + sums[half] * <double>values[k])


cdef aligned_zeros(Py_ssize_t groups, Py_ssize_t rows):
    """Each row of eight fills one line of the processor's cache."""
    memory = np.zeros(8 * groups * rows + 8)
    start = -memory.ctypes.data % 64 // 8
    return memory[start : start + 8 * groups * rows].reshape(groups, rows, 8)


def sparse_many_products(const floating[::1] values, const position[::1] columns,
                         const position[::1] starts, weights, offsets, bint with_back):
    """`weights @ matrix.T - offsets[:, None]`, and that times the matrix if `with_back`.

    Eight rows of weights share each fetch.
    """
    cdef Py_ssize_t count = len(weights), p = weights.shape[1], n = starts.shape[0] - 1, g
    cdef Py_ssize_t groups = (count + 7) // 8
    lanes, scores, back = [aligned_zeros(groups, rows) for rows in (p, n, p * with_back)]
    for g in range(groups):
        lanes[g, :, : count - 8 * g] = weights[8 * g : 8 * g + 8].T
        scores[g, :, : count - 8 * g] = -offsets[8 * g : 8 * g + 8]
    cdef double[:, :, ::1] given = lanes, out = scores, out_back = back
    with nogil:
        for g in range(groups if values.shape[0] else 0):
            add_many(&values[0], &columns[0], &starts[0], n, &given[g, 0, 0], &out[g, 0, 0],
                     &out_back[g, 0, 0] if with_back else NULL)
    return [each.swapaxes(1, 2).reshape(8 * groups, -1)[:count] for each in (scores, back)]


def sparse_powers(const floating[::1] values, const position[::1] columns,
                  const position[::1] starts, const double[::1] shift, bint higher):
    """Each column's count of cells that are not zero, and their sums of d and d^2, where d is the
    cell less `shift`; with `higher`, of d^3 and d^4 instead. Repeats of a cell add up.
    """
    sums = np.zeros((shift.shape[0], 4))
    cdef double[:, ::1] out = sums  # its last column gathers one row's cells
    cdef Py_ssize_t i, k, j
    cdef double gap, power
    with nogil:
        for i in range(starts.shape[0] - 1):
            for k in range(starts[i], starts[i + 1]):
                out[columns[k], 3] += values[k]
            for k in range(starts[i], starts[i + 1]):
                j = columns[k]
                if out[j, 3] != 0:
                    gap = out[j, 3] - shift[j]
                    power = gap * gap * gap if higher else gap
                    out[j, 0] += 1
                    out[j, 1] += power
                    out[j, 2] += power * gap
                    out[j, 3] = 0
    return sums.T[:3]
