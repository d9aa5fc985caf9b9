"""P-values of HC and Berk-Jones statistics near the 5% level."""

from functools import partial

import numpy as np
from scipy import stats

import fastclq

from .measure import Brief

PVALUES = {
    "hc": partial(fastclq.hc_pvalue, 4.7),
    "hc two-sided": partial(fastclq.hc_pvalue, 6.4, alternative="two-sided"),
    "berk_jones": partial(fastclq.berk_jones_pvalue, 7.0),
}


class Exact(Brief):
    params = (list(PVALUES), [1000, 10_000, 100_000])
    param_names = ("statistic", "n")

    def time_exact(self, statistic, n):
        PVALUES[statistic](n, exact=True)


class Default(Brief):
    params = (list(PVALUES), [1000, 10**7, 10**12])
    param_names = ("statistic", "n")

    def time_standard(self, statistic, n):
        PVALUES[statistic](n)

    def time_variant(self, statistic, n):
        PVALUES[statistic](n, gamma=0.2)


class ManyStatistics(Brief):
    """A million p-values, beside as many from a law that has a closed form."""

    def setup(self):
        self.statistics = np.random.default_rng(0).uniform(1, 8, 10**6)

    def time_hc_pvalue(self):
        fastclq.hc_pvalue(self.statistics, 10**6)

    def time_scipy_chi_square(self):
        stats.chi2.sf(self.statistics, 5)
