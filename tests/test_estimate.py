import pickle
from dataclasses import replace

import estimates
import numpy as np
import pandas as pd
import pytest

import fastclq


def view(rng, n, p, lower=0.5, carriers=None):
    theta = np.zeros(p)
    theta[: carriers or p] = 3 / np.sqrt(carriers or p)
    z = np.where(np.arange(n) < lower * n, -1, 1)
    return z[:, None] * theta + rng.standard_normal((n, p)), theta


@pytest.mark.parametrize(
    ("n", "p", "lower"),
    [
        (1000, 20, 0.5),
        (1000, 20, 0.8),
        (1000, 20, 0.95),
        (1000, 1, 0.5),
        (1000, 1, 0.9),
        (250, 1000, 0.5),
    ],
)
def test_the_length_centre_noise_and_proportion_are_unbiased(n, p, lower):
    rng = np.random.default_rng(0)
    found = [fastclq.estimate_mean(7 + 2 * view(rng, n, p, lower)[0]) for _ in range(21)]
    assert np.median([np.linalg.norm(each.theta) for each in found]) == pytest.approx(6, rel=0.04)
    assert np.median([each.noise_sd for each in found]) == pytest.approx(2, rel=0.02)
    assert np.median([each.center.mean() for each in found]) == pytest.approx(7, abs=0.1)
    smaller = np.median([min(each.proportion, 1 - each.proportion) for each in found])
    assert smaller == pytest.approx(1 - lower, abs=0.02)


@pytest.mark.parametrize("p", [1, 20, 150])
@pytest.mark.parametrize("known", [{"center": 0}, {"noise_sd": 1}, {"center": 0, "noise_sd": 1}])
def test_what_is_given_is_kept(p, known):
    x, theta = view(np.random.default_rng(0), 4000, p, 0.8)
    estimate = fastclq.estimate_mean(x, **known)
    assert np.linalg.norm(estimate.theta - theta) < 0.3
    assert estimate.proportion == pytest.approx(0.2, abs=0.02)
    for name, value in known.items():
        assert np.all(getattr(estimate, name) == value)


@pytest.mark.parametrize("shape", [(500, 30), (300, 400), (40, 3000)])
def test_the_direction_is_the_leading_singular_vector(shape):
    x = view(np.random.default_rng(0), *shape)[0]
    x += 3 * np.sign(x.sum(axis=1, keepdims=True)) / np.sqrt(shape[1])
    theta = fastclq.estimate_mean(x).theta
    leading = np.linalg.svd(x - x.mean(axis=0), full_matrices=False)[2][0]
    assert abs(theta @ leading) == pytest.approx(np.linalg.norm(theta), rel=1e-5)


def test_the_sparse_route_finds_a_few_columns_among_many():
    x, theta = view(np.random.default_rng(0), 200, 10_000, carriers=5)
    estimate = fastclq.estimate_mean(x, sparse=True)
    assert np.linalg.norm(estimate.theta - theta) < 0.7
    assert 5 <= np.count_nonzero(estimate.theta) <= 8
    assert np.linalg.norm(fastclq.estimate_mean(x).theta - theta) > 2


def test_estimates_serve_as_known_means_if_the_user_vouches_for_them():
    rng = np.random.default_rng(0)
    x, y = 5 + 3 * view(rng, 2000, 5, 0.7)[0], view(rng, 2000, 2, 0.7)[0]
    means = {"theta": fastclq.estimate_mean(x), "eta": fastclq.estimate_mean(y)}
    means = {name: replace(mean, error=0) for name, mean in means.items()}
    assert fastclq.lr_test(x, y, **means).pvalue > 0.01
    assert fastclq.lr_test(x, np.roll(y, 3, axis=0), **means).pvalue < 1e-6


@pytest.mark.parametrize("design", estimates.SAME_SUBJECTS[:4])
def test_estimates_from_the_tested_subjects_raise_few_false_alarms(design):
    found = estimates.on_the_same_subjects(*design, draws=150, tests=[fastclq.lr_test])
    assert (found <= 0.05).mean() <= 0.1


@pytest.mark.parametrize("design", [(1000, 1, 2, 0.5), (2000, 5, 1, 0.15), (500, 30, 2, 0.5)])
def test_estimates_hold_the_level_as_far_as_they_count_as_exact(design):
    found, limit = estimates.at_the_limit(*design, pilots=100)
    assert limit > 5 and not np.isnan(found).any()
    assert ((found <= 0.05).mean(axis=0) <= 0.08).all()


def pilot_means(n, norm):
    return estimates.estimates(*fastclq.simulate(n, [norm, 0], norm, rng=1)[:2])


@pytest.mark.parametrize("test", estimates.TESTS)
def test_beyond_their_limit_estimates_give_only_the_direction(test):
    means = pilot_means(20_000, 3.0)
    exact = {name: replace(mean, error=0) for name, mean in means.items()}
    x, y, *_ = fastclq.simulate(20_000, [3.0, 0], 3.0, discordant=200, rng=2)
    assert test(x[:200], y[:200], **means) == test(x[:200], y[:200], **exact)
    learned = test(x @ means["theta"].theta, y)
    assert test(x, y, **means).statistic == pytest.approx(learned.statistic, rel=1e-3)
    assert learned.pvalue < 0.01 and learned.statistic != test(x, y, **exact).statistic


def test_a_stream_refuses_to_outgrow_its_estimates_even_once_saved_or_merged():
    means = pilot_means(2000, 2.0)
    x, y, *_ = fastclq.simulate(2000, [2.0, 0], 2.0, rng=2)
    stream = fastclq.Stream(**means)
    stream.update(x[:30], y[:30])
    assert stream.bonferroni_test() == fastclq.bonferroni_test(x[:30], y[:30], **means)
    stream.update(x[30:], y[30:])
    vouched = fastclq.Stream(*(replace(mean, error=0) for mean in means.values()))
    vouched.merge(stream)
    for grown in stream, pickle.loads(pickle.dumps(stream)), vouched:
        for test in grown.lr_test, grown.hc_test, grown.bonferroni_test:
            with pytest.raises(ValueError, match=r"are estimates.* has 2,000.* without means"):
                test()


def test_far_apart_clusters_let_the_likelihood_ratio_take_any_number_of_subjects():
    stream = fastclq.Stream(**pilot_means(5000, 6.0))
    stream.update(*fastclq.simulate(20_000, [6.0, 0], 6.0, discordant=1, rng=2)[:2])
    assert stream.lr_test().pvalue < 1e-3
    with pytest.raises(ValueError, match="are estimates"):
        stream.hc_test()


def test_data_from_the_model_are_not_said_to_contradict_it():
    rng = np.random.default_rng(0)
    for n, p, lower in (30, 5, 0.5), (50, 200, 0.5), (300, 20, 0.1), (3000, 2, 0.5):
        found = [fastclq.estimate_mean(view(rng, n, p, lower)[0]) for _ in range(50)]
        assert all(np.isfinite(each.error) for each in found if each.theta.any())


def assert_refused_for_planning(means):
    for call in (
        lambda: fastclq.power(220, **means, discordant=2),
        lambda: fastclq.power(220, **means, discordant=2, known_means=True),
        lambda: fastclq.min_detectable(220, **means),
        lambda: fastclq.Stream(**means),
    ):
        with pytest.raises(ValueError, match="theta was estimated from data that contradict"):
            call()


def test_a_smooth_factor_is_not_planned_for_as_two_clusters():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 1)) + rng.normal(size=(200, 50))
    assert_refused_for_planning(estimates.estimates(x, x))


def test_the_tumours_are_not_planned_for_as_two_clusters(shared):
    x, y = (pd.read_csv(shared / f"data/tcga_breast/{v}.csv.gz", index_col="id") for v in "xy")
    assert_refused_for_planning(estimates.estimates(x, y))
    assert not estimates.pvalues(x, y, estimates.estimates(x, y))[0] <= 0.001


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        ([[1, 2], [3, np.nan], [0, 1]], {}, "x has NaN in row 1, column 1"),
        ([1, 2], {}, "too few subjects"),
        (np.ones((9, 2)), {}, "x is constant"),
        (np.eye(4), {"center": [0, 0]}, "center has size 2, but x has 4"),
        (np.eye(4), {"noise_sd": 0}, "noise_sd must be positive"),
    ],
)
def test_bad_input_is_named(x, options, message):
    with pytest.raises(ValueError, match=message):
        fastclq.estimate_mean(x, **options)
