"""Which side of each boundary the rows of a table lie on.

A missing cell counts as lying at the centre. Equal rows give equal bits, wherever they stand.
"""

from cython cimport floating
from libc.math cimport INFINITY

import numpy as np

from fastclq._base.simd cimport QUAD_ZERO, quad, quad_at, quad_sum, simd


cdef enum:
    TILE = 32  # rows whose knockouts run side by side, so that none waits for its last round


cdef struct Tile:
    Py_ssize_t n, clusters, width  # the width is padded with zeros to a multiple of four
    const double* weights  # a row for each pair (i, j) with i < j, positive towards i
    const double* offsets
    const double* corrections  # for each row and pair; or NULL
    double* rows
    short* codes
    double* distances
    Py_ssize_t step  # from one row of distances to the next


cdef inline double side(const Tile* tile, Py_ssize_t row, Py_ssize_t own,
                        Py_ssize_t other) noexcept nogil:
    """The row's distance from the boundary between two clusters, positive towards `own`."""
    cdef Py_ssize_t i = min(own, other), j = max(own, other), k, count = tile.clusters
    cdef Py_ssize_t pair = (i * (2 * count - i - 3) >> 1) + j - 1
    cdef const double* weights = tile.weights + pair * tile.width
    cdef const double* cells = tile.rows + row * tile.width
    cdef quad sums = QUAD_ZERO
    for k in range(0, tile.width, 4):
        sums += quad_at(cells + k) * quad_at(weights + k)
    cdef double total = quad_sum(sums) - tile.offsets[pair]
    if tile.corrections != NULL:
        total += tile.corrections[row * (count * (count - 1) >> 1) + pair]
    return total * (1 - 2 * (other < own))


cdef inline double all_sides(const Tile* tile, Py_ssize_t row, Py_ssize_t own) noexcept nogil:
    """Write the distances from each of a cluster's boundaries, and return the least."""
    cdef double least = INFINITY, distance
    cdef Py_ssize_t k
    for k in range(tile.clusters - 1):
        tile.distances[k * tile.step + row] = distance = side(tile, row, own, k + (k >= own))
        least = min(least, distance)
    return least


cdef inline void load(const Tile* tile, const floating* cells, Py_ssize_t row_step, Py_ssize_t step,
                      const double* center, Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t row, k
    cdef double gap
    for row in range(tile.n):
        for k in range(width):
            gap = cells[row * row_step + k * step] - center[k]
            tile.rows[row * tile.width + k] = gap if gap == gap else 0


cdef simd place_tile(const Tile* tile, const void* cells, bint single, Py_ssize_t row_step,
                     Py_ssize_t step, const double* center, Py_ssize_t width) noexcept nogil:
    """A knockout finds the cluster that beats all others. If none does, take the nearest to it."""
    cdef Py_ssize_t[TILE] winners
    cdef Py_ssize_t row, k
    cdef double least, best
    if single:
        load(tile, <const float*>cells, row_step, step, center, width)
    elif step == 1:
        load(tile, <const double*>cells, row_step, 1, center, width)
    else:
        load(tile, <const double*>cells, row_step, step, center, width)
    for row in range(tile.n):
        winners[row] = 0
    for k in range(1, tile.clusters):
        for row in range(tile.n):
            winners[row] += (k - winners[row]) * (side(tile, row, winners[row], k) < 0)
    for row in range(tile.n):
        if tile.codes[row] >= 0:
            all_sides(tile, row, tile.codes[row])
            continue
        if all_sides(tile, row, winners[row]) < 0:
            best = -INFINITY
            for k in range(tile.clusters):
                least = all_sides(tile, row, k)
                if least > best:
                    winners[row], best = k, least
            all_sides(tile, row, winners[row])
        tile.codes[row] = winners[row]


def place(const floating[:, :] table, const double[::1] center, weights, const double[::1] offsets,
          const double[:, ::1] corrections, short[::1] codes, Py_ssize_t clusters):
    """Give a cluster to each row whose code is -1. Returns the distances from its boundaries."""
    cdef Py_ssize_t n = table.shape[0], width = table.shape[1], start = 0, size = sizeof(floating)
    cdef Tile tile
    tile.clusters, tile.width, tile.step, tile.corrections = clusters, (width + 3) & ~3, n, NULL
    memory, distances = np.zeros((TILE + len(weights), tile.width)), np.empty((clusters - 1, n))
    memory[TILE:, :width] = weights
    cdef double[:, ::1] padded = memory, out = distances
    tile.rows, tile.weights, tile.offsets = &padded[0, 0], &padded[TILE, 0], &offsets[0]
    with nogil:
        while start < n:
            tile.n, tile.codes, tile.distances = min(TILE, n - start), &codes[start], &out[0, start]
            if corrections is not None:
                tile.corrections = &corrections[start, 0]
            place_tile(&tile, &table[start, 0], floating is float, table.strides[0] // size,
                       table.strides[1] // size, &center[0], width)
            start += TILE
    return distances
