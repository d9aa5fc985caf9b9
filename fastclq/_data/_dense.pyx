"""Passes over an array's rows: moments of the columns, and products with vectors."""

from cython cimport floating
from libc.math cimport isnan

import numpy as np

from fastclq._base.simd cimport QUAD_ZERO, quad, quad_at, quad_put, quad_sum, simd
from fastclq._data.rows cimport TILE, Rows, add_projection, project_rows, rows_of, some_rows


cdef inline void add_back_projection(const Rows* rows, const double* weights,
                                     double* out) noexcept nogil:
    """out += rows.T @ weights."""
    cdef Rows flipped = rows[0]
    flipped.n, flipped.p = rows.p, rows.n
    flipped.row_step, flipped.column_step = rows.column_step, rows.row_step
    add_projection(&flipped, weights, out)


cdef inline void add_power(double gap, bint higher, double* odd, double* even) noexcept nogil:
    cdef double power = gap * gap * gap if higher else gap
    odd[0] += power
    even[0] += power * gap


cdef inline void add_powers(const floating* data, const Rows* rows, const double* shift,
                            bint higher, double* odd, double* even) noexcept nogil:
    cdef Py_ssize_t i, j
    cdef const floating* line
    cdef quad gaps, powers, odds, evens
    if rows.column_step == 1:
        for i in range(rows.n):
            line = data + i * rows.row_step
            for j in range(rows.p):
                add_power(line[j] - shift[j], higher, odd + j, even + j)
        return
    for j in range(rows.p):
        line = data + j * rows.column_step
        odds = evens = QUAD_ZERO
        i = 0
        while rows.row_step == 1 and i + 4 <= rows.n:
            gaps = powers = quad_at(line + i) - shift[j]
            if higher:
                powers = gaps * gaps * gaps
            odds += powers
            evens += powers * gaps
            i += 4
        odd[j] += quad_sum(odds)
        even[j] += quad_sum(evens)
        for i in range(i, rows.n):
            add_power(line[i * rows.row_step] - shift[j], higher, odd + j, even + j)


cdef simd add_column_powers(const Rows* rows, const double* shift, bint higher, double* odd,
                            double* even) noexcept nogil:
    if rows.single:
        add_powers(<const float*>rows.data, rows, shift, higher, odd, even)
    else:
        add_powers(<const double*>rows.data, rows, shift, higher, odd, even)


cdef enum:
    SLAB = 128  # rows whose columns are laid side by side for the Gram matrix


cdef inline void load_slab(const floating* data, const Rows* rows, const double* shift,
                           double* slab) noexcept nogil:
    """slab[j] = column j less its shift, then a column of ones; zeros below the last row."""
    cdef Py_ssize_t i, j, step = rows.row_step
    cdef const floating* line
    cdef double by
    for j in range(rows.p):
        line, by = data + j * rows.column_step, shift[j]
        if step == 1:
            for i in range(rows.n):
                slab[j * SLAB + i] = line[i] - by
        else:
            for i in range(rows.n):
                slab[j * SLAB + i] = line[i * step] - by
        for i in range(rows.n, SLAB):
            slab[j * SLAB + i] = 0
    for i in range(SLAB):
        slab[rows.p * SLAB + i] = i < rows.n


cdef inline void add_nine_products(const double* left, const double* right, double* parts,
                                   Py_ssize_t size) noexcept nogil:
    cdef quad[3][3] sums
    cdef quad first, second, third, other
    cdef Py_ssize_t i, k
    for k in range(3):
        sums[k][0] = sums[k][1] = sums[k][2] = QUAD_ZERO
    for i in range(0, SLAB, 4):
        first, second = quad_at(right + i), quad_at(right + SLAB + i)
        third = quad_at(right + 2 * SLAB + i)
        for k in range(3):
            other = quad_at(left + k * SLAB + i)
            sums[k][0] += other * first
            sums[k][1] += other * second
            sums[k][2] += other * third
    for k in range(3):
        for i in range(3):
            quad_put(parts + 4 * (k * size + i), quad_at(parts + 4 * (k * size + i)) + sums[k][i])


cdef simd add_gram(const Rows* rows, const double* shift, Py_ssize_t size, double* slab,
                   double* parts) noexcept nogil:
    """Add up products of columns, three by three, in four interleaved parts per pair.

    `size` is the multiple of three above p. Only blocks on or above the diagonal are filled.
    """
    cdef Rows tile
    cdef Py_ssize_t start = 0, a, b
    while start < rows.n:
        tile = some_rows(rows, start, SLAB)
        if rows.single:
            load_slab(<const float*>tile.data, &tile, shift, slab)
        else:
            load_slab(<const double*>tile.data, &tile, shift, slab)
        for a in range(0, size, 3):
            for b in range(a, size, 3):
                add_nine_products(slab + a * SLAB, slab + b * SLAB,
                                  parts + 4 * (a * size + b), size)
        for a in range(rows.p):
            if isnan(quad_sum(quad_at(parts + 4 * (a * size + a)))):
                return
        start += SLAB


def column_powers(matrix, const double[::1] shift, bint higher=False):
    """Each column's sums of the powers 1 and 2 about `shift`, or of 3 and 4, as two rows."""
    cdef Rows rows = rows_of(matrix)
    powers = np.zeros((2, rows.p))
    cdef double[:, ::1] out = powers
    with nogil:
        add_column_powers(&rows, &shift[0], higher, &out[0, 0], &out[1, 0])
    return powers


def gram(matrix, const double[::1] shift):
    """Z'Z, where Z is `matrix - shift` with a last column of ones. A NaN cuts the sums short."""
    cdef Rows rows = rows_of(matrix)
    cdef Py_ssize_t size = rows.p // 3 * 3 + 3, a, b
    cdef double[::1] memory = np.zeros(size * (SLAB + 4 * size))
    cdef double* parts = &memory[size * SLAB]
    products = np.empty((rows.p + 1, rows.p + 1))
    cdef double[:, ::1] out = products
    with nogil:
        add_gram(&rows, &shift[0], size, &memory[0], parts)
        for a in range(rows.p + 1):
            for b in range(a, rows.p + 1):
                out[a, b] = out[b, a] = quad_sum(quad_at(parts + 4 * (a * size + b)))
    return products


def project(matrix, const double[::1] weights, double offset):
    """matrix @ weights - offset."""
    cdef Rows rows = rows_of(matrix), tile
    scores = np.empty(rows.n)
    cdef double[::1] out = scores
    cdef Py_ssize_t start = 0
    with nogil:
        while start < rows.n:
            tile = some_rows(&rows, start, TILE)
            project_rows(&tile, &weights[0], offset, &out[start])
            start += TILE
    return scores


def back_project(matrix, const double[::1] weights):
    """matrix.T @ weights."""
    cdef Rows rows = rows_of(matrix)
    product = np.zeros(rows.p)
    cdef double[::1] out = product
    with nogil:
        add_back_projection(&rows, &weights[0], &out[0])
    return product


def project_and_back(matrix, const double[::1] weights, double offset):
    """matrix.T @ scores followed by their sum, for scores = matrix @ weights - offset.

    The matrix is read from memory once.
    """
    cdef Rows rows = rows_of(matrix), tile
    products = np.zeros(rows.p + 1)
    cdef double[::1] out = products
    cdef double[TILE] scores
    cdef Py_ssize_t start = 0, i
    cdef Py_ssize_t height = 4 * max(1, min(TILE, 2048 // rows.p) // 4)
    if rows.column_step != 1:
        height = TILE
    with nogil:
        while start < rows.n:
            tile = some_rows(&rows, start, height)
            project_rows(&tile, &weights[0], offset, scores)
            add_back_projection(&tile, scores, &out[0])
            for i in range(tile.n):
                out[rows.p] += scores[i]
            start += height
    return products


def take_rows(const double[:, :] matrix, const Py_ssize_t[:] rows):
    """`matrix[rows]`, a line of cache at a time, which is quicker if the matrix lies in columns."""
    cdef Py_ssize_t n = rows.shape[0], p = matrix.shape[1], i, j, k
    taken = np.empty((n, p))
    cdef double[:, ::1] out = taken
    with nogil:
        for j in range(0, p - 7, 8):
            for i in range(n):
                for k in range(j, j + 8):
                    out[i, k] = matrix[rows[i], k]
        for k in range(p - p % 8, p):
            for i in range(n):
                out[i, k] = matrix[rows[i], k]
    return taken
