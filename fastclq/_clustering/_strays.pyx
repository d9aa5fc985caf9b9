"""Turn scores into the points that the kernels take, without the few that lie far out."""

from libc.math cimport INFINITY

import numpy as np

cdef enum:
    STRAYS = 4  # up to this many rows that lie beyond the others' whole range again are left out


cdef inline void insert(double* least, Py_ssize_t last, double value) noexcept nogil:
    """Into the rising list of the least values so far."""
    if value < least[last]:
        while last and value < least[last - 1]:
            least[last], last = least[last - 1], last - 1
        least[last] = value


cdef void mark_strays(const double* scores, Py_ssize_t n, Py_ssize_t* marks) noexcept nogil:
    cdef Py_ssize_t last = min(STRAYS, n // 10), i
    cdef double[STRAYS + 1] lowest, highest  # the latter are negated
    for i in range(STRAYS + 1):
        lowest[i] = highest[i] = INFINITY
    for i in range(n):
        insert(lowest, last, scores[i])
        insert(highest, last, -scores[i])
    cdef double low = lowest[last], high = -highest[last], reach = high - low
    if reach > 0 and (lowest[0] < low - reach or -highest[0] > high + reach):
        for i in range(n):
            marks[i] |= scores[i] < low - reach or scores[i] > high + reach


def without_strays(const double[:, ::1] scores):
    """From a row for each coordinate: the points that are kept, and a row for each of those,
    padded with zeros to a multiple of four.
    """
    cdef Py_ssize_t size = scores.shape[0], n = scores.shape[1], count = 0, i, k
    kept, padded = np.zeros(n, np.intp), np.zeros((n, (size + 3) & ~3))
    cdef Py_ssize_t[::1] places = kept
    cdef double[:, ::1] points = padded
    with nogil:
        for k in range(size):
            mark_strays(&scores[k, 0], n, &places[0])
        for i in range(n):
            if not places[i]:
                for k in range(size):
                    points[count, k] = scores[k, i]
                places[count], count = i, count + 1
    return kept[:count], padded[:count]
