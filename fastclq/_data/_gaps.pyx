"""An array's missing cells, without a branch for each: the cost does not grow with their number."""

from cython cimport floating

from fastclq._base.simd cimport simd
from fastclq._data.rows cimport Rows, rows_of


cdef inline void blend_line(const floating* line, Py_ssize_t step, Py_ssize_t count,
                            const double* fill, Py_ssize_t fill_step, bint keep,
                            double* out) noexcept nogil:
    cdef Py_ssize_t k
    cdef double cell, instead
    for k in range(count):
        cell, instead = line[k * step], fill[k * fill_step]
        out[k] = instead if cell != cell else cell if keep else 0


cdef inline void blend_lines(const floating* data, const Rows* rows, const double* fill, bint keep,
                             const Rows* out) noexcept nogil:
    """Steps that are constants let the loops vectorise."""
    cdef double* target = <double*>out.data
    cdef Py_ssize_t k
    if rows.row_step == 1 and out.row_step == 1:
        for k in range(rows.p):
            blend_line(data + k * rows.column_step, 1, rows.n, fill + k, 0, keep,
                       target + k * out.column_step)
    elif out.column_step != 1:
        for k in range(rows.p):
            blend_line(data + k * rows.column_step, rows.row_step, rows.n, fill + k, 0, keep,
                       target + k * out.column_step)
    elif rows.column_step == 1:
        for k in range(rows.n):
            blend_line(data + k * rows.row_step, 1, rows.p, fill, 1, keep,
                       target + k * out.row_step)
    else:
        for k in range(rows.n):
            blend_line(data + k * rows.row_step, rows.column_step, rows.p, fill, 1, keep,
                       target + k * out.row_step)


cdef simd blend_rows(const Rows* rows, const double* fill, bint keep,
                     const Rows* out) noexcept nogil:
    if rows.single:
        blend_lines(<const float*>rows.data, rows, fill, keep, out)
    else:
        blend_lines(<const double*>rows.data, rows, fill, keep, out)


def blend(matrix, const double[::1] fill, bint keep, out):
    """Write each column's `fill` where a cell is missing, and elsewhere the cell or, if not `keep`,
    zero. `out` is float64 of the same shape, contiguous along its rows or its columns.
    """
    cdef Rows rows = rows_of(matrix), target = rows_of(out)
    with nogil:
        blend_rows(&rows, &fill[0], keep, &target)
    return out
