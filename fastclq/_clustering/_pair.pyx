"""Score the points of two parts along the line that best tells the parts apart."""

from libc.math cimport sqrt
from libc.string cimport memcpy, memset

import numpy as np

from fastclq._base.simd cimport simd
from fastclq._clustering.points cimport WIDEST, add_scaled, inner


cdef inline void invert_root(double* matrix, Py_ssize_t size, Py_ssize_t width,
                             double* root) noexcept nogil:
    """Fill the lower triangle of `root`, so that root @ matrix @ root.T is the identity."""
    cdef Py_ssize_t j, k
    cdef double scale, factor
    memset(root, 0, width * width * sizeof(double))
    for j in range(size):
        root[j * width + j] = 1
    for j in range(size):
        scale = 1 / sqrt(matrix[j * width + j])
        for k in range(j + 1, size):
            factor = -matrix[j * width + k] * scale * scale
            add_scaled(matrix + k * width, matrix + j * width, factor, width)
            add_scaled(root + k * width, root + j * width, factor, j // 4 * 4 + 4)
        for k in range(j + 1):
            root[j * width + k] *= scale


cdef simd held_out(const double* points, Py_ssize_t width, Py_ssize_t size, const Py_ssize_t* rows,
                   Py_ssize_t first, Py_ssize_t count, double prior, double* room,
                   double* scores) noexcept nogil:
    cdef double[2][WIDEST] means
    cdef double[WIDEST] gap, own, white
    cdef double* scatter = room
    cdef double* root = room + width * width
    cdef Py_ssize_t i, j, side, members
    cdef double trace = 0, ridge, length, along, leverage, weight, shift, product, square
    memset(means, 0, sizeof(means))
    memset(scatter, 0, width * width * sizeof(double))
    memset(gap, 0, sizeof(gap))
    memset(white, 0, sizeof(white))
    for i in range(count):
        side = i >= first
        add_scaled(means[side], points + rows[i] * width,
                   1.0 / (count - first if side else first), width)
    for i in range(count):
        memcpy(own, points + rows[i] * width, width * sizeof(double))
        add_scaled(own, means[i >= first], -1, width)
        for j in range(size):
            add_scaled(scatter + j * width + j // 4 * 4, own + j // 4 * 4, own[j],
                       width - j // 4 * 4)
    for j in range(width):
        own[j] = means[1][j] - means[0][j]
        trace += scatter[j * width + j]
    ridge = prior * trace / count + 1e-12 * inner(own, own, width) + 1e-300
    for j in range(size):
        scatter[j * width + j] += ridge
    invert_root(scatter, size, width, root)
    for j in range(size):
        gap[j] = inner(root + j * width, own, width)
    length = inner(gap, gap, width)
    for i in range(count):
        side = i >= first
        members = count - first if side else first
        memcpy(own, points + rows[i] * width, width * sizeof(double))
        add_scaled(own, means[side], -1, width)
        for j in range(size):
            white[j] = inner(root + j * width, own, j // 4 * 4 + 4)
        # Without this point, its part's mean moves by -own * shift, and the scatter loses
        # own own' * (1 + shift), which Sherman and Morrison's formula takes out of the inverse.
        along, leverage = inner(white, gap, width) * (2 * side - 1), inner(white, white, width)
        shift = 1.0 / (members - 1) if members > 1 else 0
        weight = (1 + shift) / max(1 - (1 + shift) * leverage, 1e-9)
        product = along - shift * leverage
        square = length - shift * (along + product) + weight * product * product
        product = (1 + shift) * product * (1 + weight * leverage)
        scores[i] = (2 * side - 1) * (product + square / 2) / sqrt(max(square, 1e-300))


def pair_scores(const double[:, ::1] points, Py_ssize_t size, const Py_ssize_t[::1] rows,
                Py_ssize_t first, double prior):
    """The distances of `rows` from Fisher's boundary between the `first` of them and the rest.

    Each is measured from the boundary that the others draw, in the first `size` coordinates. The
    covariance is shrunk towards an isotropic one, as if by `prior` points a coordinate.
    """
    cdef Py_ssize_t width = points.shape[1]
    cdef double[::1] room = np.empty(2 * width * width)
    scores = np.empty(rows.shape[0])
    cdef double[::1] out = scores
    with nogil:
        held_out(&points[0, 0], width, size, &rows[0], first, rows.shape[0], prior, &room[0],
                 &out[0])
    return scores
