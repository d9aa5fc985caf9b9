"""Seeded simulations of the learned tests, small enough for every run.

studies/error_rates.py is the full version. Limits here allow for the few draws: a rate fails when
it is above its bound with 99.9% confidence.
"""

import warnings

import numpy as np
import pytest
from noise import BEYOND, GRID, UNSEEN, draw
from scipy import stats

import fastclq


def results(draws, n, length, kind="Gaussian", *, options=None, **design):
    rng = np.random.default_rng(0)
    return [
        fastclq.compare(*draw(rng, n, length, kind, **design), **options or {})
        for _ in range(draws)
    ]


def assert_at_most(events, bound):
    assert len(events) >= 10
    assert stats.binom.sf(sum(events) - 1, len(events), bound) > 1e-3


def alarms(found):
    return [each.verdict == "differ" for each in found if each.verdict != "undetermined"]


@pytest.mark.parametrize("kind", GRID)
def test_false_alarms_on_the_noise_grid(kind):
    found = results(80, 200, 2, kind) + results(60, 1000, 3, kind, lower=0.8)
    found += results(40, 200, 3, kind, copula=0.5, columns=20) + results(12, 30_000, 2, kind)
    assert_at_most(alarms(found), 0.05)
    assert_at_most([each.verdict == "undetermined" for each in found[80:]], 0.05)


@pytest.mark.parametrize("kind", BEYOND + UNSEEN)
def test_false_alarms_on_other_noise(kind):
    columns = 20 if kind == "zero-inflated" else 1
    found = results(30, 1000, 4, kind, columns=columns)
    assert_at_most(alarms(found + results(6, 30_000, 4, kind, columns=columns)), 0.08)


@pytest.mark.parametrize(
    ("length", "kind", "columns"),
    [(10, "1% outliers", 1), (5, "1% outliers", 20), (3, "Student t3", 20)],
)
def test_an_outlier_that_lands_in_the_other_cluster_is_seldom_an_alarm(length, kind, columns):
    assert_at_most(alarms(results(400, 200, length, kind, columns=columns)), 0.06)


@pytest.mark.parametrize(
    ("length", "kind", "columns"),
    [(2, "10% contaminated", 1), (2, "1% wild cells", 20), (3, "unequal spreads", 1)],
)
def test_a_shoulder_or_a_wide_cluster_is_not_discordance(length, kind, columns):
    assert_at_most(alarms(results(250, 1000, length, kind, columns=columns)), 0.06)


@pytest.mark.parametrize(
    ("draws", "n", "length", "kind", "share"),
    [(100, 500, 2.5, "gamma(4)", 0.05), (16, 30_000, 1.5, "log-normal(0.5)", 0.1)],
)
def test_false_alarms_at_the_tolerance(draws, n, length, kind, share):
    found = results(draws, n, length, kind, discordant=int(share * n), options={"tolerance": share})
    assert_at_most(alarms(found), 0.05)


@pytest.mark.parametrize(
    ("length", "kind", "share"),
    [(3, "1% outliers", 0.003), (2, "1% outliers", 0.02), (1.5, "log-normal(0.5)", 0.1)],
)
def test_the_interval_covers_in_a_large_study_that_the_model_misfits(length, kind, share):
    found = results(12, 30_000, length, kind, discordant=int(share * 30_000))
    intervals = [each.share_interval for each in found]
    assert_at_most([not low <= share <= high for low, high in intervals], 0.05)


@pytest.mark.parametrize(("n", "columns"), [(50, 1), (50, 200), (400, 20)])
def test_false_alarms_with_gaussian_noise(n, columns):
    assert_at_most(alarms(results(80, n, 3, columns=columns, options={"noise": "gaussian"})), 0.05)


@pytest.mark.parametrize("test", [fastclq.hc_test, fastclq.bonferroni_test])
def test_false_alarms_of_the_other_learned_tests(test):
    rng = np.random.default_rng(0)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        pvalues = [test(*draw(rng, 500, 2.5, kind)).pvalue for kind in GRID * 30]
    assert_at_most([p <= 0.05 for p in pvalues if not np.isnan(p)], 0.05)


@pytest.mark.parametrize(
    ("n", "length", "kind", "discordant", "power"),
    [
        (1000, 2, "Gaussian", 4, 0.59),
        (1000, 3, "Gaussian", 1, 0.8),
        (1000, 3, "Student t5", 10, 0.9),
        (200, 5, "Gaussian", 1, 0.85),
    ],
)
def test_power(n, length, kind, discordant, power):
    found = results(80, n, length, kind, discordant=discordant)
    assert_at_most([each.verdict != "differ" for each in found], 1 - power)


@pytest.mark.parametrize("discordant", [0, 5, 50, 250])
def test_the_interval_covers_and_the_calls_are_right(discordant):
    found = [each for kind in GRID for each in results(12, 500, 3.5, kind, discordant=discordant)]
    intervals = [each.share_interval for each in found]
    assert_at_most([not low <= discordant / 500 <= high for low, high in intervals], 0.05)
    assert all(each.verdict == "differ" for each in found if each.discordant)
    if 0 < discordant < 250:
        assert_at_most([row >= discordant for each in found for row in each.discordant], 0.1)


@pytest.mark.parametrize("kind", ["Gaussian", "Student t3", "log-normal(0.5)"])
def test_one_cluster_is_undetermined(kind):
    found = results(50, 200, (0, 6), kind) + results(50, 200, (0, 6), kind, columns=20)
    assert_at_most([each.verdict != "undetermined" for each in found], 0.03)


def test_dropouts_in_a_lone_column_are_not_swaps():
    found = results(40, 200, 4, "zero-inflated") + results(3, 30_000, 5, "zero-inflated")
    assert_at_most([each.verdict == "differ" for each in found], 0.05)


def test_a_comb_of_rounded_values_is_no_discordance():
    assert not any(alarms(results(2, 100_000, 1.5, "rounded", columns=20)))
    assert not any(alarms(results(3, 100_000, 3, "rounded", columns=20)))
    assert not any(alarms(results(6, 30_000, 1.5, "rounded")))


def test_outliers_in_a_large_study_are_no_discordance():
    assert_at_most(alarms(results(80, 30_000, 3, "1% outliers")), 0.05)
    assert_at_most(alarms(results(25, 20_000, 5, "1% wild cells", columns=20)), 0.05)


def test_a_tolerance_never_makes_the_verdict_harsher():
    exact, lenient = (
        results(40, 300, 3, "5% contaminated", options={"tolerance": t}) for t in (0, 1e-6)
    )
    assert all(a.pvalue <= b.pvalue for a, b in zip(exact, lenient, strict=True))


@pytest.mark.parametrize("missing", [False, True])
def test_a_swap_is_not_taken_for_an_outlier_beside_one_column_or_a_missing_cell(missing):
    found = []
    for seed in range(60):
        x, y, z, sigma = fastclq.simulate(1000, 3.0, [6.0] * 4, discordant=1, rng=seed)
        y[z != sigma, 0] *= np.nan if missing else 1
        found.append(fastclq.compare(x, y))
    assert_at_most([each.verdict != "differ" for each in found], 0.1)
