"""Passes over rows in compressed sparse row form, whose starts and columns have been checked."""

from cython cimport floating
from libc.stdint cimport int32_t, int64_t

import numpy as np

cdef extern from *:
    """
    typedef double fclq_duo __attribute__((vector_size(16), aligned(8), may_alias));
    """
    ctypedef double duo "fclq_duo"  # two doubles that + - * / act on at once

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


def sparse_two_products(const floating[::1] values, const position[::1] columns,
                        const position[::1] starts, const double[:, ::1] weights,
                        double[:, ::1] scores, double[:, ::1] back):
    """`sparse_products` for two columns at once, at little more cost: the fetches are shared."""
    cdef const duo* pairs = <const duo*>&weights[0, 0]
    cdef duo* out = <duo*>&back[0, 0]
    cdef duo* both = <duo*>&scores[0, 0]
    cdef duo score
    cdef Py_ssize_t i, k
    with nogil:
        for i in range(scores.shape[0]):
            score = both[i]
            for k in range(starts[i], starts[i + 1]):
                score += pairs[columns[k]] * <double>values[k]
            both[i] = score
            for k in range(starts[i], starts[i + 1]):
                out[columns[k]] += score * <double>values[k]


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
