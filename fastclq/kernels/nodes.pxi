# A few dozen nodes that stand for all the ranks of a boundary, and Poisson and binomial chances
# at their fractional counts. These are good to about 1e-3, and compilers can vectorise them.

from libc.math cimport M_PI, ceil, copysign, fabs, log, sqrt

cdef enum:
    NODE_LANES = 8  # loops run over a multiple of this, since a remainder costs more than a vector
    MOST_NODES = 408  # enough for 1e12 ranks at FINE_SPACING, and for the padding
    END_NODES = 4  # added for the two ends, where the gaps are those of the ranks themselves
    END_FLATNESS = 9  # keeps the gaps at 1 for the first two or three nodes

cdef extern from *:
    const double SPACING "0.6"  # the sums then err by about 0.5% at most
    const double FINE_SPACING "0.15"  # for the tables

cdef struct Tail:
    double chance, step  # and what it would gain if one of the trials were a sure success


cdef inline int padded(int count) noexcept nogil:
    return (count + NODE_LANES - 1) // NODE_LANES * NODE_LANES


cdef inline int spread_nodes(double span, double spacing, double* offsets,
                             double* weights) noexcept nogil:
    """Nodes whose weighted sum is that over the whole numbers from 0 to `span`, and their number.

    Towards the middle the gaps grow by the factor exp(spacing). Their map is smooth and starts as
    the identity, so the trapezoid rule converges geometrically. The padding repeats the last node.
    """
    cdef double last = min(span, ceil(2 * log(span + 1) / spacing) + END_NODES)
    cdef double k, left, right, odds, share
    cdef int i, count = <int>last + 1
    for i in range(padded(count)):
        k = min(<double>i, last)
        left, right = 1 / max(k, 0.05), 1 / max(last - k, 0.05)
        odds = simd_exp_unclamped(spacing * (k - last / 2) + END_FLATNESS * (right - left))
        share = odds / (1 + odds)
        offsets[i] = k + (span - last) * share
        weights[i] = 1 + (span - last) * share * (1 - share) * (
            spacing + END_FLATNESS * (left * left + right * right))
    return count


cdef inline double rough_excess(double inverse) noexcept nogil:
    """`stirling_excess` of 1 / inverse. Its last term is bent to hold down to a count of 1."""
    return inverse * (1 / 12.0 - inverse * inverse * (1 / 360.0 - inverse * inverse * 0.0005))


cdef inline double poisson_exponent(double k, double mean) noexcept nogil:
    """log P(Poisson(mean) = k) + log(2 pi (k + 1)) / 2."""
    cdef double held = max(mean, (k + 1) * 1e-305), ratio = (k + 1) * (1 / held)
    return held * (ratio - 1) - k * simd_log(ratio) - rough_excess(1 / (k + 1))


cdef inline double rough_log_poisson(double k, double mean) noexcept nogil:
    return poisson_exponent(k, mean) - simd_log(2 * M_PI * (k + 1)) / 2


cdef inline double exp_or_zero(double x) noexcept nogil:
    return simd_exp_unclamped(min(max(x, -700.0), 700.0)) if x > -700 else 0


cdef inline Tail rough_binomial_tail(double a, double b, double p, double q) noexcept nogil:
    """The chance of at least a successes before the bth failure (Lugannani and Rice 1980).

    It is 0 unless p is positive.
    """
    cdef double total = a + b, size = a * b / total, root = sqrt(size)
    cdef double held = max(p, 1e-280), rest = max(q, 1e-280)
    cdef double half = max(half_deviance(a, total * held) + half_deviance(b, total * rest), 0.0)
    cdef double u = (b * held - a * rest) / root, w = copysign(sqrt(2 * half), u)
    cdef double stirling = simd_exp_unclamped(
        rough_excess(1 / total) - rough_excess(1 / a) - rough_excess(1 / b))
    # Far out the tail is off by that factor, which is eased in. Near the mean 1 / w - 1 / u
    # cancels, and its limit takes over.
    cdef double eased = 1 - (1 - stirling) * half / (half + 8 * size)
    cdef double skew = (u - eased * w) / (u * w)
    skew = (b - a) / (3 * total * root) if fabs(u) < 1e-3 * size else skew
    cdef double bell = exp_or_zero(-half), peak = 1 / sqrt(2 * M_PI)
    cdef double chance = (u >= 0) + bell * (peak * skew - copysign(scaled_tail(fabs(w)), u))
    cdef double step = bell * peak * stirling * root / (held * (total - 1))
    return Tail(chance if p > 0 else 0, step if p > 0 else 0)
