# The searches behind higher criticism and Berk-Jones, and their steps for Python's threads.

from libc.math cimport INFINITY
from libc.stdint cimport int64_t
from libc.stdlib cimport free, malloc

import numpy as np

cdef enum:
    COLUMNS_READ_TWICE = 4  # in both views together: with more, keeping the contrasts is quicker

MOST_COLUMNS_READ_TWICE = COLUMNS_READ_TWICE


cdef inline Rule standard_rule(NullCdf cdf, double n, bint two_sided) noexcept nogil:
    """HC over all ranks and keys, where small keys are the evidence."""
    return Rule(cdf, 0, 0, BY_PVALUE, True, two_sided, n, 1, n, -INFINITY, INFINITY)


cdef void plan_pvalues(Search* search, double n, bint two_sided) noexcept nogil:
    """HC on n p-values. Change `search.rules[0]` for a variant, or for Berk-Jones."""
    search.bins = unit_bins(bins_for(n, 16))
    search.rule_count = 1
    search.rules[0] = standard_rule(uniform_cdf, n, two_sided)


cdef void plan_contrasts(Search* search, double n, double a, double b,
                         bint two_sided) noexcept nogil:
    """T- of (42) and T+ of (43). Both use the keys C-, so for T- large keys are the evidence."""
    search.bins = contrast_bins(bins_for(n, 20), a, b, 3.5)
    search.rule_count = 2
    search.rules[0] = standard_rule(contrast_cdf, n, two_sided)
    search.rules[0].excess, search.rules[0].deficit = two_sided, True
    search.rules[1] = standard_rule(switched_contrast_cdf, n, two_sided)
    search.rules[0].a = search.rules[1].a = a
    search.rules[0].b = search.rules[1].b = b


cdef inline bint is_wide(const Source* source) noexcept nogil:
    return source.x.rows.p + source.y.rows.p > COLUMNS_READ_TWICE


cdef Outcome search_contrasts(Search* search, Source* source) noexcept nogil:
    """`run_search` on a source's contrasts, which are kept unless they are many and cheap."""
    cdef Py_ssize_t n = source.x.rows.n
    cdef Keys keys = contrast_keys(source)
    if n > 1 << 18 and not is_wide(source):
        return run_search(search, &keys)
    cdef double* kept = <double*>malloc(n * sizeof(double))
    if not kept:
        return SEARCH_NO_MEMORY
    write_contrasts(source, kept)
    keys = column_keys(kept, n)
    cdef Outcome outcome = run_search(search, &keys)
    free(kept)
    return outcome


cdef int raise_for(Outcome outcome) except -1:
    if outcome == SEARCH_NO_MEMORY:
        raise MemoryError
    if outcome == SEARCH_BAD_KEY:
        raise FloatingPointError("a key is NaN or out of range")
    return 0


cdef list listed_best(const Search* search):
    return [(search.best[r].value, search.best[r].key) for r in range(search.rule_count)]


cdef class Plan:
    """The bins and rules of a search."""

    cdef Search search

    @staticmethod
    def for_pvalues(variant, bint berk_jones):
        cdef Plan plan = Plan()
        plan_pvalues(&plan.search, variant.n, variant.two_sided)
        cdef Rule* rule = &plan.search.rules[0]
        rule.first, rule.last, rule.least = variant.first, variant.last, variant.min_pvalue
        rule.form = BERK_JONES if berk_jones else BY_RANK if variant.by_rank else BY_PVALUE
        return plan

    @staticmethod
    def for_log_odds(double n, bint two_sided, bint by_root, double least, double greatest):
        cdef Plan plan = Plan()
        cdef Rule* rule = &plan.search.rules[0]
        plan.search.bins, plan.search.rule_count = signed_bins(bins_for(n, 16), 0, 7), 1
        rule[0] = standard_rule(logistic_cdf, n, two_sided)
        rule.form, rule.least, rule.greatest = BY_ROOT if by_root else BY_PVALUE, least, greatest
        return plan

    @staticmethod
    def for_contrasts(double n, double a, double b, bint two_sided):
        cdef Plan plan = Plan()
        plan_contrasts(&plan.search, n, a, b, two_sided)
        return plan

    def run(self, column):
        """Each rule's supremum and its key, when one column holds all the keys."""
        cdef Search search = self.search
        cdef Keys keys = keys_of(column)
        cdef Outcome outcome
        with nogil:
            outcome = run_search(&search, &keys)
        raise_for(outcome)
        return listed_best(&search)


cdef class BlockSearch:
    """`run_search` in steps. Threads may share `count`, `keep` and `refine`, one step at a time."""

    cdef Search search

    def __cinit__(self, Plan plan):
        self.search = plan.search
        raise_for(open_search(&self.search))

    def __dealloc__(self):
        close_search(&self.search)

    def new_counts(self):
        return np.zeros(self.search.bins.count + 1, np.int64)

    def count(self, block, int64_t[::1] counts):
        cdef Keys keys = keys_of(block)
        with nogil:
            count_keys(&keys, &self.search.bins, &counts[0])

    def choose(self, tallies, int64_t portion):
        """Choose the candidates, and cut them into ranges of bins with about `portion` keys."""
        cdef const int64_t[::1] counts
        cdef Search* search = &self.search
        cdef Outcome outcome
        cdef int index, count = search.bins.count
        for counts in tallies:
            with nogil:
                for index in range(count + 1):
                    search.below[index + 1] += counts[index]
        with nogil:
            outcome = choose_bins(search)
        raise_for(outcome)
        cuts = [0]
        cdef int64_t limit = portion
        index = next_wanted(search, 0, count)
        while index < count:
            if search.candidates[index].start >= limit:
                cuts.append(index)
                limit = search.candidates[index].start + portion
            index = next_wanted(search, index + 1, count)
        return list(zip(cuts, [*cuts[1:], count]))

    def keep(self, block):
        cdef Keys keys = keys_of(block)
        cdef Sieve sieve
        sieve.read = 0
        while sieve.read < keys.column.n:
            with nogil:
                sift_keys(&self.search, &keys, &sieve)
            keep_keys(&self.search, &sieve)  # one thread at a time, since this holds the GIL

    def refine_ends(self):
        with nogil:
            refine_ends(&self.search)

    def refine(self, bins):
        """Search a range of bins. What it finds spares work in the ranges that start later."""
        cdef Best[2] best = self.search.best
        cdef int r, start = bins[0], stop = bins[1]
        with nogil:
            refine_bins(&self.search, start, stop, best)
        for r in range(self.search.rule_count):  # one thread at a time, since this holds the GIL
            if beats(&self.search.best[r], best[r].value, best[r].key):
                self.search.best[r] = best[r]

    @property
    def found(self):
        return listed_best(&self.search)
