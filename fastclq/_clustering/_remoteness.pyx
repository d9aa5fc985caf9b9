"""How far rows lie from their clusters, and why. NaN cells are skipped."""

from cython cimport floating
from libc.math cimport INFINITY, sqrt
from libc.stdint cimport int64_t

import numpy as np

from fastclq._base.simd cimport QUAD_ZERO, bits_of, double_of, quad, quad_at, quad_sum, simd
from fastclq._data.rows cimport Rows, dot, rows_of, some_rows

cdef double REMOTE_ZERO = 3.0  # spreads, from which a zero may be a dropout,
cdef double ZERO_SHARE = 1 / 8.0  # if it also makes up this much of the row's remoteness
cdef double NO_LENGTH = 1e-12  # of the longest: rounding, among the directions between centres

cdef enum:  # a row's cause, from 1 as in CAUSES
    SOUND, FAILED, FAR_OUT, UNDECIDED


cdef struct Laws:
    Py_ssize_t clusters, width
    const double* centers
    const double* inverse_scales
    const double* discounts
    double* squares  # room for one row's, and zeros up to a multiple of four


cdef struct Remoteness:
    double total, largest, has_dropout, zeros


cdef inline Remoteness measure(const floating* cells, Py_ssize_t step, const Laws* laws,
                               Py_ssize_t code) noexcept nogil:
    cdef Py_ssize_t width = laws.width, k, zeros = 0
    cdef const double* center = laws.centers + code * width
    cdef const double* inverse = laws.inverse_scales + code * width
    cdef const double* discount = laws.discounts + code * width
    cdef double* squares = laws.squares
    cdef double gap
    cdef int64_t largest = 0, at_zero = 0  # as bits, whose maximum vectorises and sorts alike
    cdef quad sums = QUAD_ZERO
    for k in range(width):
        gap = (cells[k * step] - center[k]) * inverse[k]
        squares[k] = gap = gap * gap if gap == gap else 0
        largest = max(largest, <int64_t>bits_of(gap * discount[k]))
        zeros += cells[k * step] == 0
    for k in range(0, width, 4):
        sums += quad_at(squares + k)
    if zeros:
        for k in range(width):
            at_zero = max(at_zero, <int64_t>bits_of(squares[k]) * (cells[k * step] == 0))
    cdef double bar = max(ZERO_SHARE * quad_sum(sums), REMOTE_ZERO * REMOTE_ZERO)
    return Remoteness(quad_sum(sums), double_of(largest), double_of(at_zero) > bar, zeros)


cdef simd measure_row(const Rows* rows, Py_ssize_t i, const Laws* laws, Py_ssize_t code,
                      Remoteness* out) noexcept nogil:
    cdef const void* cells = some_rows(rows, i, 1).data
    if rows.single:
        out[0] = measure(<const float*>cells, rows.column_step, laws, code)
    elif rows.column_step == 1:
        out[0] = measure(<const double*>cells, 1, laws, code)
    else:
        out[0] = measure(<const double*>cells, rows.column_step, laws, code)


cdef Remoteness measure_nearest(const Rows* rows, Py_ssize_t i, const Laws* laws) noexcept nogil:
    cdef Remoteness least = Remoteness(INFINITY, INFINITY, 0, 0), found
    cdef Py_ssize_t code
    for code in range(laws.clusters):
        measure_row(rows, i, laws, code, &found)
        least.total = min(least.total, found.total)
        least.largest = min(least.largest, found.largest)
    return least


cdef inline double cell_at(const Rows* rows, Py_ssize_t i, Py_ssize_t k) noexcept nogil:
    k = i * rows.row_step + k * rows.column_step
    return (<const float*>rows.data)[k] if rows.single else (<const double*>rows.data)[k]


cdef inline void take_out(double* row, const double* ways, Py_ssize_t count,
                          Py_ssize_t width) noexcept nogil:
    """The row's parts along orthonormal ways."""
    cdef Py_ssize_t j, k
    cdef double part
    for j in range(count):
        part = dot(ways + j * width, 1, row, width)
        for k in range(width):
            row[k] -= part * ways[j * width + k]


def ways_to_others(const double[:, :, ::1] laws, Py_ssize_t code):
    """In a cluster's units, orthonormal rows that span the ways to the other clusters' centres."""
    cdef Py_ssize_t clusters = laws.shape[1], width = laws.shape[2], count = 0, j, k
    found = np.empty((clusters, width))
    cdef double[:, ::1] ways = found
    cdef double longest = 0, length
    for j in range(clusters):
        for k in range(width):
            ways[j, k] = (laws[0, j, k] - laws[0, code, k]) * laws[1, code, k]
        longest = max(longest, sqrt(dot(<const double*>&ways[j, 0], 1, &ways[j, 0], width)))
    for j in range(clusters):
        for _ in range(2):  # the second time for a way that lay almost among the others
            take_out(&ways[j, 0], &ways[0, 0], count, width)
        length = sqrt(dot(<const double*>&ways[j, 0], 1, &ways[j, 0], width))
        if length > NO_LENGTH * longest:
            for k in range(width):
                ways[count, k] = ways[j, k] / length
            count += 1
    return found[:count]


cdef Remoteness measure_across(const Rows* rows, Py_ssize_t i, const Laws* laws, Py_ssize_t code,
                               const double[:, ::1] ways) noexcept nogil:
    """Apart from the row's place along these orthonormal ways."""
    cdef Py_ssize_t width = laws.width, at = code * width, k
    cdef double* gaps = laws.squares
    cdef Remoteness found = Remoteness(0, 0, 0, 0)
    cdef double gap
    for k in range(width):
        gap = (cell_at(rows, i, k) - laws.centers[at + k]) * laws.inverse_scales[at + k]
        gaps[k] = gap if gap == gap else 0
    if ways.shape[0]:
        take_out(gaps, &ways[0, 0], ways.shape[0], width)
    for k in range(width):
        found.total += gaps[k] * gaps[k]
        found.largest = max(found.largest, gaps[k] * gaps[k] * laws.discounts[at + k])
    return found


cdef bint is_constant(const Rows* rows, Py_ssize_t i) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(1, rows.p):
        if cell_at(rows, i, k) != cell_at(rows, i, 0):
            return False
    return rows.p > 2


cdef Laws laws_of(typical, double[::1] squares) except *:
    cdef const double[:, :, ::1] laws = typical.laws
    return Laws(laws.shape[1], laws.shape[2], &laws[0, 0, 0], &laws[1, 0, 0], &laws[2, 0, 0],
                &squares[0])


def remoteness(typical, cells, const short[::1] codes=None):
    """Of each row's squared, standardised gaps from its cluster's centre: their sum, the largest
    after the discounts, whether a zero makes it remote, and its count of zeros.

    Without `codes`, the least over the clusters of each of the first two.
    """
    cdef Rows rows = rows_of(cells)
    squares, found = np.zeros(rows.p + 3), np.empty((4, rows.n))
    cdef Laws laws = laws_of(typical, squares)
    cdef double[:, ::1] out = found
    cdef Remoteness own
    cdef Py_ssize_t i
    with nogil:
        for i in range(rows.n):
            if codes is None:
                own = measure_nearest(&rows, i, &laws)
            else:
                measure_row(&rows, i, &laws, codes[i], &own)
            out[0, i], out[1, i] = own.total, own.largest
            out[2, i], out[3, i] = own.has_dropout, own.zeros
    return found


cdef inline bint is_beyond(Remoteness found, const double* fences) noexcept nogil:
    return found.total > fences[0] or found.largest > fences[1]


def causes(typical, cells, const short[::1] codes, const double[:, ::1] found):
    """Each row's cause, or 0, given its cluster and its remoteness from that."""
    cdef Rows rows = rows_of(cells)
    squares, decided = np.zeros(rows.p + 3), np.zeros(rows.n, np.int8)
    cdef Laws laws = laws_of(typical, squares)
    cdef const double[::1] fences = typical.fences
    cdef signed char[::1] out = decided
    cdef bint drops_out = typical.drops_out, empty_fails = typical.empty_fails
    cdef bint constant_fails = typical.constant_fails
    cdef Remoteness own
    cdef Py_ssize_t i
    with nogil:
        for i in range(rows.n):
            own = Remoteness(found[0, i], found[1, i], found[2, i], found[3, i])
            if (drops_out and own.has_dropout) or (empty_fails and own.zeros == rows.p):
                out[i] = FAILED
            elif constant_fails and own.total > 0 and is_constant(&rows, i):
                out[i] = FAILED
            elif not (is_beyond(own, &fences[0])
                      and is_beyond(measure_nearest(&rows, i, &laws), &fences[0])):
                continue
            elif is_constant(&rows, i) or (own.has_dropout and rows.p > 1):
                out[i] = FAILED
            else:
                out[i] = UNDECIDED
    for i in range(rows.n):
        if out[i] == UNDECIDED:
            own = measure_across(&rows, i, &laws, codes[i], typical.along(codes[i]))
            out[i] = FAR_OUT if is_beyond(own, &fences[0]) else SOUND
    return decided
