"""compare and estimate_mean on simulated views, beside scikit-learn with the same threads."""

import tracemalloc

import numpy as np
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

import fastclq


def views(n, p, discordant=0, length=3):
    mean = np.random.default_rng(0).normal(size=p)
    mean *= length / np.linalg.norm(mean)
    return fastclq.simulate(n, mean, mean, discordant=discordant, rng=1)[:2]


def agreement(model, x, y):
    return adjusted_rand_score(model.fit_predict(x), model.fit_predict(y))


class Timed:
    rounds, repeat, warmup_time, timeout = 1, (3, 15, 2.0), 0.2, 300


class Compare(Timed):
    params = ([(1000, 20), (100_000, 50), (1_000_000, 10)], [0, 0.005])
    param_names = ("shape", "discordant share")

    def setup(self, shape, share):
        self.x, self.y = views(*shape, discordant=int(share * shape[0]))

    def time_compare(self, shape, share):
        fastclq.compare(self.x, self.y)

    def time_gaussian_mixture(self, shape, share):
        agreement(GaussianMixture(2, random_state=0), self.x, self.y)

    def time_kmeans(self, shape, share):
        agreement(KMeans(2, random_state=0), self.x, self.y)

    def track_allocated_over_input(self, shape, share):
        fastclq.compare(self.x[:100], self.y[:100])  # so that imports are not counted
        tracemalloc.start()
        fastclq.compare(self.x, self.y)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak / (self.x.nbytes + self.y.nbytes)

    track_allocated_over_input.unit = "ratio"


LAYOUTS = {
    "float64": lambda x: x,
    "float32": lambda x: x.astype(np.float32),
    "Fortran": np.asfortranarray,
    "strided": lambda x: np.repeat(x, 2, axis=1)[:, ::2],
    "integers": lambda x: (100 * x).astype(np.int32),
    "1% missing": lambda x: np.where(np.random.default_rng(0).random(x.shape) < 0.01, np.nan, x),
}


class Layouts(Timed):
    """Views of 100,000 x 50. KMeans gets zeros for the missing cells."""

    params = (list(LAYOUTS),)
    param_names = ("layout",)

    def setup(self, layout):
        self.x, self.y = map(LAYOUTS[layout], views(100_000, 50))

    def time_compare(self, layout):
        fastclq.compare(self.x, self.y)

    def time_kmeans(self, layout):
        x, y = (np.nan_to_num(v) if layout == "1% missing" else v for v in (self.x, self.y))
        agreement(KMeans(2, random_state=0), x, y)


class EstimateMean(Timed):
    """Beside the faster of PCA's two accurate solvers that do not take a full SVD."""

    params = ([(1_000_000, 10), (100_000, 200), (10_000, 2000), (500, 20_000)],)
    param_names = ("shape",)

    def setup(self, shape):
        self.x = views(*shape, length=3 if shape[0] > shape[1] else 6)[0]

    def time_estimate_mean(self, shape):
        fastclq.estimate_mean(self.x)

    def time_pca(self, shape):
        solver = "covariance_eigh" if shape[1] < 1000 else "arpack"
        PCA(1, svd_solver=solver, random_state=0).fit(self.x)


class Rates:
    """So that a change of speed cannot quietly cost accuracy: 500 draws of 1,000 subjects."""

    timeout = 300

    def track_false_alarms(self):
        return fastclq.power(1000, 2, 2, discordant=0, draws=500, rng=0)

    def track_power(self):
        return fastclq.power(1000, 2, 2, discordant=4, draws=500, rng=0)
