"""Gram and Schmidt's method, for so few vectors that LAPACK's overhead would rule."""

from libc.math cimport sqrt

from fastclq._base.simd cimport simd
from fastclq._data.rows cimport dot


cdef simd sweep(double* rows, Py_ssize_t count, Py_ssize_t p) noexcept nogil:
    cdef Py_ssize_t i, j, k
    cdef double factor
    for i in range(count):
        factor = sqrt(dot(<const double*>rows + i * p, 1, rows + i * p, p))
        factor = 1 / factor if factor > 0 else 0
        for j in range(p):
            rows[i * p + j] *= factor
        for k in range(i + 1, count):
            factor = dot(<const double*>rows + i * p, 1, rows + k * p, p)
            for j in range(p):
                rows[k * p + j] -= factor * rows[i * p + j]


def orthonormalise(double[:, :, ::1] rows):
    """Each matrix's rows, in place. A row that the earlier ones cancel exactly becomes zero."""
    cdef Py_ssize_t k
    with nogil:
        for k in range(rows.shape[0]):
            sweep(&rows[k, 0, 0], rows.shape[1], rows.shape[2])
