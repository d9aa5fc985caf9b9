"""Cut points into many small parts by k-means, with no random start.

Points lie in the rows of an array whose width is a multiple of four.
"""

from libc.math cimport INFINITY, sqrt
from libc.string cimport memset

import numpy as np

from fastclq._base.simd cimport simd
from fastclq._clustering.points cimport WIDEST, add_scaled, inner, squared_distance

cdef enum:
    POWER_STEPS = 3  # towards a part's longest axis; the steps of 2-means finish the job
    TWO_MEANS_STEPS = 3
    LLOYD_STEPS = 3


cdef struct Parts:
    const double* points
    Py_ssize_t width
    Py_ssize_t* order  # the points, part after part
    Py_ssize_t* starts
    Py_ssize_t* sizes
    double* centers
    double* scatters  # each part's sum of squared distances from its centre


cdef inline const double* point(const Parts* parts, Py_ssize_t place) noexcept nogil:
    return parts.points + parts.order[place] * parts.width


cdef inline void describe(Parts* parts, Py_ssize_t part) noexcept nogil:
    cdef Py_ssize_t i, width = parts.width, start = parts.starts[part], size = parts.sizes[part]
    cdef double* center = parts.centers + part * width
    cdef double scatter = 0
    memset(center, 0, width * sizeof(double))
    for i in range(start, start + size):
        add_scaled(center, point(parts, i), 1.0 / size, width)
    for i in range(start, start + size):
        scatter += squared_distance(point(parts, i), center, width)
    parts.scatters[part] = scatter


cdef inline void longest_axis(const Parts* parts, Py_ssize_t part, double* axis) noexcept nogil:
    """By the power method, from the direction of the part's farthest point."""
    cdef Py_ssize_t i, j, width = parts.width, start = parts.starts[part], far = start
    cdef const double* center = parts.centers + part * width
    cdef double[WIDEST] product
    cdef double length, most = 0, offset
    for i in range(start, start + parts.sizes[part]):
        length = squared_distance(point(parts, i), center, width)
        if length > most:
            most, far = length, i
    for j in range(width):
        axis[j] = (point(parts, far)[j] - center[j]) / sqrt(most)
    for _ in range(POWER_STEPS):
        memset(product, 0, width * sizeof(double))
        offset = inner(axis, center, width)
        for i in range(start, start + parts.sizes[part]):
            length = inner(axis, point(parts, i), width) - offset
            add_scaled(product, point(parts, i), length, width)
        length = sqrt(inner(product, product, width))
        for j in range(width):
            axis[j] = product[j] / length


cdef inline bint bisect(Parts* parts, Py_ssize_t part, Py_ssize_t new) noexcept nogil:
    """Give one side of a part, as 2-means finds it, to a new part. False if it has one side."""
    cdef Py_ssize_t i, j, width = parts.width, start = parts.starts[part], end, size
    cdef double* center = parts.centers + part * width
    cdef double[WIDEST] axis, side
    cdef double offset, other
    cdef bint below
    longest_axis(parts, part, axis)
    offset, size, end = inner(axis, center, width), parts.sizes[part], start
    for _ in range(TWO_MEANS_STEPS):
        memset(side, 0, width * sizeof(double))
        end = start
        for i in range(start, start + size):
            below = inner(axis, point(parts, i), width) < offset
            add_scaled(side, point(parts, i), below, width)
            parts.order[i], parts.order[end] = parts.order[end], parts.order[i]
            end += below
        if end == start or end == start + size:
            return False
        offset = 0
        for j in range(width):
            other = (size * center[j] - side[j]) / (start + size - end)
            axis[j] = other - side[j] / (end - start)
            offset += axis[j] * (other - axis[j] / 2)
    parts.sizes[part], parts.starts[new], parts.sizes[new] = end - start, end, start + size - end
    describe(parts, part)
    describe(parts, new)
    return True


cdef simd divide(Parts* parts, Py_ssize_t* count, Py_ssize_t most) noexcept nogil:
    """Bisect the part with the greatest scatter until there are `most`, or only points."""
    cdef Py_ssize_t k, widest
    for k in range(count[0]):
        describe(parts, k)
    while count[0] < most:
        widest = 0
        for k in range(count[0]):
            if parts.scatters[k] > parts.scatters[widest]:
                widest = k
        if not parts.scatters[widest] > 0:
            return
        if bisect(parts, widest, count[0]):
            count[0] += 1
        else:
            parts.scatters[widest] = 0


cdef simd settle(Parts* parts, Py_ssize_t n, Py_ssize_t count, double* across,
                 Py_ssize_t* codes) noexcept nogil:
    """Lloyd's steps. `across` is room for the centres in columns, and two rows more."""
    cdef Py_ssize_t i, j, k, best, width = parts.width
    cdef double* halves = across + width * count
    cdef double* costs = halves + count
    cdef const double* row
    cdef double least
    for _ in range(LLOYD_STEPS):
        for k in range(count):
            row = parts.centers + k * width
            halves[k] = inner(row, row, width) / 2 if parts.sizes[k] else INFINITY
            for j in range(width):
                across[j * count + k] = row[j] if parts.sizes[k] else 0
            parts.sizes[k] = 0
        memset(parts.centers, 0, count * width * sizeof(double))
        for i in range(n):
            row = parts.points + i * width
            for k in range(count):
                costs[k] = halves[k]
            for j in range(0, width, 4):
                for k in range(count):
                    costs[k] -= (
                        (row[j] * across[j * count + k] + row[j + 1] * across[(j + 1) * count + k])
                        + (row[j + 2] * across[(j + 2) * count + k]
                           + row[j + 3] * across[(j + 3) * count + k])
                    )
            best, least = 0, costs[0]
            for k in range(1, count):
                best = k if costs[k] < least else best
                least = min(least, costs[k])
            codes[i] = best
            parts.sizes[best] += 1
            add_scaled(parts.centers + best * width, row, 1, width)
        for k in range(count):
            for j in range(width):
                parts.centers[k * width + j] /= max(parts.sizes[k], 1)


def cut_into_parts(const double[:, ::1] points, codes, Py_ssize_t most):
    """Each point's part, of at most `most`, starting from the parts that `codes` give."""
    cdef Py_ssize_t n = points.shape[0], width = points.shape[1]
    counts = np.bincount(codes, minlength=most)
    cdef Py_ssize_t count = np.count_nonzero(counts)
    cdef Py_ssize_t[::1] order = np.argsort(codes, kind="stable"), sizes = counts
    cdef Py_ssize_t[::1] starts = counts.cumsum() - counts
    cdef double[::1] room = np.empty(most * (2 * width + 3))
    found = np.empty(n, np.intp)
    cdef Py_ssize_t[::1] out = found
    cdef Parts parts = Parts(&points[0, 0], width, &order[0], &starts[0], &sizes[0], &room[most],
                             &room[0])
    with nogil:
        divide(&parts, &count, most)
        settle(&parts, n, count, &room[most * (width + 1)], &out[0])
    return found
