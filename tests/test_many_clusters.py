"""compare with more than two clusters, found, labelled or given. All data are simulated."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from flaws import many_clusters
from noise import GRID
from rates import assert_at_most
from scipy import stats

import fastclq
from fastclq._agreement.independence import independence_pvalue
from fastclq._agreement.pooling import TRUNCATION, pooled_pvalue

GROUPS = np.arange(600) % 4
NAMES = np.array(["ant", "bee", "cat", "dog"])


def measure(clusters, seed=0, apart=10):
    noise = np.random.default_rng(seed).standard_normal((len(clusters), 6))
    return apart / np.sqrt(2) * np.eye(6)[clusters] + noise


def swapped(values, *pairs):
    values = values.copy()
    for pair in pairs:
        values[list(pair)] = values[list(pair[::-1])]
    return values


def test_false_alarms():
    rng = np.random.default_rng(0)
    views = (many_clusters(rng, 80 * k, k, 6, kind) for k in (3, 6) for kind in GRID * 33)
    assert_at_most([fastclq.compare(*each, workers=1).verdict == "differ" for each in views], 0.08)


def test_subjects_that_change_cluster_are_found_and_named():
    rng = np.random.default_rng(0)
    found = [fastclq.compare(*many_clusters(rng, 1000, 5, 8, discordant=6)) for _ in range(100)]
    assert sum(each.verdict == "differ" for each in found) >= 95
    assert_at_most([row not in each.discordant for each in found for row in range(6)], 0.1)
    assert_at_most([row >= 6 for each in found for row in each.discordant], 0.05)


def test_moves_between_the_nearer_two_of_three_clusters():
    z = np.arange(600) % 3
    sigma = np.where((np.arange(600) < 60) & (z < 2), 1 - z, z)
    noise = np.random.default_rng(0).standard_normal((2, 600, 2))
    centres = np.array([[0, 0], [8, 0], [0, 25]])
    result = fastclq.compare(centres[z] + noise[0], centres[sigma] + noise[1])
    assert result.discordant == np.flatnonzero(z != sigma).tolist()
    assert result.share_interval[0] < 40 / 600 < result.share_interval[1]
    assert sorted(result.boundaries["discordant"]) == [0, 0, 40]
    for tolerance, verdict in (0.02, "differ"), (0.07, "consistent"):
        views = centres[z] + noise[0], centres[sigma] + noise[1]
        assert fastclq.compare(*views, tolerance=tolerance).verdict == verdict


def test_a_boundary_that_one_view_draws_is_no_disagreement():
    x, y = measure(GROUPS), measure(np.maximum(GROUPS, 1), 1)
    result = fastclq.compare(x, y)
    assert (result.verdict, result.relation) == ("consistent", "x finer")
    assert result.crosstab.to_dict("list") == {
        "A": [150, 150, 0, 0],
        "B": [0, 0, 150, 0],
        "C": [0, 0, 0, 150],
    }
    assert result.boundaries["drawn_by"].value_counts().to_dict() == {"both": 5, "x": 1}
    assert result.visible == pytest.approx(10 * 150**2 / (600 * 599))
    assert "Only X separates A1 from A2" in result.reason
    assert fastclq.compare(y, x).relation == "y finer"
    assert fastclq.compare(x, swapped(y, (0, 1), (2, 3))).discordant == [2, 3]


def test_clusters_that_cross_inside_a_shared_group_are_each_views_own():
    sex, in_x, in_y = np.random.default_rng(0).integers(2, size=(3, 600))
    result = fastclq.compare(measure(2 * sex + in_x), measure(2 * sex + in_y, 1))
    assert (result.verdict, result.relation) == ("consistent", "partly shared")
    assert result.boundaries["drawn_by"].value_counts().to_dict() == {"x": 2, "y": 2, "both": 1}


def test_a_cluster_of_poor_samples_is_on_neither_side():
    result = fastclq.compare(measure(np.where(np.arange(600) < 60, 5, GROUPS)), measure(GROUPS, 1))
    assert (result.verdict, result.discordant) == ("consistent", [])
    assert "leaves out 60 subjects" in result.reason and 0.1 < result.share_interval[1] < 0.12


@pytest.mark.parametrize(("size", "verdict"), [(60, "consistent"), (100, "undetermined")])
@pytest.mark.parametrize("shared", [0.05, 0.2])  # fewer and more than chance gives
def test_each_views_poor_samples_are_not_one_group(size, verdict, shared):
    rows, start = np.arange(600), round(size * (1 - shared))
    in_x = np.where(rows < size, 5, GROUPS)
    in_y = np.where((start <= rows) & (rows < start + size), 5, GROUPS)
    result = fastclq.compare(measure(in_x), measure(in_y, 1))
    assert (result.verdict, result.discordant) == (verdict, [])


def test_small_clusters_that_one_view_pools_do_not_change_sides():
    """A plate that is off in X holds too few of each cluster for them all to be found."""
    rng, found = np.random.default_rng(0), []
    for _ in range(330):
        z = rng.choice(3, 300, p=[0.5, 0.3, 0.2])
        x, y = (measure(z, seed, 8) for seed in rng.integers(10**6, size=2))
        x[:30, 5] += 20
        found.append(fastclq.compare(x, y, workers=1).verdict == "differ")
    assert_at_most(found, 0.08)


@pytest.mark.parametrize("percent", [20, 30, 35, 40])
def test_more_disagreement_at_one_boundary_is_never_consistent(percent):
    z = np.arange(1500) % 3
    sigma = np.where((z < 2) & (np.arange(1500) < 15 * percent), 1 - z, z)
    result = fastclq.compare(measure(z), measure(sigma, 1))
    assert result.verdict == ("differ" if percent < 33 else "undetermined")
    assert result.discordant == np.flatnonzero((z != sigma) & (percent < 33)).tolist()


@pytest.mark.parametrize("count", [2, 4])
def test_a_boolean_clustering_is_tabulated_whole(count):
    z = GROUPS % count
    result = fastclq.compare(measure(z), z == 0)
    assert result.crosstab.sum().to_dict() == {True: 600 // count, False: 600 - 600 // count}
    assert "consistent" in str(result).lower()


@pytest.mark.parametrize("first", [False, True])
def test_booleans_are_tabulated_against_zeros_and_ones(first):
    z = 1 * (GROUPS > 0)
    result = fastclq.compare(measure(z), measure(z, 1), clusters=(z == first, z))
    assert sorted(result.crosstab.to_numpy().ravel()) == [0, 0, 150, 450]


def test_a_label_may_cover_a_small_cluster_too():
    clusters = np.repeat(list("abc"), [180, 90, 30])
    labels = np.where(clusters == "b", "B", "A")
    assert fastclq.compare(clusters, clusters, labels=labels).verdict == "consistent"
    labels[[0, 299]] = "B"
    assert fastclq.compare(clusters, clusters, labels=labels).mislabelled == [0, 299]


def test_a_view_that_labels_cannot_teach_is_not_within_the_tolerance():
    rng = np.random.default_rng(0)
    for _ in range(20):
        means = 3 * rng.standard_normal((2, 4, 10))
        sigma = (GROUPS + (np.arange(600) < 240) * rng.integers(1, 4, 600)) % 4
        x, y = np.array([means[0, GROUPS], means[1, sigma]]) + rng.standard_normal((2, 600, 10))
        assert fastclq.compare(x, y, labels=GROUPS, tolerance=0.1).verdict != "consistent"


def test_memory_does_not_grow_as_the_pairs_of_groups_times_the_subjects():
    rng, z = np.random.default_rng(0), np.arange(6000) % 60
    x = 4 * rng.standard_normal((60, 8))[z] + rng.standard_normal((6000, 8)) * np.arange(1, 9) / 4
    fastclq.compare(x[:600], labels=z[:600] % 3)  # so that imports are not counted
    tracemalloc.start()
    fastclq.compare(x, labels=z)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 6000 * (60 * 59 / 2) / 2


def test_a_few_that_stand_apart_in_a_lesser_cluster_are_never_consistent():
    z, rows = np.repeat([0, 1, 2], [300, 100, 200]), np.arange(600)
    moved = (rows >= 300) & (rows < 312)
    x = measure(z) + 3.5 * np.outer(moved, np.eye(6)[5])
    result = fastclq.compare(x, measure(1 * ((z == 2) | moved), 1), clusters=(z, None))
    assert result.verdict == "undetermined" and "too small to find" in result.reason


def test_a_constant_view_with_given_clusters_gets_an_answer():
    result = fastclq.compare(np.ones((600, 1)), measure(GROUPS % 2), clusters=(GROUPS % 2, None))
    assert result.n == 600 and result.discordant == []


def test_labels_give_no_clusters_to_a_view_without_any():
    for seed in range(20):
        result = fastclq.compare(NAMES[GROUPS], measure(GROUPS, seed, 0), labels=GROUPS)
        assert result.verdict == "undetermined" and "Y shows no" in result.reason


@pytest.mark.parametrize(("size", "label"), [(40, None), (1, "elk")])
def test_a_group_without_a_usable_label_is_no_disagreement(size, label):
    """It lies off to one side of the first group in X, and of the second in Y."""
    x, y, labels = measure(GROUPS), measure(GROUPS, 1), NAMES[GROUPS].astype(object)
    for view, group in (x, 0), (y, 1):
        view[:size] = measure(np.full(size, group), 2 + group) + 4 * np.eye(6)[5]
    labels[:size] = label
    result = fastclq.compare(x, y, labels=labels)
    assert result.verdict == "consistent" and result.share_interval[1] > size / 600
    assert f"Check {size} subject" in result.reason
    labels[[102, 103, 106, 107]] = None
    result = fastclq.compare(x, swapped(y, (102, 103), (106, 107)), labels=labels)
    assert result.discordant == [102, 103, 106, 107]


def test_missing_cells_among_clusters_far_apart():
    x = measure(GROUPS, apart=200)
    x[::7, 0] = np.nan
    result = fastclq.compare(x, swapped(measure(GROUPS, 1), (1, 2)))
    assert result.discordant == [1, 2] and np.isfinite(result.subjects["x_score"]).all()


@pytest.mark.parametrize("count", [2, 3, 6])
def test_independent_clusterings_differ_and_are_unrelated(count):
    rng = np.random.default_rng(0)
    for _ in range(5):
        result = fastclq.compare(*many_clusters(rng, 80 * count, count, 8, independent=True))
        assert (result.verdict, result.relation, result.visible) == ("differ", "unrelated", 0)
        assert result.discordant == [] and "check the join" in result.reason


def test_the_test_of_independence_holds_its_level_and_matches_the_reference():
    rng = np.random.default_rng(0)
    tables = stats.random_table([5, 20, 75], [3, 47, 50]).rvs(550, random_state=rng)
    assert_at_most([independence_pvalue(table.astype(int), 0) <= 0.05 for table in tables], 0.05)
    table = np.array([[220, 180, 100], [180, 210, 110]])
    expected = stats.chi2_contingency(table, lambda_="log-likelihood").pvalue
    assert independence_pvalue(table, 0) == pytest.approx(expected, abs=0.015)
    assert independence_pvalue(100 * np.eye(3, dtype=int), 0) < 1e-20


@pytest.mark.parametrize("pvalues", [[0.01, 0.5], [0.03, 0.1, 0.004]])
def test_pooled_pvalues_against_simulation(pvalues):
    def excess(p):
        return np.maximum(np.log(TRUNCATION / np.array(p)), 0).sum(axis=-1)

    simulated = excess(np.random.default_rng(0).random((400_000, 6))) >= excess(pvalues)
    assert pooled_pvalue(pvalues, 6) == pytest.approx(simulated.mean(), rel=0.04)


def test_labels_of_any_number_of_groups():
    labels = NAMES[GROUPS].astype(object)
    labels[[8, 9, 10]] = "cat", "elk", None
    x, y = swapped(measure(GROUPS), (0, 2), (4, 7)), measure(np.maximum(GROUPS, 1), 1)
    result = fastclq.compare(x, y, labels=labels)
    assert (result.discordant, result.mislabelled, result.relation) == (
        [0, 2, 4, 7],
        [8],
        "x finer",
    )
    assert result.subjects["odd_one_out"].dropna().tolist() == [*"xxxx", "label"]
    assert "Only X separates ant from bee" in result.reason
    assert "Too small to learn, so taken as unlabelled: 'elk'." in result.notes


def test_one_view_against_labels():
    labels = swapped(NAMES[GROUPS], (0, 1)).astype(object)
    labels[5] = None
    result = fastclq.compare(measure(GROUPS), labels=labels)
    assert (result.verdict, result.mislabelled, result.left_out) == (
        "differ",
        [0, 1],
        {"no label": [5]},
    )
    assert fastclq.compare(measure(GROUPS), labels=GROUPS).verdict == "consistent"
    assert fastclq.compare(measure(0 * GROUPS), labels=GROUPS).verdict == "undetermined"


def test_labels_need_no_valley():
    sex = GROUPS % 2
    x, y = measure(sex, apart=2.3), measure(sex, 1, apart=2.3)
    assert fastclq.compare(x, y).verdict == "undetermined"
    assert fastclq.compare(x, y, labels=sex).verdict == "consistent"


def test_the_users_own_clusterings_with_and_without_data():
    order = swapped(np.arange(600), (0, 1), (2, 7))
    x, y, in_x, in_y = measure(GROUPS), measure(GROUPS, 1)[order], NAMES[GROUPS], GROUPS[order]
    for result in (
        fastclq.compare(x, y, clusters=(in_x, in_y)),
        fastclq.compare(x, y, clusters=(in_x, None)),
        fastclq.compare(in_x, y),
        fastclq.compare(in_x, pd.Categorical(in_y)),
    ):
        assert (result.discordant, result.relation) == ([0, 1, 2, 7], "same")
        assert sorted(result.crosstab.index) == list(NAMES)
    assert fastclq.compare(in_x, pd.Categorical(GROUPS)).verdict == "consistent"


def test_cluster_numbers_taken_for_a_measurement_get_advice():
    result = fastclq.compare(measure(GROUPS), GROUPS)
    assert "pass them as text or as a categorical" in result.reason


def test_n_clusters_fixes_the_number():
    x, y = measure(GROUPS), measure(GROUPS, 1)
    assert fastclq.compare(x, y, n_clusters=(3, None)).crosstab.shape == (3, 4)


BAD = {
    "nothing to be compared with": {"y": None},
    "clusters must be a pair": {"clusters": GROUPS},
    "there is no y": {"y": None, "labels": GROUPS, "clusters": (None, GROUPS)},
    "y is one column of categories": {"y": NAMES[GROUPS], "clusters": (None, GROUPS)},
    "n_clusters must be a whole number from 2": {"n_clusters": 1},
    "n_clusters has no use here: the labels": {"n_clusters": 2, "labels": GROUPS},
    "two or more groups of at least 3": {"labels": np.arange(600)},
    "y's clustering has 600 groups": {"y": pd.Categorical(np.arange(600))},
    "normalize must be": {"normalize": "log"},
}


@pytest.mark.parametrize("message", BAD)
def test_bad_requests_are_named(message):
    with pytest.raises(ValueError, match=message):
        fastclq.compare(measure(GROUPS), **{"y": measure(GROUPS, 1)} | BAD[message])


def test_dependent_clusterings_without_a_shared_boundary_say_what_was_tested():
    rng = np.random.default_rng(0)
    in_y = rng.integers(3, size=1500)
    in_x = 1 * (rng.random(1500) < np.array([0.3, 0.35, 0.6])[in_y])
    result = fastclq.compare(measure(in_x), measure(in_y, 1))
    assert (result.verdict, result.relation, result.visible) == ("differ", "partly shared", 0)
    assert result.discordant == [] and "agree best: X1 against X2, and Y" in result.reason


def test_strays_from_a_third_cluster_are_no_swaps():
    """Around a middle cluster, noise takes some of its subjects one way in X and another in Y."""
    rng, means = (
        np.random.default_rng(0),
        4.2 * np.array([[0, 0], [1, 0], [0, 1], [-1, 0], [0, -1]]),
    )
    for _ in range(3):
        x, y = means[rng.integers(5, size=40_000)] + rng.standard_normal((2, 40_000, 2))
        result = fastclq.compare(x, y, n_clusters=5)
        assert result.pvalue > 0.001 and result.discordant == []
