"""Placing subjects among known clusters. All data are simulated, unless a test takes `shared`."""

from itertools import combinations

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from fastclq._clustering._laws import column_laws
from fastclq._clustering._remoteness import remoteness, ways_to_others
from fastclq._clustering.atypical import Typical
from fastclq._clustering.labelled import exact_clusters, given_clusters, labelled_clusters
from fastclq._clustering.sample import Features, Sample
from fastclq._clustering.scores import one_cluster, score_clusters
from fastclq._data.counts import normalized
from fastclq._data.inputs import as_view
from fastclq._linalg._markers import Markers
from fastclq._linalg._ridge import LEAST_ERROR, RIDGES
from fastclq._linalg.discriminant import discriminants, lent_share
from fastclq._linalg.pooled import choose_ridge, grouped
from fastclq._linalg.space import Space


def draw(seed, n, p, count=2, apart=8.0):
    """Unit Gaussian noise, about centres that are each `apart` from the others."""
    rng = np.random.default_rng(seed)
    codes = (np.arange(n) % count).astype(np.int16)
    centers = np.linalg.qr(rng.normal(size=(p, count)))[0].T * apart / np.sqrt(2)
    return centers[codes] + rng.normal(size=(n, p)), codes


def space_of(x, workers=1):
    return Space(as_view(x, "x", workers), 0)


def score(x, codes, workers=1):
    codes = np.asarray(codes, np.int16)
    return score_clusters(space_of(x, workers), codes, list(range(codes.max() + 1)))


def labelled(x, codes, entry=labelled_clusters):
    codes = np.asarray(codes, np.int16)
    return entry(as_view(x, "x"), 0, codes, list(range(codes.max() + 1)))


def signed(clustering):
    return clustering.distances[0] * (1 - 2 * clustering.codes)


def flagged(clustering):
    return sorted(int(row) for rows in clustering.atypical.values() for row in rows)


@pytest.mark.parametrize(("n", "p", "count"), [(40, 9, 2), (24, 60, 3), (90, 5, 3)])
def test_discriminants_equal_refits_without_each_row(n, p, count):
    x, codes = draw(0, n, p, count, 3)
    x = x @ (np.eye(p) + np.random.default_rng(1).normal(size=(p, p)) / 2)
    sizes, ridge = np.bincount(codes), choose_ridge(grouped(x, codes, count))
    z, lent = x * ridge.scale, 1 if count == 2 else lent_share(n, p)

    def weights(i, j, kept):
        groups = [z[kept & (codes == k)] for k in range(count)]
        scatter = ridge.penalty * np.eye(p)
        for k, group in enumerate(groups):
            scatter += (1 if k in (i, j) else lent) * len(group) * np.cov(group.T, bias=True)
        gap = groups[i].mean(0) - groups[j].mean(0)
        solved = np.linalg.solve(scatter, gap)
        return solved / (1 / sizes[i] + 1 / sizes[j] + gap @ solved)

    fits = discriminants(grouped(x, codes, count))
    for (i, j), fit in zip(combinations(range(count), 2), fits, strict=True):
        pair, whole = np.isin(codes, [i, j]), weights(i, j, np.full(n, True))
        assert fit.weights == pytest.approx(ridge.scale * whole, rel=1e-6, abs=1e-9)
        assert sorted(fit.rows) == np.flatnonzero(pair | (lent == 1)).tolist()
        gaps = z - z[pair].mean(0)
        pulls = [gaps[row] @ (weights(i, j, np.arange(n) != row) - whole) for row in fit.rows]
        assert fit.pulls == pytest.approx(pulls, rel=1e-5, abs=1e-8)


@pytest.mark.parametrize(("n", "p", "count"), [(40, 9, 2), (24, 60, 3), (30, 29, 4), (300, 70, 3)])
def test_the_ridge_is_the_one_that_eigenvectors_give(n, p, count):
    x, codes = draw(0, n, p, count, 6)
    x = x @ (np.eye(p) + np.random.default_rng(1).normal(size=(p, p)) / 4) * np.logspace(0, 1, p)
    sizes, means = np.bincount(codes), np.array([x[codes == k].mean(0) for k in range(count)])
    residuals, tried = x - means[codes], []
    for scale in 1 / np.sqrt(n * p * x.var(0)), 1 / np.sqrt(n * x.var(0).sum()):
        values, vectors = np.linalg.eigh((residuals * scale).T @ (residuals * scale))
        gaps = np.array([((a - b) * scale @ vectors) ** 2 for a, b in combinations(means, 2)]).T
        ridges = RIDGES * np.quantile(values[values > 1e-12], 0.5, method="higher")
        inverse = 1 / (values + ridges[:, None])
        first, second = np.array(list(combinations(sizes, 2))).T
        share = (inverse @ values / (n - count))[:, None]
        distance = np.maximum(inverse @ gaps * (1 - share) - share * (1 / first + 1 / second), 0)
        variance = inverse**2 * values @ gaps / (n - count)
        unexplained = np.maximum(variance / (variance + distance**2 / 4), LEAST_ERROR)
        tried += zip(unexplained @ (first + second) * (1 + 0.3 * share[:, 0]), ridges, strict=True)
    found = choose_ridge(grouped(x, codes, count))
    assert (found.error, found.penalty) == pytest.approx(min(tried), rel=1e-6)


@pytest.mark.parametrize("sizes", [(11, 30), (3001, 150, 9)])
def test_laws_and_remoteness_are_those_of_quantiles(sizes):
    rng, sizes = np.random.default_rng(0), np.array(sizes)
    x, codes = 4 + rng.standard_t(3, (sizes.sum(), 27)), np.arange(len(sizes)).repeat(sizes)
    x[::7, 1], x[::5, 2] = 0, np.nan
    centers, spreads = np.empty((len(sizes), 27)), np.empty((2, len(sizes), 27))
    for code, k in np.ndindex(centers.shape):
        cells = x[(codes == code) & (abs(x[:, k]) > 0), k]
        centers[code, k], count = np.median(cells), len(cells)
        ranks = [int(0.75 * (count - 1) + 0.5), ~max(count // 50, 2)]
        spreads[:, code, k] = np.sort(abs(cells - centers[code, k]))[ranks]
    gaps, tails = np.maximum(spreads, np.sqrt(sizes @ spreads**2 / len(x))[:, None])
    inverse = 1.15 / gaps / np.sqrt(1 + np.pi / 2 / sizes)[:, None]
    discounts = np.minimum(gaps / 1.15 * 2.326 / tails, 1) ** 2
    laws = column_laws(x, sizes)
    np.testing.assert_allclose(laws, [centers, inverse, discounts])

    squares = np.nan_to_num((x[:, None] - centers) * inverse) ** 2
    every = np.array([squares.sum(axis=2), (squares * discounts).max(axis=2)])
    typical, own = Typical(laws, np.empty(2), False), codes.astype(np.int16)
    np.testing.assert_allclose(remoteness(typical, x, own)[:2], every[:, range(len(x)), codes])
    np.testing.assert_allclose(remoteness(typical, x)[:2], every.min(axis=2))


@pytest.mark.parametrize(("count", "rank", "p"), [(2, 1, 5), (6, 2, 9), (9, 3, 3), (3, 0, 4)])
def test_the_ways_to_other_clusters_span_their_centres(count, rank, p):
    rng = np.random.default_rng(0)
    laws = rng.random((3, count, p))
    laws[0] = rng.normal(size=(count, rank)) @ rng.normal(size=(rank, p))
    ways, between = ways_to_others(laws, 1), (laws[0] - laws[0, 1]) * laws[1, 1]
    np.testing.assert_allclose(ways @ ways.T, np.eye(rank), atol=1e-12)
    np.testing.assert_allclose(between @ ways.T @ ways, between, atol=1e-12)


@pytest.mark.parametrize("dropped", [[0], [9], [0, 1, 5, 8, 9]])
def test_a_sample_is_cut_down_in_place(dropped):
    x, codes = draw(0, 10, 3)
    kept = ~np.isin(np.arange(10), dropped)
    rest = Sample(Features(np.arange(3)), np.arange(10), codes, x.copy(), 2).cut_down(kept)
    np.testing.assert_array_equal(rest.table, x[kept])
    np.testing.assert_array_equal(rest.rows, np.flatnonzero(kept))


def test_markers_are_chosen_anew_without_each_row():
    x = np.random.default_rng(0).normal(size=(14, 500))
    first, everyone = np.arange(14) < 5, np.full(14, True)
    beyond_luck = 1.3 * np.sqrt((500 ** (2 / 11) - 1) * (1 / 5 + 1 / 9))

    def weights(kept):
        groups = x[kept & first], x[kept & ~first]
        spread = np.sqrt(sum(len(group) * group.var(0) for group in groups) + 0.14 * x.var(0))
        t = (groups[0].mean(0) - groups[1].mean(0)) / spread
        excess = np.maximum(abs(t) - min(0.6 * abs(t).max(), beyond_luck), 0) * np.sign(t)
        return excess / spread / (excess @ t)

    markers = Markers(x, np.arange(14), 5)
    assert markers.weights == pytest.approx(weights(everyone))
    for row, pull in enumerate(markers.pulls()):
        change = weights(np.arange(14) != row) - markers.weights
        assert pull == pytest.approx((x[row] - x.mean(0)) @ change)


def test_a_column_that_is_constant_in_both_groups_is_no_marker():
    x = np.c_[np.random.default_rng(0).normal(size=(70, 5)), np.tile(np.arange(50) / 7, (70, 1))]
    assert not Markers(x, np.arange(70), 31).weights[5:].any()


@pytest.mark.parametrize("noise", ["isotropic", "correlated", "mixed units"])
def test_separation_is_near_the_best_possible(noise):
    x, codes = draw(0, 600, 40, apart=5)
    mixing = {
        "isotropic": np.eye(40),
        "correlated": np.eye(40) + np.random.default_rng(1).normal(size=(40, 40)) / 8,
        "mixed units": np.diag(np.logspace(-4, 4, 40)),
    }[noise]
    assert score(x @ mixing + 100, codes).separation[0, 1] == pytest.approx(5, rel=0.08)


@pytest.mark.parametrize("factors", [0, 10])
def test_a_long_and_wide_view_scores_trained_and_other_rows_alike(factors):
    x, truth = draw(0, 2000, 600, apart=8)
    rng = np.random.default_rng(1)
    x += rng.normal(size=(2000, factors)) @ rng.choice([-0.3, 0.3], (factors, 600))
    found = score(x, np.where(np.arange(2000) < 1000, truth, -1))
    for half in np.split(found.distances[0], 2):
        assert (half.mean(), half.std()) == pytest.approx((4, 1), rel=0.08)


@pytest.mark.parametrize("count", [2, 5, 40])
def test_distances_are_in_standard_deviations_from_each_boundary(count):
    x, truth = draw(0, 200 * count, 40, count, 10)
    found = score(x, np.where(np.arange(len(x)) < 100 * count, truth, -1))
    assert (found.codes == truth).all()
    assert found.distances.shape == (count - 1, len(x))
    for half in np.split(found.distances, 2, axis=1):
        assert (half.mean(), half.std()) == pytest.approx((5, 1), rel=0.1)


def test_rows_of_distances_follow_the_other_clusters():
    codes = np.arange(900) % 3
    x = np.take([0, 40, 10], codes) + np.random.default_rng(0).normal(size=900)
    found = score(x, codes)
    means = [found.distances[:, codes == k].mean(axis=1) for k in range(3)]
    assert np.array(means) == pytest.approx(np.array([[20, 5], [20, 15], [5, 15]]), rel=0.1)


def test_one_column_is_only_shifted_and_scaled():
    codes = np.arange(60) % 2
    x = 3 * codes + np.random.default_rng(0).normal(size=60)
    scores = signed(score(x, codes))
    assert np.polyval(np.polyfit(x, scores, 1), x) == pytest.approx(scores)


def test_the_boundary_leans_towards_the_rarer_cluster():
    codes = np.arange(10_000) < 1000
    x = 3 * codes + np.random.default_rng(0).normal(size=10_000)
    assert x[score(x, codes).codes == 1].min() == pytest.approx(1.5 + np.log(9) / 3, abs=0.2)


def test_ties_stay_ties_and_their_spread_is_honest():
    codes = np.arange(200) % 2
    x = (codes[:, None] ^ (np.random.default_rng(0).random((200, 2)) < 0.1)) * 1.0
    found = score(x, codes)
    assert len(set(signed(found))) == 4
    assert found.separation[0, 1] < 6
    assert not found.atypical


def test_a_marker_with_no_other_slip_does_not_outvote_four():
    codes = np.arange(200) % 2
    x = np.tile(codes, (5, 1)).T
    x[0, 0] ^= 1
    x[np.arange(1, 21), 1 + np.arange(20) % 4] ^= 1
    assert (score(x, codes).codes == codes).all()


@pytest.mark.parametrize(("n", "p"), [(60, 20), (30, 3000), (1000, 400)])
def test_shuffled_labels_are_not_told_apart(n, p):
    found = [labelled(*draw(seed, n, p, apart=0)).separation[0, 1] for seed in range(20)]
    assert np.mean(found) < 2 / np.sqrt(n)


def test_wrong_codes_and_wild_cells_do_not_bend_the_boundary():
    x, truth = draw(0, 200, 30)
    clean, codes = score(x, truth), np.where(np.arange(200) < 10, 1 - truth, truth)
    x[-3:, :3] += 1e5 * np.eye(3)
    found = score(x, codes)
    assert flagged(found) == [197, 198, 199]
    assert signed(found)[:-3] == pytest.approx(signed(clean)[:-3], abs=0.6)


def with_gaps(x):
    return np.where(np.random.default_rng(5).random(x.shape) < 0.03, np.nan, x)


SHAPES = [(300, 6, 3), (40, 700, 2), (900, 300, 3), (900, 300, 2), (30_000, 20, 2)]


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize(("n", "p", "count"), SHAPES)
def test_sign_order_threads_and_container_change_nothing(n, p, count, gaps):
    x, codes = draw(0, n, p, count, 12)
    x[:, ::2] *= 1 + gaps
    x[7] *= 9
    x = with_gaps(x) if gaps else x
    found = score(x, codes)
    assert flagged(found) == [7]
    for same in score(-x, codes), score(x, codes, workers=2):
        np.testing.assert_array_equal(same.distances, found.distances)
    order = np.random.default_rng(1).permutation(n)
    shuffled = score(x[order], codes[order])
    np.testing.assert_allclose(shuffled.distances, found.distances[:, order], atol=1e-5)
    for container in np.asfortranarray, sparse.csr_array, lambda x: da.from_array(x, (n // 3, p)):
        other = score(container(x), codes)
        np.testing.assert_allclose(other.distances, found.distances, atol=1e-5)
        assert flagged(other) == [7]


def test_missing_cells_favour_neither_cluster():
    codes = (np.arange(2000) < 200) * 1
    x = 5 * codes[:, None] + np.random.default_rng(0).normal(size=(2000, 10))
    x[::20, :6], x[1], x[2, 1:] = np.nan, np.nan, np.nan
    found = score(x, codes)
    assert np.flatnonzero(found.codes != codes).tolist() == [1, 2]
    assert (found.codes[1:3] == -1).all() and np.isnan(found.distances[:, 1:3]).all()
    depths = [found.distances[0, ::20][codes[::20] == k].mean() for k in (0, 1)]
    assert depths[0] == pytest.approx(depths[1], rel=0.3)


def test_missingness_that_follows_the_clusters_is_evidence():
    x, codes = draw(0, 200, 12, apart=0)
    x[:, :5][np.random.default_rng(1).random((200, 5)) < 0.95 * codes[:, None]] = np.nan
    found = labelled(x, codes)
    assert (found.codes == codes).all()
    assert sorted(found.top_columns) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize(("n", "size"), [(30, 4), (300, 3), (1000, 4)])
def test_a_few_telling_columns_find_a_tiny_group(n, size):
    x, codes = np.random.default_rng(0).normal(size=(n, 3000)), np.arange(n) < size
    x[:, 40:44] += 10 * codes[:, None]
    found = labelled(x, codes)
    assert (found.codes == codes).all()
    assert found.separation[0, 1] > 12
    assert sorted(found.top_columns[:4]) == [40, 41, 42, 43]


def test_clean_gaussian_views_are_seldom_flagged():
    shapes = [(20, 5, 2), (40, 300, 2), (200, 20, 4), (1000, 3, 2)]
    flags = 0
    for seed in range(200):
        x, codes = draw(seed, *shapes[seed % 4])
        x += (seed % 3) * np.random.default_rng([seed, 1]).normal(size=(len(x), 1))
        flags += bool(score(x, codes).atypical)
    assert flags < 10


def test_heavy_tails_are_seldom_flagged():
    x, codes = draw(0, 3000, 20, apart=20)
    x += np.random.default_rng(1).standard_t(2, x.shape)
    assert len(flagged(score(x, codes))) < 60


def test_broken_rows_are_atypical_and_swapped_or_displaced_ones_are_not():
    x, codes = draw(0, 200, 30, apart=12)
    gap = x[codes == 1].mean(0) - x[codes == 0].mean(0)
    x += 8
    x[0], x[1], x[2], x[3, 5], x[4, 6] = 0, -999, 3 * x[2], 40, 0
    x[[10, 11]], x[12], x[13] = x[[11, 10]], x[12] + gap / 2, x[13] + 2 * gap
    found = score(x, codes)
    assert {cause: rows.tolist() for cause, rows in found.atypical.items()} == {
        "failed": [0, 1, 4],
        "far out": [2, 3],
    }
    assert found.codes[10:12].tolist() == [1, 0]


def test_a_row_of_zeros_fails_even_beside_a_centre():
    x, codes = draw(0, 100, 30, apart=4)
    x[5] = 0
    assert score(x, codes).atypical["failed"].tolist() == [5]


def test_dropouts_that_move_a_subject_inwards_are_failures():
    rng, codes = np.random.default_rng(0), np.arange(600) % 2
    level = 6 + 2 * np.outer(2 * codes - 1, [1, -1, 1, -1])
    dropped = rng.random((600, 4)) < 0.1
    found = score((level + rng.normal(size=(600, 4))) * ~dropped, codes)
    inwards = np.flatnonzero((dropped & (level == 8)).any(axis=1))
    assert np.isin(inwards, found.atypical["failed"]).mean() > 0.95
    assert dropped[flagged(found)].any(axis=1).all()
    assert found.separation[0, 1] > 6


def test_one_cluster_counts_any_direction():
    x = np.random.default_rng(0).normal(size=(150, 100)) * np.r_[6, np.ones(99)]
    x[9, 1:4] += 9
    found = one_cluster(space_of(x))
    assert flagged(found) == [9]
    assert abs(np.corrcoef(found.distances[0], x[:, 0])[0, 1]) > 0.97
    assert (found.distances.mean(), found.distances.std()) == pytest.approx((0, 1))
    np.testing.assert_array_equal(one_cluster(space_of(-x)).distances, found.distances)


def test_a_group_is_told_from_its_peers_and_a_random_few_are_not():
    x, codes = draw(0, 4000, 10)
    members, others, peers = np.split(np.flatnonzero(codes == 0), [30, 60])
    x[members, 3] += 5
    tells_apart = score(x, codes).tells_apart
    assert tells_apart(members, peers)
    assert not tells_apart(others, peers)


def test_a_copy_of_the_labels_cannot_hide_a_swap():
    x, truth = draw(0, 100, 5)
    codes = np.r_[truth[1::-1], truth[2:]]
    found = labelled(pd.DataFrame(x).assign(sex=codes + 1.0, constant=3.0), codes)
    assert (found.codes == truth).all()
    assert "'sex'" in found.notes[0]
    assert found.columns == 5 and found.unused_columns == ["constant"]
    assert "nothing but a copy" in labelled(codes * 1.0, codes).notes[0]
    assert not labelled(np.c_[x, truth], codes).notes


def test_given_clusters_keep_their_codes():
    x, truth = draw(0, 90, 5, 3)
    codes = np.r_[2, -1, truth[2:]]
    found = labelled(x, codes, given_clusters)
    assert (found.codes == codes).all()
    assert found.distances[0, 0] < -2 and np.isnan(found.distances[:, 1]).all()
    assert (found.distances[:, 2:] > 0).all() and not found.atypical


def test_exact_clusters_leave_no_doubt():
    found = exact_clusters(np.array([0, 2, -1, 1], np.int16), ["a", "b", "c"])
    assert found.exact and found.separation[0].tolist() == [0, np.inf, np.inf]
    np.testing.assert_array_equal(found.distances, [[1, 1, np.nan, 1]] * 2)


def test_views_and_groups_with_nothing_in_them():
    x, codes = draw(0, 40, 3)
    assert not labelled(np.ones((40, 3)), codes).separation.any()
    assert (score(x, 2 * codes).codes == 2 * codes).all()


def read(shared, name, label, views="xy"):
    labels = pd.read_csv(shared / "data" / name / "labels.csv", index_col=0)[label]
    for view in views:
        x = pd.read_csv(shared / "data" / name / f"{view}.csv.gz", index_col=0)
        yield x, pd.factorize(labels[x.index], sort=True)[0].astype(np.int16)


@pytest.mark.parametrize("name", ["hapmap_counts", "pickrell_counts"])
def test_a_swap_across_the_sexes_is_plain_in_raw_counts(shared, name):
    rng = np.random.default_rng(0)
    for x, truth in read(shared, name, "sex"):
        view = normalized(as_view(x, "x"), "auto")[0]
        for _ in range(5):
            pair, codes = [rng.choice(np.flatnonzero(truth == k)) for k in (0, 1)], truth.copy()
            codes[pair] = 1, 0
            found = labelled_clusters(view, 0, codes, ["F", "M"])
            assert found.separation[0, 1] > 7
            assert (found.codes == truth).all()
            assert not set(pair) & set(flagged(found))


def test_the_swapped_mice_are_typical_of_the_other_sex(shared):
    [(x, codes)] = read(shared, "mouse_tissues_sex", "sex", "x")
    found = labelled(x, codes)
    assert x.index[found.codes != codes].tolist() == ["Mouse3655", "Mouse3659"]
    assert (found.codes == codes)[flagged(found)].all() and len(flagged(found)) <= 10


def test_each_pair_of_digits_gets_its_own_covariance(shared):
    [(x, codes)] = read(shared, "mfeat_digits", "digit", "y")
    assert (labelled(x, codes).codes == codes).mean() > 0.963  # one covariance for all: 0.955


def test_missing_cells_do_not_favour_the_wider_cluster():
    rng, codes = np.random.default_rng(0), (np.arange(2000) % 2).astype(np.int16)
    x = rng.normal(24 * codes[:, None], 1 + 4 * codes[:, None], (2000, 3))
    x[:200, 1:] = np.nan
    found = score_clusters(Space(as_view(x, "x"), 0), codes, ["tight", "wide"])
    assert np.mean(found.codes[:200] == codes[:200]) > 0.98
