# The supremum over sorted p-values. For a short set, sorting costs less than the search by bins.

from libc.math cimport INFINITY, copysign, fabs
from libc.stdint cimport int64_t

import numpy as np

cdef enum:
    SHORT_SET = 2048

MOST_SORTED = SHORT_SET


cdef inline double rough_hc(const Rule* rule, double rank, double p) noexcept nogil:
    """HC's term, squared with its sign, over a constant."""
    cdef double n = rule.n, gap = rank - n * p if p <= 0.5 else n * (1 - p) - (n - rank)
    cdef double variance = rank * (n - rank) if rule.form == BY_RANK else fabs(p) * (1 - p)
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


cdef void search_sorted(const Rule* rule, const double* keys, int count, int64_t before,
                        double* rough, Best* best) noexcept nogil:
    """Raise `best` to the greatest term of these keys, which follow the `before` smallest.

    Only those that roughly come close are assessed. `rough` has room for a value a key.
    """
    cdef Point point
    cdef int i, start = <int>min(max(rule.first - 1 - before, 0.0), <double>count)
    cdef int stop = <int>min(max(rule.last - before, 0.0), <double>count)
    while start < stop and keys[start] < rule.least:
        start += 1
    if start >= stop:
        return
    rough_terms(rule[0], keys + start, stop - start, before + start + 1, rough + start)
    cdef double attained = greatest_of(rough + start, stop - start, 1)
    if rule.form == BERK_JONES:
        i = start
        while rough[i] < attained:
            i += 1
        point = uniform_cdf(keys[i], 0, 0)
        assess(rule, before + i, before + i + 1, &point, &point, best)
        attained, rough[i] = rough_berk_jones(rule.n, before + i, keys[i]), -INFINITY
    attained *= 1 - copysign(1e-9, attained)  # more than rounding can have moved it
    for i in range(start, stop):
        if rough[i] >= attained:
            point = uniform_cdf(keys[i], 0, 0)
            assess(rule, before + i, before + i + 1, &point, &point, best)


cdef void search_few(const Rule* rule, double* keys, int count, int64_t before,
                     Best* best) noexcept nogil:
    """`search_sorted` of up to FEW_KEYS p-values, after an insertion sort."""
    cdef double rough[FEW_KEYS]
    cdef double key
    cdef int i, j
    for i in range(1, count):
        j, key = i, keys[i]
        while j > 0 and keys[j - 1] > key:
            keys[j] = keys[j - 1]
            j -= 1
        keys[j] = key
    search_sorted(rule, keys, count, before, rough, best)


def search_sorted_sets(Plan plan, sets):
    """Two rows: the supremum and its key for each sorted row of a C-ordered float64 array."""
    cdef const Rule* rule = &plan.search.rules[0]
    cdef const double* keys = doubles_of(sets)
    cdef Py_ssize_t j = 0, n = <Py_ssize_t>rule.n, count = len(sets)
    cdef Best best
    cdef double rough[SHORT_SET]
    found = np.empty((2, count))
    cdef double* out = doubles_of(found)
    with nogil:
        while j < count and keys[0] >= 0 and keys[n - 1] <= 1:  # NaN is sorted last
            best = Best(-INFINITY, INFINITY)
            search_sorted(rule, keys, n, 0, rough, &best)
            out[j], out[count + j] = best.value, best.key
            keys += n
            j += 1
    raise_for(SEARCH_BAD_KEY if j < count else SEARCH_DONE)
    return found
