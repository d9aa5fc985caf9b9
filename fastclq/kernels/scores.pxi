# The scores A = theta'X and B = eta'Y of the paper's model, a tile at a time.

from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBuffer_Release, PyObject_GetBuffer
from cython cimport floating
from libc.math cimport fabs, sqrt

import numpy as np

cdef extern from *:
    """
    typedef long long fclq_quad_bits __attribute__((vector_size(32)));
    #define FCLQ_QUAD_ABS(q) ((fclq_quad)((fclq_quad_bits)(q) & 0x7fffffffffffffffLL))
    static const double FCLQ_ONLY_WEIGHT[] = {1};
    """
    const double* ONLY_WEIGHT "FCLQ_ONLY_WEIGHT"
    quad quad_abs "FCLQ_QUAD_ABS"(quad) noexcept nogil
    void prefetch "__builtin_prefetch"(const void*) noexcept nogil  # safe at any address

cdef struct Projection:  # a view's scores are rows @ weights - offset
    Rows rows
    const double* weights
    double offset
    double length  # |theta|, in standard deviations of the noise

# A residual is |A| / length - length: how far a subject lies beyond its nearer cluster's mean.
# Its law does not depend on the cluster, so these sums test a view whatever its cluster sizes.
cdef struct Residuals:
    double first, second, fourth  # sums of these powers

cdef struct Source:
    Projection x, y
    bint checking  # whether `score_tile` adds to `residuals`
    Residuals residuals[2]


cdef void fold_projection(Projection* view, double* theta, const double* center, Py_ssize_t p,
                          double noise_sd) noexcept nogil:
    """Turn `theta` into the weights that score rows in their own units. `center` may be NULL."""
    cdef Py_ssize_t j
    for j in range(p):
        theta[j] /= noise_sd
    view.length = sqrt(dot(theta, 1, theta, p))
    view.offset = dot(center, 1, theta, p) / noise_sd if center else 0
    for j in range(p):
        theta[j] /= noise_sd
    view.weights = theta


cdef inline void score_column(const floating* column, Py_ssize_t count, double weight,
                              double offset, double length, const void* ahead, double* out,
                              Residuals* sums) noexcept nogil:
    """out = column * weight - offset, whose residuals are added to `sums` unless that is NULL."""
    cdef quad first = QUAD_ZERO, second = QUAD_ZERO, fourth = QUAD_ZERO, low, high
    cdef double inverse = 1 / length, last
    cdef Py_ssize_t i = 0
    if not sums:
        for i in range(count):
            out[i] = column[i] * weight - offset
        return
    while i + 8 <= count:
        prefetch(<const floating*>ahead + i)
        low, high = quad_at(column + i) * weight - offset, quad_at(column + i + 4) * weight - offset
        quad_put(out + i, low)
        quad_put(out + i + 4, high)
        low, high = quad_abs(low) * inverse - length, quad_abs(high) * inverse - length
        first += low + high
        low *= low
        high *= high
        second += low + high
        fourth += low * low + high * high
        i += 8
    sums.first += quad_sum(first)
    sums.second += quad_sum(second)
    sums.fourth += quad_sum(fourth)
    while i < count:
        out[i] = column[i] * weight - offset
        last = fabs(out[i]) * inverse - length
        sums.first += last
        last *= last
        sums.second += last
        sums.fourth += last * last
        i += 1


cdef inline void score_view(const Projection* view, Py_ssize_t start, double* out,
                            Residuals* sums) noexcept nogil:
    cdef Rows tile = some_rows(&view.rows, start, TILE)
    cdef const void* ahead = some_rows(&view.rows, start + 2 * TILE, 0).data
    if tile.p > 1 or tile.row_step != 1:
        project_rows(&tile, view.weights, view.offset, out)
        if sums:
            score_column(out, tile.n, 1, 0, view.length, ahead, out, sums)
    elif tile.single:
        score_column(<const float*>tile.data, tile.n, view.weights[0], view.offset, view.length,
                     ahead, out, sums)
    else:
        score_column(<const double*>tile.data, tile.n, view.weights[0], view.offset, view.length,
                     ahead, out, sums)


cdef simd score_tile(Source* source, Py_ssize_t start, double* a, double* b) noexcept nogil:
    """Write A and B of the `tile_size` subjects from `start` on.

    They are NaN or infinite where the data are: the residuals reveal that only after the pass.
    """
    score_view(&source.x, start, a, &source.residuals[0] if source.checking else NULL)
    score_view(&source.y, start, b, &source.residuals[1] if source.checking else NULL)


cdef inline Projection given_scores(const double* scores, Py_ssize_t n,
                                    double length) noexcept nogil:
    return Projection(Rows(scores, n, 1, 1, 1, False), ONLY_WEIGHT, 0, length)


cdef inline Py_ssize_t tile_size(const Source* source, Py_ssize_t start) noexcept nogil:
    return min(<Py_ssize_t>TILE, source.x.rows.n - start)


cdef double* doubles_of(array) except NULL:
    """Point at a float64 array that the caller keeps alive. A memoryview takes far longer."""
    cdef Py_buffer buffer
    PyObject_GetBuffer(array, &buffer, PyBUF_C_CONTIGUOUS)
    cdef double* data = <double*>buffer.buf
    PyBuffer_Release(&buffer)
    return data


cdef Projection projection_of(mean) except *:
    """A `KnownMean`, which the caller keeps alive, with no rows yet."""
    weights, offset, length = mean[1:4]
    return Projection(Rows(NULL, 0, len(weights), 0, 0, False), doubles_of(weights), offset, length)


cdef tuple listed_residuals(const Residuals* sums):
    """The three sums of x, then those of y."""
    return (sums[0].first, sums[0].second, sums[0].fourth,
            sums[1].first, sums[1].second, sums[1].fourth)


def fold_mean(theta, center, double noise_sd):
    """Turn the vector `theta` into a projection's weights, and return its offset and length."""
    cdef Projection view
    fold_projection(&view, doubles_of(theta), NULL if center is None else doubles_of(center),
                    len(theta), noise_sd)
    return view.offset, view.length


cdef class ScoreBlock:
    """The same rows of both views with their means: a `Source` that Python can hand to a kernel."""

    cdef Source source
    cdef list arrays  # keeps alive what `source` points at

    def __init__(self, x, y, theta, eta, bint check):
        self.arrays = [x, y, theta, eta]
        self.source.x, self.source.y = self.projection(x, theta), self.projection(y, eta)
        self.source.checking = check

    cdef Projection projection(self, matrix, mean) except *:
        cdef Projection view = projection_of(mean)
        view.rows = rows_of(matrix)
        if view.rows.p == 1 or view.rows.row_step != 1:
            return view
        # Columns read faster from end to end than a tile at a time.
        column = np.empty(view.rows.n)
        self.arrays.append(column)
        cdef double* scores = doubles_of(column)
        with nogil:
            project_rows(&view.rows, view.weights, view.offset, scores)
        return given_scores(scores, view.rows.n, view.length)

    @property
    def residuals(self):
        return listed_residuals(self.source.residuals)


def block_scores(ScoreBlock block):
    """Two rows, A and B."""
    scores = np.empty((2, block.source.x.rows.n))
    cdef double[:, ::1] out = scores
    cdef Py_ssize_t start = 0
    with nogil:
        while start < block.source.x.rows.n:
            score_tile(&block.source, start, &out[0, start], &out[1, start])
            start += TILE
    return scores
