"""The steps that find a view's split, against plain NumPy."""

import numpy as np
import pytest
from noise import draw

import fastclq
from fastclq._clustering.histogram import WINDOWS, histogram
from fastclq._clustering.search import leading_split
from fastclq._data.inputs import as_view
from fastclq._linalg.ridge import RIDGES, regress
from fastclq._linalg.space import Space


def space_of(matrix, supervised=False):
    return Space(as_view(matrix, "x"), 0, supervised=supervised)


@pytest.fixture(params=["Gaussian", "Student t3", "counts", "zero-inflated"])
def counted(request):
    return histogram(draw(np.random.default_rng(0), 700, 3, request.param)[0][:, 0] * 1.0)


def test_counts_and_quantiles_interpolate_the_knots(counted):
    knots, below = counted.knots, counted.below
    for score in [*np.linspace(knots[0] - 1, knots[-1] + 1, 99), *knots]:
        assert counted.count_below(score) == pytest.approx(np.interp(score, knots, below))
    for rank in np.arange(-1, 702, 3.5):
        assert counted.score_at(rank) == pytest.approx(np.interp(rank, below, knots))


def test_the_valley_is_the_deepest_of_all_windows(counted):
    first, last = counted.span()
    grid = first + (last - first) / 80 * np.arange(-80, 161)
    below, depths = np.interp(grid, counted.knots, counted.below), [0.0]
    for half, handicap in WINDOWS.items():
        width = 2 * half
        root = np.sqrt(below[width:] - below[:-width] + 1)
        for j in range(width, len(root) - width):
            peak = min(root[: j - width + 1].max(), root[j + width :].max())
            depths.append(np.sqrt(2) * (peak - root[j]) - handicap)
    assert counted.deepest_window(first, last, WINDOWS)[1] == pytest.approx(max(depths))


@pytest.mark.parametrize("shape", [(1000, 20), (500, 120), (200, 1500)])
def test_round_noise_stops_at_the_first_component(shape):
    x = draw(np.random.default_rng(0), shape[0], 4, columns=shape[1])[0]
    _, values, vectors = np.linalg.svd(x - x.mean(axis=0), full_matrices=False)
    lone = space_of(x).lone_component
    assert lone.variances == pytest.approx([values[0] ** 2 / len(x)], rel=1e-4)
    assert abs(lone.weights[0] @ vectors[0]) == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("columns", [20, 120, 600])
def test_a_split_behind_a_nuisance_or_in_small_units_is_not_cut_short(columns):
    rng = np.random.default_rng(0)
    x, y = draw(rng, 600, 5, "depth", columns=columns, discordant=6)
    small = rng.standard_normal((600, columns))
    small[:, :10] = 0.01 * (small[:, :10] + 5 * np.sign(x @ (-1.0) ** np.arange(columns))[:, None])
    for view in 1.0 * x + 3 * rng.standard_normal((600, 1)), small:
        assert space_of(view).lone_component is None
        assert fastclq.compare(view, y).discordant == list(range(6))


def test_ridge_scores_leave_each_subject_out():
    x = draw(np.random.default_rng(0), 60, 2)[0]
    x = np.c_[x, np.random.default_rng(1).standard_normal((60, 8))]
    target = np.sign(x[:, 0]) - np.sign(x[:, 0]).mean()
    found, x = regress(space_of(x, supervised=True), target).scores, x - x.mean(axis=0)
    errors = []
    for z in x, x / x.std(axis=0):
        for ridge in RIDGES[:, 0] * np.median(np.linalg.eigvalsh(z.T @ z)):
            fits = (
                np.linalg.solve(
                    z.T @ z - np.outer(row, row) + ridge * np.eye(9), z.T @ target - row * own
                )
                for row, own in zip(z, target, strict=True)
            )
            errors.append(abs((z * np.array(list(fits))).sum(axis=1) - found).max())
    assert min(errors) < 1e-9


def test_a_faint_rare_cluster_is_not_lost_to_the_short_cut():
    for seed in range(30):
        x = np.random.default_rng(seed).standard_normal((1000, 300))
        x[:30] += 7 / np.sqrt(300)
        quick, thorough = space_of(x), space_of(x, supervised=True)
        assert leading_split(quick).split >= leading_split(thorough).split
