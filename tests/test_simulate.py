import numpy as np
import pytest
from scipy import stats

from fastclq import MeanEstimate, simulate


@pytest.mark.parametrize("discordant", [0, 1, 37, 200])
def test_exactly_that_many_subjects_are_discordant(discordant):
    data = simulate(200, [1, 2, 3], 2, discordant=discordant, rng=0)
    assert (data.z != data.sigma).sum() == discordant
    assert data.x.shape == (200, 3) and data.y.shape == (200,)


def test_views_are_their_means_plus_independent_standard_noise():
    x, y, z, sigma = simulate(20_000, [1.0, -2.0], [3.0], discordant=5000, rng=1)
    noise = np.hstack([x - np.outer(z, [1, -2]), y - 3 * sigma[:, None]])
    assert stats.kstest(noise.ravel(), "norm").pvalue > 1e-3
    np.testing.assert_allclose(np.cov(noise.T), np.eye(3), atol=0.04)
    assert abs(z.mean()) < 0.03


def test_an_estimate_brings_its_centre_noise_and_proportion():
    mean = MeanEstimate(np.array([4.0, 0.0]), np.array([10.0, -5.0]), 2.0, 0.8)
    x, _, z, _ = simulate(20_000, mean, 1, rng=2)
    np.testing.assert_allclose(x[z == 1].mean(0), [14, -5], atol=0.06)
    np.testing.assert_allclose(x[z == 1].std(0), 2, atol=0.05)
    assert (z == 1).mean() == pytest.approx(0.8, abs=0.01)


def test_several_clusters_lie_at_their_rows_and_movers_go_anywhere_else():
    theta, eta = 5 * np.eye(4), [[0], [7], [7], [-3]]
    x, y, z, sigma = simulate(24_000, theta, eta, discordant=12_000, rng=3)
    noise = np.hstack([x - theta[z], y - np.array(eta)[sigma]])
    assert stats.kstest(noise.ravel(), "norm").pvalue > 1e-3
    assert (z != sigma).sum() == 12_000
    table = np.bincount(4 * z + sigma).reshape(4, 4)
    assert stats.chisquare(table.ravel(), (1000 + 2000 * np.eye(4)).ravel()).pvalue > 1e-3


def test_calls_repeat_unless_the_seed_changes():
    assert np.array_equal(simulate(9, 1, 1).x, simulate(9, 1, 1).x)
    assert not np.array_equal(simulate(9, 1, 1, rng=1).x, simulate(9, 1, 1, rng=2).x)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"n": 0}, "n must be a whole number of at least 1"),
        ({"discordant": 11}, "discordant must be a whole number from 0 to 10"),
        ({"discordant": 0.1}, "discordant must be a whole number"),
        ({"eta": [1, np.nan]}, "eta must be finite"),
        ({"theta": np.eye(3)}, r"both be matrices .* got shapes \(3, 3\) and \(\)"),
        ({"theta": np.eye(3), "eta": np.eye(2)}, "both be matrices with a row for each cluster"),
        ({"theta": np.eye(2), "eta": [[1], [np.inf]]}, r"eta\[1\] must be finite"),
    ],
)
def test_bad_arguments_are_named(change, message):
    with pytest.raises(ValueError, match=message):
        simulate(**{"n": 10, "theta": 1, "eta": 1} | change)
