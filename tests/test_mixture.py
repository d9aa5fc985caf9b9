"""The learned model's kernel and fit, against plain versions."""

import json

import numpy as np
import pytest
from noise import draw
from scipy import optimize, stats

import fastclq
from fastclq._agreement import calibration
from fastclq._agreement.axis import Axis
from fastclq._agreement.features import Features
from fastclq._agreement.mixture import Mixture
from fastclq._clustering.histogram import histogram


def mixture(kind, **options):
    x, y = draw(np.random.default_rng(0), 600, 3, kind, discordant=8, **options)
    return Mixture(*(Axis(view[:, 0] - view.mean()) for view in (x, y)), True, 1)


KINDS = ["Gaussian", "log-normal(0.5)", "1% outliers", "counts"]


@pytest.mark.parametrize("kind", KINDS)
def test_the_gradient_is_the_slope_and_the_fit_is_the_top(kind):
    model = mixture(kind, copula=0.5)
    fit = model.fit(8)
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
    agreeing = np.exp(model.fit(8).laws.log_agreeing).sum()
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
    model = Mixture(*(Axis(v[:, 0] + rng.standard_cauchy(1000)) for v in views), True, 1)
    point = model.fit(8).point
    point += rng.normal(0, 0.3, len(point))
    steps = 1e-6 * np.eye(len(point))
    values = [[model.posterior.evaluate(point + way * s)[0] for s in steps] for way in (1, -1)]
    slope = np.subtract(*values) / 2e-6
    np.testing.assert_allclose(model.posterior.evaluate(point)[1], slope, rtol=1e-3, atol=0.05)


@pytest.mark.parametrize("kind", ["Student t3", "counts", "zero-inflated"])
def test_counts_and_quantiles_interpolate_the_knots(kind):
    counted = histogram(draw(np.random.default_rng(0), 700, 3, kind)[0][:, 0] * 1.0)
    knots, below = counted.knots, counted.below
    for score in [*np.linspace(knots[0] - 1, knots[-1] + 1, 99), *knots]:
        assert counted.count_below(score) == pytest.approx(np.interp(score, knots, below))
    for rank in np.arange(-1, 702, 3.5):
        assert counted.score_at(rank) == pytest.approx(np.interp(rank, below, knots))


def test_the_calibration_was_written_for_todays_features():
    assert json.loads(calibration.TABLE.read_text())["features"][:-1] == list(Features._fields)


def test_the_null_law_is_chi_square_within_its_factor():
    statistics = np.array([0, 0.5, 4, 20, 200])
    ratios = np.exp(calibration._log_tail(statistics)) / stats.chi2.sf(statistics, 1)
    assert (ratios >= 1).all() and (ratios < 1.22).all() and ratios[-1] < 1.01
