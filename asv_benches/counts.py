"""Recognising and normalising simulated raw counts, beside the plain NumPy way."""

from functools import cache

import numpy as np
from scipy import sparse

from fastclq._data.counts import normalized
from fastclq._data.inputs import as_view

from .measure import Brief


@cache
def simulated(kind):
    rng = np.random.default_rng(0)
    if kind == "genotypes":
        return rng.binomial(2, 0.2, (5000, 2000)).astype("i1")
    counts = rng.poisson(rng.lognormal(-2.5, 1.5, 2000) * rng.lognormal(0, 0.5, (5000, 1)))
    return sparse.csr_array(counts) if kind == "sparse counts" else counts


class Normalize(Brief):
    """5,000 x 2,000. Genotypes are only to be told from counts."""

    params = (["counts", "sparse counts", "genotypes"],)
    param_names = ("input",)

    def setup(self, kind):
        self.x = simulated(kind)

    def time_fastclq(self, kind):
        normalized(as_view(self.x, "x"), "auto")

    def time_plain(self, kind):
        depths = self.x.sum(axis=1)
        np.log1p(self.x * (np.median(depths) / depths)[:, None])
