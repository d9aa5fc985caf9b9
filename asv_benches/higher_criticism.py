"""Higher criticism and Berk-Jones, p-value included, beside their peers on simulated data."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from asv_runner.benchmarks.mark import skip_for_params
from multitest import MultiTest
from scipy.special import ndtr

import fastclq

HARD_INPUTS = {
    "sorted": np.sort,
    "constant": lambda u: np.full(u.size, 0.3),
    "tied": lambda u: np.ceil(u * 100) / 101,
    "far from null": lambda u: u**20,
    "in one bin": lambda u: u * 1e-9,
    "evenly spaced": lambda u: np.arange(1, u.size + 1) / u.size,
}


class Quick:
    rounds = 1
    repeat = (1, 10, 0.3)
    min_run_count = 1
    warmup_time = 0.05


def numpy_hc(x, y, a, b):
    """The one-sided statistic for both orientations, as one would write it with NumPy and SciPy."""
    n = len(x)
    contrast = np.abs(a * x - b * y) - np.abs(a * x + b * y)
    statistics = []
    for t in contrast, -contrast:
        c, side = np.abs(t) / 2, np.where(t >= 0, 1, -1)
        tail = ndtr(a - c / a) * ndtr(-side * b - c / b) + ndtr(-a - c / a) * ndtr(side * b - c / b)
        p = np.sort(np.where(t >= 0, tail, 1 - tail))
        statistics.append(np.max(np.sqrt(n) * (np.arange(1, n + 1) / n - p) / np.sqrt(p * (1 - p))))
    return min(statistics)


class KnownMeans(Quick):
    params = ([1000, 10**5, 10**6, 10**7], [0, 0.01])
    param_names = ("n", "discordant share")

    def setup(self, n, share):
        self.x, self.y, _, _ = fastclq.simulate(n, 2, 2, discordant=int(share * n), rng=0)

    def time_hc_test(self, n, share):
        fastclq.hc_test(self.x, self.y, theta=2, eta=2)

    def time_hc_test_one_thread(self, n, share):
        fastclq.hc_test(self.x, self.y, theta=2, eta=2, workers=1)

    def time_numpy_formula(self, n, share):
        numpy_hc(self.x, self.y, 2, 2)

    def time_numpy_sort(self, n, share):
        np.sort(self.x)


class Matrices(Quick):
    def setup(self):
        self.mean = np.full(50, 2 / np.sqrt(50))
        self.x, self.y, _, _ = fastclq.simulate(10**6, self.mean, self.mean, rng=0)

    def time_hc_test(self):
        fastclq.hc_test(self.x, self.y, theta=self.mean, eta=self.mean)

    def time_matrix_products(self):
        return self.x @ self.mean, self.y @ self.mean


class Pvalues(Quick):
    params = ([1000, 10**5, 10**7], [0, 0.01])
    param_names = ("n", "share not null")

    def setup(self, n, share):
        z = np.random.default_rng(0).normal(size=n)
        z[: int(share * n)] -= 2
        self.p = ndtr(z)

    def time_higher_criticism(self, n, share):
        fastclq.higher_criticism(self.p)

    def time_multitest_hc(self, n, share):
        MultiTest(self.p).hc_dj2004(gamma=1)

    def time_berk_jones(self, n, share):
        fastclq.berk_jones(self.p)

    def track_multitest_berk_jones(self, n, share):
        start = time.perf_counter()  # timed once, since it takes many seconds
        with np.errstate(divide="ignore"):
            MultiTest(self.p).berkjones(gamma=1)
        return time.perf_counter() - start

    track_multitest_berk_jones.unit = "seconds"


class ManySets(Quick):
    def setup(self):
        self.p = np.random.default_rng(0).random((10_000, 200))

    def time_higher_criticism(self):
        fastclq.higher_criticism(self.p)

    def time_numpy_sort(self):
        np.sort(self.p)


class HardInputs(Quick):
    """Inputs that defeat the bins, beside a sort of the random p-values that they are made from."""

    params = (list(HARD_INPUTS),)
    param_names = ("input",)

    def setup(self, name):
        self.random = np.random.default_rng(0).random(4 * 10**6)
        self.p = HARD_INPUTS[name](self.random)

    def time_higher_criticism(self, name):
        fastclq.higher_criticism(self.p)

    @skip_for_params([("evenly spaced",)])  # it needs the beta law at every rank
    def time_berk_jones(self, name):
        fastclq.berk_jones(self.p)

    def time_numpy_sort(self, name):
        np.sort(self.random)


class Memory(Quick):
    """10 million p-values in one bin, all of which are kept, beside the same input alone."""

    def setup(self):
        self.p = np.full(10**7, 0.3)

    def peakmem_higher_criticism(self):
        fastclq.higher_criticism(self.p)

    def peakmem_input(self):
        fastclq.higher_criticism(self.p[:10])


class CallersThreads(Quick):
    """Twenty calls with `workers=1`, shared among the caller's own threads."""

    params = ([1, 2],)
    param_names = ("threads",)

    def setup(self, threads):
        self.x, self.y, _, _ = fastclq.simulate(10**6, 2, 2, rng=0)

    def time_hc_test(self, threads):
        def call(_):
            return fastclq.hc_test(self.x, self.y, theta=2, eta=2, workers=1)

        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(call, range(20)))
