import numpy as np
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


def test_estimates_serve_as_known_means():
    rng = np.random.default_rng(0)
    x, y = 5 + 3 * view(rng, 2000, 5, 0.7)[0], view(rng, 2000, 2, 0.7)[0]
    means = {"theta": fastclq.estimate_mean(x), "eta": fastclq.estimate_mean(y)}
    assert fastclq.lr_test(x, y, **means).pvalue > 0.01
    assert fastclq.lr_test(x, np.roll(y, 3, axis=0), **means).pvalue < 1e-6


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
