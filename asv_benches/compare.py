"""Learned clusters on simulated and real views, beside scikit-learn with the same threads."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist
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
        return agreement(model, whole)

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


def agreement(model, views):
    return adjusted_rand_score(*map(model.fit_predict, views))


@cache
def rough_views(n, p, count):
    """The nearest clusters lie 10 apart before the noise is made rough."""
    means = np.random.default_rng(0).normal(size=(2, count, p))
    means *= 10 / np.array([pdist(each).min() for each in means])[:, None, None]
    x, y, _, _ = fastclq.simulate(n, *means, discordant=n // 1000, rng=1)
    return like_real_data(x), like_real_data(y)


class RoughClusters(Brief):
    """The peers are told the number of clusters, and `compare` is not, except in `time_two`."""

    inputs = {  # noqa: RUF012
        "1e3 x 20, 5 clusters": (1000, 20, 5),
        "1e4 x 200, 2 clusters": (10**4, 200, 2),
        "1e4 x 30, 40 clusters": (10**4, 30, 40),
        "1e5 x 50, 2 clusters": (10**5, 50, 2),
        "1e5 x 50, 8 clusters": (10**5, 50, 8),
        "1e6 x 20, 6 clusters": (10**6, 20, 6),
    }
    params = (list(inputs),)
    param_names = ("input",)
    repeat = (3, 9, 0.3)

    def setup(self, case):
        self.views, self.count = rough_views(*self.inputs[case]), self.inputs[case][2]

    def time_compare(self, case):
        fastclq.compare(*self.views)

    def time_two(self, case):
        fastclq.compare(*self.views, n_clusters=2)

    time_two.params = ([case for case in inputs if case.endswith(" 2 clusters")],)

    def time_kmeans(self, case):
        agreement(KMeans(self.count, random_state=0), self.views)

    def time_gaussian_mixture(self, case):
        agreement(GaussianMixture(self.count, random_state=0), self.views)

    time_gaussian_mixture.repeat = 1
    time_gaussian_mixture.warmup_time = 0


class ManyLabels(Brief):
    """A hundred labelled groups, as in a cell atlas."""

    def setup(self):
        means = 2 * np.random.default_rng(0).normal(size=(2, 100, 30))
        x, y, self.labels, _ = fastclq.simulate(30_000, *means, rng=1)
        self.views = like_real_data(x), like_real_data(y)

    def time_compare(self):
        fastclq.compare(*self.views, labels=self.labels)

    def track_extra_memory(self):
        return extra_memory(self.time_compare)

    track_extra_memory.unit = "bytes"


@cache
def real_views(name):
    folder = Path(__file__).resolve().parents[2] / "shared" / "data" / name
    if not folder.is_dir():
        raise NotImplementedError  # asv skips the benchmark
    x, y = (pd.read_csv(folder / f"{view}.csv.gz", index_col="id") for view in "xy")
    x, y = x.align(y, join="inner", axis=0)
    return (x, y), [view.fillna(view.mean()).to_numpy() for view in (x, y)]


class RealSets(Brief):
    """The peers get arrays, with each column's mean in its missing cells."""

    narrow = (
        "nutrimouse", "nci60", "penguins", "tcga_breast", "tcga_breast_protein",
        "mouse_tissues_sex", "pbmc_leiden", "pbmc_citeseq", "mfeat_digits",
    )  # fmt: skip
    params = ([*narrow, "tcga_breast_three", "hapmap_counts", "pickrell_counts"],)
    param_names = ("data",)
    repeat = (3, 9, 0.3)
    warmup_time = 0.2

    def setup(self, name):
        self.views, self.filled = real_views(name)

    def time_compare(self, name):
        fastclq.compare(*self.views)

    def time_gaussian_mixture_by_bic(self, name):
        def best(x):
            fits = (GaussianMixture(count, random_state=0).fit(x) for count in range(1, 11))
            return min(fits, key=lambda fit: fit.bic(x)).predict(x)

        adjusted_rand_score(*map(best, self.filled))

    time_gaussian_mixture_by_bic.params = (list(narrow),)
    time_gaussian_mixture_by_bic.repeat = 1
    time_gaussian_mixture_by_bic.warmup_time = 0

    def time_two(self, name):
        fastclq.compare(*self.views, n_clusters=2)

    def time_kmeans_two_ten_starts(self, name):
        agreement(KMeans(2, n_init=10, random_state=0), self.filled)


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
