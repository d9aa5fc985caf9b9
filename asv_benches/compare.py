"""Learned clusters on simulated views, beside scikit-learn with the same threads."""

from functools import cache

import numpy as np
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

import fastclq

from .measure import LAYOUTS, Brief, extra_memory


def like_real_data(x):
    """Mixed units, heavy tails and three factors that the columns share."""
    rng, (n, p) = np.random.default_rng(2), x.shape
    factors = rng.standard_t(5, (n, 3)) @ rng.normal(size=(3, p)) / np.sqrt(p)
    return (x + factors + 0.3 * rng.standard_t(4, x.shape)) * rng.lognormal(0, 0.3, p)


FORMS = LAYOUTS | {
    "integers": lambda x: (100 * x).astype(np.int32),
    "missing": lambda x: np.where(np.random.default_rng(0).random(x.shape) < 0.01, np.nan, x),
    "rough": like_real_data,
}

CASES = {  # n, columns, norm of the means, discordant share, form
    "30 x 5": (30, 5, 4, 0, ""),
    "1e3 x 1": (1000, 1, 3, 0.005, ""),
    "1e3 x 20": (1000, 20, 3, 0, ""),
    "1e3 x 20, 5 discordant": (1000, 20, 3, 0.005, ""),
    "1e3 x 20 half discordant": (1000, 20, 3, 0.5, ""),
    "1e3 x 20 far apart": (1000, 20, 40, 0.005, ""),
    "1e3 x 20 rough": (1000, 20, 4, 0.005, "rough"),
    "1e3 x 200": (1000, 200, 4, 0.005, ""),
    "1e3 x 200 rough": (1000, 200, 4, 0.005, "rough"),
    "1e3 x 5e3 pandas": (1000, 5000, 8, 0.005, "pandas"),
    "1e3 x 5e3 rough": (1000, 5000, 8, 0.005, "rough"),
    "1e3 x 5e4 float32": (1000, 50_000, 12, 0.005, "float32"),
    "1e4 x 20": (10**4, 20, 3, 0.005, ""),
    "1e4 x 20 rough": (10**4, 20, 4, 0.005, "rough"),
    "1e4 x 200 rough": (10**4, 200, 4, 0.005, "rough"),
    "1e4 x 2e3": (10**4, 2000, 4, 0.005, ""),
    "1e5 x 50": (10**5, 50, 3, 0.005, ""),
    "1e5 x 50 weak": (10**5, 50, 0.5, 0, ""),
    "1e5 x 50 far apart": (10**5, 50, 40, 0.005, ""),
    "1e5 x 50 half discordant": (10**5, 50, 3, 0.5, ""),
    **{f"1e5 x 50 {form}": (10**5, 50, 3, 0.005, form) for form in list(FORMS)[1:]},
    "1e6 x 10": (10**6, 10, 3, 0.005, ""),
    "1e7 x 1": (10**7, 1, 3, 0.005, ""),
}


@cache
def views(n, p, length, share=0, form=""):
    mean = np.random.default_rng(0).normal(size=p)
    mean *= length / np.linalg.norm(mean)
    x, y, _, _ = fastclq.simulate(n, mean, mean, discordant=int(share * n), rng=1)
    return FORMS[form](x.reshape(n, p)), FORMS[form](y.reshape(n, p))


class Compare(Brief):
    """The peers cluster each view and take the adjusted Rand index. Missing cells become zeros."""

    params = (list(CASES),)
    param_names = ("input",)
    repeat = (3, 9, 0.3)
    warmup_time = 0.4  # scikit-learn's first calls on small input take up to three times as long

    def setup(self, case):
        self.views = views(*CASES[case])

    def agreement(self, model, case):
        whole = map(np.nan_to_num, self.views) if "missing" in case else self.views
        return adjusted_rand_score(*map(model.fit_predict, whole))

    def time_compare(self, case):
        fastclq.compare(*self.views)

    def time_kmeans(self, case):
        self.agreement(KMeans(2, random_state=0), case)

    def time_gaussian_mixture(self, case):
        self.agreement(GaussianMixture(2, random_state=0), case)

    time_gaussian_mixture.params = (
        [case for case in CASES if case.startswith(("1e3 x 20 ", "1e3 x 20,", "1e3 x 200"))]
        + ["1e3 x 20", "1e4 x 200 rough", "1e5 x 50", "1e6 x 10"],
    )

    def time_read(self, case):
        return [np.asarray(view).sum() for view in self.views]

    def track_extra_memory(self, case):
        fastclq.compare(*views(100, 5, 3))  # so that imports are not counted
        return extra_memory(lambda: fastclq.compare(*self.views))

    track_extra_memory.unit = "bytes"


class LearnedTests(Brief):
    """The same work as `compare` up to the fit, so its peers are theirs."""

    params = (["1e3 x 20, 5 discordant", "1e6 x 10"], ["lr_test", "hc_test", "bonferroni_test"])
    param_names = ("input", "test")

    def setup(self, case, test):
        self.views = views(*CASES[case])

    def time_test(self, case, test):
        getattr(fastclq, test)(*self.views)


class EstimateMean(Brief):
    """Beside the faster of PCA's two accurate solvers that do not take a full SVD."""

    inputs = {  # noqa: RUF012
        "1e3 x 2": (1000, 2, 3),
        "1e3 x 20": (1000, 20, 3),
        "1e3 x 200": (1000, 200, 3),
        "1e6 x 10": (10**6, 10, 3),
        "1e5 x 200": (10**5, 200, 3),
        "1e5 x 200 weak": (10**5, 200, 0.3),
        "1e5 x 50 float32": (10**5, 50, 3, 0, "float32"),
        "1e5 x 50 pandas": (10**5, 50, 3, 0, "pandas"),
        "1e4 x 2e3": (10**4, 2000, 3),
        "500 x 2e4": (500, 20_000, 6),
    }
    params = (list(inputs),)
    param_names = ("input",)
    repeat = (3, 9, 0.3)

    def setup(self, case):
        self.x = views(*self.inputs[case])[0]

    def time_estimate_mean(self, case):
        fastclq.estimate_mean(self.x)

    def time_pca(self, case):
        solver = "covariance_eigh" if self.x.shape[1] < 1000 else "arpack"
        PCA(1, svd_solver=solver, random_state=0).fit(self.x)


class Rates:
    """So that a change of speed cannot quietly cost accuracy: 1,000 draws of 1,000 subjects."""

    timeout = 300

    def track_false_alarms(self):
        return fastclq.power(1000, 2, 2, discordant=0, draws=1000, rng=0)

    def track_power(self):
        return fastclq.power(1000, 2, 2, discordant=4, draws=1000, rng=0)
