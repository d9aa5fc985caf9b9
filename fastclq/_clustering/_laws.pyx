"""Each column's robust centre and spread in each cluster. NaN cells are skipped."""

from libc.math cimport INFINITY, M_PI, NAN, sqrt

import numpy as np

from fastclq._base.simd cimport simd

COMMON_ZEROS = 0.25  # zeros in more of a column, or rows of zeros, are ordinary values
# A column's spread is from this quantile of its gaps.
cdef double SPREAD_LEVEL = 0.75, SPREAD_Z = 1.150
# One cell is no news in a column where this share of the cells, and over two, lie as far out.
cdef double COLUMN_TAIL = 0.02, COLUMN_TAIL_Z = 2.326
cdef Py_ssize_t FEWEST_WILD = 2
cdef Py_ssize_t ALIKE_COLUMNS = 50  # so many columns presumably share their units
cdef Py_ssize_t SORTED_CELLS = 2**16  # at once, which stay in the processor's cache

cdef enum:
    CENTER, GAP, TAIL


cdef simd turn(const double* cells, Py_ssize_t step, Py_ssize_t n, Py_ssize_t count,
               double common, double* columns) noexcept nogil:
    """Lay `count` columns in rows, with NaN for the zeros of those in which they are not common."""
    cdef Py_ssize_t i, j, k, zeros, whole = n - n % 8
    for i in range(0, whole, 8):  # a line of cache at a time
        for k in range(count):
            for j in range(i, i + 8):
                columns[k * n + j] = cells[j * step + k]
    for k in range(count):
        for i in range(whole, n):
            columns[k * n + i] = cells[i * step + k]
        zeros = 0
        for i in range(k * n, (k + 1) * n):
            zeros += columns[i] == 0
        if zeros and zeros / <double>n < common:
            for i in range(k * n, (k + 1) * n):
                columns[i] = NAN if columns[i] == 0 else columns[i]


cdef double gap_of_rank(const double* ordered, Py_ssize_t n, double center,
                        Py_ssize_t rank) noexcept nogil:
    """Sorted |value - center| at `rank`. The values up to that rank are a run of neighbours."""
    cdef Py_ssize_t low = 0, high = n - 1 - rank, start
    while low < high:
        start = (low + high) // 2
        if center - ordered[start] > ordered[start + rank + 1] - center:
            low = start + 1
        else:
            high = start
    return max(center - ordered[low], ordered[low + rank] - center)


cdef (double, double, double) law_of(const double* ordered, Py_ssize_t n) noexcept nogil:
    """The median, the gap from it at SPREAD_LEVEL, and the largest gap short of the column's tail.

    Where that quantile is zero, half of the median among the other gaps stands in for it.
    """
    while n and ordered[n - 1] != ordered[n - 1]:
        n -= 1
    if n == 0:
        return NAN, 0, 0
    cdef Py_ssize_t wild = max(<Py_ssize_t>(COLUMN_TAIL * n), FEWEST_WILD), ties = 0, i
    cdef double center = (ordered[n // 2] + ordered[(n - 1) // 2]) / 2
    cdef double gap = gap_of_rank(ordered, n, center, <Py_ssize_t>(SPREAD_LEVEL * (n - 1) + 0.5))
    cdef double tail = gap_of_rank(ordered, n, center, max(n - 1 - wild, 0))
    if gap == 0 and tail > 0:
        for i in range(n):
            ties += ordered[i] == center
        gap = gap_of_rank(ordered, n, center, (ties + n - 1) // 2) / 2
    return center, gap, tail


cdef void pool(double[:, :, ::1] laws, Py_ssize_t k, const Py_ssize_t[::1] sizes) noexcept nogil:
    """No cluster is tighter than the average, and one that lacks the column has its centre."""
    cdef double seen = 0, center = 0, gap = 0, tail = 0
    cdef Py_ssize_t code
    for code in range(sizes.shape[0]):
        if laws[CENTER, code, k] == laws[CENTER, code, k]:
            seen += sizes[code]
            center += sizes[code] * laws[CENTER, code, k]
            gap += sizes[code] * laws[GAP, code, k] * laws[GAP, code, k]
            tail += sizes[code] * laws[TAIL, code, k] * laws[TAIL, code, k]
    seen = max(seen, 1)
    for code in range(sizes.shape[0]):
        if laws[CENTER, code, k] != laws[CENTER, code, k]:
            laws[CENTER, code, k] = center / seen
        laws[GAP, code, k] = max(laws[GAP, code, k], sqrt(gap / seen))
        laws[TAIL, code, k] = max(laws[TAIL, code, k], sqrt(tail / seen))


def column_laws(const double[:, :] cells, const Py_ssize_t[::1] sizes):
    """Medians, inverse spreads, and discounts of one cell's squared gap for its column's long tail.

    The rows are contiguous, and come in clusters of these sizes.
    """
    cdef Py_ssize_t p = cells.shape[1], step = cells.strides[0] // sizeof(double), start = 0
    cdef Py_ssize_t code, size, first, count, k
    cdef double common = COMMON_ZEROS, stand_in = INFINITY, scale, inflation
    found = np.zeros((3, sizes.shape[0], p))
    cdef double[:, :, ::1] laws = found
    cdef double[:, ::1] columns
    for code in range(sizes.shape[0]):
        size, first = sizes[code], 0
        laws[CENTER, code, :] = NAN
        while size and first < p:
            count = min(p - first, max(SORTED_CELLS // size & -8, 8))
            columns = ordered = np.empty((count, size))
            with nogil:
                turn(&cells[start, first], step, size, count, common, &columns[0, 0])
            ordered.sort()
            with nogil:
                for k in range(first, first + count):
                    laws[CENTER, code, k], laws[GAP, code, k], laws[TAIL, code, k] = law_of(
                        &columns[k - first, 0], size
                    )
            first += count
        start += size
    count = 0
    for k in range(p):
        pool(laws, k, sizes)
        count += laws[GAP, 0, k] > 0
    if ALIKE_COLUMNS <= count < p:  # for columns of ties, but for a cell or two
        stand_in = np.median(found[GAP, 0][found[GAP, 0] > 0])
    for code in range(sizes.shape[0]):
        # A median of k values errs by a variance of pi / 2k, which a newcomer's gap includes.
        inflation = sqrt(1 + M_PI / 2 / max(sizes[code], 1))
        for k in range(p):
            scale = (laws[GAP, code, k] or stand_in) / SPREAD_Z
            laws[GAP, code, k] = 1 / (scale * inflation)
            laws[TAIL, code, k] = 1 / max(laws[TAIL, code, k] / COLUMN_TAIL_Z / scale, 1) ** 2
    return found
