"""The deepest valley among sorted scores: the window that holds fewest of them against an equal
window on either side. A density with one mode has none, however skewed or heavy-tailed it is.
"""

from libc.math cimport INFINITY, sqrt

from fastclq._base.simd cimport simd

# Windows' half widths, in steps, and their multiplicity penalties: narrow windows fit in more
# places, so they find more dips by chance.
cdef Py_ssize_t[4] HALF_WIDTHS = [4, 6, 9, 13]
cdef double[4] PENALTIES = [0.7, 0.3, 0, 0]
cdef double OUTER = 0.02  # the share at either end that the span leaves out, as outliers
# A cluster of under that share is sought in a span that leaves out only a few, at a penalty.
cdef double FEW = 3.5, RARE_PENALTY = 0.7
cdef double WINSOR = 2  # standard deviations

cdef enum:
    STEPS = 80  # in the span of the scores
    GRID = 3 * STEPS + 1  # where a valley is sought: the span, and as much again on either side


cdef simd deepen(const double* below, Py_ssize_t half, double penalty, double* depth,
                 double* place) noexcept nogil:
    """Find the window of 2 * half steps that holds fewest subjects against an equal one on either
    side. If it is deeper than `depth`, update that and `place`, the middle's position on the grid.
    """
    cdef double[GRID] root, right
    cdef Py_ssize_t windows = GRID - 2 * half, j, end
    cdef double left = 0, deepest = -INFINITY
    for j in range(windows):
        root[j] = sqrt(below[j + 2 * half] - below[j] + 1)  # twice this has a standard error of 1
    right[windows] = 0
    for j in range(windows - 1, -1, -1):
        right[j] = max(right[j + 1], root[j])
    windows -= 4 * half
    for j in range(windows):
        left = max(left, root[j])
        right[j] = sqrt(2.0) * (min(left, right[j + 4 * half]) - root[j + 2 * half]) - penalty
        deepest = max(deepest, right[j])
    if deepest > depth[0]:
        # Of equally deep windows in a row, as in an empty gap, take the middle one.
        j = 0
        while right[j] <= deepest - 1e-9:
            j += 1
        end = j
        while end + 1 < windows and right[end + 1] > deepest - 1e-9:
            end += 1
        depth[0], place[0] = deepest, 3 * half + (j + end) / 2.0


cdef inline double quantile(const double* rising, Py_ssize_t size, double level) noexcept nogil:
    cdef double rank = min(max(level * size - 0.5, 0), size - 1)
    cdef Py_ssize_t j = <Py_ssize_t>rank
    return rising[j] + (rank - j) * (rising[min(j + 1, size - 1)] - rising[j])


cdef inline void search_span(const double* rising, Py_ssize_t n, double outer, double penalty,
                             Valley* valley) noexcept nogil:
    cdef double first = quantile(rising, n, outer), place = -1
    cdef double step = (quantile(rising, n, 1 - outer) - first) / STEPS, edge
    cdef double[GRID] below
    cdef Py_ssize_t j
    for j in range(GRID):
        edge = first + step * (j - STEPS)
        if rising[0] < edge <= rising[n - 1]:
            below[j] = count_below(rising, n, edge)
        else:
            below[j] = n * (edge > rising[0])
    for j in range(4):
        deepen(below, HALF_WIDTHS[j], PENALTIES[j] + penalty, &valley.depth, &place)
    if place >= 0:
        valley.place = first + step * (place - STEPS)


cdef inline (double, double) center_and_spread(const double* rising, Py_ssize_t n) noexcept nogil:
    """The mean and the standard deviation of scores winsorised at WINSOR quantile-based ones."""
    cdef double median = quantile(rising, n, 0.5), total = 0, squares = 0, gap
    cdef double reach = WINSOR * (quantile(rising, n, 0.84) - quantile(rising, n, 0.16)) / 2
    cdef Py_ssize_t i
    for i in range(n):
        gap = min(max(rising[i] - median, -reach), reach)
        total += gap
        squares += gap * gap
    return median + total / n, sqrt(max(squares - total * total / n, 0) / max(n - 1, 1))


cdef Valley find_valley(const double* rising, Py_ssize_t n) noexcept nogil:
    cdef Valley valley = Valley(rising[0], 0, 0, 0)
    search_span(rising, n, OUTER, 0, &valley)
    if n * OUTER > 2 * FEW:
        search_span(rising, n, FEW / n, RARE_PENALTY, &valley)
    cdef Py_ssize_t lower = count_below(rising, n, valley.place)
    if 0 < lower < n:
        low, low_spread = center_and_spread(rising, lower)
        high, high_spread = center_and_spread(rising + lower, n - lower)
        valley.separation = 2 * (high - low) / (low_spread + high_spread)
        valley.smaller = min(lower, n - lower)
    return valley


def deepest_valley(const double[::1] rising):
    """Its place, and its depth in standard errors."""
    cdef Valley valley = find_valley(&rising[0], rising.shape[0])
    return valley.place, valley.depth
