"""Scores counted into bins: their quantiles, and tables of two views' bins."""

from libc.stdint cimport uint16_t

import numpy as np

from fastclq._base.simd cimport simd


cdef inline Py_ssize_t count_at_most(const double* rising, Py_ssize_t size,
                                     double value) noexcept nogil:
    cdef Py_ssize_t low = 0, half
    while size > 1:
        half = size >> 1
        low += half * (rising[low + half] <= value)
        size -= half
    return low + (rising[low] <= value)


cdef inline double interpolate(const double* xs, const double* ys, Py_ssize_t size,
                               double x) noexcept nogil:
    if not xs[0] <= x < xs[size - 1]:
        return ys[0 if x < xs[0] else size - 1]
    cdef Py_ssize_t j = count_at_most(xs, size, x)
    return (ys[j] - ys[j - 1]) / (xs[j] - xs[j - 1]) * (x - xs[j - 1]) + ys[j - 1]


cdef class Distribution:
    """`knots` are where each occupied bin's subjects begin and end, in turn, and `below` counts the
    subjects below each knot.
    """

    cdef readonly object knots, below
    cdef readonly double n
    cdef const double[::1] places, ranks

    def __init__(self, knots, below):
        self.knots, self.below, self.places, self.ranks = knots, below, knots, below
        self.n = self.ranks[self.ranks.shape[0] - 1]

    def count_below(self, double score):
        return interpolate(&self.places[0], &self.ranks[0], self.places.shape[0], score)

    def score_at(self, double rank):
        return interpolate(&self.ranks[0], &self.places[0], self.places.shape[0], rank)

    cdef double snapped(self, double edge) noexcept:
        """Move an edge that would cut through tied scores to their nearer side."""
        if not self.places[0] < edge < self.places[self.places.shape[0] - 1]:
            return edge
        cdef Py_ssize_t after = count_at_most(&self.places[0], self.places.shape[0], edge)
        if after % 2 == 0:
            return edge
        cdef double left = self.places[after - 1], right = self.places[after]
        return left if edge - left < right - edge else right

    def snap(self, double[::1] edges):
        cdef Py_ssize_t j
        for j in range(edges.shape[0]):
            edges[j] = self.snapped(edges[j])


def occupied_bins(const Py_ssize_t[::1] counts):
    """What makes a `Distribution` of bins with edges at 0, 1, 2 and so on; and the top count."""
    cdef Py_ssize_t j, size = 0, total = 0, fullest = 0
    cdef int[::1] found = np.empty(counts.shape[0] + 1, np.intc)
    for j in range(counts.shape[0]):
        found[size] = j
        size += counts[j] != 0
    knots, below = np.empty(2 * size), np.empty(2 * size)
    cdef double[::1] places = knots, ranks = below
    for j in range(size):
        places[2 * j], ranks[2 * j] = found[j], total
        total, fullest = total + counts[found[j]], max(fullest, counts[found[j]])
        places[2 * j + 1], ranks[2 * j + 1] = found[j] + 1, total
    return knots, below, fullest


cdef simd encode_scores(const double* scores, Py_ssize_t n, double low, double scale,
                        Py_ssize_t bins, uint16_t* codes) noexcept nogil:
    cdef Py_ssize_t i
    cdef double place, last = bins - 1
    for i in range(n):
        place = (scores[i] - low) * scale
        place = place if place > 0 else 0
        codes[i] = <uint16_t><int>(place if place < last else last)


def count_scores(const double[::1] scores, double low, double width, Py_ssize_t bins,
                 uint16_t[::1] codes):
    """Counts in `bins` equal bins from `low` up, the end ones open. Fills in each score's bin."""
    counts = np.zeros(bins, np.intp)
    cdef Py_ssize_t[::1] out = counts
    cdef Py_ssize_t i
    with nogil:
        encode_scores(&scores[0], scores.shape[0], low, 1 / width, bins, &codes[0])
        for i in range(scores.shape[0]):
            out[codes[i]] += 1
    return counts


def count_pairs(const uint16_t[::1] x_codes, const uint16_t[::1] y_codes,
                const int[::1] x_offsets, const int[::1] y_offsets, Py_ssize_t size,
                int[::1] cells):
    """Counts in a flat table of `size` cells. Fills in each subject's cell."""
    counts = np.zeros(size, np.intp)
    cdef Py_ssize_t[::1] out = counts
    cdef Py_ssize_t i
    with nogil:
        for i in range(cells.shape[0]):
            cells[i] = x_offsets[x_codes[i]] + y_offsets[y_codes[i]]
            out[cells[i]] += 1
    return counts
