"""Raw counts are recognised and normalised, and other whole numbers are not. Simulated, but for
the last test."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from fastclq._data.counts import normalized
from fastclq._data.inputs import as_view

N = 400
GROUP = np.arange(N) % 2


def run(x, normalize="auto"):
    view, sentence = normalized(as_view(x, "x"), normalize)
    return view.few_rows(slice(None)), sentence


def counts(rng, rates, depth_sd=0.5, dispersion=0.1, n=N):
    spread = rng.gamma(1 / dispersion, dispersion, (n, rates.shape[-1]))
    return rng.poisson(rates * spread * rng.lognormal(0, depth_sd, (n, 1)))


def expected_counts(rng):
    x = counts(rng, rng.lognormal(3, 2, 500))
    return np.round(x * np.where(rng.random(500) < 0.4, rng.uniform(0.5, 1, x.shape), 1), 2)


def panel(rng):
    rates = np.tile(rng.lognormal(2.5, 1, 10), (N, 1))
    rates[GROUP == 1, :2] *= 12
    rates[GROUP == 0, 2:4] *= 12
    return counts(rng, rates)


def clinic(rng):
    means = [55, 170, 80, 130, 80, 72, 100, 200, 250, 4200, 30, 150]
    variation = [0.25, 0.06, 0.2, 0.13, 0.13, 0.15, 0.3, 0.2, 0.3, 0.2, 0.7, 0.6]
    return np.rint(means * rng.lognormal(0, variation, (N, 12)))


def with_incomes(rng, x, columns):
    return np.c_[x, np.rint(rng.lognormal(10, 1, (N, columns)))]


COUNTS = {
    "bulk": lambda rng: counts(rng, rng.lognormal(4, 2, 2000), 0.2, 0.03, n=12),
    "single cells": lambda rng: counts(rng, rng.lognormal(-3, 1.8, 2000)),
    "antibodies": panel,
    "taxa": lambda rng: counts(rng, rng.lognormal(2, 2, 40), 0.7, 3),
    "expected counts": expected_counts,
}
OTHERS = {
    "binary items": lambda rng: rng.random((N, 200)) < 0.2,
    "genotypes": lambda rng: rng.binomial(2, rng.uniform(0.01, 0.5, 500), (N, 500)),
    "ratings": lambda rng: np.minimum(rng.geometric(0.4, (N, 30)) - 1, 10),
    "symptoms and incomes": lambda rng: with_incomes(rng, rng.geometric(0.5, (N, 150)) // 3, 2),
    "ratings and incomes": lambda rng: with_incomes(rng, rng.binomial(4, 0.7, (N, 50)), 12),
    "dark pixels": lambda rng: np.minimum(rng.exponential(50, (N, 256)), 255).astype("u1"),
    "even pixels": lambda rng: rng.binomial(255, rng.beta(2, 2, (N, 256))),
    "few columns": lambda rng: panel(rng)[:, :4],
    "clinic": clinic,
    "logs": lambda rng: np.log1p(panel(rng)),
    "per million": lambda rng: (x := COUNTS["single cells"](rng)) * 1e6 / x.sum(axis=1)[:, None],
    "one decimal": lambda rng: rng.lognormal(2, 1.5, (N, 300)).round(1),
    "differences": lambda rng: panel(rng) - panel(rng),
}


@pytest.mark.parametrize("kind", COUNTS)
def test_counts_are_scaled_to_the_median_depth_and_logged(kind):
    for seed in range(5):
        x = COUNTS[kind](np.random.default_rng(seed))
        found, sentence = run(x)
        depths = x.sum(axis=1, keepdims=True)
        assert sentence.startswith("x holds raw counts") and f"{np.median(depths):,.0f}" in sentence
        np.testing.assert_allclose(found, np.log1p(x / depths * np.median(depths)), atol=2e-6)


@pytest.mark.parametrize("kind", OTHERS)
def test_other_numbers_are_left_alone(kind):
    for seed in range(5):
        view = as_view(OTHERS[kind](np.random.default_rng(seed)), "x")
        found, sentence = normalized(view, "auto")
        assert found is view and sentence == ""


@pytest.mark.parametrize("kind", ["antibodies", "expected counts"])
@pytest.mark.parametrize("odd", [0.0, np.nan, -1.0, 0.37, np.inf])
def test_the_place_of_an_odd_row_changes_nothing(kind, odd):
    x = COUNTS[kind](np.random.default_rng(0)).astype(float)
    x[0] = odd
    (first, said), (last, sentence) = run(x), run(x[::-1])
    assert said == sentence and bool(said) == (odd == 0 or np.isnan(odd))
    np.testing.assert_allclose(first, last[::-1], rtol=1e-6)
    np.testing.assert_array_equal(first[0], x[0])


def test_a_missing_cell_does_not_shrink_the_depth():
    x = counts(np.random.default_rng(0), np.array([3000, *[200] * 9]), 0.5, 0.001).astype(float)
    whole = run(x, True)[0]
    x[::9, 0] = np.nan
    gapped = run(x, True)[0]
    assert np.isnan(gapped[::9, 0]).all()
    assert np.nanmax(abs(gapped - whole)) < 0.3


def separation(x):
    """Of the groups, along the difference of their means, in standard deviations."""
    scores = x @ (x[GROUP == 1].mean(axis=0) - x[GROUP == 0].mean(axis=0))
    parts = scores[GROUP == 1], scores[GROUP == 0]
    return (parts[0].mean() - parts[1].mean()) / np.sqrt((parts[0].var() + parts[1].var()) / 2)


def test_a_split_in_the_totals_of_a_few_columns_is_kept():
    x = np.random.default_rng(0).poisson(np.where(GROUP, 9, 2)[:, None], (N, 20))
    found, sentence = run(x)
    assert "not scaled" in sentence and separation(found) > 10 > 4 > separation(run(x, True)[0])


def test_batches_of_sequencing_at_two_depths_are_not_a_split():
    rng = np.random.default_rng(0)
    x = counts(rng, rng.lognormal(5, 1, 200) * np.where(GROUP, 5, 1)[:, None], 0.1)
    assert separation(x) > 6 > 2 > separation(run(x)[0])


def test_markers_stand_out_once_depth_is_gone():
    x = panel(np.random.default_rng(0))
    assert separation(run(x)[0]) > 10 > 5 > separation(x)


def test_the_option_forces_or_forbids_it():
    rng = np.random.default_rng(0)
    x, few = panel(rng), rng.gamma(2, size=(N, 3))
    assert run(x, False)[1] == "" and (run(x, False)[0] == x).all()
    np.testing.assert_allclose(np.expm1(run(few, True)[0]).sum(1), np.median(few.sum(1)), 1e-5)
    for bad in -few, few[:, 0], 0 * few, few * np.inf:
        with pytest.raises(ValueError, match=r"normalize=True needs counts .* which x does not"):
            run(bad, True)
    for bad in "yes", None, 1:
        with pytest.raises(ValueError, match="normalize must be 'auto', True or False"):
            run(x, bad)


def test_sparse_and_mapped_counts_take_little_memory(tmp_path):
    x = np.tile(COUNTS["single cells"](np.random.default_rng(0)).astype("i4"), (40, 1))
    np.save(tmp_path / "x.npy", x + (np.arange(len(x)) // N)[:, None] * (x > 10))
    for container in sparse.csr_array(np.load(tmp_path / "x.npy")), tmp_path / "x.npy":
        view = as_view(container, "x", workers=1)
        tracemalloc.start()
        sentence = normalized(view, "auto")[1]
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert sentence and peak < x.nbytes / 2


def test_only_the_real_counts_are_normalised(shared):
    for file in sorted(shared.glob("data/*/[xyz].csv.gz")):
        x = pd.read_csv(file, index_col="id")
        found, sentence = run(x)
        assert bool(sentence) == file.parent.name.endswith("_counts")
        if sentence:  # the column that varies most is then one that tells the sexes apart
            sex = pd.read_csv(file.parent / "labels.csv")["sex"].factorize()[0]
            assert abs(np.corrcoef(found[:, found.var(axis=0).argmax()], sex)[0, 1]) > 0.9
