# The three tests with known means from start to finish on one thread: for C, and for few subjects.

from libc.math cimport INFINITY
from libc.stdlib cimport calloc, free

from fastclq.libfastclq cimport fastclq_result

cdef enum KnownTest:
    LR_TEST, BONFERRONI_TEST, HC_TEST, TWO_SIDED_HC_TEST


cdef bint test_source(KnownTest test, Source* source, fastclq_result* result) noexcept nogil:
    """False if memory ran out. The result means nothing unless the source's residuals fit."""
    cdef double n = source.x.rows.n, a = source.x.length, b = source.y.length
    cdef double[2] largest = [-INFINITY, -INFINITY]
    cdef Ratios* ratios
    cdef Search search
    if test == LR_TEST:
        ratios = <Ratios*>calloc(1, sizeof(Ratios))
        if not ratios:
            return False
        add_ratios(source, ratios)
        result.statistic = ratio_statistic(ratios)
        result.pvalue = ratio_tail(result.statistic, n, a, b)
        free(ratios)
    elif test == BONFERRONI_TEST:
        widen_extremes(source, largest)
        result.statistic = min(largest[0], largest[1])
        result.pvalue = bonferroni_tail(result.statistic, n, a, b)
    else:
        plan_contrasts(&search, n, a, b, test == TWO_SIDED_HC_TEST)
        if search_contrasts(&search, source) == SEARCH_NO_MEMORY:
            return False
        result.statistic = min(search.best[0].value, search.best[1].value)
        result.pvalue = hc_tail(result.statistic, n, test == TWO_SIDED_HC_TEST)
    return True


def test_block(str name, ScoreBlock block):
    """The statistic, p-value and n of a test, or None if the block contradicts its means."""
    cdef KnownTest test = <KnownTest><int>("lr", "bonferroni", "hc", "two-sided hc").index(name)
    cdef Source* source = &block.source
    cdef fastclq_result result
    cdef int culprit = 0
    cdef bint done
    with nogil:
        done = test_source(test, source, &result)
    if not done:
        raise MemoryError
    if find_misfit(source.residuals, source.x.rows.n, source.x.length, source.y.length, &culprit):
        return None
    return result.statistic, result.pvalue, source.x.rows.n
