"""The three tests with known means on simulated data, beside their formulas and one read."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
from asv_runner.benchmarks.mark import SkipNotImplemented

import fastclq

from . import formulas
from .measure import LAYOUTS, Brief, extra_memory

TESTS = ["lr_test", "hc_test", "bonferroni_test"]

FORMS = LAYOUTS | {"integers": lambda x: np.rint(100 * x).astype("i2")}

CASES = {  # n, columns, norm of the means, discordant share, layout
    "30": (30, 1, 2, 0, ""),
    "1e3": (1000, 1, 2, 0, ""),
    "1e3 pandas": (1000, 1, 2, 0, "pandas"),
    "1e5": (10**5, 1, 2, 0, ""),
    "1e5 weak": (10**5, 1, 0.3, 0, ""),
    "1e5 far apart": (10**5, 1, 40, 0, ""),
    "1e5 half discordant": (10**5, 1, 2, 0.5, ""),
    "1e5 float32": (10**5, 1, 2, 0.01, "float32"),
    "1e5 strided": (10**5, 1, 2, 0.01, "strided"),
    "1e6": (10**6, 1, 2, 0.01, ""),
    "1e7": (10**7, 1, 2, 0, ""),
    "1e3 x 20": (1000, 20, 2, 0.01, ""),
    "1e5 x 2": (10**5, 2, 2, 0, ""),
    "1e5 x 50 integers": (10**5, 50, 2, 0, "integers"),
    "1e5 x 50 strided": (10**5, 50, 2, 0, "strided"),
    "1e5 x 50 pandas": (10**5, 50, 2, 0, "pandas"),
    "1e6 x 50": (10**6, 50, 2, 0.01, ""),
    "2e3 x 5e3 Fortran": (2000, 5000, 2, 0, "Fortran"),
    "1e3 x 5e4 float32": (1000, 50_000, 2, 0, "float32"),
}


@cache
def simulated(n, p, norm, share, layout):
    """Both views, their mean as fastclq takes it, and the weights that give their scores."""
    x, y, _, _ = fastclq.simulate(n, norm, norm, discordant=int(share * n), rng=0)
    mean = norm
    if p > 1:  # The other columns repeat their noise, as drawing it all would take far longer.
        mean, noise = norm * np.eye(1, p)[0], np.random.default_rng(1).normal(size=(10, p))
        x, y, *firsts = np.tile(noise, (n // 10, 1)), np.tile(noise, (n // 10, 1)), x, y
        x[:, 0], y[:, 0] = firsts
    x, y = FORMS[layout](x), FORMS[layout](y)
    if layout == "integers":
        return x, y, fastclq.MeanEstimate(100 * mean, np.zeros(p), 100.0, 0.5), mean / 100
    return x, y, mean, mean


class Tests(Brief):
    params = (list(CASES), TESTS)
    param_names = ("input", "test")

    def setup(self, case, test):
        self.x, self.y, self.mean, self.weights = simulated(*CASES[case])

    def time_fastclq(self, case, test):
        getattr(fastclq, test)(self.x, self.y, theta=self.mean, eta=self.mean)

    def time_formula(self, case, test):
        getattr(formulas, test)(self.x, self.y, self.weights, self.weights)


class Floor(Brief):
    """One read of both views, and for scores a sort of one."""

    params = (list(CASES),)
    param_names = ("input",)

    def setup(self, case):
        x, y, _, self.weights = simulated(*CASES[case])
        self.views = np.asarray(x), np.asarray(y)

    def time_read(self, case):
        return [view.sum() if view.ndim == 1 else view @ self.weights for view in self.views]

    def time_sort(self, case):
        if self.views[0].ndim > 1:
            raise SkipNotImplemented
        np.sort(self.views[0])


class Memory:
    params = (["1e7", "1e6 x 50"], TESTS)
    param_names = ("input", "test")
    unit = "bytes"

    def track_extra(self, case, test):
        x, y, mean, _ = simulated(*CASES[case])
        return extra_memory(lambda: getattr(fastclq, test)(x, y, theta=mean, eta=mean))


@cache
def many_scores():
    return np.random.default_rng(0).standard_normal((2, 10**8), "f4") + 2


class HundredMillion(Brief):
    """Scores in float32."""

    params = ([*TESTS, "read"],)
    param_names = ("call",)

    def setup(self, call):
        self.x, self.y = many_scores()

    def time_call(self, call):
        if call == "read":
            return self.x.sum() + self.y.sum()
        return getattr(fastclq, call)(self.x, self.y, theta=2, eta=2)


class CallersThreads(Brief):
    """Twenty calls with `workers=1`, shared among the caller's own threads."""

    params = ([1, 2],)
    param_names = ("threads",)

    def setup(self, threads):
        self.x, self.y, _, _ = simulated(*CASES["1e6"])

    def time_hc_test(self, threads):
        def call(_):
            return fastclq.hc_test(self.x, self.y, theta=2, eta=2, workers=1)

        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(call, range(20)))
