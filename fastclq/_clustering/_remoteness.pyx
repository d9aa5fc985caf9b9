"""Columns' robust centres and spreads, and how far rows lie from them. NaN cells are skipped."""

from cython cimport floating
from libc.math cimport NAN
from libc.stdint cimport int64_t

import numpy as np

from fastclq._base.simd cimport QUAD_ZERO, bits_of, double_of, quad, quad_at, quad_sum, simd


cdef double gap_of_rank(const double* ordered, Py_ssize_t n, double center,
                        Py_ssize_t rank) noexcept nogil:
    """Sorted |value - center| at `rank`. The values up to that rank are a run of neighbours."""
    cdef Py_ssize_t low = 0, high = n - 1 - rank, start
    while low < high:
        start = (low + high) // 2
        if center - ordered[start] > ordered[start + rank + 1] - center:
            low = start + 1
        else:
            high = start
    return max(center - ordered[low], ordered[low + rank] - center)


def spreads(const double[:, ::1] ordered, double level, double tail_share, Py_ssize_t fewest):
    """For each sorted row: its median, the gap from it at quantile `level`, and the largest gap
    once the top `tail_share`, or at least the `fewest` largest, are set aside.

    Where the quantile is zero, half of the median among the other gaps stands in for it.
    """
    cdef Py_ssize_t k, n, i, ties
    cdef const double* values
    cdef double center, gap, tail
    found = np.zeros((3, ordered.shape[0]))
    cdef double[:, ::1] out = found
    with nogil:
        for k in range(ordered.shape[0]):
            n = ordered.shape[1]
            while n and ordered[k, n - 1] != ordered[k, n - 1]:
                n -= 1
            if n == 0:
                out[0, k] = NAN
                continue
            values = &ordered[k, 0]
            center = (values[n // 2] + values[(n - 1) // 2]) / 2
            gap = gap_of_rank(values, n, center, <Py_ssize_t>(level * (n - 1) + 0.5))
            i = n - 1 - max(<Py_ssize_t>(tail_share * n), fewest)
            tail = gap_of_rank(values, n, center, max(i, 0))
            if gap == 0 and tail > 0:
                ties = 0
                for i in range(n):
                    ties += values[i] == center
                gap = gap_of_rank(values, n, center, (ties + n - 1) // 2) / 2
            out[0, k], out[1, k], out[2, k] = center, gap, tail
    return found


cdef inline void measure(const floating* cells, Py_ssize_t step, Py_ssize_t width,
                         const double* center, const double* inverse, const double* discount,
                         double* squares, double* out, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t k, zeros = 0
    cdef double gap
    cdef int64_t largest = 0, at_zero = 0  # as bits, whose maximum vectorises and sorts alike
    cdef quad sums = QUAD_ZERO
    for k in range(width):
        gap = (cells[k * step] - center[k]) * inverse[k]
        squares[k] = gap * gap if gap == gap else 0
        zeros += cells[k * step] == 0
    for k in range(0, width, 4):
        sums += quad_at(squares + k)
    for k in range(width):
        largest = max(largest, <int64_t>bits_of(squares[k] * discount[k]))
    if zeros:
        for k in range(width):
            at_zero = max(at_zero, <int64_t>bits_of(squares[k]) * (cells[k * step] == 0))
    out[0], out[n] = quad_sum(sums), double_of(largest)
    out[2 * n], out[3 * n] = double_of(at_zero), zeros


cdef simd measure_row(const void* cells, bint single, Py_ssize_t step, Py_ssize_t width,
                      const double* center, const double* inverse, const double* discount,
                      double* squares, double* out, Py_ssize_t n) noexcept nogil:
    if single:
        measure(<const float*>cells, step, width, center, inverse, discount, squares, out, n)
    elif step == 1:
        measure(<const double*>cells, 1, width, center, inverse, discount, squares, out, n)
    else:
        measure(<const double*>cells, step, width, center, inverse, discount, squares, out, n)


def remoteness(const floating[:, :] table, const short[::1] codes, const double[:, ::1] centers,
               const double[:, ::1] inverse_scales, const double[:, ::1] discounts):
    """Of each row's squared, standardised gaps from its cluster's centre: their sum, the largest
    after the `discounts`, the largest in a cell that holds zero; and the count of such cells.
    """
    cdef Py_ssize_t n = table.shape[0], width = centers.shape[1], i
    cdef Py_ssize_t step = table.strides[1] // <Py_ssize_t>sizeof(floating)
    cdef double[::1] squares = np.zeros(width + 3)
    found = np.empty((4, n))
    cdef double[:, ::1] out = found
    with nogil:
        for i in range(n):
            measure_row(&table[i, 0], floating is float, step, width, &centers[codes[i], 0],
                        &inverse_scales[codes[i], 0], &discounts[codes[i], 0], &squares[0],
                        &out[0, i], n)
    return found
