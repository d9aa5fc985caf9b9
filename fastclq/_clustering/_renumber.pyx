"""Put a clustering's clusters in another order."""

from libc.stdint cimport int16_t

import numpy as np


def renumber(int16_t[::1] codes, double[:, :] distances, const Py_ssize_t[::1] ranks):
    """In place, cluster k becomes cluster ranks[k]. A code of -1 stays."""
    cdef Py_ssize_t count = ranks.shape[0], i, k, own, other
    cdef Py_ssize_t[:, ::1] moves = np.empty((count, count - 1), np.intp)
    cdef double[::1] held = np.empty(count - 1)
    with nogil:
        for own in range(count):
            for k in range(count - 1):
                other = ranks[k + (k >= own)]
                moves[own, k] = other - (other > ranks[own])
        for i in range(codes.shape[0]):
            own = codes[i]
            if own >= 0:
                codes[i] = ranks[own]
                for k in range(count - 1):
                    held[k] = distances[k, i]
                for k in range(count - 1):
                    distances[moves[own, k], i] = held[k]
