"""Seeded simulations of the learned tests. studies/error_rates.py is the full version."""

import warnings

import numpy as np
import pytest
from noise import BEYOND, GRID, draw
from rates import assert_at_most

import fastclq


def results(draws, n, length, kind="Gaussian", *, options=None, **design):
    rng = np.random.default_rng(0)
    return [
        fastclq.compare(*draw(rng, n, length, kind, **design), workers=1, **options or {})
        for _ in range(draws)
    ]


def alarms(found):
    return [each.verdict == "differ" for each in found]


def misses(found, share):
    return [not low <= share <= high for low, high in (each.share_interval for each in found)]


@pytest.mark.parametrize("kind", GRID + BEYOND)
def test_false_alarms(kind):
    found = results(130, 200, 2.5, kind) + results(130, 1000, 3, kind, lower=0.7)
    assert_at_most(alarms(found + results(70, 300, 3, kind, copula=0.3, columns=20)), 0.08)


def test_false_alarms_in_large_studies():
    found = [each for kind in GRID + BEYOND for a in (2, 3) for each in results(7, 20_000, a, kind)]
    assert_at_most(alarms(found), 0.08)


@pytest.mark.parametrize(
    ("n", "length", "kind", "columns"),
    [
        (200, 10, "1% outliers", 1),
        (200, 3, "Student t3", 20),
        (1000, 2, "10% contaminated", 1),
        (1000, 3, "unequal spreads", 1),
        (1000, 3, "20% missing", 3),
    ],
)
def test_outliers_wide_clusters_and_gaps_are_not_discordance(n, length, kind, columns):
    assert_at_most(alarms(results(330, n, length, kind, columns=columns)), 0.08)


def test_clear_clusters_get_a_verdict():
    found = [
        each for kind in GRID for p in (1, 20) for each in results(55, 200, 3, kind, columns=p)
    ]
    assert_at_most([each.verdict == "undetermined" for each in found], 0.05)


def test_false_alarms_at_the_tolerance():
    options = {"tolerance": 0.05}
    found = [
        r for kind in GRID for r in results(110, 500, 2.5, kind, discordant=25, options=options)
    ]
    assert_at_most(alarms(found), 0.05)


def test_false_alarms_with_gaussian_noise():
    designs, options = [(50, 1), (50, 200), (400, 20)], {"noise": "gaussian"}
    found = [r for n, p in designs for r in results(180, n, 3, columns=p, options=options)]
    assert_at_most(alarms(found), 0.05)


@pytest.mark.parametrize("test", [fastclq.hc_test, fastclq.bonferroni_test])
def test_the_other_learned_tests_reject_no_more_often(test):
    rng = np.random.default_rng(0)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        for kind in GRID * 8:
            views = draw(rng, 500, 2.5, kind, discordant=3)
            assert not test(*views).pvalue < fastclq.lr_test(*views).pvalue


@pytest.mark.parametrize(
    ("n", "length", "kind", "discordant", "power"),
    [
        (1000, 2, "Gaussian", 4, 0.63),
        (1000, 3, "Gaussian", 1, 0.86),
        (500, 3, "Gaussian", 3, 0.98),
        (1000, 3, "Student t5", 10, 0.9),
        (1000, 3, "gamma(4), facing", 10, 0.9),
        (200, 5, "Gaussian", 1, 0.9),
    ],
)
def test_power(n, length, kind, discordant, power):
    found = results(max(260, round(27 / (1 - power))), n, length, kind, discordant=discordant)
    assert_at_most([each.verdict != "differ" for each in found], 1 - power)


def test_the_interval_covers_and_the_calls_are_right():
    missed, wrong = [], []
    for discordant in 0, 5, 50, 250:
        found = [r for kind in GRID for r in results(28, 500, 3.5, kind, discordant=discordant)]
        missed += misses(found, discordant / 500)
        wrong += [row >= discordant for each in found for row in each.discordant]
        assert all(each.verdict == "differ" for each in found if each.discordant)
    assert_at_most(missed, 0.05)
    assert_at_most(wrong, 0.05)


def test_the_interval_covers_in_a_large_study_that_the_model_misfits():
    missed = []
    for length, kind, count in (3, "1% outliers", 60), (2, "1% outliers", 400), (2, GRID[4], 2000):
        missed += misses(results(45, 20_000, length, kind, discordant=count), count / 20_000)
    assert_at_most(missed, 0.2)


def test_one_cluster_is_undetermined():
    kinds = "Gaussian", "Student t3", "log-normal(0.5)", "bounded"
    found = [
        r for kind in kinds for p in (1, 20) for r in results(70, 200, (0, 6), kind, columns=p)
    ]
    assert_at_most([each.verdict != "undetermined" for each in found], 0.05)


@pytest.mark.parametrize("n", [30, 50])
def test_a_small_flat_cluster_is_undetermined(n):
    found = results(1500, n, (0, 8), "bounded")
    assert_at_most([each.verdict != "undetermined" for each in found], 0.05)


def test_a_crowd_of_poor_samples_is_listed_whole():
    found = results(40, 300, 3, "5% contaminated", columns=20)
    assert np.mean([len(each.atypical) for each in found]) > 26  # of 29 on average


def test_the_zeros_of_one_column_are_no_cluster_in_a_large_study():
    assert not any(alarms(results(2, 50_000, 2, "zero-inflated", columns=20)))


def test_gaps_make_no_second_mode_in_a_large_study():
    assert not any(alarms(results(4, 50_000, 3, "zero-inflated", columns=20)))


def test_a_comb_of_rounded_values_is_no_discordance():
    assert not any(alarms(results(2, 100_000, 1.5, "rounded", columns=20)))
    assert not any(alarms(results(8, 50_000, 2, "rounded", columns=20)))
    assert not any(alarms(results(3, 100_000, 3, "rounded", columns=20)))
    assert_at_most(alarms(results(330, 30_000, 1.5, "rounded")), 0.08)


def test_a_tolerance_never_makes_the_verdict_harsher():
    exact, lenient = (
        results(40, 300, 3, "5% contaminated", options={"tolerance": t}) for t in (0, 1e-6)
    )
    assert all(a.pvalue <= b.pvalue for a, b in zip(exact, lenient, strict=True))


@pytest.mark.parametrize("missing", [False, True])
def test_a_swap_is_not_taken_for_an_outlier_beside_one_column_or_a_missing_cell(missing):
    found = []
    for seed in range(260):
        x, y, z, sigma = fastclq.simulate(1000, 3.0, [6.0] * 4, discordant=1, rng=seed)
        y[z != sigma, 0] *= np.nan if missing else 1
        found.append(fastclq.compare(x, y, workers=1))
    assert_at_most([each.verdict != "differ" for each in found], 0.1)
