# One key per subject, read a tile at a time and counted into bins.

from libc.math cimport INFINITY, copysign, fabs
from libc.stdint cimport int64_t

import numpy as np

cdef struct Keys:  # the contrasts C- of `source`, or if that is NULL the values of `column`
    Source* source
    Rows column  # its `n` is the number of keys in both cases

# Bins cut the magnitude of a key, from `start` on, in the same way for each sign. Those at the ends
# stretch to zero and to the limits. Bin number `count` takes NaN and keys beyond the limits.
# With no bins for negative keys, they are those of `unit_bins`.
cdef struct Bins:
    int count, negative  # in all, and of those for negative keys: none or half
    double start, scale  # scale is bins per unit
    double lowest, highest


cdef inline Bins unit_bins(int count) noexcept nogil:
    """Bins for p-values: `count` of equal width, a power of two so that their edges are exact.

    Far from the null most p-values fall in the first. So as many again come before them, and share
    out its keys by their leading bits, which is to say by their logs.
    """
    return Bins(2 * count, 0, 0, count, 0, 1)


cdef inline int unit_shift(const Bins* bins) noexcept nogil:
    """The bits of a p-value, of 62, that are left when the leading ones number its bin."""
    return 62 - <int>((bits_of(bins.scale) >> 52) - 1023)


cdef inline Bins signed_bins(int each, double start, double stop) noexcept nogil:
    return Bins(2 * each, each, start, each / (stop - start), -INFINITY, INFINITY)


cdef inline Bins contrast_bins(int each, double a, double b, double reach) noexcept nogil:
    """Bins for |C-| = 2 min(|A|, |B|), out to `reach` standard deviations of the scores."""
    return signed_bins(each, 2 * max(0.0, min(a * (a - reach), b * (b - reach))),
                       2 * min(a * (a + reach), b * (b + reach)))


cdef inline double bin_edge(const Bins* bins, int index) noexcept nogil:
    """The lower edge of a bin."""
    if index == 0 or index == bins.count:
        return bins.highest if index else bins.lowest
    if not bins.negative:
        if index > bins.scale:
            return (index - bins.scale) / bins.scale
        return min(double_of(<uint64_t>index << unit_shift(bins)), 1 / bins.scale)
    cdef double steps = index - bins.negative
    return copysign(bins.start + fabs(steps) / bins.scale, steps) if steps else 0


cdef inline void find_unit_bins(double scale, int shift, const double* keys, Py_ssize_t count,
                                int* out) noexcept nogil:
    cdef int half = <int>scale, least = half
    cdef double steps, most = scale - 0.5
    cdef Py_ssize_t i
    for i in range(count):
        steps = keys[i] * scale
        steps = min(steps, most) if (steps >= 0) & (steps <= scale) else scale
        out[i] = <int>min(steps, scale)
        least = min(least, out[i])
        out[i] += half
    if least == 0:
        for i in range(count):
            out[i] = <int>(bits_of(fabs(keys[i])) >> shift) if out[i] == half else out[i]


cdef inline void find_bins(const Bins* bins, const double* keys, Py_ssize_t count,
                           int* out) noexcept nogil:
    cdef Bins held = bins[0]  # a local copy cannot alias `out`
    cdef double steps, top = held.count, middle = held.negative
    cdef double most = top - middle - 0.5, least = min(most, 0.5)  # a literal would compile worse
    cdef Py_ssize_t i
    if not held.negative:
        find_unit_bins(held.scale, unit_shift(bins), keys, count, out)
        return
    for i in range(count):
        steps = (fabs(keys[i]) - held.start) * held.scale
        steps = least if least > steps else steps
        steps = middle + copysign(most if most < steps else steps, keys[i])
        out[i] = <int>(steps if steps < top else top)


cdef inline Keys contrast_keys(Source* source) noexcept nogil:
    return Keys(source, source.x.rows)


cdef inline Keys column_keys(const double* values, Py_ssize_t n) noexcept nogil:
    return Keys(NULL, Rows(values, n, 1, 1, 1, False))


cdef inline const double* read_keys(const Keys* keys, Py_ssize_t start, Py_ssize_t count,
                                    double* room) noexcept nogil:
    """The tile of `count` keys from `start` on: in place if possible, otherwise in `room`."""
    cdef double b[TILE]
    cdef Py_ssize_t i, step
    if keys.source:
        score_tile(keys.source, start, room, b)
        for i in range(count):
            room[i] = contrast(room[i], b[i])
        return room
    step = keys.column.row_step
    if keys.column.single:
        for i in range(count):
            room[i] = (<const float*>keys.column.data)[(start + i) * step]
    elif step != 1:
        for i in range(count):
            room[i] = (<const double*>keys.column.data)[(start + i) * step]
    else:
        return <const double*>keys.column.data + start
    return room


cdef inline void fetch_ahead(const Keys* keys, Py_ssize_t row) noexcept nogil:
    """Keep memory busy during the loops that do not read it. This helps columns of float64."""
    prefetch(<const double*>keys.column.data + row + 2 * TILE)
    if keys.source:
        prefetch(<const double*>keys.source.y.rows.data + row + 2 * TILE)


cdef simd count_keys(const Keys* keys, const Bins* bins, int64_t* counts) noexcept nogil:
    """Add each key to its bin's entry among the `bins.count + 1` counts."""
    cdef double room[TILE]
    cdef int places[TILE]
    cdef Py_ssize_t i, j, size, start = 0, n = keys.column.n
    while start < n:
        size = min(<Py_ssize_t>TILE, n - start)
        find_bins(bins, read_keys(keys, start, size, room), size, places)
        for i in range(0, size - 7, 8):
            fetch_ahead(keys, start + i)
            for j in range(8):
                counts[places[i + j]] += 1
        for i in range(size - size % 8, size):
            counts[places[i]] += 1
        start += TILE


cdef simd write_contrasts(Source* source, double* out) noexcept nogil:
    cdef Keys keys = contrast_keys(source)
    cdef Py_ssize_t start = 0
    while start < keys.column.n:
        read_keys(&keys, start, tile_size(source, start), out + start)
        start += TILE


cdef Keys keys_of(block) except *:
    """Point at a `ScoreBlock`'s contrasts or an array's first column, which the caller keeps."""
    if isinstance(block, ScoreBlock):
        return contrast_keys(&(<ScoreBlock>block).source)
    return Keys(NULL, rows_of(block))


def contrasts(ScoreBlock block):
    """The contrasts C- of a block, as one column."""
    column = np.empty((block.source.x.rows.n, 1))
    cdef double* out = doubles_of(column)
    with nogil:
        write_contrasts(&block.source, out)
    return column
