from fastclq._data.rows cimport Rows

cdef enum Shape:
    FULL
    LOWER_OUT  # only the product's lower triangle is wanted; cells just above it may change too
    UPPER_RIGHT  # the right factor is upper triangular


# out += left @ right, where `left` is float64 and the rows of `out` lie `step` apart.
cdef void multiply(Rows left, Rows right, double* out, Py_ssize_t step, Shape shape) noexcept nogil


cdef inline Rows rows_at(const double* data, Py_ssize_t n, Py_ssize_t p,
                         Py_ssize_t step) noexcept nogil:
    return Rows(data, n, p, step, 1, False)


cdef inline Rows transposed(Rows rows) noexcept nogil:
    return Rows(rows.data, rows.p, rows.n, rows.column_step, rows.row_step, rows.single)
