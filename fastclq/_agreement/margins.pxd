# A margin: the law of one cluster's scores in one view, over that view's bins.
#
# Its distribution function is Phi(h), where h rises by width * exp(basis . shape) over each bin.

from libc.math cimport fabs, sqrt
from libc.string cimport memcpy

from fastclq._base.simd cimport quad_at, quad_put, scaled_tail, simd_exp, simd_log
from fastclq._data.rows cimport dot

cdef enum:
    MOST_BINS = 584
    # A margin's parameters: h at its anchor, then the coefficients of the basis.
    LOCATION = 0
    SCALE = 1
    SKEW = 2  # divides the rise by about 1 + skew * basis, which makes a log-normal exactly
    CONTAMINATION = 3  # the root of the odds that a score follows `outliers` in place of h
    TAIL = 4
    PEAK = 5
    STEP = 6  # the first of the local steps
    SHAPE = 16  # their number

cdef struct Margin:
    Py_ssize_t size, anchor
    # The bins that a discordant subject can reach. An outlier on the other cluster's far side is
    # no sign of this one.
    Py_ssize_t first_reached, last_reached
    const double* basis
    const double* widths
    const double* outliers
    double log_widths[MOST_BINS]
    # Each edge's h, with its derivatives by the shape.
    double h[MOST_BINS]
    double slopes[MOST_BINS * SHAPE]
    # Each bin's log probability and mean normal score, and their derivatives by h at its two edges
    # and by the contamination.
    double log_mass[MOST_BINS]
    double mass_low[MOST_BINS]
    double mass_high[MOST_BINS]
    double mass_outlying[MOST_BINS]
    double score[MOST_BINS]
    double score_low[MOST_BINS]
    double score_high[MOST_BINS]
    double score_outlying[MOST_BINS]
    # The log likelihood's derivatives by log_mass and by score.
    double by_mass[MOST_BINS]
    double by_score[MOST_BINS]


cdef inline double fill_margin(Margin* margin, const double* shape, double subjects,
                               double* gradient) noexcept nogil:
    """Fill the margin's bins. Returns its penalty, whose slope is taken off `gradient`."""
    fill_edges(margin, shape)
    fill_bins(margin)
    cdef double penalty = (second_mode_penalty(margin, -1, subjects, gradient)
                           + second_mode_penalty(margin, 1, subjects, gradient))
    if shape[<int>CONTAMINATION] != 0:
        contaminate(margin, shape[<int>CONTAMINATION])
    return penalty


cdef inline void fill_edges(Margin* margin, const double* shape) noexcept nogil:
    cdef double[MOST_BINS] rise, skew, by_skew
    cdef double lean, root
    cdef Py_ssize_t j
    for j in range(margin.size):
        rise[j] = dot(margin.basis + j * SHAPE, 1, shape, SHAPE)
        skew[j] = margin.basis[j * SHAPE + SKEW]
    for j in range(margin.size):
        lean = shape[<int>SKEW] * skew[j]
        root = sqrt((1 + lean) * (1 + lean) + 0.04)
        rise[j] = margin.widths[j] * 2 / (1 + lean + root) * simd_exp(min(rise[j] - lean, 20.0))
        by_skew[j] = -rise[j] * skew[j] / root
    for j in range(SHAPE):
        margin.slopes[margin.anchor * SHAPE + j] = j == 0
    margin.h[margin.anchor] = shape[0]
    for j in range(margin.anchor, margin.size):
        step_edge(margin, j, 1, rise[j], by_skew[j])
    for j in range(margin.anchor - 1, -1, -1):
        step_edge(margin, j, -1, rise[j], by_skew[j])
    margin.h[0], margin.h[margin.size] = -1e100, 1e100  # the end bins are open


cdef inline void step_edge(Margin* margin, Py_ssize_t j, Py_ssize_t way, double rise,
                           double by_skew) noexcept nogil:
    """Cross bin j upwards (1) or downwards (-1)."""
    cdef Py_ssize_t start = j + (way < 0), k
    cdef const double* before = margin.slopes + start * SHAPE
    cdef double* after = margin.slopes + (start + way) * SHAPE
    cdef const double* basis = margin.basis + j * SHAPE
    cdef double[4] first = [0, rise * basis[1], by_skew, 0]
    margin.h[start + way] = margin.h[start] + way * (rise + 1e-7)
    quad_put(after, quad_at(before) + quad_at(first) * <double>way)
    for k in range(4, SHAPE, 4):
        quad_put(after + k, quad_at(before + k) + quad_at(basis + k) * (way * rise))


cdef inline void fill_bins(Margin* margin) noexcept nogil:
    """The standard normal between each two edges, scaled by its density at the nearer one."""
    cdef double[MOST_BINS] mills
    cdef double a, b, nearest, at_low, at_high, mass, score
    cdef Py_ssize_t j
    for j in range(margin.size + 1):
        mills[j] = 2.5066282746310002 * scaled_tail(fabs(margin.h[j]))
    for j in range(margin.size):
        a, b = margin.h[j], margin.h[j + 1]
        nearest = max(max(a, -b), 0.0)
        at_low = simd_exp(0.5 * (nearest - a) * (nearest + a))
        at_high = simd_exp(0.5 * (nearest - b) * (nearest + b))
        mass = (fabs(at_low * mills[j] - at_high * mills[j + 1]) if nearest > 0
                else 2.5066282746310002 - at_low * mills[j] - at_high * mills[j + 1])
        mass = max(mass, 1e-300)
        at_low, at_high = at_low / mass, at_high / mass
        score = at_low - at_high
        margin.log_mass[j] = simd_log(mass) - 0.5 * nearest * nearest - 0.9189385332046728
        margin.mass_low[j], margin.mass_high[j], margin.score[j] = -at_low, at_high, score
        margin.score_low[j], margin.score_high[j] = at_low * (score - a), at_high * (b - score)
        margin.mass_outlying[j] = margin.score_outlying[j] = 0
        margin.by_mass[j] = margin.by_score[j] = 0


cdef inline void contaminate(Margin* margin, double root) noexcept nogil:
    """Mix in outliers, whose normal score is zero: they tell nothing of the other view."""
    cdef double bounded = 1 / (1 + 25 * root * root)  # keeps outliers under 4% of a cluster
    cdef double odds = root * root * bounded + 1e-30, odds_slope = 2 * root * bounded * bounded
    cdef double[MOST_BINS] outliers
    cdef double density, moved, regular, pull, score
    cdef Py_ssize_t j
    memcpy(outliers, margin.outliers, margin.size * sizeof(double))
    for j in range(margin.size):
        regular = simd_exp(margin.log_mass[j])
        density = regular + odds * outliers[j]
        pull = outliers[j] / density
        score = margin.score[j]
        moved = score * odds * pull
        regular /= density  # far out, 1 - odds * pull would be rounding noise, times huge slopes
        margin.log_mass[j], margin.score[j] = simd_log(density / (1 + odds)), regular * score
        margin.mass_low[j] *= regular
        margin.mass_high[j] *= regular
        margin.score_low[j] = regular * margin.score_low[j] + moved * margin.mass_low[j]
        margin.score_high[j] = regular * margin.score_high[j] + moved * margin.mass_high[j]
        margin.mass_outlying[j] = odds_slope * (pull - 1 / (1 + odds))
        margin.score_outlying[j] = -regular * score * odds_slope * pull


cdef inline double second_mode_penalty(const Margin* margin, Py_ssize_t way, double subjects,
                                       double* gradient) noexcept nogil:
    """The cost of a density that rises again, going one way from one spread off the centre.

    It grows with n as the likelihood does: a cluster with a second mode could explain anything.
    """
    cdef Py_ssize_t j = margin.anchor - (way < 0), lowest = j
    cdef double distance = 0, penalty = 0, rise, weight
    while 0 < j + way < margin.size - 1:
        rise = (margin.log_mass[j + way] - margin.log_widths[j + way]
                - (margin.log_mass[lowest] - margin.log_widths[lowest]))
        if distance >= 1 and rise > 0:
            weight = 10 * subjects * simd_exp(margin.log_mass[j + way])
            penalty += weight * rise * rise
            add_slopes(margin, j + way, -weight * rise * (2 + rise), 0, gradient)
            add_slopes(margin, lowest, 2 * weight * rise, 0, gradient)
        else:
            lowest = j + way
        distance += margin.widths[j]
        j += way
    return penalty


cdef inline void add_slopes(const Margin* margin, Py_ssize_t j, double by_mass, double by_score,
                            double* out) noexcept nogil:
    """Carry derivatives by bin j's log_mass and score back to the shape, and add them to `out`."""
    cdef double by_low = by_mass * margin.mass_low[j] + by_score * margin.score_low[j]
    cdef double by_high = by_mass * margin.mass_high[j] + by_score * margin.score_high[j]
    cdef double[4] first = [
        0, 0, 0, by_mass * margin.mass_outlying[j] + by_score * margin.score_outlying[j]
    ]
    cdef const double* low = margin.slopes + j * SHAPE
    cdef Py_ssize_t k
    for k in range(0, SHAPE, 4):
        quad_put(out + k, quad_at(out + k) + (quad_at(low + k) * by_low
                                              + quad_at(low + SHAPE + k) * by_high))
    quad_put(out, quad_at(out) + quad_at(first))
