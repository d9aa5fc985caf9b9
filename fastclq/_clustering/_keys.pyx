"""What a sample must know of each row: a hash of its values, and how far out it lies."""

from cython cimport floating
from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t, uint64_t

import numpy as np

from fastclq._base.simd cimport bits_of, quad_at, quad_sum, simd
from fastclq._data.rows cimport TILE, Rows, rows_of, some_rows

ctypedef fused index:
    int32_t
    int64_t

cdef extern from *:
    const uint64_t LOW "0xFFFFFFFFull"

cdef enum:
    LANES = 8


cdef inline uint64_t hashed(double value, uint64_t factor) noexcept nogil:
    """Zero for zero and NaN, and negated with the value. Their sums are exact in any order."""
    cdef uint64_t bits = bits_of(fabs(value) if value == value else 0)
    cdef uint64_t sign = -(bits_of(value) >> 63)
    bits ^= bits >> 32
    # Products of 32 bits vectorise, where those of 64 do not.
    bits = (bits >> 32) * (factor >> 32) + (bits & LOW) * (factor & LOW)
    return (bits ^ sign) - sign


cdef struct Columns:
    const uint64_t* factors
    const double* center
    const double* weights


cdef inline double squared_gap(double value, const Columns* columns, Py_ssize_t j) noexcept nogil:
    cdef double gap = value - columns.center[j], square = gap * gap * columns.weights[j]
    return square if square > 0 else 0  # for NaN


cdef inline void add_row(const floating* row, Py_ssize_t p, const Columns* columns,
                         uint64_t* hash, double* distance) noexcept nogil:
    cdef double[LANES] gaps = [0, 0, 0, 0, 0, 0, 0, 0]
    cdef uint64_t total = 0
    cdef Py_ssize_t j, k
    for j in range(p):
        total += hashed(row[j], columns.factors[j])
    for j in range(p // LANES):
        for k in range(LANES):
            gaps[k] += squared_gap(row[j * LANES + k], columns, j * LANES + k)
    for j in range(p - p % LANES, p):
        gaps[0] += squared_gap(row[j], columns, j)
    hash[0], distance[0] = total, quad_sum(quad_at(gaps) + quad_at(&gaps[4]))


cdef inline void add_cells(const floating* data, const Rows* rows, const Columns* columns,
                           uint64_t* hashes, double* distances) noexcept nogil:
    cdef Py_ssize_t i, j
    cdef double[TILE] cells
    if rows.column_step == 1 and rows.p >= LANES:
        for i in range(rows.n):
            add_row(data + i * rows.row_step, rows.p, columns, hashes + i, distances + i)
        return
    for j in range(rows.p):
        for i in range(rows.n):
            cells[i] = data[i * rows.row_step + j * rows.column_step]
        for i in range(rows.n):
            hashes[i] += hashed(cells[i], columns.factors[j])
            distances[i] += squared_gap(cells[i], columns, j)


cdef simd survey_tile(const Rows* rows, const Columns* columns, uint64_t* hashes,
                      double* distances) noexcept nogil:
    if rows.single:
        add_cells(<const float*>rows.data, rows, columns, hashes, distances)
    else:
        add_cells(<const double*>rows.data, rows, columns, hashes, distances)


def survey(matrix, const uint64_t[::1] factors, const double[::1] center,
           const double[::1] weights):
    """Each row's hash, for one odd factor a column; and its weighted squared distance."""
    cdef Rows rows = rows_of(matrix), tile
    cdef Columns columns = Columns(&factors[0], &center[0], &weights[0])
    found = np.zeros(rows.n, np.uint64), np.zeros(rows.n)
    cdef uint64_t[::1] hashes = found[0]
    cdef double[::1] distances = found[1]
    cdef Py_ssize_t start = 0
    with nogil:
        while start < rows.n:
            tile = some_rows(&rows, start, TILE)
            survey_tile(&tile, &columns, &hashes[start], &distances[start])
            start += TILE
    return found


def survey_sparse(const floating[::1] values, const index[::1] places, const index[::1] starts,
                  const uint64_t[::1] factors, const double[::1] center,
                  const double[::1] weights):
    """The same for the parts of a CSR matrix."""
    cdef Columns columns = Columns(&factors[0], &center[0], &weights[0])
    cdef Py_ssize_t n = starts.shape[0] - 1, i, j, k
    found = np.zeros(n, np.uint64), np.full(n, (np.square(center) * weights).sum())
    cdef uint64_t[::1] hashes = found[0]
    cdef double[::1] distances = found[1]
    with nogil:
        for i in range(n):
            for k in range(starts[i], starts[i + 1]):
                j = places[k]
                hashes[i] += hashed(values[k], factors[j])
                distances[i] += squared_gap(values[k], &columns, j) - squared_gap(0, &columns, j)
    return found


def sorting_keys(const uint64_t[::1] hashes, int row_bits):
    """The hashes scrambled, with each row's number in the lowest bits."""
    keys = np.empty(hashes.shape[0], np.uint64)
    cdef uint64_t[::1] out = keys
    cdef uint64_t key
    cdef Py_ssize_t i
    with nogil:
        for i in range(hashes.shape[0]):
            key = (hashes[i] ^ (hashes[i] >> 31)) * <uint64_t>0x9E3779B97F4A7C15
            out[i] = key >> row_bits << row_bits | <uint64_t>i
    return keys
