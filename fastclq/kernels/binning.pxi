# Counting scores into bins.

from libc.stdint cimport uint16_t

import numpy as np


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
