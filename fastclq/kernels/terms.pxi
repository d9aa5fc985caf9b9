# What a supremum over t ranges over: a null law for the subjects' keys, and a term for each rank.

from libc.math cimport INFINITY, copysign, exp, fabs, log, log1p, sqrt

cdef enum Form:  # the first three are HC, named by its denominator
    BY_PVALUE, BY_RANK, BY_ROOT, BERK_JONES

cdef struct Point:
    double key
    double p, q  # the null CDF at the key and its complement, each to full relative accuracy
    double spread  # sqrt(p q), also where p or q underflows

ctypedef Point (*NullCdf)(double key, double a, double b) noexcept nogil

cdef struct Rule:
    NullCdf cdf
    double a, b  # its parameters
    Form form
    bint excess, deficit  # which count: more keys below t than the null expects, or fewer
    double n, first, last  # only these ranks count,
    double least, greatest  # and only these keys


cdef Point uniform_cdf(double key, double a, double b) noexcept nogil:
    return Point(key, key, 1 - key, sqrt(fabs(key) * (1 - key)))  # a p-value may be -0.0


cdef Point logistic_cdf(double key, double a, double b) noexcept nogil:
    """For keys that are the log odds of p-values, which keep both tails accurate."""
    cdef double root = exp(-fabs(key) / 2), large = 1 / (1 + root * root)
    cdef Point point = Point(key, large, root * root * large, root * large)
    return point if key >= 0 else mirrored(point, key)


cdef Point contrast_cdf(double key, double a, double b) noexcept nogil:
    """For keys C- when the two views' clusters match, as (42) supposes."""
    cdef double tails[2]
    contrast_tails(key, a, b, tails)
    cdef double p = tails[0], q = tails[1]
    if min(p, q) > 1e-290 or fabs(key) == INFINITY:
        return Point(key, p, q, sqrt(p * q))
    if p < q:
        return Point(key, p, q, exp(log_contrast_below(key, a, b) / 2))
    return Point(key, p, q, exp(log_contrast_above(key, a, b) / 2))


cdef Point switched_contrast_cdf(double key, double a, double b) noexcept nogil:
    """For keys C- when the clusters match after a switch of names, as (43) supposes."""
    return mirrored(contrast_cdf(-key, a, b), key)


cdef inline Point mirrored(Point point, double key) noexcept nogil:
    return Point(key, point.q, point.p, point.spread)


cdef inline double hc_term(const Rule* rule, double count, double rank,
                           const Point* at) noexcept nogil:
    """The standardised excess of `count` keys below a point over the null's n p."""
    cdef double n = rule.n, spread = at.spread
    cdef double gap = count - n * at.p if at.p <= 0.5 else n * at.q - (n - count)
    if rule.form == BY_RANK:
        spread = sqrt(rank * (n - rank)) / n
    elif rule.form == BY_ROOT:
        spread = sqrt(at.p) if at.p > 0.5 else spread / sqrt(at.q)
    return gap / (sqrt(n) * spread) if gap != 0 else 0


cdef inline double log_ratio_part(double count, double mean) noexcept nogil:
    """count log(count / mean), accurate also when the two are close or the mean is tiny."""
    if fabs(count - mean) < mean / 2:
        return count * log1p((count - mean) / mean)
    return count * (log(count) - log(mean)) if count else 0


cdef double root_deviance_term(double k, double n, const Point* at) noexcept nogil:
    """-log of the normal tail beyond the signed root deviance of k successes in n trials.

    Berk-Jones' term for rank k lies between this at k - 1 and at k (Zubkov and Serov's
    inequality), and costs far more.
    """
    cdef double half = log_ratio_part(k, n * at.p) + log_ratio_part(n - k, n * at.q)
    return -log_normal_cdf(copysign(sqrt(2 * max(half, 0.0)), n * at.p - k))


cdef inline double term_bound(const Rule* rule, double first, double last, const Point* low,
                              const Point* high) noexcept nogil:
    """A bound on the greatest term of ranks first..last, whose keys lie between two points.

    Terms are monotone in rank and key. So this is an upper bound with the points in order, a lower
    bound with them exchanged, and for HC exact when they coincide.
    """
    cdef double bound = -INFINITY
    if rule.form == BERK_JONES:
        return root_deviance_term(last - (low.key > high.key), rule.n, low)
    if rule.excess:
        bound = hc_term(rule, last, last, low)
    if rule.deficit:
        bound = max(bound, 0 - hc_term(rule, first - 1, first, high))
    return bound
