"""Score the points of two groups along the line that best tells the groups apart."""

from libc.math cimport sqrt
from libc.string cimport memset

import numpy as np

from fastclq._base.simd cimport QUAD_ZERO, quad, quad_at, quad_sum, simd
from fastclq._clustering.points cimport WIDEST, add_scaled, find_center, inner

# The covariance is shrunk towards an isotropic one, as if by this many points a coordinate.
cdef double PRIOR = 8
PRIOR_POINTS = PRIOR

cdef enum:
    SLAB = 32  # points whose coordinates are laid side by side


cdef inline void add_scatter(const double* slab, Py_ssize_t width, double* scatter) noexcept nogil:
    """To the upper triangle, and a little below it."""
    cdef Py_ssize_t i, j, k, step
    cdef quad[4] sums
    cdef quad left
    for j in range(width):
        for k in range(j // 4 * 4, width, 4):
            sums[0] = sums[1] = sums[2] = sums[3] = QUAD_ZERO
            for i in range(0, SLAB, 4):
                left = quad_at(slab + j * SLAB + i)
                for step in range(4):
                    sums[step] += left * quad_at(slab + (k + step) * SLAB + i)
            for step in range(4):
                scatter[j * width + k + step] += quad_sum(sums[step])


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


cdef inline double held_out(double along, double leverage, double length,
                            double shift) noexcept nogil:
    """A point's distance from the boundary, towards its own group, when it is left out.

    Its deviation d, and the gap g from the other mean to its own, give the whitened products d'g,
    d'd and g'g. Without it, its mean moves by -shift d, and the scatter loses (1 + shift) d d',
    which Sherman and Morrison's formula takes out of the inverse.
    """
    cdef double weight = (1 + shift) / max(1 - (1 + shift) * leverage, 1e-9)
    cdef double product = along - shift * leverage
    cdef double square = length - shift * (along + product) + weight * product * product
    product *= (1 + shift) * (1 + weight * leverage)
    return (product + square / 2) / sqrt(max(square, 1e-300))


cdef simd score(const Points* points, const Py_ssize_t* rows, Py_ssize_t first, Py_ssize_t count,
                double* room, double* scores) noexcept nogil:
    cdef Py_ssize_t width = points.width, size = points.size, i, j, k, number, start
    cdef double[2][WIDEST] means
    cdef double[WIDEST] gap, white_gap
    cdef double[SLAB] white, along, leverage
    cdef double[2] shifts = [1.0 / (first - 1) if first > 1 else 0,
                             1.0 / (count - first - 1) if count > first + 1 else 0]
    cdef double* scatter = room
    cdef double* root = room + width * width
    cdef double* slabs = root + width * width
    cdef double* slab
    cdef double trace = 0, ridge, length = 0, sign
    memset(scatter, 0, width * width * sizeof(double))
    find_center(points.values, width, rows, first, means[0])
    find_center(points.values, width, rows + first, count - first, means[1])
    memset(slabs + (count - 1) // SLAB * SLAB * width, 0, SLAB * width * sizeof(double))
    for number in range((count - 1) // SLAB + 1):
        start = number * SLAB
        slab = slabs + start * width
        for i in range(start, min(start + SLAB, count)):
            for j in range(width):
                slab[j * SLAB + i - start] = (
                    points.values[rows[i] * width + j] - means[i >= first][j]
                )
        add_scatter(slab, width, scatter)
    for j in range(width):
        gap[j] = means[1][j] - means[0][j]
        trace += scatter[j * width + j]
    ridge = PRIOR * trace / count + 1e-12 * inner(gap, gap, width) + 1e-300
    for j in range(size):
        scatter[j * width + j] += ridge
    invert_root(scatter, size, width, root)
    for j in range(size):
        white_gap[j] = inner(root + j * width, gap, width)
        length += white_gap[j] * white_gap[j]
    for number in range((count - 1) // SLAB + 1):
        start = number * SLAB
        slab = slabs + start * width
        for i in range(SLAB):
            along[i] = leverage[i] = 0
        for j in range(size):
            for i in range(SLAB):
                white[i] = 0
            for k in range(j + 1):
                for i in range(SLAB):
                    white[i] += root[j * width + k] * slab[k * SLAB + i]
            for i in range(SLAB):
                along[i] += white[i] * white_gap[j]
                leverage[i] += white[i] * white[i]
        for i in range(min(SLAB, count - start)):
            sign = 1 if start + i >= first else -1
            scores[start + i] = sign * held_out(
                sign * along[i], leverage[i], length, shifts[1] if sign > 0 else shifts[0]
            )


cdef Py_ssize_t room_for_pair(const Points* points, Py_ssize_t count) noexcept nogil:
    return points.width * (2 * points.width + count + SLAB)


cdef void score_pair(const Points* points, const Py_ssize_t* rows, Py_ssize_t first,
                     Py_ssize_t count, double* room, double* scores) noexcept nogil:
    score(points, rows, first, count, room, scores)


def pair_scores(const double[:, ::1] values, Py_ssize_t size, const Py_ssize_t[::1] rows,
                Py_ssize_t first):
    """The distances of `rows` from Fisher's boundary between the `first` of them and the rest.

    Each is measured from the boundary that the others draw, in the first `size` coordinates.
    """
    cdef Points points = Points(&values[0, 0], values.shape[1], size)
    cdef double[::1] room = np.empty(room_for_pair(&points, rows.shape[0]))
    scores = np.empty(rows.shape[0])
    cdef double[::1] out = scores
    with nogil:
        score_pair(&points, &rows[0], first, rows.shape[0], &room[0], &out[0])
    return scores
