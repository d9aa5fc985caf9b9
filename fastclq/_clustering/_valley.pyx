"""The deepest valley among sorted scores."""

from libc.math cimport INFINITY, sqrt

from fastclq._base.simd cimport simd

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


cdef inline Py_ssize_t count_below(const double* rising, Py_ssize_t size,
                                   double value) noexcept nogil:
    cdef Py_ssize_t low = 0, half
    while size > 1:
        half = size >> 1
        low += half * (rising[low + half] < value)
        size -= half
    return low + (rising[low] < value)


cdef inline double quantile(const double* rising, Py_ssize_t size, double level) noexcept nogil:
    cdef double rank = min(max(level * size - 0.5, 0), size - 1)
    cdef Py_ssize_t j = <Py_ssize_t>rank
    return rising[j] + (rank - j) * (rising[min(j + 1, size - 1)] - rising[j])


def deepest_window(const double[::1] rising, double outer, const double[:, ::1] windows):
    """The place and the depth, in standard errors, of the clearest dip between two peaks.

    The span leaves out the share `outer` at either end. Each row of `windows` holds a half width,
    in steps, and its penalty.
    """
    cdef const double* scores = &rising[0]
    cdef Py_ssize_t n = rising.shape[0], j, k
    cdef double first = quantile(scores, n, outer)
    cdef double step = (quantile(scores, n, 1 - outer) - first) / STEPS
    cdef double depth = 0, place = GRID // 2
    cdef double[GRID] below
    for j in range(GRID):
        below[j] = count_below(scores, n, first + step * (j - STEPS))
    for k in range(windows.shape[0]):
        deepen(below, <Py_ssize_t>windows[k, 0], windows[k, 1], &depth, &place)
    return first + step * (place - STEPS), depth


def sides(const double[::1] rising, double place):
    """The number of scores below `place`, and the distance between the two sides' medians over
    their mean standard deviation, which is taken from their quantiles.
    """
    cdef Py_ssize_t lower = count_below(&rising[0], rising.shape[0], place)
    cdef Py_ssize_t upper = rising.shape[0] - lower
    if lower == 0 or upper == 0:
        return lower, 0.0
    cdef const double* low = &rising[0]
    cdef const double* high = low + lower
    cdef double spread = (quantile(low, lower, 0.84) - quantile(low, lower, 0.16)
                          + quantile(high, upper, 0.84) - quantile(high, upper, 0.16)) / 4
    cdef double distance = quantile(high, upper, 0.5) - quantile(low, lower, 0.5)
    return lower, distance / spread if spread > 0 else INFINITY
