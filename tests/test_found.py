"""Finding one view's clusters, on simulated and real data."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from clusters import SIZES, clusters_of, count_of, rand_index, real_view, several
from noise import GRID, draw
from scipy import sparse


def counts(make, draws, n_clusters=None):
    return np.array([count_of(make(np.random.default_rng(k)), n_clusters) for k in range(draws)])


def two(rng, n, distance, columns, kind="Gaussian"):
    return draw(rng, n, distance / 2, kind, columns=columns)[0]


@pytest.mark.parametrize("layout", [("line", 1), ("grid", 2), ("random", 20), ("simplex", 10)])
@pytest.mark.parametrize(("kinds", "least"), [(GRID[:1], 0.95), (GRID[1:], 0.9)])
def test_three_to_ten_clusters_are_counted(layout, kinds, least):
    right = []
    for k in range(64):
        rng, count = np.random.default_rng(k), 3 + k % 8
        sizes = SIZES["30 each" if k % 3 else "30 to 200"](rng, count)
        x, _ = several(rng, sizes, *layout, kinds[k // 8 % len(kinds)])
        right.append(count_of(x) == count)
    assert np.mean(right) >= least


@pytest.mark.parametrize("layout", [("line", 1), ("random", 30)])
def test_forty_clusters_are_found_in_order_of_size(layout):
    rng = np.random.default_rng(0)
    x, truth = several(rng, rng.integers(30, 200, 40), *layout)
    found = clusters_of(x)
    assert found.names[:2] + found.names[-1:] == ["A", "B", "AN"]
    assert (np.diff(np.bincount(found.codes)) <= 0).all()
    assert rand_index(pd.Series(truth), found.codes) > 0.98
    # Distances and separations follow their clusters when those are put in order.
    centers = np.array([x[found.codes == k].mean(axis=0) for k in range(40)])
    between = np.linalg.norm(centers[:, None] - centers, axis=2)
    np.testing.assert_allclose(found.separation, between, rtol=0.35)
    for k in 0, 17, 39:
        typical = found.distances[:, found.codes == k].mean(axis=1)
        np.testing.assert_allclose(typical, np.delete(between[k], k) / 2, rtol=0.45)


def test_thirty_are_found_beside_a_thousand():
    assert (counts(lambda rng: several(rng, [1000, 30, 30], "line", 5)[0], 30) == 3).sum() >= 28


@pytest.mark.parametrize(("n", "distance", "least"), [(200, 4, 0.97), (1000, 3, 0.88)])
def test_a_faint_split_in_one_column_is_found(n, distance, least):
    assert (counts(lambda rng: two(rng, n, distance, 1), 200) == 2).mean() >= least


@pytest.mark.parametrize("kind", ["Gaussian", "Student t3", "bounded", "5% contaminated", "counts"])
@pytest.mark.parametrize(("n", "columns"), [(40, 10), (200, 1), (800, 5)])
def test_one_cluster_stays_one(kind, n, columns):
    assert (counts(lambda rng: two(rng, n, 0, columns, kind), 60) == 1).mean() >= 0.93


def with_rows(x, rows):
    return np.vstack([x, rows])


def with_dropouts(rng, n, columns, rate):
    return (6 + two(rng, n, 4 * columns**0.5, columns)) * (rng.random((n, columns)) > rate)


def items(rng, n, columns, error):
    return 1.0 * (rng.integers(2, size=(n, 1)) ^ (rng.random((n, columns)) < error))


def below_a_limit(rng, shift):
    x = rng.standard_normal((300, 20))
    x[:, :5] += shift * rng.choice([-1, 1], (300, 1))
    return np.where(x < -1.5, np.nan, x)


def without_a_panel(rng, distance):
    x = two(rng, 600, distance, 20)
    x[:200, :10] = np.nan
    return x


LOOKALIKES = {
    "failed rows": (2, lambda rng: with_rows(6 + two(rng, 500, 12, 30), np.zeros((15, 30)))),
    "mixtures": (2, lambda rng: with_rows(two(rng, 200, 16, 20), rng.standard_normal((3, 20)))),
    "dropouts": (2, lambda rng: with_dropouts(rng, 1500, 3, 0.15)),
    "dropouts in one column": (2, lambda rng: with_dropouts(rng, 400, 1, 0.2)),
    "zero-inflated counts": (2, lambda rng: two(rng, 1000, 6, 3, "zero-inflated")),
    "two binary items": (2, lambda rng: items(rng, 1000, 2, 0.1)),
    "one binary item": (2, lambda rng: items(rng, 100, 1, 0)),
    "unrelated items": (1, lambda rng: items(rng, 1000, 3, 0.5)),
    "steps of counts": (1, lambda rng: np.log1p(rng.poisson([1, 3, 8], (1000, 3)))),
    "repeated rows": (1, lambda rng: two(rng, 100, 0, 2).repeat(rng.integers(1, 30, 100), 0)),
    "repeated rounded rows": (1, lambda rng: two(rng, 100, 0, 3).round().repeat(20, 0)),
    "below a limit": (2, lambda rng: below_a_limit(rng, 3)),
    "far below a limit": (2, lambda rng: below_a_limit(rng, 7)),
    "one cluster below a limit": (1, lambda rng: below_a_limit(rng, 0)),
    "a missing panel": (2, lambda rng: without_a_panel(rng, 10)),
    "small units": (2, lambda rng: np.c_[two(rng, 400, 9, 1) / 1e3, two(rng, 400, 0, 15)]),
    "behind a nuisance": (2, lambda rng: two(rng, 400, 9, 8, "depth") + 9 * two(rng, 400, 0, 1)),
    "a wild cell": (2, lambda rng: with_rows(two(rng, 400, 9, 8), 1e9 * np.eye(1, 8))),
}


@pytest.mark.parametrize("name", LOOKALIKES)
def test_flaws_neither_make_clusters_nor_hide_them(name):
    expected, make = LOOKALIKES[name]
    assert (counts(make, 10) == expected).sum() >= 9


def test_a_rare_distant_cluster_survives_the_sampling():
    x = two(np.random.default_rng(0), 100_000, 8, 4)
    x[:40] = x[:40] * 0.2 + [30, -30, 30, -30]
    codes = clusters_of(x).codes
    assert np.flatnonzero(codes == 2).tolist() == list(range(40))


def test_a_split_too_faint_for_the_sample_is_found_in_all_the_rows():
    x = two(np.random.default_rng(0), 100_000, 2.4, 2)
    assert (count_of(x[:3000]), count_of(x)) == (1, 2)


@pytest.mark.parametrize("count", [1, 2, 3, 4, 7])
def test_the_number_can_be_fixed(count):
    x, truth = several(np.random.default_rng(0), [100] * 4, "grid", 5)
    table = pd.crosstab(truth, clusters_of(x, count).codes).to_numpy()
    assert table.shape == (4, count)
    assert table.max(axis=int(count < 4)).sum() > 0.97 * len(x)


def test_asking_for_two_does_not_make_a_split():
    assert (counts(lambda rng: two(rng, 300, 0, 5), 20, n_clusters=2) == 1).all()


VIEWS = {
    "sampled": lambda rng: several(rng, [2500] * 3, "random", 5)[0] * [1, 1, 1, 2, 3],
    "wide": lambda rng: several(rng, [60, 50, 40], "random", 300)[0] ** 3,
    "faint": lambda rng: two(rng, 20_000, 2.8, 2),
    "items": lambda rng: items(rng, 301, 2, 0.1),
    "sampled items": lambda rng: items(rng, 7000, 4, 0.15),
    "dropouts": lambda rng: with_dropouts(rng, 500, 3, 0.15),
    "missing": lambda rng: np.c_[below_a_limit(rng, 3), np.zeros((300, 300))],
}


@pytest.mark.parametrize("name", VIEWS)
def test_sign_units_order_threads_and_container_change_nothing(name, tmp_path):
    rng = np.random.default_rng(0)
    x = VIEWS[name](rng)
    expected, order = clusters_of(x), rng.permutation(len(x))
    assert len(expected.names) > 1
    np.save(tmp_path / "x.npy", np.asfortranarray(x))
    mapped = np.load(tmp_path / "x.npy", mmap_mode="r")
    containers = sparse.csr_array(x), mapped, da.from_array(x, (len(x) // 3, -1))
    for other in -x, 0.37 * x, *containers:
        np.testing.assert_array_equal(clusters_of(other, workers=3).codes, expected.codes)
    np.testing.assert_array_equal(clusters_of(x[order]).codes, expected.codes[order])
    np.testing.assert_allclose(clusters_of(-1e3 * x).distances, expected.distances, atol=1e-6)


@pytest.mark.parametrize(
    ("name", "least"),
    [("pbmc_citeseq", (0.62, 0.96)), ("pbmc_leiden", (0.71, 0.96)), ("mfeat_digits", (0.63, 0.82))],
)
def test_real_clusters_follow_the_recorded_groups(shared, name, least):
    for view, bar in zip("xy", least, strict=True):
        x, truth = real_view(shared / "data", name, view)
        assert rand_index(truth, clusters_of(x).codes) >= bar


@pytest.mark.parametrize("view", "xy")
def test_small_real_sets(shared, view):
    def table(name):
        x, truth = real_view(shared / "data", name, view)
        return pd.crosstab(clusters_of(x).codes, truth.to_numpy())

    assert table("mouse_tissues_sex").min(axis=1).sum() == 2 * (view == "x")  # the known swap
    assert table("nci60").loc[1].loc[lambda row: row > 0].to_dict() == {"ME": 9}
    assert table("penguins").max(axis=1).sum() >= (320 if view == "x" else 260)
    assert table("nutrimouse").max(axis=1).sum() >= (40 if view == "x" else 35)


@pytest.mark.filterwarnings("error")
def test_a_column_that_is_constant_in_each_cluster_overflows_nothing():
    x, truth = several(np.random.default_rng(0), [60, 40, 30], "simplex", 5)
    assert count_of(np.c_[3 * x, 1e5 * (truth == 2), 1e5 * (truth == 1)]) == 3
