# Known-means p-values of many simulated data sets in one call, for power.

from libc.math cimport INFINITY
from libc.string cimport memset

import numpy as np


def pvalues_of_draws(const double[:, :, ::1] draws, double a, double b, str test):
    """The p-values of "lr", "hc" or "bonferroni" for the 1-D views draws[i, 0] and draws[i, 1]."""
    pvalues = np.empty(draws.shape[0])
    cdef double[::1] out = pvalues
    cdef Py_ssize_t i, n = draws.shape[2]
    cdef bint lr = test == "lr", hc = test == "hc"
    cdef Source source
    cdef Ratios ratios
    cdef Search search
    cdef Keys keys
    cdef Outcome outcome = SEARCH_DONE
    cdef double[2] largest
    source.checking = False
    with nogil:
        for i in range(draws.shape[0]):
            source.x = Projection(Rows(&draws[i, 0, 0], n, 1, 1, 1, False), &a, 0, a)
            source.y = Projection(Rows(&draws[i, 1, 0], n, 1, 1, 1, False), &b, 0, b)
            if lr:
                memset(&ratios, 0, sizeof(ratios))
                add_ratios(&source, &ratios)
                out[i] = ratio_tail(ratio_statistic(&ratios), n, a, b)
            elif hc:
                keys = contrast_keys(&source)
                plan_contrasts(&search, n, a, b, False)
                outcome = run_search(&search, &keys)
                if outcome != SEARCH_DONE:
                    break
                out[i] = hc_tail(min(search.best[0].value, search.best[1].value), n, False)
            else:
                largest[0] = largest[1] = -INFINITY
                widen_extremes(&source, largest)
                out[i] = bonferroni_tail(min(largest[0], largest[1]), n, a, b)
    raise_for(outcome)
    return pvalues
