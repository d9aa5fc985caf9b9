"""What a sample must know of each row: its place along a direction, and how far out it lies.

A missing cell counts as lying at the centre. Equal rows give equal bits, wherever they stand.
"""

from cython cimport floating
from libc.stdint cimport int32_t, int64_t

import numpy as np

from fastclq._base.simd cimport QUAD_ZERO, quad, quad_at, quad_sum, simd
from fastclq._data.rows cimport Rows, rows_of, some_rows

cdef enum:
    TILE = 2048  # rows: memory delivers a column quickly only in long runs

ctypedef fused index:
    int32_t
    int64_t

cdef extern from *:
    """
    typedef long long fclq_mask __attribute__((vector_size(32)));
    #define FCLQ_QUAD_OR_ZERO(q) ((fclq_quad)((fclq_mask)(q) & (fclq_mask)((q) == (q))))
    """
    quad or_zero "FCLQ_QUAD_OR_ZERO"(quad) noexcept nogil  # in place of NaN


cdef struct Columns:
    const double* center
    const double* direction
    const double* weights


cdef inline void add_cell(double value, const Columns* columns, Py_ssize_t j, double* place,
                          double* distance) noexcept nogil:
    cdef double gap = value - columns.center[j]
    gap = gap if gap == gap else 0
    place[0] += gap * columns.direction[j]
    distance[0] += gap * gap * columns.weights[j]


cdef inline void add_row(const floating* row, Py_ssize_t p, const Columns* columns, double* place,
                         double* distance) noexcept nogil:
    cdef quad gaps, places = QUAD_ZERO, squares = QUAD_ZERO
    cdef Py_ssize_t j
    for j in range(0, p - 3, 4):
        gaps = quad_at(row + j) - quad_at(columns.center + j)
        gaps = or_zero(gaps)
        places += gaps * quad_at(columns.direction + j)
        squares += gaps * gaps * quad_at(columns.weights + j)
    place[0], distance[0] = quad_sum(places), quad_sum(squares)
    for j in range(p - p % 4, p):
        add_cell(row[j], columns, j, place, distance)


cdef inline void add_cells(const floating* data, const Rows* rows, const Columns* columns,
                           double* places, double* distances) noexcept nogil:
    cdef Py_ssize_t i, j
    cdef double[TILE] cells
    if rows.column_step == 1 and rows.p >= 8:
        for i in range(rows.n):
            add_row(data + i * rows.row_step, rows.p, columns, places + i, distances + i)
        return
    for j in range(rows.p):
        for i in range(rows.n):
            cells[i] = data[i * rows.row_step + j * rows.column_step]
        for i in range(rows.n):
            add_cell(cells[i], columns, j, places + i, distances + i)


cdef simd survey_tile(const Rows* rows, const Columns* columns, double* places,
                      double* distances) noexcept nogil:
    if rows.single:
        add_cells(<const float*>rows.data, rows, columns, places, distances)
    else:
        add_cells(<const double*>rows.data, rows, columns, places, distances)


def survey(matrix, const double[::1] center, const double[::1] direction,
           const double[::1] weights):
    """About `center`: a row of places along `direction`, and one of weighted squared distances."""
    cdef Rows rows = rows_of(matrix), tile
    cdef Columns columns = Columns(&center[0], &direction[0], &weights[0])
    found = np.zeros((2, rows.n))
    cdef double[:, ::1] out = found
    cdef Py_ssize_t start = 0
    with nogil:
        while start < rows.n:
            tile = some_rows(&rows, start, TILE)
            survey_tile(&tile, &columns, &out[0, start], &out[1, start])
            start += TILE
    return found


def survey_sparse(const floating[::1] values, const index[::1] indices, const index[::1] starts,
                  const double[::1] center, const double[::1] direction, const double[::1] weights):
    """The same for the parts of a CSR matrix."""
    cdef Py_ssize_t n = starts.shape[0] - 1, i, j, k
    found = survey(np.zeros((1, center.shape[0])), center, direction, weights).repeat(n, axis=1)
    cdef double[:, ::1] out = found
    cdef double value, place, distance
    with nogil:
        for i in range(n):
            place = distance = 0
            for k in range(starts[i], starts[i + 1]):
                j = indices[k]
                value = values[k] if values[k] == values[k] else center[j]
                place += value * direction[j]
                distance += value * (value - 2 * center[j]) * weights[j]
            out[0, i] += place
            out[1, i] += distance
    return found
