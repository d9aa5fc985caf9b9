"""Which side of each boundary the rows of a table lie on.

Equal rows give equal bits, wherever they stand.
"""

from cython cimport floating
from libc.math cimport INFINITY

import numpy as np

from fastclq._base.simd cimport QUAD_ZERO, quad, quad_at, quad_sum, simd, simd_exp


cdef enum:
    TILE = 32  # rows whose knockouts run side by side, so that none waits for its last round


cdef struct Tile:
    Py_ssize_t n, clusters, width  # the width is padded with zeros to a multiple of four
    const double* weights  # a row for each pair (i, j) with i < j, positive towards i
    const double* offsets
    const double* separation
    const double* if_missing  # for each pair and column, three numbers; or NULL
    double rivals
    double* pulls  # for each pair, a row of TILE; or NULL
    double* rows
    int* gaps  # for each row, its count of missing cells and their columns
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
    cdef const int* gaps = tile.gaps + row * (tile.width + 1)
    cdef quad sums = QUAD_ZERO
    for k in range(0, tile.width, 4):
        sums += quad_at(cells + k) * quad_at(weights + k)
    cdef double total = quad_sum(sums) - tile.offsets[pair], up = 0, down = 0, odds
    cdef const double* parts
    if tile.pulls != NULL:
        total += tile.pulls[pair * TILE + row]
    if tile.if_missing != NULL and gaps[0]:
        # Missing cells move from the boundary to a cluster only as the other cells make it sure.
        for k in range(1, gaps[0] + 1):
            parts = tile.if_missing + 3 * (pair * tile.width + gaps[k])
            total, up, down = total + parts[0], up + parts[1], down + parts[2]
        odds = simd_exp(total * tile.separation[i * count + j])
        total += (odds - 1 / odds) / (odds + 1 / odds + tile.rivals) * (up if odds > 1 else down)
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
    cdef Py_ssize_t row, k, count, lacking
    cdef double* line
    cdef int* gaps
    for row in range(tile.n):
        line, gaps = tile.rows + row * tile.width, tile.gaps + row * (tile.width + 1)
        for k in range(width):
            line[k] = cells[row * row_step + k * step] - center[k]
        if tile.if_missing != NULL:
            count = lacking = 0
            for k in range(width):  # this loop vectorises, and spares most rows the next
                lacking += line[k] != line[k]
            for k in range(width if lacking else 0):
                if line[k] != line[k]:
                    count += 1
                    line[k], gaps[count] = 0, k
            gaps[0] = count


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
    if tile.clusters == 2:  # the knockout's one round gives the distance too
        for row in range(tile.n):
            least = side(tile, row, 0, 1)
            if tile.codes[row] < 0:
                tile.codes[row] = least < 0
            tile.distances[row] = least * (1 - 2 * tile.codes[row])
        return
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


cdef inline bint lacks_much(const Tile* tile, Py_ssize_t row, const double* importance,
                            double most) noexcept nogil:
    cdef const int* gaps = tile.gaps + row * (tile.width + 1)
    cdef Py_ssize_t k
    for k in range(1, gaps[0] + 1):
        most -= importance[gaps[k]]
    return most < 0


cdef struct Pulls:  # as in boundaries.py
    const Py_ssize_t* starts
    const int* pairs
    const double* values


cdef void lay_out(const Tile* tile, Pulls pulls, const Py_ssize_t* slots,
                  double factor) noexcept nogil:
    """Write the rows' pulls times a factor. `slots` are their places in the sample, or -1."""
    cdef Py_ssize_t row, k
    for row in range(tile.n):
        if slots[row] >= 0:
            for k in range(pulls.starts[slots[row]], pulls.starts[slots[row] + 1]):
                tile.pulls[pulls.pairs[k] * TILE + row] = factor * pulls.values[k]


def place(boundaries, const floating[:, :] table, short[::1] codes, const Py_ssize_t[::1] slots):
    """Give a cluster to each row whose code is -1.

    Returns which rows lack too much to be placed, and the distances from their boundaries.
    """
    cdef Py_ssize_t n = table.shape[0], width = table.shape[1], start = 0, size = sizeof(floating)
    cdef const double[::1] center = boundaries.center, offsets = boundaries.offsets
    cdef const double[::1] importance = boundaries.importance
    cdef const double[:, ::1] separation = boundaries.separation
    cdef const Py_ssize_t[::1] starts
    cdef const int[::1] pulled
    cdef const double[::1] values
    cdef double[::1] laid_out
    cdef Pulls pulls
    cdef double most_lost = boundaries.most_lost
    cdef Py_ssize_t pairs = offsets.shape[0], row
    cdef Tile tile
    tile.clusters, tile.width, tile.step = separation.shape[0], (width + 3) & ~3, n
    tile.pulls, tile.if_missing = NULL, NULL
    memory, distances = np.zeros((TILE + pairs, tile.width)), np.empty((tile.clusters - 1, n))
    memory[TILE:, :width], unplaced = boundaries.weights, np.zeros(n, bool)
    cdef double[:, ::1] padded = memory, out = distances
    cdef double[:, :, ::1] if_missing
    cdef int[:, ::1] gaps = np.zeros((TILE, tile.width + 1), np.intc)
    cdef unsigned char[::1] lacking = unplaced.view(np.uint8)
    tile.rows, tile.weights, tile.offsets = &padded[0, 0], &padded[TILE, 0], &offsets[0]
    tile.separation, tile.gaps = &separation[0, 0], &gaps[0, 0]
    tile.rivals = boundaries.rivals
    if boundaries.pulls is not None:
        (starts, pulled, values), laid_out = boundaries.pulls, np.zeros(pairs * TILE)
        tile.pulls, pulls = &laid_out[0], Pulls(&starts[0], &pulled[0], &values[0])
    if boundaries.if_missing is not None:
        if_missing = memory = np.zeros((pairs, tile.width, 3))
        memory[:, :width], tile.if_missing = boundaries.if_missing, &if_missing[0, 0, 0]
    with nogil:
        while start < n:
            tile.n, tile.codes, tile.distances = min(TILE, n - start), &codes[start], &out[0, start]
            if tile.pulls != NULL:
                lay_out(&tile, pulls, &slots[start], 1)
            place_tile(&tile, &table[start, 0], floating is float, table.strides[0] // size,
                       table.strides[1] // size, &center[0], width)
            if tile.pulls != NULL:
                lay_out(&tile, pulls, &slots[start], 0)
            for row in range(tile.n if tile.if_missing != NULL else 0):
                lacking[start + row] = lacks_much(&tile, row, &importance[0], most_lost)
            start += TILE
    return unplaced, distances
