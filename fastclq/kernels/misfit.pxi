# The check that the views' scores follow the paper's model, from the sums of their residuals.

from libc.math cimport exp, fabs, sqrt

cdef enum Misfit:
    FITS, TOO_WIDE, WRONG_LENGTH, TOO_NARROW, HEAVY_TAILS, BOTH_TOO_WIDE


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


cdef Misfit find_misfit(const Residuals* sums, double n, double a, double b,
                        int* culprit) noexcept nogil:
    """How both views' sums of n residuals contradict the model, if they do, and which view's do.

    Each sum may stray by six of its standard deviations, plus a fixed allowance for the skew of
    its law. Sums that are not finite are TOO_WIDE. The model's own data go further a few times
    in 1e8.
    """
    cdef double m[9]
    cdef double[2] excess, variance
    cdef int view
    for view in range(2):
        culprit[0] = view
        residual_moments(b if view else a, m)
        excess[view], variance[view] = sums[view].second - n * m[2], n * (m[4] - m[2] * m[2])
        if not excess[view] <= 6 * sqrt(variance[view]) + 24:
            return TOO_WIDE
        if fabs(sums[view].first - n * m[1]) > 6 * sqrt(n * (m[2] - m[1] * m[1])) + 3:
            return WRONG_LENGTH
        if excess[view] < -6 * sqrt(variance[view]):
            return TOO_NARROW
        if sums[view].fourth - n * m[4] > 6 * sqrt(n * (m[8] - m[4] * m[4])) + 1296:
            return HEAVY_TAILS
    # Noise that is wider than stated is what raises false alarms, so it gets the sharpest check.
    # The views' residuals are independent, whoever is discordant.
    culprit[0] = excess[1] > excess[0]
    if excess[0] + excess[1] > 5.5 * sqrt(variance[0] + variance[1]) + 22:
        return BOTH_TOO_WIDE
    return FITS


def misfit(residuals, double n, double a, double b):
    """`find_misfit` and its culprit, for sums as `ScoreBlock.residuals` lists them."""
    cdef Residuals sums[2]
    cdef int culprit = 0
    (sums[0].first, sums[0].second, sums[0].fourth,
     sums[1].first, sums[1].second, sums[1].fourth) = residuals
    cdef int found = find_misfit(sums, n, a, b, &culprit)
    return found, culprit
