"""Simulated views whose noise is not the paper's. The tests draw from here too.

The calibration is fitted on other laws, those of scripts/random_noise.py.
"""

from functools import cache

import numpy as np
from scipy import special, stats

LAWS = {
    "Gaussian": stats.norm(),
    "Student t5": stats.t(5),
    "gamma(4)": stats.gamma(4),
    "gamma(4), facing": stats.gamma(4),  # each long tail points at the other cluster
    "log-normal(0.5)": stats.lognorm(0.5),
    "Student t10": stats.t(10),
    "Student t3": stats.t(3),
    "Laplace": stats.laplace(),
    "exponential": stats.expon(),
    "bounded": stats.uniform(),
    "logistic": stats.logistic(),
    "beta(2, 5)": stats.beta(2, 5),
    "Gumbel": stats.gumbel_r(),
}
GRID = list(LAWS)[:5]
BEYOND = [
    *list(LAWS)[5:],
    "counts",
    "zero-inflated",
    "rounded",
    "1% outliers",
    "correlated",
    "95:5",
    "10% contaminated",
    "1% wild cells",
    "unequal spreads",
    "depth",
    "5% contaminated",
    "negative binomial",
    "multivariate t5",
    "20% missing",
    "batches",
]
# No choice in the method was made with these in view.
UNSEEN = ["Weibull", "unlogged", "ratings", "proportions", "ceiling"]
NORMAL_SCORES = np.linspace(-7, 7, 14 * 2**14 + 1)


def draw(rng, n, length, kind="Gaussian", *, columns=1, copula=0.0, lower=0.5, discordant=0):
    """Views whose means have the norm(s) `length`. The first `discordant` subjects differ."""
    z = np.where(rng.random(n) < (0.95 if kind == "95:5" else lower), -1.0, 1.0)
    sigma = np.where(np.arange(n) < discordant, -z, z)
    first, second = rng.standard_normal((2, n, columns))
    second = copula * first + np.sqrt(1 - copula**2) * second
    a, b = np.broadcast_to(length, 2) / np.sqrt(columns)
    return _view(rng, z[:, None], a, first, kind), _view(rng, sigma[:, None], b, second, kind)


def _view(rng, cluster, mean, normal, kind):
    if kind in ("counts", "zero-inflated"):
        # The root of a Poisson count has a standard deviation of about one half.
        counts = rng.poisson((1.5 + mean * (cluster > 0)) ** 2, normal.shape)
        return counts * (rng.random(normal.shape) > 0.2 * (kind == "zero-inflated"))
    if kind == "negative binomial":
        rate = (3 + 1.5 * mean * (cluster > 0)) ** 2
        return np.sqrt(rng.poisson(rate * rng.gamma(10, 0.1, normal.shape)))
    if kind == "rounded":
        return np.round((cluster * mean + normal) / 1.5)
    if kind == "unlogged":
        return np.exp(0.4 * (cluster * mean + normal))
    if kind == "ratings":
        return np.clip(np.round(4 + 0.8 * (cluster * mean + normal)), 1, 7)
    if kind == "proportions":
        return special.expit(0.7 * (cluster * mean + normal) - 0.5)
    if kind == "ceiling":
        return np.minimum(cluster * mean + normal, mean + 0.5)
    if kind == "20% missing":
        return np.where(rng.random(normal.shape) < 0.2, np.nan, cluster * mean + normal)
    if kind == "Weibull":
        normal = (rng.weibull(1.5, normal.shape) - 0.903) / 0.613
    elif kind == "batches":
        # Three of them, the same in both views, each of which shifts every column its own way.
        normal = 0.9 * normal + rng.normal(0, 0.5, (3, normal.shape[1]))[np.arange(len(normal)) % 3]
    elif kind == "1% outliers":
        normal = normal * np.where(rng.random((len(normal), 1)) < 0.01, 10, 1)
    elif kind == "1% wild cells":
        normal = normal + (rng.random(normal.shape) < 0.01) * rng.uniform(-20, 20, normal.shape)
    elif kind == "10% contaminated":
        normal = normal * np.where(rng.random(normal.shape) < 0.1, 3, 1) / np.sqrt(1.8)
    elif kind == "5% contaminated":
        normal = normal * np.where(rng.random((len(normal), 1)) < 0.05, 4, 1) / np.sqrt(1.75)
    elif kind == "multivariate t5":
        normal = normal * np.sqrt(3 / rng.chisquare(5, (len(normal), 1)))
    elif kind == "unequal spreads":
        normal = normal * (1 + cluster / 2)
    elif kind == "depth":
        # A skewed factor, like sequencing depth, shifts all of a subject's columns together.
        normal = normal + rng.lognormal(0, 0.5, (len(normal), 1))
        mean = mean * (-1) ** np.arange(normal.shape[1])
    elif kind == "correlated":
        # Neighbouring columns correlate by one half; the signal alternates in sign.
        normal = (normal + np.roll(normal, 1, axis=1)) / np.sqrt(2 + 2 * (normal.shape[1] == 1))
        mean = mean * np.where(np.arange(normal.shape[1]) % 4 < 2, 1, -1)
    elif kind in LAWS:
        normal = shaped_noise(normal, kind)
    return cluster * mean + (-cluster * normal if kind.endswith("facing") else normal)


def shaped_noise(normal, kind):
    """Standard normal noise, turned into one of LAWS with the same mean and variance."""
    if kind == "Gaussian":
        return normal
    return _quantiles(kind)[((normal + 7) * 2**14 + 0.5).astype(np.intp)]


@cache
def _quantiles(kind):
    law = LAWS[kind]
    coarse = NORMAL_SCORES[::64]
    return np.interp(NORMAL_SCORES, coarse, law.ppf(special.ndtr(coarse)) - law.mean()) / law.std()
