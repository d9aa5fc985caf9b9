# The three tests with known means. Each gathers its evidence from the subjects, and `conclude`
# turns that into a result: for Python's blocks, for C, for simulated draws and for streams alike.
#
# The evidence is a `Ratios` for the likelihood ratio, and otherwise each orientation's statistic.

from libc.math cimport INFINITY
from libc.stdlib cimport calloc, free

import numpy as np

from fastclq.libfastclq cimport fastclq_result

cdef enum KnownTest:
    LR_TEST, BONFERRONI_TEST, HC_TEST, TWO_SIDED_HC_TEST


cdef inline size_t evidence_size(KnownTest test) noexcept nogil:
    return sizeof(Ratios) // sizeof(double) if test == LR_TEST else 2


cdef bint gather(KnownTest test, Source* source, double* evidence) noexcept nogil:
    """Fill zeroed evidence from a source. False if memory ran out."""
    cdef Search search
    if test == LR_TEST:
        add_ratios(source, <Ratios*>evidence, 0, NULL)
    elif test == BONFERRONI_TEST:
        evidence[0] = evidence[1] = -INFINITY
        widen_extremes(source, evidence)
    else:
        plan_contrasts(&search, source.x.rows.n, source.x.length, source.y.length,
                       test == TWO_SIDED_HC_TEST)
        if search_contrasts(&search, source) == SEARCH_NO_MEMORY:
            return False
        evidence[0], evidence[1] = search.best[0].value, search.best[1].value
    return True


cdef fastclq_result conclude(KnownTest test, const double* evidence, double n, double a,
                             double b) noexcept nogil:
    cdef double statistic
    if test == LR_TEST:
        statistic = ratio_statistic(<const Ratios*>evidence)
        return fastclq_result(statistic, ratio_tail(statistic, n, a, b))
    statistic = min(evidence[0], evidence[1])
    if test == BONFERRONI_TEST:
        return fastclq_result(statistic, bonferroni_tail(statistic, n, a, b))
    return fastclq_result(statistic, hc_tail(statistic, n, test == TWO_SIDED_HC_TEST))


cdef bint test_source(KnownTest test, Source* source, fastclq_result* result) noexcept nogil:
    """False if memory ran out. The result means nothing unless the source's residuals fit."""
    cdef double* evidence = <double*>calloc(evidence_size(test), sizeof(double))
    cdef bint done = evidence != NULL and gather(test, source, evidence)
    if done:
        result[0] = conclude(test, evidence, source.x.rows.n, source.x.length, source.y.length)
    free(evidence)
    return done


cdef KnownTest test_named(str name) except *:
    return <KnownTest><int>("lr", "bonferroni", "hc", "two-sided hc").index(name)


def block_evidence(str name, ScoreBlock block):
    """Data that are not finite are left for the block's residuals to reveal."""
    cdef KnownTest test = test_named(name)
    evidence = np.zeros(evidence_size(test))
    cdef double* out = doubles_of(evidence)
    with nogil:
        if not gather(test, &block.source, out):
            raise MemoryError
    return evidence


def conclusion(str name, evidence, double n, double a, double b):
    """The statistic and the p-value."""
    cdef fastclq_result result = conclude(test_named(name), doubles_of(evidence), n, a, b)
    return result.statistic, result.pvalue


def pvalues_of_draws(const double[:, :, ::1] draws, double a, double b, str name):
    """A test's p-value for each pair of 1-D views draws[i, 0] and draws[i, 1]."""
    cdef KnownTest test = test_named(name)
    pvalues = np.empty(draws.shape[0])
    cdef double[::1] out = pvalues
    cdef Py_ssize_t i, n = draws.shape[2]
    cdef Source source
    cdef fastclq_result result
    source.checking = False
    with nogil:
        for i in range(draws.shape[0]):
            source.x = Projection(Rows(&draws[i, 0, 0], n, 1, 1, 1, False), &a, 0, a)
            source.y = Projection(Rows(&draws[i, 1, 0], n, 1, 1, 1, False), &b, 0, b)
            if not test_source(test, &source, &result):
                raise MemoryError
            out[i] = result.pvalue
    return pvalues
