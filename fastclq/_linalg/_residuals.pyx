"""The means of groups of rows, and each row's residual from its own."""

import numpy as np

from fastclq._base.simd cimport simd


cdef simd center_group(const double* table, Py_ssize_t p, const Py_ssize_t* rows, Py_ssize_t size,
                       const double* origin, double* mean, double* residuals,
                       double* squares) noexcept nogil:
    cdef Py_ssize_t i, k
    cdef const double* row
    cdef double residual
    for i in range(size):
        row = table + rows[i] * p
        for k in range(p):
            mean[k] += row[k] - origin[k]
    for k in range(p):
        mean[k] /= size
    for i in range(size):
        row = table + rows[i] * p
        for k in range(p):
            residuals[i * p + k] = residual = row[k] - origin[k] - mean[k]
            squares[k] += residual * residual


def centred(const double[:, ::1] table, const Py_ssize_t[::1] order, const Py_ssize_t[::1] sizes):
    """Of the rows in `order`, which come in groups of these sizes: their centre, the groups' means
    about it, the residuals, and each column's sum of their squares.
    """
    cdef Py_ssize_t p = table.shape[1], count = sizes.shape[0], start = 0, j, k
    summary, residuals = np.zeros((count + 2, p)), np.empty((order.shape[0], p))
    cdef double[:, ::1] means = summary, out = residuals
    cdef double* center = &means[count, 0]
    cdef const double* origin = &table[order[0], 0]  # about which a constant column is exactly zero
    with nogil:
        for j in range(count):
            if sizes[j]:
                center_group(&table[0, 0], p, &order[start], sizes[j], origin, &means[j, 0],
                             &out[start, 0], &means[count + 1, 0])
            start += sizes[j]
            for k in range(p):
                center[k] += sizes[j] * means[j, k]
        for k in range(p):
            center[k] /= start
            for j in range(count):
                means[j, k] -= center[k] if sizes[j] else 0
            center[k] += origin[k]
    return summary[count], summary[:count], residuals, summary[count + 1]
