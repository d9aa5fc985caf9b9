# The likelihood ratio statistic with known means, from one pass and a fixed amount of memory.
#
# A subject's likelihood ratio L = cosh(A - B) / cosh(A + B) is some rho in (0, 1] when A and B
# agree in sign, and 1 / rho when they do not. Subjects are binned by rho = centre (1 + d), with
# |d| <= 1/16. A bin's share of l(e) = sum log(1 - e + e L) is then a power series in d, so the
# sums of d^0 to d^7 give l(e) for every e, within 3e-11 a subject.

from libc.math cimport copysign, exp, expm1, fabs, log, log1p, sqrt

cdef enum:
    RATIO_BINS = 512  # eight to each halving of rho
    RATIO_POWERS = 8
    # Near and beyond this |log L|, a subject adds to l(e) either nothing more or just the excess.
    LARGEST_LOG_RATIO = 44

cdef struct Ratios:  # starts as zeros; two of them merge by adding. The first index: signs differ.
    double sums[2][RATIO_BINS][RATIO_POWERS]
    double excess[2]

cdef struct RatioBin:
    const double* sums
    double ratio  # L at the centre
    bint inverted  # whether L is 1 / rho


cdef inline double bin_centre(uint64_t index) noexcept nogil:
    return double_of(bits_of(1.0) - (index << 49))


cdef simd add_ratios(Source* source, Ratios* ratios, double rounder,
                     double* contrasts) noexcept nogil:
    """Round each power to the precision of `rounder`: coarse sums are exact, in any order.

    The contrasts are written too, unless that is NULL, so that a stream reads its rows once.
    """
    cdef double a[TILE]
    cdef double b[TILE]
    cdef double near[TILE]
    cdef double far[TILE]
    cdef double d[TILE]
    cdef double excess[2][TILE]
    cdef uint64_t place[TILE]
    cdef double smaller, cut, rho, square
    cdef double[4] powers
    cdef double* sums
    cdef uint64_t index, differ
    cdef Py_ssize_t i, count, start = 0
    for i in range(TILE):
        excess[0][i] = excess[1][i] = 0
    while start < source.x.rows.n:
        score_tile(source, start, a, b)
        count = tile_size(source, start)
        for i in range(count if contrasts else 0):
            contrasts[start + i] = contrast(a[i], b[i])
        # Short loops, because a processor overlaps few turns of a long one.
        for i in range(count):
            smaller = 2 * min(fabs(a[i]), fabs(b[i]))
            # Adding 1.5 * 2^54 rounds to a multiple of 4, so what is left spreads over many bins.
            cut = max((smaller - (LARGEST_LOG_RATIO - 2) + 1.5 * 2.0**54) - 1.5 * 2.0**54, 0.0)
            near[i], far[i] = cut - smaller, max(cut - 2 * max(fabs(a[i]), fabs(b[i])), -100.0)
            cut = copysign(cut, a[i] * b[i])
            excess[0][i] += (fabs(cut) + cut) / 2
            excess[1][i] += (fabs(cut) - cut) / 2
        for i in range(count):
            near[i], far[i] = simd_exp_unclamped(near[i]), simd_exp_unclamped(far[i])
        for i in range(count):
            rho = (near[i] + far[i]) / (1 + near[i] * far[i])
            # The remainder keeps a NaN inside the table.
            index = ((bits_of(1.0) - bits_of(rho) + (<uint64_t>1 << 48)) >> 49) % RATIO_BINS
            differ = (bits_of(a[i]) ^ bits_of(b[i])) >> 63
            place[i] = (differ * RATIO_BINS + index) * RATIO_POWERS
            d[i] = rho / bin_centre(index) - 1
        for i in range(count):
            sums = <double*>ratios.sums + place[i]
            square = d[i] * d[i]
            powers = [1, d[i], square, square * d[i]]
            quad_put(sums, quad_at(sums) + ((quad_at(powers) + rounder) - rounder))
            quad_put(sums + 4, quad_at(sums + 4)
                     + ((quad_at(powers) * (square * square) + rounder) - rounder))
        start += TILE
    for i in range(TILE):
        ratios.excess[0] += excess[0][i]
        ratios.excess[1] += excess[1][i]


cdef inline double log_series(const double* s, double w) noexcept nogil:
    """A bin's sum of log(1 + w d)."""
    cdef double high = s[5] * (1 / 5.0) - w * (s[6] * (1 / 6.0) - w * s[7] * (1 / 7.0))
    return w * (s[1] - w * (s[2] / 2 - w * (s[3] * (1 / 3.0) - w * (s[4] / 4 - w * high))))


cdef inline double slope_series(const double* s, double w) noexcept nogil:
    """The derivative of `log_series` in w."""
    return s[1] - w * (s[2] - w * (s[3] - w * (s[4] - w * (s[5] - w * (s[6] - w * s[7])))))


cdef double ratio_slope(const RatioBin* bins, int count, double share,
                        double* curvature) noexcept nogil:
    """l'(share), and nearly -l''(share) in `curvature`."""
    cdef double slope = 0, bend = 0, scale, score, change, posterior
    cdef const double* sums
    cdef int k
    for k in range(count):
        sums = bins[k].sums
        scale = 1 / (1 + share * (bins[k].ratio - 1))
        score, posterior = (bins[k].ratio - 1) * scale, share * bins[k].ratio * scale
        change = bins[k].ratio * scale * scale
        if bins[k].inverted:
            change, posterior = -change, 1 - posterior
        slope += sums[0] * score + change * slope_series(sums, posterior)
        bend += score * (sums[0] * score + 2 * change * sums[1]) + change * change * sums[2]
    curvature[0] = bend
    return slope


cdef double best_share(const RatioBin* bins, int count, double share) noexcept nogil:
    """Where l(e) is greatest, given that l(0) >= l(1), starting from `share`."""
    cdef double curvature = 0, slope, step
    if share == 0 or ratio_slope(bins, count, 0, &curvature) <= 0:
        return 0
    # Newton's method on e l'(e), which is concave, descends to its root from any point above.
    for _ in range(100):
        slope = ratio_slope(bins, count, share, &curvature)
        if slope > share * curvature / 2:
            step = (1 - share) / 2
        else:
            step = min(share * slope / (share * curvature - slope), (1 - share) / 2)
        share += step
        if fabs(step) < 1e-4 * share:  # l(e) errs by the square of the next, far smaller step
            break
    return share


cdef double ratio_statistic(const Ratios* ratios) noexcept nogil:
    """2 (max l(e) - max(l(0), l(1)))."""
    cdef RatioBin bins[2 * RATIO_BINS]
    cdef const double* sums
    cdef double share, posterior, gain, log_rho, opposed = 0, n = 0
    cdef double ends = ratios.excess[1] - ratios.excess[0]  # becomes l(1) - l(0)
    cdef int differ, k, count = 0
    for differ in range(2):
        for k in range(RATIO_BINS):
            sums = ratios.sums[differ][k]
            if sums[0] > 0:
                bins[count] = RatioBin(sums, bin_centre(k), differ)
                log_rho = sums[0] * simd_log(bin_centre(k)) + log_series(sums, 1)
                ends += -log_rho if differ else log_rho
                count += 1
    # Rename one view's clusters if that makes l(0) the higher end.
    for k in range(count):
        bins[k].inverted ^= ends > 0
        if bins[k].inverted:
            bins[k].ratio = 1 / bins[k].ratio
            opposed += bins[k].sums[0]
        n += bins[k].sums[0]
    share = best_share(bins, count, min(opposed / n, 0.5))
    if share == 0:
        return 0
    gain = ratios.excess[ends <= 0]
    for k in range(count):
        sums = bins[k].sums
        posterior = share * bins[k].ratio / (1 + share * (bins[k].ratio - 1))
        gain += sums[0] * log1p(share * (bins[k].ratio - 1))
        if bins[k].inverted:
            gain += log_series(sums, 1 - posterior) - log_series(sums, 1)
        else:
            gain += log_series(sums, posterior)
    return max(2 * gain, 0.0)


cdef double log_lone_chance(double level, double a, double b) noexcept nogil:
    """log of exp(level) P(C- > level) / P(C+ > level), both under the null."""
    return level + log_contrast_above(level, a, b) - log_contrast_below(-level, a, b)


cdef double ratio_tail(double statistic, double n, double a, double b) noexcept nogil:
    """The null chance of at least this statistic; docs/known-means.md derives and measures it.

    It joins two limits. Where clusters overlap, many subjects add up to half a chi-square tail.
    Where they are far apart, it takes one lone subject whose L outweighs all the others.
    """
    if statistic <= 0:
        return 1
    # The level of log L at which one subject makes l'(0) positive.
    cdef double level = -1, width = log(n) + 1
    for _ in range(20):
        width /= 2
        if n * contrast_below(-level - width, a, b) > exp(level + width):
            level += width
    # To reach the statistic it must be `beyond` more: 2 (beyond - 1 + exp(-beyond)) = statistic.
    cdef double beyond = statistic / 2 + sqrt(statistic)
    for _ in range(5):
        beyond += (beyond + expm1(-beyond) - statistic / 2) / expm1(-beyond)
    cdef double many = log_normal_cdf(-sqrt(statistic))
    cdef double lone = log_lone_chance(level + beyond, a, b) - beyond
    # The four constants that join the limits are fitted to the tails in studies/known_means.py.
    cdef double weight = 0.4 + 0.4 * exp(log_lone_chance(level, a, b)) + 0.2 * sqrt(log(n) - level)
    return exp(min(many, -log_add(-2.7 * lone, -2.7 * (many + log(weight))) / 2.7))


def lr_pvalue(double statistic, double n, double a, double b):
    return ratio_tail(statistic, n, a, b)
