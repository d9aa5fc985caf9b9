# The boundaries that sorted p-values must cross for a statistic to reach some value, as odds.

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, M_PI, exp, fabs, floor, log, sqrt

import numpy as np

cdef enum:
    SURE_HAZARD = 8
    RANKS_AT_ONCE = 65536  # between checks for Ctrl-C

cdef extern from *:
    const double SURE_ODDS "1e100"  # a p-value with greater odds is 1

cdef struct Band:  # a statistic, and the fields of its `Variant`
    double statistic, n, first, last, min_pvalue
    Form form
    bint two_sided


cdef inline double hc_odds(Band band, bint mirrored, double k) noexcept nogil:
    cdef double n = band.n, scaled = band.statistic * sqrt(n) / 2, root, margin
    if band.form == BY_RANK:
        margin = band.statistic * sqrt((k - mirrored) * (n - k + mirrored) / n)
        return max(k - margin, 0.0) / max(n - k + margin, 0.0)
    # The term is quadratic in the root of the odds.
    root = sqrt(scaled * scaled + k * (n - k)) if fabs(scaled) < 1e150 else fabs(scaled)
    root += fabs(scaled)
    root = k / root if band.statistic > 0 else root / (n - k) if k < n else INFINITY
    return root * root


cdef double solve_log_odds(double k, double n, double log_level, double x,
                           double reach) noexcept nogil:
    """Halley's method on the log binomial tail, which is concave in the log odds x."""
    cdef double odds, p, q, log_pmf, log_tail, slope, step, bend
    for _ in range(200):
        x = min(max(x, -708.0), 708.0)
        odds = exp(x)
        p, q = 1 / (1 + 1 / odds), 1 / (1 + odds)
        log_pmf = log_binomial_pmf(k, n, p, q)
        log_tail = log_tail_from_pmf(k, n, odds, log_pmf)
        if x == -708 and log_tail > log_level:
            break
        slope = k * q * exp(log_pmf - log_tail)
        step = (log_level - log_tail) / slope
        bend = 0.5 * step * (k * q - (n + 1 - k) * p - slope)
        if not fabs(step) < reach:
            step = reach if log_level > log_tail else -reach
            reach *= 2
        elif fabs(bend) < 0.5:
            step /= 1 + bend
        x += step
        if fabs(log_level - log_tail) < 1e-5 * min(1.0, -log_level):
            break
    return x


cdef simd write_odds(Band band, bint mirrored, const double* ranks, Py_ssize_t count,
                     double* odds) noexcept nogil:
    """The odds of p_(k) at which each rank k has the statistic for its term.

    If `mirrored`, ranks and p-values are both counted from the top, for HC's other side.
    """
    cdef double n = band.n, z = -sqrt(2 * fabs(band.statistic)), drift = 0, k, center, sd, root
    cdef Py_ssize_t i
    if band.form != BERK_JONES:
        for i in range(count):
            odds[i] = hc_odds(band, mirrored, ranks[i])
        return
    # In standard deviations from the mean the root moves slowly, so each predicts the next.
    for i in range(count):
        k = ranks[i]
        center, sd = log(k / (n + 1 - k)), sqrt(1 / k + 1 / (n + 1 - k))
        root = solve_log_odds(k, n, -band.statistic, center + (z + drift) * sd, sd)
        odds[i] = exp(root) if root > -708 else 0
        drift = (root - center) / sd - z if i else 0
        z = (root - center) / sd


cdef inline double odds_at(const Band* band, bint mirrored, double rank) noexcept nogil:
    cdef double odds = 0
    write_odds(band[0], mirrored, &rank, 1, &odds)
    return odds


cdef double first_above(const Band* band, bint mirrored, double odds, double first,
                        double last) noexcept nogil:
    """The first rank whose boundary is above `odds`, or last + 1."""
    cdef double middle = first
    while first <= last:
        if odds_at(band, mirrored, middle) > odds:
            last = middle - 1
        else:
            first = middle + 1
        middle = floor((first + last) / 2)
    return first


cdef inline double at_least(double k, double n, double odds) noexcept nogil:
    """The chance that k or more of n uniforms are below these odds."""
    return exp(log_binomial_tail(k, n, odds / (1 + odds), 1 / (1 + odds)))


cdef inline double some_rank_counts(const Band* band) noexcept nogil:
    cdef double least = band.min_pvalue
    return exp(log_binomial_tail(band.n + 1 - band.last, band.n, 1 - least, least))


cdef double plain_chance(const Band* band) noexcept nogil:
    """The statistic's p-value if it has no boundary to cross, and otherwise -1."""
    if fabs(band.statistic) == INFINITY:
        return band.statistic < 0
    if band.statistic <= 0 and (band.two_sided or band.form == BERK_JONES):
        return some_rank_counts(band)
    return some_rank_counts(band) if odds_at(band, False, band.last) > SURE_ODDS else -1


cdef inline bint is_all_but_sure(const Band* band) noexcept nogil:
    """Whether a path has a chance below about exp(-SURE_HAZARD) of not crossing.

    In the log odds of the rank, the terms are an Ornstein-Uhlenbeck process. Its rate of crossing
    is at least one rank's chance, and between two sides at least the box's lowest eigenvalue.
    """
    cdef double n = band.n, t = band.statistic, first = max(band.first, band.min_pvalue * n) + 1
    cdef double rate = exp(-t) if band.form == BERK_JONES else normal_cdf(-t)
    if band.two_sided:
        rate = max(rate, M_PI * M_PI / (8 * t * t) - 0.25)
    return rate * log(band.last / (n + 1 - band.last) * (n + 1 - first) / first) > SURE_HAZARD


cdef Band band_for(double statistic, variant, bint berk_jones) except *:
    cdef Band band
    band.n, band.first, band.last, band.two_sided, band.min_pvalue, by_rank = variant
    band.statistic = statistic
    band.form = BERK_JONES if berk_jones else BY_RANK if by_rank else BY_PVALUE
    return band


def plain_tail(double statistic, variant, bint berk_jones):
    cdef Band band = band_for(statistic, variant, berk_jones)
    return plain_chance(&band)


def boundary_odds(double statistic, variant, bint berk_jones, bint mirrored,
                  const double[::1] ranks):
    """`write_odds` for each of the ranks."""
    cdef Band band = band_for(statistic, variant, berk_jones)
    result = np.empty(ranks.shape[0])
    cdef double* odds = doubles_of(result)
    cdef Py_ssize_t start, count = ranks.shape[0]
    for start in range(0, count, RANKS_AT_ONCE):
        with nogil:
            write_odds(band, mirrored, &ranks[start], min(count - start, RANKS_AT_ONCE),
                       odds + start)
        PyErr_CheckSignals()
    return result
