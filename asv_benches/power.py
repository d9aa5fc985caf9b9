"""Planning a study and the paper's rules, each beside its plain NumPy formula."""

from functools import cache, partial

import numpy as np
from scipy import optimize, stats

import fastclq
from fastclq import asymptotic

from .large_data import SIDES, peak_bytes, rand_index

N, NORM, DISCORDANT, DRAWS = 1000, 2.0, 4, 10_000
MEAN = np.full(10, 3 / np.sqrt(10))


def numpy_power():
    rng, rejections = np.random.default_rng(0), 0
    for _ in range(DRAWS):
        x, y = rng.standard_normal((2, N)) + NORM
        y[:DISCORDANT] *= -1
        excess = np.cosh(NORM * (x - y)) / np.cosh(NORM * (x + y)) - 1
        if excess.sum() > 0:
            share = optimize.brentq(lambda e, u: np.sum(u / (1 + e * u)), 0, 0.5, (excess,))
            rejections += 2 * np.log1p(share * excess).sum() > 1.78  # the 5% point of this design
    return rejections / DRAWS


def fastclq_power(workers=None):
    return fastclq.power(
        N, NORM, NORM, discordant=DISCORDANT, known_means=True, draws=DRAWS, workers=workers
    )


class Power:
    number, repeat, rounds, warmup_time = 1, 2, 1, 0

    def time_numpy_loop(self):
        numpy_power()

    def time_power(self):
        fastclq_power()

    def time_power_on_one_thread(self):
        fastclq_power(workers=1)

    def track_difference_in_power(self):
        return fastclq_power() - numpy_power()


def numpy_simulate(n, rng):
    z = rng.choice([-1, 1], n)
    sigma = z.copy()
    sigma[rng.choice(n, DISCORDANT, replace=False)] *= -1
    return [rng.standard_normal((n, MEAN.size)) + np.outer(each, MEAN) for each in (z, sigma)]


class LearnedPower:
    """200 draws of 1,000 x 10 a view. The plain loop clusters each draw, and tests nothing."""

    params, param_names = (SIDES,), ("side",)
    number, repeat, rounds, warmup_time = 1, 2, 1, 0

    def time_power(self, side):
        if side == "fastclq":
            fastclq.power(N, MEAN, MEAN, discordant=DISCORDANT, draws=200)
        else:
            for seed in range(200):
                rand_index(*numpy_simulate(N, np.random.default_rng(seed)))


def numpy_hc(pvalues):
    p, n = np.sort(pvalues), len(pvalues)
    gap = np.maximum(np.arange(1, n + 1) - n * p, n * p - np.arange(n))
    return np.max(gap / np.sqrt(n * p * (1 - p)))


def numpy_sum_test(x, y):
    shift = np.sqrt(2 * MEAN @ MEAN)
    sizes = (np.abs(x @ MEAN + sign * (y @ MEAN)) / shift for sign in (1, -1))
    return min(numpy_hc(stats.norm.sf(t - shift) + stats.norm.sf(t + shift)) for t in sizes)


def numpy_eigen(x):
    values, vectors = np.linalg.eigh(x.T @ x / len(x))
    return np.sqrt(values[-1] - 1) * vectors[:, -1]


def numpy_adaptive_bonferroni(x, y):
    """Each half's extremes, without joining them or finding the threshold."""
    half, contrasts = np.random.default_rng(0).random(len(x)) < 0.5, []
    for part in half, ~half:
        a, b = (view[~part] @ numpy_eigen(view[part]) for view in (x, y))
        contrasts.append(np.abs(a - b) - np.abs(a + b))
    return [(each.max(), each.min()) for each in contrasts]


def numpy_boundary(r, s):
    weaker = r + s - np.sqrt(s * (r + s))
    cases = [
        (weaker > 1 / 2, 1),
        ((3 * s > r) & (weaker <= 1 / 8), 1 / 2 + 2 * weaker),
        ((3 * s <= r) & (5 * r + s <= 1), (1 + 3 * r - s) / 2),
        (2 * (1 - r - s) * weaker > r, 2 * np.sqrt(r * np.maximum(1 - r - s, 0))),
    ]
    return np.select(*zip(*cases, strict=True), 2 * np.sqrt(2 * weaker) - 2 * weaker)


@cache
def formulas(n):
    """Each call, and then its plain version."""
    x, y = numpy_simulate(n, np.random.default_rng(0))
    r, s = np.random.default_rng(0).uniform(0.01, 1, (2, n))
    return {
        "simulate": (
            partial(fastclq.simulate, n, MEAN, MEAN, discordant=DISCORDANT),
            lambda: numpy_simulate(n, np.random.default_rng(0)),
        ),
        "detection_boundary": (
            partial(fastclq.detection_boundary, r, s),
            partial(numpy_boundary, r, s),
        ),
        "sum_test": (
            partial(asymptotic.sum_test, x, y, MEAN, MEAN),
            partial(numpy_sum_test, x, y),
        ),
        "eigen_estimate": (partial(asymptotic.eigen_estimate, x), partial(numpy_eigen, x)),
        "adaptive_bonferroni_test": (
            partial(asymptotic.adaptive_bonferroni_test, x, y),
            partial(numpy_adaptive_bonferroni, x, y),
        ),
    }


class Formulas:
    """n subjects with 10 columns a view, or n points of the boundary."""

    params = (list(formulas(10)), [1000, 100_000], SIDES)
    param_names = ("call", "n", "side")
    repeat, rounds, warmup_time = (3, 10, 0.2), 1, 0.02

    def setup(self, call, n, side):
        self.call = formulas(n)[call][SIDES.index(side)]

    def time_call(self, call, n, side):
        self.call()

    def track_allocated_per_subject(self, call, n, side):
        return peak_bytes(self.call) / n

    track_allocated_per_subject.params = (params[0], [100_000], SIDES)
    track_allocated_per_subject.unit = "bytes"
