"""The two loops over every cell that NumPy has no quick form of."""

from libc.math cimport isnan

import numpy as np

cdef enum:
    STRETCH = 64  # so many scores are ruled out by one test, which the compiler vectorises


def interpolate_columns(const double[:, :] block, const double[:, ::1] knots,
                        const double[:, ::1] heights):
    """`np.interp` of column j on `knots[j]` and `heights[j]`. A missing cell becomes 0."""
    result = np.empty((block.shape[0], block.shape[1]), np.float32, order="F")
    cdef float[::1, :] out = result
    cdef Py_ssize_t i, j, low, size, half, last = knots.shape[1] - 1
    cdef double value, part
    with nogil:
        for j in range(block.shape[1]):
            for i in range(block.shape[0]):
                value = block[i, j]
                if isnan(value):
                    out[i, j] = 0
                elif not knots[j, 0] < value < knots[j, last]:
                    out[i, j] = heights[j, 0 if value <= knots[j, 0] else last]
                else:
                    low, size = 0, last
                    while size > 1:  # knots[j, low] <= value < knots[j, low + size]
                        half = size >> 1
                        low += half * (knots[j, low + half] <= value)
                        size -= half
                    part = (value - knots[j, low]) / (knots[j, low + 1] - knots[j, low])
                    out[i, j] = heights[j, low] + part * (heights[j, low + 1] - heights[j, low])
    return result


def keep_highest(const float[:, ::1] scores, const float[::1] offsets, Py_ssize_t first,
                 float[:, ::1] highest, Py_ssize_t[:, ::1] places):
    """Merge each row of `scores + offsets` into that row of `highest`, which stays falling.

    `places` holds the columns that those came from, counted from `first`.
    """
    cdef Py_ssize_t i, j, k, start, stop, last = highest.shape[1] - 1
    cdef float value, bar
    cdef int above
    with nogil:
        for i in range(scores.shape[0]):
            stop = 0
            while stop < scores.shape[1]:
                start, bar, above = stop, highest[i, last], 0
                stop = min(start + STRETCH, scores.shape[1])
                for j in range(start, stop):
                    above |= scores[i, j] + offsets[j] > bar
                if not above:
                    continue
                for j in range(start, stop):
                    value, k = scores[i, j] + offsets[j], last
                    if value > highest[i, last]:
                        while k > 0 and value > highest[i, k - 1]:
                            highest[i, k], places[i, k] = highest[i, k - 1], places[i, k - 1]
                            k -= 1
                        highest[i, k], places[i, k] = value, first + j
