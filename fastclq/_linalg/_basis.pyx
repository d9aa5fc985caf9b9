"""Gram and Schmidt's method, for so few vectors that LAPACK's overhead would rule."""

from libc.math cimport sqrt
from libc.string cimport memset

import numpy as np

from fastclq._base.simd cimport simd
from fastclq._data._products cimport FULL, multiply, rows_at, transposed
from fastclq._data.rows cimport Rows, dot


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


def orthonormalise(double[:, :, ::1] basis, Py_ssize_t known, Py_ssize_t count):
    """In each matrix, the `count` rows after the `known` ones, which are orthonormal already.

    A row that the earlier ones cancel exactly becomes zero.
    """
    cdef Py_ssize_t p = basis.shape[2], j, k
    cdef double[::1] overlaps = np.empty(known * count + 1)
    cdef Rows old, new
    with nogil:
        for k in range(basis.shape[0]):
            old = rows_at(&basis[k, 0, 0], known, p, p)
            new = rows_at(&basis[k, known, 0], count, p, p)
            for _ in range(2):  # the second time for rows that lay almost in the known space
                if known:
                    memset(&overlaps[0], 0, known * count * sizeof(double))
                    multiply(old, transposed(new), &overlaps[0], count, FULL)
                    for j in range(known * count):
                        overlaps[j] = -overlaps[j]
                    multiply(transposed(rows_at(&overlaps[0], known, count, count)), old,
                             &basis[k, known, 0], p, FULL)
                sweep(&basis[k, known, 0], count, p)
