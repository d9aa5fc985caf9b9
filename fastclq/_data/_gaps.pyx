"""An array's missing cells, without a branch for each: the cost does not grow with their number."""

from cython cimport floating

import numpy as np

from fastclq._base.simd cimport quad, quad_at, quad_sum, simd
from fastclq._data.rows cimport Rows, rows_of

cdef enum:
    PARTS = 32  # interleaved sums down a column, which vectorise in a fixed order


cdef inline void blend_line(const floating* line, Py_ssize_t step, Py_ssize_t count,
                            const double* fill, Py_ssize_t fill_step, double* out) noexcept nogil:
    cdef Py_ssize_t k
    cdef double cell, instead
    for k in range(count):
        cell, instead = line[k * step], fill[k * fill_step]
        out[k] = instead if cell != cell else cell


cdef inline void blend_lines(const floating* data, const Rows* rows, const double* fill,
                             const Rows* out) noexcept nogil:
    """Steps that are constants let the loops vectorise."""
    cdef double* target = <double*>out.data
    cdef Py_ssize_t k
    if rows.row_step == 1 and out.row_step == 1:
        for k in range(rows.p):
            blend_line(data + k * rows.column_step, 1, rows.n, fill + k, 0,
                       target + k * out.column_step)
    elif out.column_step != 1:
        for k in range(rows.p):
            blend_line(data + k * rows.column_step, rows.row_step, rows.n, fill + k, 0,
                       target + k * out.column_step)
    elif rows.column_step == 1:
        for k in range(rows.n):
            blend_line(data + k * rows.row_step, 1, rows.p, fill, 1, target + k * out.row_step)
    else:
        for k in range(rows.n):
            blend_line(data + k * rows.row_step, rows.column_step, rows.p, fill, 1,
                       target + k * out.row_step)


cdef simd blend_rows(const Rows* rows, const double* fill, const Rows* out) noexcept nogil:
    if rows.single:
        blend_lines(<const float*>rows.data, rows, fill, out)
    else:
        blend_lines(<const double*>rows.data, rows, fill, out)


def blend(matrix, const double[::1] fill, out):
    """Write each column's `fill` where a cell is missing, and elsewhere the cell.

    `out` is float64 of the same shape, contiguous along its rows or its columns.
    """
    cdef Rows rows = rows_of(matrix), target = rows_of(out)
    with nogil:
        blend_rows(&rows, &fill[0], &target)
    return out


cdef inline void add_cell(double cell, double weight, double* present,
                          double* missing) noexcept nogil:
    present[0] += cell * weight if cell == cell else 0
    missing[0] += 0 if cell == cell else weight


cdef inline double total(const double* parts) noexcept nogil:
    cdef quad sums = quad_at(parts)
    cdef Py_ssize_t k
    for k in range(1, PARTS // 4):
        sums += quad_at(parts + 4 * k)
    return quad_sum(sums)


cdef inline void add_lines(const floating* data, const Rows* rows, const double* weights,
                           double* present, double* missing) noexcept nogil:
    cdef Py_ssize_t i, j, k
    cdef const floating* line
    cdef double[PARTS] sums, lacking
    if rows.column_step == 1 and rows.p > 1:
        for i in range(rows.n):
            line = data + i * rows.row_step
            for j in range(rows.p):
                add_cell(line[j], weights[i], present + j, missing + j)
        return
    for j in range(rows.p):
        line, i = data + j * rows.column_step, 0
        if rows.row_step == 1 and rows.n >= PARTS:
            for k in range(PARTS):
                sums[k] = lacking[k] = 0
            while i + PARTS <= rows.n:
                for k in range(PARTS):
                    add_cell(line[i + k], weights[i + k], &sums[k], &lacking[k])
                i += PARTS
            present[j], missing[j] = total(sums), total(lacking)
        for i in range(i, rows.n):
            add_cell(line[i * rows.row_step], weights[i], present + j, missing + j)


cdef simd add_rows(const Rows* rows, const double* weights, double* present,
                   double* missing) noexcept nogil:
    if rows.single:
        add_lines(<const float*>rows.data, rows, weights, present, missing)
    else:
        add_lines(<const double*>rows.data, rows, weights, present, missing)


def gap_sums(matrix, const double[::1] weights):
    """With a weight for each row: each column's weighted sum of the cells that it has, and the
    weight of those that it lacks. Equal columns give equal bits.
    """
    sums = np.zeros((2, matrix.shape[1]))
    if matrix.size == 0:
        return sums
    cdef Rows rows = rows_of(matrix)
    cdef double[:, ::1] out = sums
    with nogil:
        add_rows(&rows, &weights[0], &out[0, 0], &out[1, 0])
    return sums
