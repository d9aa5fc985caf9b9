# The scores A = theta'X and B = eta'Y of the paper's model, a tile at a time, and the check that
# each view's own scores follow that model.

from libc.math cimport exp, fabs, sqrt

import numpy as np

cdef extern from *:
    """
    #define FCLQ_ABS_AT(p) ((fclq_quad){fabs((p)[0]), fabs((p)[1]), fabs((p)[2]), fabs((p)[3])})
    """
    quad quad_abs_at "FCLQ_ABS_AT"(const double*) noexcept nogil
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

cdef enum Misfit:
    FITS, TOO_WIDE, WRONG_LENGTH, TOO_NARROW, HEAVY_TAILS


cdef inline void project_tile(const Projection* view, Py_ssize_t start, double* out) noexcept nogil:
    cdef Rows tile = some_rows(&view.rows, start, TILE)
    cdef const double* column = <const double*>tile.data
    cdef double weight = view.weights[0], offset = view.offset
    cdef Py_ssize_t i
    if tile.p == 1 and tile.row_step == 1 and not tile.single:
        for i in range(tile.n):
            out[i] = column[i] * weight - offset
    else:
        project_rows(&tile, view.weights, offset, out)


cdef inline void add_residuals(const Projection* view, Py_ssize_t start, const double* scores,
                               Residuals* sums) noexcept nogil:
    cdef Rows tile = some_rows(&view.rows, start, TILE)
    cdef quad first = QUAD_ZERO, second = QUAD_ZERO, fourth = QUAD_ZERO, low, high
    cdef double length = view.length, inverse = 1 / length, last
    cdef Py_ssize_t i = 0
    while i + 8 <= tile.n:
        prefetch(<const double*>tile.data + 2 * TILE + i)  # memory would idle during this loop
        low = quad_abs_at(scores + i) * inverse - length
        high = quad_abs_at(scores + i + 4) * inverse - length
        first += low + high
        low *= low
        high *= high
        second += low + high
        fourth += low * low + high * high
        i += 8
    sums.first += quad_sum(first)
    sums.second += quad_sum(second)
    sums.fourth += quad_sum(fourth)
    while i < tile.n:
        last = fabs(scores[i]) * inverse - length
        sums.first += last
        last *= last
        sums.second += last
        sums.fourth += last * last
        i += 1


cdef simd score_tile(Source* source, Py_ssize_t start, double* a, double* b) noexcept nogil:
    """Write A and B of the `tile_size` subjects from `start` on.

    They are NaN or infinite where the data are: the residuals reveal that only after the pass.
    """
    project_tile(&source.x, start, a)
    project_tile(&source.y, start, b)
    if source.checking:
        add_residuals(&source.x, start, a, &source.residuals[0])
        add_residuals(&source.y, start, b, &source.residuals[1])


cdef inline Py_ssize_t tile_size(const Source* source, Py_ssize_t start) noexcept nogil:
    return min(<Py_ssize_t>TILE, source.x.rows.n - start)


cdef void residual_moments(double length, double* moments) noexcept nogil:
    """A residual's moments 0 to 8: those of N(0, 1) and N(-2 length, 1), both cut at -length."""
    cdef double mean, edge, before, moment
    cdef int part, k
    for k in range(9):
        moments[k] = 0
    for part in range(2):
        mean = -2 * length * part
        edge = exp(-length * length / 2) * 0.3989422804014327
        before, moment = 0, normal_cdf(length + mean)
        for k in range(9):
            moments[k] += moment
            before, moment = moment, mean * moment + k * before + edge
            edge *= -length


cdef Misfit find_misfit(const Residuals* sums, double n, double length) noexcept nogil:
    """How n residuals contradict the model, if they do. Sums that are not finite are TOO_WIDE.

    Each sum may stray by six of its standard deviations, plus a fixed allowance for the skew of
    its law. The model's own data go further about once in 1e8.
    """
    cdef double m[9]
    residual_moments(length, m)
    cdef double first = sums.first - n * m[1], first_limit = 6 * sqrt(n * (m[2] - m[1] * m[1]))
    cdef double second = sums.second - n * m[2], second_limit = 6 * sqrt(n * (m[4] - m[2] * m[2]))
    if not second <= second_limit + 24:
        return TOO_WIDE
    if fabs(first) > first_limit + 3:
        return WRONG_LENGTH
    if second < -second_limit:
        return TOO_NARROW
    if sums.fourth - n * m[4] > 6 * sqrt(n * (m[8] - m[4] * m[4])) + 1296:
        return HEAVY_TAILS
    return FITS


cdef class ScoreBlock:
    """The same rows of both views with their means: a `Source` that Python can hand to a kernel."""

    cdef Source source
    cdef list arrays  # keeps alive what `source` points at

    def __init__(self, x, y, theta, eta, bint check):
        self.arrays = []
        self.source.x, self.source.y = self.projection(x, theta), self.projection(y, eta)
        self.source.checking = check

    cdef Projection projection(self, matrix, mean) except *:
        cdef const double[::1] weights = mean.weights
        cdef double[::1] scores
        cdef double offset = mean.offset
        cdef Rows rows = rows_of(matrix)
        if rows.p > 1 and rows.row_step == 1:
            # Columns read faster from end to end than a tile at a time.
            scores = np.empty(rows.n)
            with nogil:
                project_rows(&rows, &weights[0], offset, &scores[0])
            matrix, weights, offset = np.asarray(scores)[:, None], np.ones(1), 0
        self.arrays += [matrix, weights]
        return Projection(rows_of(matrix), &weights[0], offset, mean.length)

    @property
    def residuals(self):
        """The three sums of x, then those of y."""
        cdef Residuals x = self.source.residuals[0], y = self.source.residuals[1]
        return x.first, x.second, x.fourth, y.first, y.second, y.fourth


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


def misfit(double first, double second, double fourth, double n, double length):
    cdef Residuals sums = Residuals(first, second, fourth)
    return <int>find_misfit(&sums, n, length)
