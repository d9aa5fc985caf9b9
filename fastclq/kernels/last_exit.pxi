# The chance that n sorted uniforms cross a band, in microseconds at any n. Notation as in
# crossing.pxi; a node is a count k at a point u.
#
# A path crosses the small boundary b if N(b_k) = k at some rank, or if it ends with too many:
# N(b_last) >= last. It crosses the large one c if N(c_(k+1)) = k, or if it starts with too few.
# Summing over the last node that it touches gives the chance of a crossing from any state, as a
# sum over later nodes of P(node) times the node's strength. At each node that chance is 1, which
# fixes the strengths one by one from the end.
#
# Near its own node, P is singular. So each node is paired with the state one count further out,
# where a crossing is as sure, and that is subtracted in proportion to the boundary's slope: as a
# source for the small boundary, and as a target for the large one. Any slope gives the same sum
# over all ranks, but the boundary's own leaves terms so smooth that a few nodes give it too.

from libc.math cimport INFINITY, M_PI, sqrt

cdef extern from *:
    const double LEAST_ODDS "1e-305"
    # Beside its node a term is sqrt(x) exp(-rate x). Of its integral, the trapezoid rule misses
    # -zeta(-1/2), which falls with the rate about as exp(-DAMPING rate).
    const double MISSED_ROOT "0.2079"
    const double DAMPING "0.19"

cdef struct Side:  # the nodes of one boundary, in rising order
    int count, unsolved
    double is_large  # 0 or 1
    double counts[MOST_NODES]
    double odds[MOST_NODES]
    double tops[MOST_NODES]  # 1 - u
    double weights[MOST_NODES]
    double slopes[MOST_NODES]  # expected points for each rank
    double rests[MOST_NODES]  # log P(the Poisson points to come make n in all)
    double starts[MOST_NODES]  # the chance of being there, less that of starting with too few
    double clears[MOST_NODES]  # the chance from there of not ending with too many
    double scales[MOST_NODES]  # from what later nodes leave of that, to the weighted strength
    double strengths[MOST_NODES]

cdef struct Passage:  # factor exp(exponent)
    double factor, exponent

cdef struct Ends:  # N(late) >= last is too many, and N(early) < first is too few, at these odds
    double early, first, late, last


cdef inline Passage passage(double n, const Side* source, int i, const Side* target,
                            int j) noexcept nogil:
    """The chance of going from one pair of states to another."""
    cdef double ahead = max(target.counts[j] - source.counts[i], -0.5)
    cdef double gap = (target.odds[j] - source.odds[i]) * target.tops[j] * (n * source.tops[i])
    cdef double exponent = poisson_exponent(ahead, gap) + target.rests[j] - source.rests[i]
    cdef double is_later = 1.0 if min(gap, ahead + 0.5) > 0 else 0.0
    cdef double per_point = is_later * (1 / max(gap, (ahead + 1) * 1e-305))
    cdef double rise = source.slopes[i] * (1 - source.is_large) * per_point
    cdef double fall = target.slopes[j] * target.is_large * per_point
    cdef double paired = is_later - ahead * (rise + fall - rise * fall * max(ahead - 1, 0.0))
    return Passage(paired * sqrt(1 / (ahead + 1) * (0.5 / M_PI)), exponent)


cdef simd lay_nodes(const Band* band, double first, double last, double spacing,
                    Side* side) noexcept nogil:
    """For ranks from `first` to before `last`, which are mirrored for the large boundary."""
    cdef double* ranks = side.starts  # these two are not yet in use
    cdef double* further = side.clears
    cdef double n = band.n, odds
    cdef int i, count = spread_nodes(last - 1 - first, spacing, ranks, side.weights)
    cdef bint is_large = side.is_large != 0
    side.count = side.unsolved = count
    for i in range(padded(count)):
        ranks[i] = last - 1 - ranks[i] if is_large else first + ranks[i]
        # Neighbouring ranks are too close for a difference when n is huge.
        further[i] = ranks[i] + max(1e-4 * min(ranks[i], n - ranks[i]), 1.0)
    write_odds(band[0], is_large, ranks, padded(count), side.odds)
    write_odds(band[0], is_large, further, padded(count), side.slopes)
    for i in range(padded(count)):
        odds = min(side.slopes[i], SURE_ODDS)
        side.slopes[i] = (n * ((odds - side.odds[i]) / (1 + odds)) / (1 + side.odds[i])
                          / (further[i] - ranks[i]))
        side.counts[i] = n - ranks[i] if is_large else ranks[i]
        side.odds[i] = 1 / side.odds[i] if is_large else side.odds[i]
        side.tops[i] = 1 / (1 + side.odds[i])
        side.rests[i] = rough_log_poisson(n - side.counts[i], n * side.tops[i])
        side.strengths[i] = 0
    for i in range(padded(count), padded(count) + NODE_LANES):
        side.counts[i] = side.odds[i] = side.tops[i] = side.slopes[i] = 0
        side.rests[i] = side.strengths[i] = 0


cdef inline double chance_at(double n, double count, double odds) noexcept nogil:
    """P(N = count) at these odds."""
    return exp_or_zero(rough_log_poisson(count, n * (odds / (1 + odds)))
                       + rough_log_poisson(n - count, n / (1 + odds)) - rough_log_poisson(n, n))


cdef inline Tail too_many(double n, Ends ends, double count, double odds) noexcept nogil:
    return rough_binomial_tail(ends.last - count, n + 1 - ends.last,
                               (ends.late - odds) / (1 + ends.late), (1 + odds) / (1 + ends.late))


cdef simd weigh_nodes(Band band, Ends ends, Side* side) noexcept nogil:
    cdef double n = band.n, k, odds, pairing, before, weight, stride, missed
    cdef double small = 1 - side.is_large, large = side.is_large
    cdef Tail tail
    cdef Passage onward
    cdef int i, count = padded(side.count)
    for i in range(count):
        k, odds = side.counts[i], side.odds[i]
        tail = too_many(n, ends, k, odds)
        pairing = small * side.slopes[i] * (n - k) * (1 + odds) / n
        side.clears[i] = (1 - pairing) * (1 - tail.chance) + pairing * tail.step
        side.starts[i] = 1
    for i in range(count if ends.early < INFINITY else 0):
        k, odds = side.counts[i], side.odds[i]
        tail = rough_binomial_tail(max(k + 1 - ends.first, 1.0), ends.first,
                                   (1 - ends.early / odds) / (1 + ends.early),
                                   (ends.early + ends.early / odds) / (1 + ends.early))
        pairing = large * side.slopes[i] * k / (n * (odds / (1 + odds)))
        side.starts[i] = (1 - pairing) * (1 - tail.chance) + pairing * tail.step
    for i in range(count if band.min_pvalue * small else 0):  # p_(k) may be too small to count
        before = band.min_pvalue * (1 + side.odds[i]) / side.odds[i]
        side.starts[i] -= exp_or_zero(side.counts[i] * simd_log(max(before, LEAST_ODDS)))
    for i in range(count):
        side.starts[i] *= chance_at(n, side.counts[i], side.odds[i])
    for i in range(count):
        weight, stride = side.weights[i], max(side.counts[i + 1] - side.counts[i], 1.0)
        onward = passage(n, side, i, side, i + 1)
        missed = MISSED_ROOT * onward.factor * exp_or_zero(DAMPING * onward.exponent) / sqrt(stride)
        side.scales[i] = weight / (1 + missed * (weight * sqrt(weight) - 1))


cdef inline double through_side(double n, const Side* source, int i,
                                const Side* target) noexcept nogil:
    """The chance from a node that the last one touched is among those solved on a side."""
    cdef double terms[MOST_NODES]
    cdef double exponents[MOST_NODES]
    cdef int j, start = target.unsolved, count = padded(target.count - start)
    cdef quad total = QUAD_ZERO
    cdef Passage onward
    for j in range(count):  # short loops, as in `add_ratios`
        onward = passage(n, source, i, target, start + j)
        terms[j], exponents[j] = onward.factor, onward.exponent
    for j in range(count):
        terms[j] *= exp_or_zero(exponents[j]) * target.strengths[start + j]
    for j in range(0, count, 4):
        total += quad_at(terms + j)
    return quad_sum(total)


cdef simd add_touches(double n, Side* small, Side* large, double* total) noexcept nogil:
    cdef Side* side
    cdef int i
    while small.unsolved or large.unsolved:
        side = large if large.unsolved else small
        i = side.unsolved - 1
        if small.unsolved and small.counts[small.unsolved - 1] > side.counts[i] + 0.5:
            side, i = small, small.unsolved - 1
        side.strengths[i] = side.scales[i] * (
            side.clears[i] - through_side(n, side, i, small) - through_side(n, side, i, large))
        side.unsolved = i
        total[0] += side.starts[i] * side.strengths[i]


cdef simd drop_both_ends(double n, Ends ends, double spacing, double* total) noexcept nogil:
    """Subtract the chance of starting with too few and ending with too many."""
    cdef double counts[MOST_NODES]
    cdef double terms[MOST_NODES]
    cdef int i, count = spread_nodes(ends.first - 1, spacing, counts, terms)
    for i in range(padded(count)):
        terms[i] *= (chance_at(n, counts[i], ends.early)
                     * too_many(n, ends, counts[i], ends.early).chance)
    for i in range(count):
        total[0] -= terms[i]


cdef double crossing_chance(const Band* band, double spacing) noexcept nogil:
    cdef double n = band.n, least = band.min_pvalue / (1 - band.min_pvalue), first, last
    cdef double total = plain_chance(band)
    cdef Side small, large
    if total >= 0:
        return total
    if is_all_but_sure(band):
        return some_rank_counts(band)
    cdef Ends ends = Ends(INFINITY, 1, 0, band.last)
    total = small.count = small.unsolved = large.count = large.unsolved = 0
    small.is_large, large.is_large = False, True
    first = first_above(band, False, max(least, LEAST_ODDS), band.first, band.last)
    if first <= band.last:
        ends.late = odds_at(band, False, band.last)
        if band.min_pvalue * n < band.last:  # subtract the smaller tails
            total = at_least(band.last, n, ends.late) - at_least(band.last, n, least)
        else:
            total = some_rank_counts(band) - at_least(n + 1 - band.last, n, 1 / ends.late)
    if first < band.last:
        lay_nodes(band, first, band.last, spacing, &small)
    if band.two_sided:
        # Seen from the top, min_pvalue caps the boundary. Past the first rank at the cap, others
        # can only cross if that one does.
        first, last = n + 1 - band.last, n + 1 - band.first
        first = first_above(band, True, LEAST_ODDS, first, last)
        if first <= last:
            last = min(last, first_above(band, True, 1 / least, first, last)) if least else last
            ends.early, ends.first = max(1 / odds_at(band, True, last), least), n + 1 - last
            total += at_least(last, n, 1 / ends.early)
        if first < last:
            lay_nodes(band, first, last, spacing, &large)
            weigh_nodes(band[0], ends, &large)
        if ends.early < ends.late:
            drop_both_ends(n, ends, spacing, &total)
    weigh_nodes(band[0], ends, &small)
    add_touches(n, &small, &large, &total)
    return min(max(total, 0.0), 1.0)


def quick_tail(double statistic, variant, bint berk_jones, bint fine=False):
    """The null chance of at least this statistic."""
    cdef Band band = band_for(statistic, variant, berk_jones)
    return crossing_chance(&band, FINE_SPACING if fine else SPACING)
