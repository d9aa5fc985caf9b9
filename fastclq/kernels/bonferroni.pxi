# The Bonferroni test (46) with known means.

from libc.math cimport INFINITY, expm1


cdef simd widen_extremes(Source* source, double* largest) noexcept nogil:
    """Raise largest[0] to the greatest C- of the source, and largest[1] to the greatest C+."""
    cdef double a[TILE]
    cdef double b[TILE]
    # One running extreme per place in the tile: a single one would not vectorise.
    cdef double high[TILE]
    cdef double low[TILE]
    cdef double c
    cdef Py_ssize_t i, start = 0
    for i in range(TILE):
        high[i], low[i] = largest[0], -largest[1]
    while start < source.x.rows.n:
        score_tile(source, start, a, b)
        for i in range(tile_size(source, start)):
            c = contrast(a[i], b[i])
            high[i], low[i] = max(c, high[i]), min(c, low[i])
        start += TILE
    for i in range(TILE):
        largest[0], largest[1] = max(high[i], largest[0]), max(-low[i], largest[1])


cdef double bonferroni_tail(double statistic, double n, double a, double b) noexcept nogil:
    """The null chance that the greatest of n contrasts exceeds `statistic`."""
    return -expm1(n * log_contrast_below(statistic, a, b))
