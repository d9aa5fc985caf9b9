"""The steps of the search for clusters, against plain NumPy."""

import numpy as np
import pytest
from noise import draw
from threadpoolctl import threadpool_info, threadpool_limits

from fastclq._clustering._pair import PRIOR_POINTS, pair_scores
from fastclq._clustering._parts import cut_into_parts
from fastclq._clustering._strays import without_strays
from fastclq._clustering._ties import runs, smooth_ties
from fastclq._clustering._valley import deepest_valley
from fastclq._clustering.lineup import at_even_steps
from fastclq._data.inputs import as_view
from fastclq._linalg.blas import one_blas_thread
from fastclq._linalg.space import Space


@pytest.mark.parametrize(("n", "size"), [(9, 1), (70, 7), (33, 16)])
def test_a_pairs_scores_leave_each_point_out(n, size):
    rng = np.random.default_rng(0)
    upper, points = np.arange(n) >= n // 3, np.zeros((n, -(-size // 4) * 4))
    x = points[:, :size]
    x += rng.standard_normal((n, size)) @ rng.standard_normal((size, size)) + upper[:, None]

    def fit(kept):
        means = np.array([x[kept & ~upper].mean(axis=0), x[kept & upper].mean(axis=0)])
        residuals = (x - means[1 * upper])[kept]
        return means, residuals.T @ residuals

    ridge, expected = PRIOR_POINTS * fit(np.full(n, True))[1].trace() / n * np.eye(size), []
    for i in range(n):
        means, scatter = fit(np.arange(n) != i)
        weights = np.linalg.solve(scatter + ridge, gap := means[1] - means[0])
        expected.append((x[i] - means.mean(axis=0)) @ weights / np.sqrt(gap @ weights))
    np.testing.assert_allclose(pair_scores(points, size, np.arange(n), n // 3), expected, 1e-7)


@pytest.mark.parametrize("kind", ["Gaussian", "Student t3", "exponential"])
def test_the_valley_is_the_deepest_of_all_windows(kind):
    scores = np.sort(draw(np.random.default_rng(0), 300, 2, kind)[0][:, 0])
    first, last = np.quantile(scores, [0.02, 0.98], method="hazen")
    grid = first + (last - first) / 80 * np.arange(-80, 161)
    below, windows = scores.searchsorted(grid), []
    for width, penalty in (8, 0.7), (12, 0.3), (18, 0), (26, 0):
        root = np.sqrt(below[width:] - below[:-width] + 1)
        for j in range(width, len(root) - width):
            peak = min(root[: j - width + 1].max(), root[j + width :].max())
            windows.append((grid[j + width // 2], np.sqrt(2) * (peak - root[j]) - penalty))
    place, depth = deepest_valley(scores)
    expected = max(windows, key=lambda window: window[1])
    assert (place, depth) == (pytest.approx(expected[0], abs=0.2), pytest.approx(expected[1]))


def test_parts_are_as_tight_as_those_of_k_means():
    from sklearn.cluster import KMeans

    x = np.random.default_rng(0).standard_t(5, (1000, 8))
    codes = cut_into_parts(x, np.zeros(1000, np.intp), 20)
    scatter = sum(x[codes == k].var(axis=0).sum() * (codes == k).sum() for k in range(20))
    assert scatter < 1.05 * KMeans(20, random_state=0).fit(x).inertia_


@pytest.mark.parametrize(("n", "p", "count"), [(500, 150, 5), (30, 900, 5), (900, 400, 39)])
def test_components_that_stand_out_are_those_of_the_svd(n, p, count):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((n, count)) @ rng.standard_normal((count, p))
    x = 1e3 + (x + rng.standard_normal((n, p))) * rng.lognormal(0, 0.3, p)
    centred = x - x.mean(axis=0)
    for found, scale in zip(Space(as_view(x, "x"), 0).scalings, [1, x.std(axis=0)], strict=False):
        expected = np.linalg.svd(centred / scale, compute_uv=False)[:count] ** 2 / n
        np.testing.assert_allclose(found.variances[:count], expected, rtol=1e-3)
        scores = centred @ found.weights.T / np.sqrt(found.variances)
        np.testing.assert_allclose(scores.T @ scores / n, np.eye(len(found.variances)), atol=1e-6)


@pytest.mark.parametrize(("digits", "count"), [(0, 700), (2, 700), (15, 700), (2, 5000)])
def test_even_steps_are_those_of_a_full_sort(digits, count):
    places = np.random.default_rng(0).standard_normal(5000).round(digits)
    rows = at_even_steps(places, count)
    assert len(set(rows)) == count
    ranks = ((np.arange(count) + 0.5) * 5000 / count).astype(int)
    np.testing.assert_array_equal(places[rows], np.sort(places)[ranks])


@pytest.mark.parametrize("n", [9, 25, 400])
def test_strays_lie_beyond_the_others_range_again(n):
    scores = np.random.default_rng(0).standard_cauchy((5, n))
    scores[0] = np.arange(n) == 0
    low, high = np.sort(scores)[:, [min(4, n // 10), ~min(4, n // 10)]].T[..., None]
    reach = np.where(high > low, high - low, np.inf)
    expected = np.flatnonzero(((scores >= low - reach) & (scores <= high + reach)).all(axis=0))
    kept, points = without_strays(scores)
    np.testing.assert_array_equal(kept, expected)
    np.testing.assert_array_equal(points, np.pad(scores.T[kept], [(0, 0), (0, 3)]))


def test_steps_are_spread_evenly_up_to_a_wide_gap():
    column = np.random.default_rng(0).choice([0.0, 1, 2, 10, 11], 200)
    assert smooth_ties(np.arange(200.0)[None], 1, 0) is None
    found = smooth_ties(column[None], 1, 0)
    assert found.spreads == pytest.approx(found.steps.std(axis=1)) and not found.dropouts.any()
    edges = [(-0.5, 0.5), (0.5, 1.5), (1.5, 3), (9, 10.5), (10.5, 11.5)]
    for start, count, (low, high) in zip(*runs(np.sort(column)), edges, strict=True):
        expected = low + (high - low) * (np.arange(count) + 0.5) / count
        spread = np.sort(column + found.steps[0])[start : start + count]
        np.testing.assert_allclose(spread, expected, atol=1e-12)


def test_dropouts_are_drawn_from_a_regression_unless_others_predict_them():
    rng, n = np.random.default_rng(0), 300
    columns = 5 + rng.normal(size=(5, n)) + rng.normal(size=n)
    columns[1, lost := rng.random(n) < 0.2], columns[3, columns[4] < 5] = 0, 0
    kept = columns != 0
    means = columns.sum(axis=1) / kept.sum(axis=1)
    centred = (columns - means[:, None]) * kept
    z = (centred / centred.std(axis=1, keepdims=True))[[0, 2, 3, 4]]
    residuals = centred[1] - np.linalg.solve(z @ z.T + np.eye(4), z @ centred[1]) @ z
    drawn = np.random.default_rng(7).choice(residuals[~lost], lost.sum())
    expected = np.zeros((5, n))
    expected[1, lost] = means[1] - residuals[lost] + drawn
    np.testing.assert_allclose(smooth_ties(columns, 5, 7).dropouts, expected)


def test_blas_gets_its_threads_back_when_the_last_holder_leaves():
    def threads():
        return min(each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas")

    with threadpool_limits(2):
        first, second = one_blas_thread(), one_blas_thread()
        first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
        assert threads() == 1
        second.__exit__(None, None, None)
        assert threads() == 2
