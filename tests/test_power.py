import numpy as np
import pytest

import fastclq
from fastclq import _kernels, min_detectable, power, simulate

TESTS = {"lr": fastclq.lr_test, "hc": fastclq.hc_test, "bonferroni": fastclq.bonferroni_test}


@pytest.mark.parametrize("test", TESTS)
def test_simulated_pvalues_are_those_of_the_public_tests(test):
    draws = np.array([simulate(300, 2, 1.5, discordant=k, rng=k)[:2] for k in (0, 3, 9, 295)])
    expected = [TESTS[test](x, y, theta=2, eta=1.5).pvalue for x, y in draws]
    np.testing.assert_allclose(_kernels.pvalues_of_draws(draws, 2, 1.5, test), expected, rtol=1e-12)


@pytest.mark.parametrize(("test", "expected"), [("lr", 0.93), ("hc", 0.88), ("bonferroni", 0.81)])
def test_power_with_known_means_is_that_of_exactly_calibrated_tests(test, expected):
    options = {"test": test, "known_means": True, "draws": 4000}
    assert power(1000, [0, 3], 1.5, discordant=8, **options) == pytest.approx(expected, abs=0.03)
    assert power(200, 1, 1, discordant=0, alpha=0.1, **options) == pytest.approx(0.1, abs=0.02)


def test_the_default_is_how_often_compare_says_differ():
    mean, draws = [2.0, 1.5], 150
    data = (simulate(200, mean, mean, discordant=2, rng=seed) for seed in range(draws))
    expected = np.mean([fastclq.compare(x, y).verdict == "differ" for x, y, _, _ in data])
    assert 0.2 < expected < 0.9
    assert power(200, mean, mean, discordant=2, draws=draws) == pytest.approx(expected, abs=0.15)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("test", TESTS)
def test_undetermined_draws_are_quiet_misses(test):
    assert power(200, 0.05, 4, discordant=100, test=test, draws=10) <= 0.2
    assert power(200, 4, 4, discordant=1, test=test, draws=20) >= 0.7


def test_matrices_of_means_are_simulated_as_they_are():
    means = [[-4.0], [4.0]]
    assert power(200, means, means, discordant=4, draws=10) >= 0.9
    with pytest.raises(ValueError, match="theta must be a real number or a vector"):
        power(200, means, means, discordant=4, known_means=True)


def test_only_the_seed_changes_the_answer():
    def run(**options):
        return power(500, 1.5, 1.5, discordant=5, known_means=True, draws=3001, **options)

    assert run(workers=1) == run(workers=3) == run() != run(rng=5)


@pytest.mark.parametrize(("length", "target"), [(5, 0.8), (2, 0.9), (1, 0.5), (0.5, 0.9)])
def test_min_detectable_is_where_power_reaches_the_target(length, target):
    design, options = (300, length, length), {"known_means": True, "draws": 500}
    fewest = min_detectable(*design, power=target, **options)
    assert power(*design, discordant=fewest - 1, **options) < target
    assert power(*design, discordant=fewest, **options) >= target


@pytest.mark.parametrize(
    ("function", "change", "message"),
    [
        (power, {"discordant": 51}, "discordant must be a whole number from 0 to 50"),
        (power, {"discordant": 1, "alpha": 5}, "alpha must be between 0 and 1"),
        (power, {"discordant": 1, "test": "max"}, "test must be 'lr'"),
        (power, {"discordant": 1, "draws": 0}, "draws must be a whole number of at least 1"),
        (min_detectable, {"power": 80}, r"power must lie in \(alpha, 1\)"),
        (min_detectable, {"draws": 100}, "out of reach: with half of the 50 subjects"),
    ],
)
def test_bad_arguments_are_named(function, change, message):
    with pytest.raises(ValueError, match=message):
        function(50, 0.3, 0.3, known_means=True, **change)
