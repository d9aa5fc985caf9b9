"""Higher criticism and Berk-Jones of simulated p-values, beside peers that give no p-value."""

from functools import cache

import numpy as np
from asv_runner.benchmarks.mark import SkipNotImplemented
from multitest import MultiTest
from scipy.special import ndtr, ndtri

import fastclq

from . import formulas
from .measure import Brief, extra_memory

KINDS = {
    "null": lambda u: u,
    "1% not null": lambda u: ndtr(ndtri(u) - 2 * (np.arange(u.size) % 100 == 0)),
    "float32": lambda u: u.astype("f4"),
    "sorted": np.sort,
    "constant": lambda u: np.full(u.size, 0.3),
    "tied": lambda u: np.ceil(u * 100) / 101,
    "far from null": lambda u: u**20,
    "in one bin": lambda u: u * 1e-9,
    "(i - 1/2) / n": lambda u: (np.arange(u.size) + 0.5) / u.size,
    "i / n": lambda u: np.arange(1, u.size + 1) / u.size,
}

CASES = {
    "30": (30, "null"),
    "1e3": (1000, "null"),
    **{f"1e5 {kind}": (10**5, kind) for kind in KINDS},
    "1e7": (10**7, "null"),
    "1e7 1% not null": (10**7, "1% not null"),
    "2e4 sets of 30": ((20_000, 30), "null"),
    "3e3 sets of 200": ((3000, 200), "null"),
    "500 sets of 1e3": ((500, 1000), "null"),
}

VARIANTS = {
    "two-sided": {"alternative": "two-sided"},
    "ranks": {"ranks": (1, 10)},
    "gamma": {"gamma": 0.2},
    "min_pvalue": {"gamma": 0.5, "min_pvalue": 1e-3},
    "denominator": {"denominator": "rank"},
    "two-sided gamma": {"alternative": "two-sided", "gamma": 0.5},
}

CORRELATIONS = {
    "autoregressive": lambda n: 0.5 ** abs(np.arange(n)[:, None] - np.arange(n)),
    "equal": lambda n: 0.3 + 0.7 * np.eye(n),
    "blocks": lambda n: 0.7 * np.kron(np.eye(n // 10), np.ones((10, 10))) + 0.3 * np.eye(n),
}


@cache
def simulated(shape, kind):
    return KINDS[kind](np.random.default_rng(0).random(shape))


class Pvalues(Brief):
    params = (list(CASES), ["higher_criticism", "berk_jones"])
    param_names = ("input", "function")

    def setup(self, case, function):
        self.p = simulated(*CASES[case])

    def time_fastclq(self, case, function):
        getattr(fastclq, function)(self.p)

    def time_formula(self, case, function):
        if self.p.size > 10**6 and function == "berk_jones":  # a minute
            raise SkipNotImplemented
        getattr(formulas, function)(self.p)

    def time_multitest(self, case, function):
        if self.p.ndim > 1 or (case, function) == ("1e7", "berk_jones"):  # a minute
            raise SkipNotImplemented
        peer = MultiTest(self.p)
        with np.errstate(divide="ignore", invalid="ignore"):
            (peer.berkjones if function == "berk_jones" else peer.hc_dj2004)(gamma=1)


class Floor(Brief):
    params = (["1e3", "1e5 null", "1e7", "2e4 sets of 30", "3e3 sets of 200"],)
    param_names = ("input",)

    def setup(self, case):
        self.p = simulated(*CASES[case])

    def time_read(self, case):
        self.p.sum()

    def time_sort(self, case):
        np.sort(self.p)


class Variants(Brief):
    """Nothing is kept between calls, so a first call at any n takes as long as these."""

    params = (["1e3", "1e5 null", "3e3 sets of 200"], list(VARIANTS))
    param_names = ("input", "variant")

    def setup(self, case, variant):
        self.p = simulated(*CASES[case])

    def time_higher_criticism(self, case, variant):
        fastclq.higher_criticism(self.p, **VARIANTS[variant])

    def time_multitest(self, case, variant):
        """Its nearest statistic, with no p-value."""
        if self.p.ndim > 1:
            raise SkipNotImplemented
        peer, options = MultiTest(self.p), VARIANTS[variant]
        (peer.hc_dj2008 if "denominator" in options else peer.hc_dj2004)(options.get("gamma", 1))


class Correlated(Brief):
    """The peer is plain simulation, with the draws that give a like error at a p-value of 0.05."""

    params = (["higher_criticism", "berk_jones"], list(CORRELATIONS), [60, 300])
    param_names = ("function", "correlation", "n")

    def setup(self, function, correlation, n):
        self.function, self.matrix = getattr(fastclq, function), CORRELATIONS[correlation](n)
        self.sets = self.draw(10_000)
        order = np.argsort(self.function(self.sets).statistic)
        self.at_5_percent, self.strongest = self.sets[order[9500]], self.sets[order[-1]]

    def draw(self, sets):
        root = np.linalg.cholesky(self.matrix).T
        return 2 * ndtr(-abs(np.random.default_rng(0).normal(size=(sets, len(root))) @ root))

    def time_one_set_at_5_percent(self, *_):
        self.function(self.at_5_percent, correlation=self.matrix)

    def time_one_set_near_1e_4(self, *_):
        self.function(self.strongest, correlation=self.matrix)

    def time_10_000_sets(self, function, correlation, n):
        if n > 60:
            raise SkipNotImplemented
        self.function(self.sets, correlation=self.matrix)

    def time_plain_simulation(self, *_):
        self.function(self.draw(30_000))


class Memory:
    """Ten million p-values. If they are constant, all of them are kept."""

    params = (["null", "constant"],)
    param_names = ("input",)
    unit = "bytes"

    def track_extra(self, kind):
        p = simulated(10**7, kind)
        return extra_memory(lambda: fastclq.higher_criticism(p))
