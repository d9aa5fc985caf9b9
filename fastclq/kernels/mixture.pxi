# The likelihood of two clusters in each of two views, on a table of binned scores.
#
# A margin is one cluster in one view: x0, x1, y0, y1. Its distribution function is Phi(h), where
# h rises by width * exp(basis . coefficients) over each bin. A component pairs an x margin with a
# y margin through a Gaussian copula: 00 and 11 agree, 01 and 10 are discordant.

from libc.math cimport cos, erfc, exp, fabs, log, log1p, sin, sqrt, tanh

import numpy as np

cdef enum:
    SHAPE = 16  # parameters of a margin: h at its anchor, then the coefficients
    SKEW = 2  # divides the rise by about 1 + skew * basis, which makes a log-normal exactly
    STRAY = 3  # the root of the odds that a score is a stray, and follows `strays` in place of h
    # What follows the margins in the parameter vector.
    ANGLE = 4 * SHAPE  # the discordant share is sin(angle)^2
    BALANCE = ANGLE + 1  # log odds of 11 against 00
    DIRECTION = ANGLE + 2  # log odds of 10 against 01
    CORRELATION = ANGLE + 3  # of 00, of 11, and of the discordant components
    PARAMETERS = ANGLE + 6

cdef struct Bin:
    # The model's log probability and mean normal score, and their derivatives.
    double log_mass, score
    double mass_slope[SHAPE]
    double score_slope[SHAPE]
    # The log likelihood's derivatives with respect to log_mass and score.
    double by_mass, by_score

cdef struct Edge:
    double h, tail  # tail is Mills' ratio at |h|
    double slope[SHAPE]

cdef struct Table:
    Py_ssize_t cells, stride  # stride is the room for one margin's bins
    Py_ssize_t sizes[4]
    Py_ssize_t anchors[4]
    # The last bin that a discordant subject from the lower cluster can reach, then the first for
    # the upper one, in x and in y. An outlier on a cluster's far side is no sign of the other.
    Py_ssize_t reach[4]
    const double* basis
    const double* widths
    const double* strays
    const Py_ssize_t* rows
    const Py_ssize_t* columns
    const double* counts
    # The copula is taken at each bin's mean, so over wide bins the cells need not sum to one. If
    # the table lists every cell, give n here and the counts are treated as Poisson, which cannot
    # gain from that. Otherwise give zero.
    double exposure
    double subjects
    Bin* bins
    Edge* edges


cdef inline double mills_ratio(double h) noexcept nogil:
    if h < 12:
        return 1.2533141373155003 * erfc(h * 0.7071067811865476) * exp(0.5 * h * h)
    return 1 / (h + 1 / (h + 2 / (h + 3 / (h + 4 / (h + 5 / (h + 6 / h))))))


cdef inline void step_edge(const Edge* start, Edge* end, const double* basis, double width,
                           const double* shape) noexcept nogil:
    cdef Py_ssize_t k
    cdef double lean = shape[<int>SKEW] * basis[<int>SKEW]
    cdef double root = sqrt((1 + lean) * (1 + lean) + 0.04)
    cdef double rise = (width * 2 / (1 + lean + root)
                        * simd_exp(min(dot(basis, 1, shape, SHAPE) - lean, 20.0)))
    end.h = start.h + rise + (1e-7 if width > 0 else -1e-7)
    for k in range(SHAPE):
        end.slope[k] = start.slope[k] + rise * basis[k]
    end.slope[<int>SKEW] = start.slope[<int>SKEW] - rise * basis[<int>SKEW] / root


cdef inline void fill_bin(const Edge* low, const Edge* high, Bin* out) noexcept nogil:
    """The standard normal between two edges, scaled by its density at the nearer one."""
    cdef Py_ssize_t k
    cdef double a = low.h, b = high.h, nearest = 0, at_low, at_high, mass
    if a > 0 or b < 0:
        nearest = min(fabs(a), fabs(b))
    at_low = simd_exp(0.5 * (nearest - a) * (nearest + a))
    at_high = simd_exp(0.5 * (nearest - b) * (nearest + b))
    if a > 0 or b < 0:
        mass = fabs(at_low * low.tail - at_high * high.tail)
    else:
        mass = 2.5066282746310002 - at_low * low.tail - at_high * high.tail
    mass = max(mass, 1e-300)
    at_low /= mass
    at_high /= mass
    out.log_mass = simd_log(mass) - 0.5 * nearest * nearest - 0.9189385332046728
    out.score = at_low - at_high
    a, b = at_low * (out.score - a), at_high * (b - out.score)
    for k in range(SHAPE):
        out.mass_slope[k] = at_high * high.slope[k] - at_low * low.slope[k]
        out.score_slope[k] = a * low.slope[k] + b * high.slope[k]
    out.by_mass = out.by_score = 0


cdef inline void add_strays(double root, double mass, Bin* out) noexcept nogil:
    """Mix in strays, whose normal score is zero: they tell nothing of the other view."""
    cdef Py_ssize_t k
    cdef double bounded = 1 / (1 + 25 * root * root)  # keeps strays under 4% of a cluster
    cdef double odds = root * root * bounded + 1e-30, odds_slope = 2 * root * bounded * bounded
    cdef double density = simd_exp(out.log_mass) + odds * mass
    cdef double stray = odds * mass / density, regular = 1 - stray, pull
    pull = odds_slope * mass / density
    for k in range(SHAPE):
        out.mass_slope[k] *= regular
        out.score_slope[k] = regular * out.score_slope[k] + out.score * stray * out.mass_slope[k]
    out.log_mass = simd_log(density / (1 + odds))
    out.score *= regular
    out.mass_slope[<int>STRAY] = pull - odds_slope / (1 + odds)
    out.score_slope[<int>STRAY] = -out.score * pull


cdef inline double second_mode_penalty(const Table* table, Py_ssize_t margin, Py_ssize_t way,
                                       double* gradient) noexcept nogil:
    """The cost of a density that rises again, going one way from one spread off the centre.

    It grows with n as the likelihood does: a cluster with a second mode could explain anything.
    """
    cdef const Bin* bins = table.bins + margin * table.stride
    cdef const double* widths = table.widths + margin * table.stride
    cdef Py_ssize_t j = table.anchors[margin] - (way < 0)
    cdef double distance = 0, penalty = 0, rise, weight
    while 0 < j + way < table.sizes[margin] - 1:
        if distance >= 1:
            rise = bins[j + way].log_mass - bins[j].log_mass + simd_log(widths[j] / widths[j + way])
            if rise > 0:
                weight = 50 * table.subjects * simd_exp(bins[j + way].log_mass)
                penalty += weight * rise * rise
                add_slopes(bins + j + way, -weight * rise * (2 + rise), 0, gradient)
                add_slopes(bins + j, 2 * weight * rise, 0, gradient)
        distance += widths[j]
        j += way
    return penalty


cdef inline double fill_margin(const Table* table, Py_ssize_t margin, const double* shape,
                               double* gradient) noexcept nogil:
    """Fill the margin's bins. Returns its penalty, whose slope is taken off `gradient`."""
    cdef Py_ssize_t size = table.sizes[margin], anchor = table.anchors[margin], j
    cdef Py_ssize_t first = margin * table.stride
    cdef Edge* edges = table.edges
    for j in range(SHAPE):
        edges[anchor].slope[j] = j == 0
    edges[anchor].h = shape[0]
    for j in range(anchor, size):
        step_edge(edges + j, edges + j + 1, table.basis + (first + j) * SHAPE,
                  table.widths[first + j], shape)
    for j in range(anchor - 1, -1, -1):
        step_edge(edges + j + 1, edges + j, table.basis + (first + j) * SHAPE,
                  -table.widths[first + j], shape)
    edges[0].h, edges[size].h = -1e100, 1e100  # the end bins are open
    for j in range(size + 1):
        edges[j].tail = mills_ratio(fabs(edges[j].h))
    for j in range(size):
        fill_bin(edges + j, edges + j + 1, table.bins + first + j)
    cdef double penalty = (second_mode_penalty(table, margin, -1, gradient)
                           + second_mode_penalty(table, margin, 1, gradient))
    for j in range(size):
        if table.strays[first + j] > 0:
            add_strays(shape[<int>STRAY], table.strays[first + j], table.bins + first + j)
    return penalty


cdef simd mixture_likelihood(const Table* table, const double* parameters, double* total,
                             double* gradient, double* scores, double* components) noexcept nogil:
    """The log likelihood and its gradient.

    If not null, `scores` gains each cell's own gradient, and `components` is filled with each
    cell's four log probabilities, weights included.
    """
    cdef double sine = sin(parameters[<int>ANGLE]), cosine = cos(parameters[<int>ANGLE])
    cdef double balance = 1 / (1 + exp(-parameters[<int>BALANCE]))
    cdef double direction = 1 / (1 + exp(-parameters[<int>DIRECTION]))
    cdef double[4] weight = [cosine * cosine * (1 - balance), sine * sine * (1 - direction),
                             sine * sine * direction, cosine * cosine * balance]
    cdef double[4] rho, rho_slope, precision, constant, zx, zy, joint, pull_x, pull_y, by_rho
    cdef double[4] by_mass, by_score
    cdef double[6] own
    cdef Bin* bins[4]
    cdef double largest, density, count, expected, by_agreeing, by_discordant
    cdef Py_ssize_t cell, m, k
    total[0] = 0
    for k in range(PARAMETERS):
        gradient[k] = 0
    for m in range(4):
        total[0] -= fill_margin(table, m, parameters + m * SHAPE, gradient + m * SHAPE)
        rho[m] = 0.95 * tanh(parameters[CORRELATION + (0 if m == 0 else 1 if m == 3 else 2)])
        rho_slope[m] = 0.95 - rho[m] * rho[m] / 0.95
        precision[m] = 1 / (1 - rho[m] * rho[m])
        constant[m] = (log(weight[m]) if weight[m] > 0 else -1e300) - 0.5 * log1p(-rho[m] * rho[m])
    by_agreeing = -2 * sine / cosine
    by_discordant = 2 * cosine / sine if sine != 0 else 0

    for cell in range(table.cells):
        count = table.counts[cell]
        for m in range(2):
            bins[m] = table.bins + m * table.stride + table.rows[cell]
            bins[2 + m] = table.bins + (2 + m) * table.stride + table.columns[cell]
        for m in range(4):
            zx[m], zy[m] = bins[m >> 1].score, bins[2 + (m & 1)].score
            joint[m] = bins[m >> 1].log_mass + bins[2 + (m & 1)].log_mass
        for m in range(4):
            pull_x[m] = precision[m] * (zy[m] - rho[m] * zx[m])
            pull_y[m] = precision[m] * (zx[m] - rho[m] * zy[m])
            joint[m] += constant[m] + 0.5 * rho[m] * (zx[m] * pull_x[m] + zy[m] * pull_y[m])
        if table.rows[cell] > table.reach[0] or table.columns[cell] < table.reach[3]:
            joint[1] = -1e300
        if table.rows[cell] < table.reach[1] or table.columns[cell] > table.reach[2]:
            joint[2] = -1e300
        if components != NULL:
            memcpy(components + 4 * cell, joint, sizeof(joint))
        largest = max(max(joint[0], joint[1]), max(joint[2], joint[3]))
        for m in range(4):
            joint[m] -= largest
        exp_of_four(joint)
        density = (joint[0] + joint[1]) + (joint[2] + joint[3])
        total[0] += count * (largest + simd_log(density))
        if table.exposure > 0:
            expected = table.exposure * density * simd_exp(largest)
            total[0] -= expected
            count -= expected
        for m in range(4):
            joint[m] = (joint[m] if joint[m] > 1e-100 else 0) / density
            by_rho[m] = joint[m] * rho_slope[m] * (rho[m] * precision[m] + pull_x[m] * pull_y[m])
            pull_x[m] *= joint[m] * rho[m]
            pull_y[m] *= joint[m] * rho[m]
        for m in range(2):
            by_mass[m] = joint[2 * m] + joint[2 * m + 1]
            by_score[m] = pull_x[2 * m] + pull_x[2 * m + 1]
            by_mass[2 + m] = joint[m] + joint[m + 2]
            by_score[2 + m] = pull_y[m] + pull_y[m + 2]
        own[0] = by_agreeing * (joint[0] + joint[3]) + by_discordant * (joint[1] + joint[2])
        own[1] = joint[3] * (1 - balance) - joint[0] * balance
        own[2] = joint[2] * (1 - direction) - joint[1] * direction
        own[3], own[4], own[5] = by_rho[0], by_rho[3], by_rho[1] + by_rho[2]
        for m in range(4):
            bins[m].by_mass += count * by_mass[m]
            bins[m].by_score += count * by_score[m]
        for k in range(6):
            gradient[ANGLE + k] += count * own[k]
        if scores != NULL:
            for m in range(4):
                add_slopes(bins[m], by_mass[m], by_score[m], scores + cell * PARAMETERS + m * SHAPE)
            memcpy(scores + cell * PARAMETERS + ANGLE, own, sizeof(own))

    for m in range(4):
        for k in range(m * table.stride, m * table.stride + table.sizes[m]):
            add_slopes(table.bins + k, table.bins[k].by_mass, table.bins[k].by_score,
                       gradient + m * SHAPE)


cdef inline void exp_of_four(double* values) noexcept nogil:
    cdef Py_ssize_t m
    for m in range(4):
        values[m] = simd_exp(max(values[m], -300.0))


cdef inline void add_slopes(const Bin* source, double by_mass, double by_score,
                            double* out) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(0, SHAPE, 4):
        quad_put(out + k, quad_at(out + k) + quad_at(source.mass_slope + k) * by_mass
                 + quad_at(source.score_slope + k) * by_score)


cdef class Likelihood:
    """Holds a table of counts, with scratch space, for many evaluations by one thread."""

    cdef Table table
    cdef object arrays

    def __init__(self, const double[:, :, ::1] basis, const double[:, ::1] widths,
                 const double[:, ::1] strays, sizes, anchors, reach, const Py_ssize_t[::1] rows,
                 const Py_ssize_t[::1] columns, const double[::1] counts, double exposure):
        cdef Py_ssize_t stride = basis.shape[1]
        cdef double[::1] bins = np.zeros(4 * stride * sizeof(Bin) // 8)
        cdef double[::1] edges = np.zeros((stride + 1) * sizeof(Edge) // 8)
        self.arrays = basis, widths, strays, rows, columns, counts, bins, edges
        self.table.subjects = np.sum(counts)
        self.table.cells, self.table.stride = counts.shape[0], stride
        self.table.sizes, self.table.anchors, self.table.reach = sizes, anchors, reach
        self.table.basis, self.table.widths = &basis[0, 0, 0], &widths[0, 0]
        self.table.strays, self.table.exposure = &strays[0, 0], exposure
        self.table.rows, self.table.columns, self.table.counts = &rows[0], &columns[0], &counts[0]
        self.table.bins, self.table.edges = <Bin*>&bins[0], <Edge*>&edges[0]

    def evaluate(self, const double[::1] parameters, double[::1] gradient,
                 double[:, ::1] scores=None, double[:, ::1] components=None):
        cdef double total = 0
        cdef double* scores_out = NULL if scores is None else &scores[0, 0]
        cdef double* components_out = NULL if components is None else &components[0, 0]
        with nogil:
            mixture_likelihood(&self.table, &parameters[0], &total, &gradient[0], scores_out,
                               components_out)
        return total
