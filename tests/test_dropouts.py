"""Zeros and fills are read as missing where they are dropouts, and nowhere else. Simulated."""

import numpy as np
import pytest
from scipy import sparse

import fastclq
from fastclq._clustering.dropouts import with_dropouts_missing
from fastclq._data.inputs import as_view


def counts(rng, n, p, clusters=None):
    clusters = rng.integers(2, size=n) if clusters is None else clusters
    return rng.poisson(np.where((clusters[:, None] + np.arange(p) // 6) % 2, 30, 6)) * 1.0


def with_losses(rng, x):
    return x * (rng.random(x.shape) > 0.2)


def overdispersed(rng, n, p):
    rates = rng.lognormal(1, 1, (3, p))[rng.integers(3, size=n)] * rng.lognormal(0, 0.5, (n, 1))
    return rng.poisson(rates * rng.gamma(1, 1, (n, p)))


def below_a_limit(rng, n, p):
    x = np.exp(rng.choice([-1, 1], (n, 1)) + rng.standard_normal((n, p)))
    return x * (x > 0.3)


def markers_of_a_third_cluster(rng, n, p):
    x = counts(rng, n, p + 1)
    x[: n // 4, :2], x[: n // 4, 2:] = 0, rng.poisson(30, (n // 4, p - 1))
    return x


def failed_samples(rng, n, p):
    return counts(rng, n, p) * (np.arange(n) % 10 > 0)[:, None]


def measured(rng, n, p):
    return 10 + 2 * rng.choice([-1, 1], (n, 1), p=[0.6, 0.4]) + rng.standard_normal((n, p))


TRUE_ZEROS = {
    "noise": lambda rng, n, p: rng.poisson(1.5, (n, p)),
    "genotypes": lambda rng, n, p: rng.binomial(2, rng.uniform(0.1, 0.9, (3, p))[np.arange(n) % 3]),
    "binary items": lambda rng, n, p: rng.random((n, p)) < rng.choice([0.2, 0.9], (n, 1)),
    "overdispersed": overdispersed,
    "below a limit": below_a_limit,
    "markers": markers_of_a_third_cluster,
    "failed samples": failed_samples,
    "rounded": lambda rng, n, p: measured(rng, n, p).round(1),
    "clipped": lambda rng, n, p: measured(rng, n, p).clip(7, 13),
}


@pytest.mark.parametrize("kind", TRUE_ZEROS)
def test_true_zeros_stay(kind):
    rng = np.random.default_rng(0)
    for n in 60, 400, 3000:
        for p in 2, 3, 8, 60:
            assert not with_dropouts_missing(as_view(1.0 * TRUE_ZEROS[kind](rng, n, p), "x"))[1]


@pytest.mark.parametrize("p", [2, 5, 12, 60])
@pytest.mark.parametrize("factor", [1, -1e-30])
def test_dropouts_become_missing_cells(p, factor):
    rng = np.random.default_rng(0)
    x = factor * with_losses(rng, counts(rng, 400, p))
    view, sentence = with_dropouts_missing(as_view(x, "x"))
    np.testing.assert_array_equal(view.matrix, np.where(x == 0, np.nan, x))
    assert f"In {p} columns of x" in sentence and not np.isnan(x).any()


FILLS = {"mean": np.mean, "median": np.median, "sentinel": lambda x, axis: -5.0}


@pytest.mark.parametrize("fill", FILLS)
@pytest.mark.parametrize("p", [2, 5, 60])
def test_values_that_were_filled_in_become_missing_cells(fill, p):
    rng = np.random.default_rng(0)
    x, lost = measured(rng, 5000, p), rng.random((5000, p)) < 0.05
    view, sentence = with_dropouts_missing(as_view(np.where(lost, FILLS[fill](x, axis=0), x), "x"))
    np.testing.assert_array_equal(view.matrix, np.where(lost, np.nan, x))
    assert "a value that is repeated" in sentence


def test_a_true_heap_inside_the_scale_stays():
    """Small changes are recorded as none, and go with small changes in the other columns."""
    rng = np.random.default_rng(0)
    x = np.arange(2000)[:, None] % 3 * [1.0, 1, 1] + rng.standard_normal((2000, 3))
    assert not with_dropouts_missing(as_view(x * (abs(x) > 0.5), "x"))[1]


def untreated(rng, z):
    return np.c_[z * rng.normal(5, 2.5, len(z)), rng.standard_normal((len(z), 2))]


def middle_cluster(rng, z):
    level = (np.arange(len(z)) % 4 - 1).clip(max=1)[:, None]
    x = 4 * level + rng.standard_normal((len(z), 5))
    return np.where((level == 0) & (rng.random(x.shape) < 0.6), 0, x - 1)


def usual_hours(rng, z):
    x = np.c_[np.where(np.arange(len(z)) % 9 < 5, 35, 45), 0 * z, 0 * z] + rng.standard_normal(
        (len(z), 3)
    )
    x[::7, 0] = 40
    return x


@pytest.mark.parametrize("kind", [untreated, middle_cluster, usual_hours])
def test_a_heap_that_the_other_columns_cannot_replace_stays(kind):
    x = kind(np.random.default_rng(0), np.arange(400) % 2)
    assert not with_dropouts_missing(as_view(x, "x"))[1]


def test_the_very_median_is_a_fill_even_in_the_only_telling_column():
    rng = np.random.default_rng(0)
    x = np.c_[measured(rng, 400, 1), rng.standard_normal(400)]
    x[:40, 0] = np.median(x[40:, 0])
    assert "In 1 column of x" in with_dropouts_missing(as_view(x, "x"))[1]


def test_fills_are_found_below_the_complete_rows():
    rng = np.random.default_rng(0)
    x = measured(rng, 6000, 4)
    x[3000:] = np.where(rng.random((3000, 4)) < 0.2, np.median(x, axis=0), x[3000:])
    assert "In 4 columns" in with_dropouts_missing(as_view(x, "x"))[1]


@pytest.mark.parametrize("p", [4, 12])  # the wider is normalised too
@pytest.mark.parametrize("container", ["array", "sparse", "mapped", "Dask"])
def test_a_swap_is_named_among_dropouts(container, p, tmp_path):
    rng, clusters = np.random.default_rng(0), np.arange(600) % 2
    whole = counts(rng, 600, p, clusters)
    x, y = with_losses(rng, whole), 8.0 * clusters[:, None] + rng.standard_normal((600, 3))
    x[:4] = whole[[1, 0, 3, 2]]
    np.save(tmp_path / "x.npy", x.astype(np.int32))
    given = {"sparse": sparse.csr_array(x), "mapped": tmp_path / "x.npy"}.get(container, x)
    if container == "Dask":
        given = pytest.importorskip("dask.array").from_array(x, chunks=(250, p))
    result = fastclq.compare(given, y)
    assert result.discordant == [0, 1, 2, 3] and len(result.atypical) < 20
    assert any("zeros were read as missing" in note for note in result.notes)
    assert result.pvalue == pytest.approx(fastclq.compare(x, y).pvalue, rel=1e-3)
