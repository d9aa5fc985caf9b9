"""Cut points into many small parts by k-means, with no random start.

Points lie in the rows of an array whose width is a multiple of four.
"""

from libc.math cimport INFINITY, sqrt
from libc.string cimport memcpy, memset

import numpy as np

from fastclq._base.simd cimport simd
from fastclq._clustering.points cimport (
    WIDEST, add_scaled, center_and_scatter, inner, squared_distance
)

cdef enum:
    POWER_STEPS = 3  # towards a part's longest axis; the steps of 2-means finish the job
    TWO_MEANS_STEPS = 3
    LLOYD_STEPS = 3
    SLAB = 32  # points that meet each centre together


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
    parts.scatters[part] = center_and_scatter(
        parts.points, parts.width, parts.order + parts.starts[part], parts.sizes[part],
        parts.centers + part * parts.width
    )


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


cdef inline void find_nearest(const double* slab, const double* centers, const double* halves,
                              Py_ssize_t count, Py_ssize_t width, double* best) noexcept nogil:
    """For SLAB points whose coordinates lie side by side."""
    cdef double[SLAB] least, costs
    cdef Py_ssize_t i, j, k
    cdef double along
    for i in range(SLAB):
        least[i], best[i] = INFINITY, 0
    for k in range(count):
        for i in range(SLAB):
            costs[i] = halves[k]
        for j in range(width):
            along = centers[k * width + j]
            for i in range(SLAB):
                costs[i] -= along * slab[j * SLAB + i]
        for i in range(SLAB):
            best[i] = <double>k if costs[i] < least[i] else best[i]
            least[i] = costs[i] if costs[i] < least[i] else least[i]


cdef simd settle(Parts* parts, Py_ssize_t n, Py_ssize_t count, double* last,
                 Py_ssize_t* codes) noexcept nogil:
    """Lloyd's steps. `last` is room for the centres, and a number more for each."""
    cdef Py_ssize_t i, j, k, start, width = parts.width
    cdef double* halves = last + width * count
    cdef double[SLAB * WIDEST] slab
    cdef double[SLAB] best
    memset(slab, 0, sizeof(slab))
    for _ in range(LLOYD_STEPS):
        memcpy(last, parts.centers, count * width * sizeof(double))
        memset(parts.centers, 0, count * width * sizeof(double))
        for k in range(count):
            halves[k] = inner(last + k * width, last + k * width, width) / 2
            halves[k], parts.sizes[k] = halves[k] if parts.sizes[k] else INFINITY, 0
        start = 0
        while start < n:
            for i in range(min(SLAB, n - start)):
                for j in range(width):
                    slab[j * SLAB + i] = parts.points[(start + i) * width + j]
            find_nearest(slab, last, halves, count, width, best)
            for i in range(start, min(start + SLAB, n)):
                codes[i] = k = <Py_ssize_t>best[i - start]
                parts.sizes[k] += 1
                add_scaled(parts.centers + k * width, parts.points + i * width, 1, width)
            start += SLAB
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
    cdef double[::1] room = np.empty(most * (2 * width + 2))
    found = np.empty(n, np.intp)
    cdef Py_ssize_t[::1] out = found
    cdef Parts parts = Parts(&points[0, 0], width, &order[0], &starts[0], &sizes[0], &room[most],
                             &room[0])
    with nogil:
        divide(&parts, &count, most)
        settle(&parts, n, count, &room[most * (width + 1)], &out[0])
    return found
