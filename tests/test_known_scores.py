"""The known-means scores: their null law, and the checks on means and data."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from fastclq import MeanEstimate, _kernels, bonferroni_test, simulate


def run(x, y, theta, eta):
    return bonferroni_test(x, y, theta=theta, eta=eta)


@pytest.mark.parametrize(("a", "b"), [(0.3, 0.3), (1, 2.5), (3, 1.5)])
def test_the_null_law_matches_simulated_contrasts(a, b):
    x, y, _, _ = simulate(50_000, a, b, rng=0)
    contrasts = np.abs(a * x - b * y) - np.abs(a * x + b * y)
    below, above = np.exp(_kernels.contrast_log_tails(contrasts, a, b))
    assert stats.kstest(below, "uniform").pvalue > 1e-3
    np.testing.assert_allclose(below + above, 1, rtol=1e-13)


def test_both_tails_keep_their_accuracy_where_they_underflow():
    # One view is so clear that C- is minus twice the other's score, which is N(20^2, 20^2).
    t = np.array([-4000.0, -2000, -800, -100, 0, 700, 4000])
    below, above = _kernels.contrast_log_tails(t, 20, 500)
    np.testing.assert_allclose(below, special.log_ndtr(t / 40 + 20), rtol=1e-11, atol=1e-307)
    np.testing.assert_allclose(above, special.log_ndtr(-t / 40 - 20), rtol=1e-11)


@pytest.mark.parametrize("length", [0.01, 0.7, 2, 40])
@pytest.mark.parametrize("share", [0.5, 1])
def test_the_models_own_data_are_never_refused(length, share):
    rng = np.random.default_rng(0)
    for n in [1, 2, 5, 30, 1000] * 60 + [1_000_000]:
        x, y = np.where(rng.random(n) < share, length, -length) + rng.standard_normal((2, n))
        assert run(x, y, length, length).n == n


@pytest.mark.parametrize(
    ("n", "spoil", "cause"),
    [
        (100, lambda z, e: 2 * z + 2 * e, "too far"),
        (20_000, lambda z, e: 2 * z + 1.1 * e, "too far"),
        (1000, lambda z, e: 2 * z + e + 1.2, "too far"),
        (2000, lambda z, e: 1.75 * z + e, "not centred"),
        (1000, lambda z, e: 2 * z + e / 2, "too close"),
        (5000, lambda z, e: 2 * z + np.append(e[1:], 14), "outliers"),
        (10, lambda z, e: 1e300 * z, "too far"),
    ],
)
def test_data_that_contradict_the_means_are_refused(n, spoil, cause):
    x, y, z, _ = simulate(n, 2, 2, rng=0)
    with pytest.raises(ValueError, match=f"y contradicts eta: its scores [a-z ]*{cause}"):
        run(x, spoil(z, y - 2 * z), 2, 2)


@pytest.mark.parametrize("n", [200, 1000, 100_000])
def test_noise_a_little_too_wide_in_both_views_is_refused_as_soon_as_is_safe(n):
    # With clusters far apart, the two views' squared residuals add up to a chi-square.
    noise = special.ndtri((np.arange(n) + 0.5) / n)
    noise /= np.sqrt(2 * noise @ noise)
    plausible, rare = (9 + noise * np.sqrt(stats.chi2.isf(p, 2 * n)) for p in (4e-8, 5e-9))
    assert run(plausible, plausible, 9, 9).n == n
    assert run(rare, 9 + noise * np.sqrt(2 * n), 9, 9).n == n
    with pytest.raises(ValueError, match="together with the other view's"):
        run(rare, rare, 9, 9)


@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (-np.inf, "an infinity")])
def test_a_cell_that_is_not_finite_is_located(value, word):
    x, y, _, _ = simulate(300_000, [2, 0], 2)
    x[299_998, 1] = value
    with pytest.raises(ValueError, match=f"x has {word} in row 299998, column 1"):
        run(x, y, [2, 0], 2)
    frame = pd.DataFrame(x[-3:], index=["u", "v", "w"], columns=["g", "h"])
    with pytest.raises(ValueError, match=f"y has {word} for subject 'v', column 'h'"):
        run(y[-3:], frame, 2, [2, 0])


@pytest.mark.parametrize(
    ("theta", "message"),
    [
        (2, "theta has size 1, but x has 2 column"),
        ([0, 0], "theta has norm zero"),
        ([1, np.inf], "theta must be finite, but entry 1 is inf"),
        (np.eye(2), "theta must be a real number or a vector"),
        ("two", "theta must be a real number or a vector"),
        ([1e200, 0], "theta has norm 1e.200"),
        (MeanEstimate(np.ones(2), np.zeros(2), 0.0, 0.5), "theta.noise_sd must be positive"),
        (MeanEstimate(np.ones(2), np.zeros(3), 1.0, 0.5), "theta.center has size 3"),
    ],
)
def test_a_bad_mean_is_named(theta, message):
    x, y, _, _ = simulate(10, [2, 0], 2)
    with pytest.raises(ValueError, match=message):
        run(x, y, theta, 2)


def test_an_estimates_centre_and_noise_level_apply():
    theta, center = np.array([2.0, -1.0]), np.array([100.0, 7.0])
    x, y, _, _ = simulate(500, theta, 2, discordant=3)
    moved = run(5 * x + center, y, MeanEstimate(5 * theta, center, 5.0, 0.5), 2)
    plain = run(x, y, theta, 2)
    assert (moved.statistic, moved.pvalue) == pytest.approx((plain.statistic, plain.pvalue))
