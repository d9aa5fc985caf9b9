"""The steps that find a view's split, against plain NumPy."""

import numpy as np
import pytest
from noise import draw

import fastclq
from fastclq._clustering.histogram import WINDOWS, histogram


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


@pytest.mark.parametrize("columns", [20, 120, 600])
def test_a_split_behind_a_nuisance_or_in_small_units_is_found(columns):
    rng = np.random.default_rng(0)
    x, y = draw(rng, 600, 5, "depth", columns=columns, discordant=6)
    small = rng.standard_normal((600, columns))
    small[:, :10] = 0.01 * (small[:, :10] + 5 * np.sign(x @ (-1.0) ** np.arange(columns))[:, None])
    for view in 1.0 * x + 3 * rng.standard_normal((600, 1)), small:
        assert fastclq.compare(view, y).discordant == list(range(6))
