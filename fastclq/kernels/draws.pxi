# Known-means p-values of many simulated data sets in one call, for power.

import numpy as np

from fastclq.libfastclq cimport fastclq_result


def pvalues_of_draws(const double[:, :, ::1] draws, double a, double b, str name):
    """The p-values of "lr", "bonferroni" or "hc" for the 1-D views draws[i, 0] and draws[i, 1]."""
    cdef KnownTest test = <KnownTest><int>("lr", "bonferroni", "hc").index(name)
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
