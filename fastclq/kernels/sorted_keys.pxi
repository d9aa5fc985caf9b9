# The supremum over sorted p-values. For a short set, sorting costs less than the search by bins.

from libc.math cimport INFINITY, copysign, fabs

import numpy as np

cdef enum:
    SHORT_SET = 2048

MOST_SORTED = SHORT_SET


cdef inline double rough_hc(const Rule* rule, double rank, double p) noexcept nogil:
    """HC's term, squared with its sign, over a constant."""
    cdef double n = rule.n, gap = rank - n * p if p <= 0.5 else n * (1 - p) - (n - rank)
    cdef double variance = rank * (n - rank) if rule.form == BY_RANK else p * (1 - p)
    gap = max(gap, 1 - gap) if rule.deficit else gap
    return gap * fabs(gap) / variance if gap != 0 else 0


cdef inline double rough_berk_jones(double n, double count, double p) noexcept nogil:
    """The signed deviance on which `root_deviance_term` depends, for p of at least 1e-300."""
    cdef double mean = n * max(p, 1e-300)
    return copysign(half_deviance(count, mean) + half_deviance(n - count, n * max(1 - p, 1e-300)),
                    count - mean)


cdef simd rough_terms(Rule rule, const double* keys, int count, double first,
                      double* out) noexcept nogil:
    """Values that rise with an upper bound on the terms of the ranks from `first` on."""
    cdef int i
    if rule.form == BERK_JONES:
        for i in range(count):
            out[i] = rough_berk_jones(rule.n, first + i, keys[i])
            out[i] = out[i] if keys[i] >= 1e-300 else INFINITY
    else:
        for i in range(count):
            out[i] = rough_hc(&rule, first + i, keys[i])


cdef Best search_sorted(const Rule* rule, const double* keys) noexcept nogil:
    """The greatest term of a short set. Only the ranks that come close roughly are assessed."""
    cdef double rough[SHORT_SET]
    cdef Best best = Best(-INFINITY, INFINITY)
    cdef Point point
    cdef int i, start = <int>rule.first - 1, stop = <int>rule.last
    while start < stop and keys[start] < rule.least:
        start += 1
    if start == stop:
        return best
    rough_terms(rule[0], keys + start, stop - start, start + 1, rough + start)
    cdef double attained = greatest_of(rough + start, stop - start, 1)
    if rule.form == BERK_JONES:
        i = start
        while rough[i] < attained:
            i += 1
        point = uniform_cdf(keys[i], 0, 0)
        assess(rule, i, i + 1, &point, &point, &best)
        attained, rough[i] = rough_berk_jones(rule.n, i, keys[i]), -INFINITY
    attained *= 1 - copysign(1e-9, attained)  # more than rounding can have moved it
    for i in range(start, stop):
        if rough[i] >= attained:
            point = uniform_cdf(keys[i], 0, 0)
            assess(rule, i, i + 1, &point, &point, &best)
    return best


def search_sorted_sets(Plan plan, sets):
    """Two rows: the supremum and its key for each sorted row of a C-ordered float64 array."""
    cdef const Rule* rule = &plan.search.rules[0]
    cdef const double* keys = doubles_of(sets)
    cdef Py_ssize_t j = 0, n = <Py_ssize_t>rule.n, count = len(sets)
    cdef Best best
    found = np.empty((2, count))
    cdef double* out = doubles_of(found)
    with nogil:
        while j < count and keys[0] >= 0 and keys[n - 1] <= 1:  # NaN is sorted last
            best = search_sorted(rule, keys)
            out[j], out[count + j] = best.value, best.key
            keys += n
            j += 1
    raise_for(SEARCH_BAD_KEY if j < count else SEARCH_DONE)
    return found
