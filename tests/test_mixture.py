"""The learned model's kernel and fit, against plain versions."""

import numpy as np
import pytest
from noise import draw
from scipy import optimize, stats

import fastclq
from fastclq._agreement.mixture import Mixture
from fastclq._clustering.histogram import histogram


def mixture(kind, **options):
    x, y = draw(np.random.default_rng(0), 600, 3, kind, discordant=8, **options)
    return Mixture(histogram(x[:, 0] * 1.0), histogram(y[:, 0] * 1.0), True, kind != "Gaussian", 1)


KINDS = ["Gaussian", "log-normal(0.5)", "1% outliers", "counts"]


@pytest.mark.parametrize("kind", KINDS)
def test_the_gradient_is_the_slope_and_the_fit_is_the_top(kind):
    model = mixture(kind, copula=0.5)
    fit = model.fit()
    point = fit.point + np.random.default_rng(1).normal(0, 0.01, len(fit.point))
    slope = optimize.approx_fprime(point, lambda p: model.posterior.evaluate(p)[0], 1e-7)
    np.testing.assert_allclose(model.posterior.evaluate(point)[1], slope, rtol=1e-3, atol=0.05)
    polished = optimize.minimize(
        lambda p: tuple(-part for part in model.posterior.evaluate(p)), fit.point, jac=True
    )
    assert -polished.fun < fit.value + 0.02


@pytest.mark.parametrize("kind", KINDS)
def test_the_cells_probabilities_sum_to_one(kind):
    model = mixture(kind, copula=0.5)
    agreeing = np.exp(model.fit().laws.log_agreeing).sum()
    assert agreeing == pytest.approx(1, abs=0.002)


def test_the_gaussian_statistic_is_the_plain_profile_likelihood_ratio():
    x, y, _, _ = fastclq.simulate(800, 2.0, 2.5, discordant=16, rng=3)

    def loss(p, share):
        fx, fy = (stats.norm.pdf(v, [[p[k]], [p[k + 1]]], p[k + 2]) for v, k in ((x, 0), (y, 3)))
        agree = p[6] * fx[0] * fy[0] + (1 - p[6]) * fx[1] * fy[1]
        return -np.log((1 - share) * agree + share * (fx[0] * fy[1] + fx[1] * fy[0]) / 2).sum()

    start = [-2, 2, 1, -2.5, 2.5, 1, 0.5]
    bounds = [(-9, 9), (-9, 9), (0.5, 2)] * 2 + [(0.1, 0.9)]
    null = optimize.minimize(loss, start, args=(0,), bounds=bounds)
    free = optimize.minimize(lambda p: loss(p, p[7]), [*start, 0.02], bounds=[*bounds, (0, 0.5)])
    statistic = fastclq.lr_test(x, y, noise="gaussian").statistic
    assert statistic == pytest.approx(2 * (null.fun - free.fun), rel=0.06)
    assert fastclq.compare(x, y, noise="gaussian").share == pytest.approx(free.x[7], rel=0.06)


@pytest.mark.parametrize("seed", range(8))
def test_the_gradient_is_the_slope_among_very_far_outliers(seed):
    rng = np.random.default_rng(seed)
    views = draw(rng, 1000, 3, discordant=100)
    model = Mixture(*(histogram(v[:, 0] + rng.standard_cauchy(1000)) for v in views), True, True, 1)
    point = model.fit().point
    point += rng.normal(0, 0.3, len(point))
    steps = 1e-6 * np.eye(len(point))
    values = [[model.posterior.evaluate(point + way * s)[0] for s in steps] for way in (1, -1)]
    slope = np.subtract(*values) / 2e-6
    np.testing.assert_allclose(model.posterior.evaluate(point)[1], slope, rtol=1e-3, atol=0.05)
