"""Where two clusters lie along one score, and where the boundary between them falls."""

from libc.math cimport fabs, log, sqrt

from collections import namedtuple

import numpy as np

from fastclq._clustering._valley cimport count_below

cdef double MAD_TO_SD = 1.4826
cdef double INLYING = 3.5  # standard deviations, beyond which lies one Gaussian score in 2,000
cdef double FEW_ROWS = 12  # with this many, spreads are so unsure that the reach is twice as long
cdef double POOLED_ROWS = 10  # a cluster's spread leans on its neighbour's as if on this many
cdef double MOST_SEPARATION = 1000  # stands for clusters with no noise between them
cdef double ACROSS = 0.75  # of the way to the other cluster, a subject is more likely miscoded
cdef double LUCK = 3  # standard errors, within which a separation may be none at all
cdef double LEAN = 0.15  # of the way: the most that a boundary yields to the wider cluster
cdef double CLEAR = 5  # from this separation, subjects across the boundary are a sign of long tails
cdef double[6] MOVES = [0.1, -0.1, 0.2, -0.2, 0.3, -0.3]  # of the way, to clear such a tail

# Two clusters along a score that rises towards the first. `strayed` is each subject's share of the
# way to the other cluster, from 0 to ACROSS.
Axis = namedtuple("Axis", "boundary spread separation strayed miscoded")


cdef struct Inliers:
    double center, squares, count


cdef inline double median(const double* rising, Py_ssize_t n) noexcept nogil:
    return (rising[n // 2] + rising[(n - 1) // 2]) / 2


cdef Inliers inliers(const double* rising, Py_ssize_t n, double reach) noexcept nogil:
    cdef double middle = median(rising, n), total = 0, squares = 0, gap
    cdef Py_ssize_t i, count = 0
    for i in range(n):
        gap = rising[i] - middle
        if fabs(gap) <= reach:
            total, squares, count = total + gap, squares + gap * gap, count + 1
    return Inliers(middle + total / count, max(squares - total * total / count, 0), count)


cdef double clear_of_tails(double boundary, double distance, const double* rising, Py_ssize_t size,
                           Py_ssize_t n) noexcept nogil:
    """Move the boundary if that puts fewer on the wrong side, by McNemar's test."""
    cdef Py_ssize_t upper = count_below(rising, size, boundary), lost, won, k
    cdef Py_ssize_t lower = count_below(rising + size, n - size, boundary)
    cdef double best = boundary, most = 0, place, gain
    for k in range(6):
        place = boundary + distance * MOVES[k]
        lost = count_below(rising, size, place) - upper
        won = count_below(rising + size, n - size, place) - lower
        gain = won - lost - LUCK * sqrt(fabs(<double>(won + lost)))
        if gain > most:
            best, most = place, gain
    return best


def measure_axis(scores, Py_ssize_t size):
    """The first `size` scores are the first cluster's. Outliers move nothing."""
    cdef Py_ssize_t n = len(scores), i, near
    cdef const double[::1] given = scores
    memory = np.empty((4, n))
    cdef double[:, ::1] rows = memory
    cdef double* rising = &rows[0, 0]
    cdef double* gaps = &rows[1, 0]
    cdef double* pooled = &rows[2, 0]
    cdef double* strayed = &rows[3, 0]
    memory[0] = scores
    memory[0, :size].sort(), memory[0, size:].sort()
    cdef double[2] medians = [median(rising, size), median(rising + size, n - size)]
    for i in range(n):
        gaps[i] = pooled[i] = fabs(rising[i] - medians[i >= size])
    memory[1, :size].sort(), memory[1, size:].sort(), memory[2].sort()

    # Where most scores are tied, those part of the way to the other cluster are the noise.
    cdef double least = MAD_TO_SD * median(pooled, n), squares = 0
    near = count_below(pooled, n, ACROSS * fabs(medians[0] - medians[1])) or n
    for i in range(near):
        squares += pooled[i] * pooled[i]
    least = max(least, sqrt(squares / near) - 2 * least)
    cdef double inlying = INLYING * (1 + FEW_ROWS / n)
    cdef Inliers first = inliers(rising, size, inlying * max(MAD_TO_SD * median(gaps, size), least))
    cdef Inliers second = inliers(
        rising + size, n - size, inlying * max(MAD_TO_SD * median(gaps + size, n - size), least)
    )

    cdef double distance = first.center - second.center, finest = fabs(distance) / MOST_SEPARATION
    cdef double variance = (first.squares + second.squares) / max(first.count + second.count - 2, 1)
    variance = max(variance, least * least / 4, finest * finest) or 1
    cdef double upper = spread_of(first, variance), lower = spread_of(second, variance)
    cdef double spread = max((upper + lower) / 2, finest)
    cdef double boundary = (first.center + second.center) / 2, reach
    # To first order, where two Gaussian densities meet when each is weighted by its size.
    cdef double odds = log(second.count * upper / (first.count * lower))
    boundary += odds * upper * lower / max(distance, spread)
    boundary += max(distance, 0) * min(max((lower - upper) / spread / 4, -LEAN), LEAN)
    if distance > CLEAR * spread:
        boundary = clear_of_tails(boundary, distance, rising, size, n)

    miscoded = np.empty(n, bool)
    cdef unsigned char[::1] beyond = miscoded.view(np.uint8)
    cdef double way
    for i in range(n):
        way = first.center - given[i] if i < size else given[i] - second.center
        reach = max(ACROSS * distance, inlying * (upper if i < size else lower))
        beyond[i] = way > reach and distance > 0
        strayed[i] = min(max(way / distance, 0), ACROSS) if distance > 0 else ACROSS
    return Axis(boundary, spread, distance / spread, memory[3], miscoded)


cdef inline double spread_of(Inliers group, double pooled) noexcept nogil:
    return sqrt((group.squares + POOLED_ROWS * pooled) / (group.count - 1 + POOLED_ROWS))


def plainly_better(rival, axis, Py_ssize_t size):
    """By a standard error, since the better of two noisy figures is flattered."""
    gains = axis.strayed**2 - rival.strayed**2
    luck = LUCK * sqrt(1.0 / size + 1.0 / (len(gains) - size))
    return rival.separation > luck and bool(gains.sum() > sqrt(gains @ gains))
