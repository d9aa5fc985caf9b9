"""compare on simulated data as users bring it."""

import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from noise import draw

import fastclq

SWAPS = [0, 1, 2, 3]


@pytest.fixture
def views():
    x, y = draw(np.random.default_rng(0), 400, 5, columns=8, discordant=len(SWAPS), lower=0.7)
    x.flags.writeable = y.flags.writeable = False
    return x, y


def frames(views):
    ids = [f"s{i:03}" for i in range(len(views[0]))]
    return [pd.DataFrame(view, ids).add_prefix("c") for view in views]


def test_the_result_describes_the_swaps_and_the_split(views):
    result = fastclq.compare(*views)
    assert (result.verdict, result.discordant, result.n) == ("differ", SWAPS, 400)
    assert result.share_interval[0] < result.share < result.share_interval[1]
    assert result.share == pytest.approx(0.01, abs=0.002)
    assert result.pvalue == fastclq.lr_test(*views).pvalue
    assert result.x_split.separation == pytest.approx(10, rel=0.1)
    subjects = result.subjects
    assert result.x_split.sizes == subjects["x_cluster"].value_counts().to_dict()
    assert subjects.index[subjects["x_cluster"] != subjects["y_cluster"]].tolist() == SWAPS
    assert ((subjects["x_score"] > 0) == (subjects["x_cluster"] == "B")).all()


def test_consistent_says_what_it_cannot_rule_out(views):
    result = fastclq.compare(views[0][4:], views[1][4:])
    assert (result.verdict, result.discordant) == ("consistent", [])
    assert result.share_interval == pytest.approx((0, 3 / 396), abs=0.5 / 396)  # the rule of three
    assert f"up to {int(396 * result.share_interval[1])} discordant subjects" in result.reason
    assert "inside one cluster" in result.reason


def test_a_tolerated_share_is_consistent_and_still_named(views):
    result = fastclq.compare(*views, tolerance=0.05)
    assert (result.verdict, result.discordant) == ("consistent", SWAPS)


def test_one_cluster_is_undetermined(views):
    noise = np.random.default_rng(1).standard_normal((400, 3))
    result = fastclq.compare(views[0], noise)
    assert (result.verdict, result.y_split) == ("undetermined", None)
    assert result.reason.startswith("Y shows no two")
    assert np.isnan(result.pvalue)
    for test in fastclq.lr_test, fastclq.hc_test, fastclq.bonferroni_test:
        with pytest.warns(UserWarning, match="Y shows no two"):
            assert np.isnan(test(views[0], noise).pvalue)
    assert "Every column of X is constant" in fastclq.compare(np.ones(400), views[1]).reason


@pytest.mark.parametrize("test", [fastclq.lr_test, fastclq.hc_test, fastclq.bonferroni_test])
@pytest.mark.parametrize("discordant", [5, 20, 100])
def test_more_discordance_does_not_hide_itself(test, discordant):
    x, y = draw(np.random.default_rng(0), 200, 4, discordant=discordant)
    assert test(x, y).pvalue < 1e-3


@pytest.mark.parametrize(("n", "length"), [(2000, 2), (200_000, 1.5), (200_000, 3)])
def test_independent_clusterings_differ_in_half_the_subjects(n, length):
    rng = np.random.default_rng(0)
    result = fastclq.compare(draw(rng, n, length, columns=5)[0], draw(rng, n, length)[0])
    assert result.discordant == []
    assert result.verdict == "differ"
    assert 0.46 < result.share <= result.share_interval[1] <= 0.5


def test_a_third_group_is_not_presented_as_swaps():
    rng = np.random.default_rng(0)
    group = rng.integers(3, size=600)
    x = np.c_[12 * (group == 0), 5 * (group == 1)] + rng.standard_normal((600, 2))
    y = np.c_[12 * (group == 2), 5 * (group == 1)] + rng.standard_normal((600, 2))
    result = fastclq.compare(x, y, n_clusters=2)
    assert (result.verdict, result.discordant, result.relation) == ("differ", [], "partly shared")
    assert "A whole group changes sides" in result.reason


def test_a_few_swaps_in_a_large_view_are_not_taken_for_a_group():
    x, y = draw(np.random.default_rng(0), 40_000, 6, columns=60, discordant=12)
    assert fastclq.compare(x, y).discordant == list(range(12))


def messy(name, x, rng):
    if name == "mixed units":
        return 1e5 + x * 10.0 ** rng.uniform(-4, 4, x.shape[1])
    if name == "one telling column in small units":
        return np.c_[x.sum(axis=1) / 1e3, rng.standard_normal((len(x), 15))]
    if name == "behind a nuisance":
        return x + 9 * rng.standard_normal((len(x), 1)) * np.resize([1, -1], x.shape[1])
    if name == "constant and empty columns":
        return np.c_[np.full(len(x), 0.1), x, np.full(len(x), np.nan)]
    if name == "missing cells":
        return np.where(rng.random(x.shape) < 0.05, np.nan, x)
    if name == "repeated columns":
        return np.c_[x, x, -x]
    if name == "a wild cell":
        return np.where(np.arange(x.size).reshape(x.shape) == 803, 1e9, x)
    if name == "many columns":
        return np.c_[x, rng.standard_normal((len(x), 500))]
    if name == "noise-free labels":
        return x.sum(axis=1) > 0
    return {
        "float32": x.astype("f4"),
        "integers": (x * 9).astype(int),
        "big-endian": x.astype(">f8"),
        "Fortran": np.asfortranarray(x),
        "lists": x.tolist(),
    }[name]


@pytest.mark.parametrize(
    "name",
    [
        "mixed units", "one telling column in small units", "behind a nuisance",
        "constant and empty columns", "missing cells", "repeated columns", "a wild cell",
        "many columns", "noise-free labels", "float32", "integers", "big-endian", "Fortran",
        "lists",
    ],
)  # fmt: skip
def test_views_are_taken_as_they_come(views, name):
    result = fastclq.compare(messy(name, views[0], np.random.default_rng(1)), views[1])
    assert (result.verdict, result.discordant) == ("differ", SWAPS)


def test_an_outlier_on_a_clusters_far_side_is_not_discordance():
    x, y = draw(np.random.default_rng(0), 1000, 4, "log-normal(0.5)")
    x[np.argmin(x)] -= 30
    assert fastclq.compare(x, y).verdict == "consistent"


def test_missing_cells_do_not_push_subjects_into_the_larger_cluster():
    rng = np.random.default_rng(0)
    x, y = draw(rng, 1000, 6, columns=6, lower=0.9)
    gaps = (rng.random(x.shape) < 0.7) & (rng.random((1000, 1)) < 0.2)
    assert fastclq.compare(np.where(gaps, np.nan, x), y).verdict == "consistent"


def test_frames_are_joined_and_what_is_left_out_is_reported(views):
    x, y = frames(views)
    x.loc["s020"], x["flat"] = np.nan, np.nan
    result = fastclq.compare(x.drop("s010"), y.drop("s011")[::-1])
    assert result.discordant == ["s000", "s001", "s002", "s003"]
    assert result.left_out == {
        "only in x": ["s011"],
        "only in y": ["s010"],
        "too many missing values": ["s020"],
    }
    assert (result.n, result.x_split.unused_columns) == (397, ["flat"])
    with pytest.warns(UserWarning, match="left out"):
        assert fastclq.lr_test(x.drop("s010"), y).n == 398


def test_labels_pick_a_weaker_split_and_expose_wrong_records():
    rng = np.random.default_rng(0)
    sex, batch = rng.integers(2, size=(2, 300))
    x, y = (np.c_[30 * batch, 11 * sex] + rng.standard_normal((300, 2)) for _ in range(2))
    x[0, 1], y[1, 1] = 11 - x[0, 1], 11 - y[1, 1]
    labels = np.array(["F", "M"], object)[np.where(np.arange(300) == 2, 1 - sex, sex)]
    labels[10:40] = None
    result = fastclq.compare(x, y, labels=labels)
    assert (result.verdict, result.discordant, result.mislabelled) == ("differ", [0, 1], [2])
    assert result.subjects["odd_one_out"].dropna().tolist() == ["x", "y", "label"]
    assert (result.subjects["x_cluster"][1:] == np.array(["F", "M"])[sex[1:]]).all()
    assert result.x_split.top_columns == [1]
    alone = fastclq.compare(x[2:], y[2:], labels=labels[2:])
    assert (alone.verdict, alone.mislabelled, alone.discordant) == ("differ", [0], [])
    assert fastclq.compare(x, y, n_clusters=2).verdict == "consistent"


def test_a_few_of_very_many_columns_are_found_unasked():
    mean = np.r_[np.full(10, 5 / np.sqrt(10)), np.zeros(19_990)]
    x, y, z, sigma = fastclq.simulate(200, mean, mean, discordant=6, rng=0)
    result = fastclq.compare(x, y)
    assert result.discordant == np.flatnonzero(z != sigma).tolist()
    assert max(result.x_split.top_columns) < 10


@pytest.mark.parametrize("shape", [(200_000, 8), (1500, 700)])
def test_workers_change_nothing(shape):
    x, y = draw(np.random.default_rng(0), shape[0], 3, columns=shape[1], discordant=50)
    one, three = (fastclq.compare(x, y, workers=workers) for workers in (1, 3))
    assert (one.pvalue, one.share_interval) == (three.pvalue, three.share_interval)
    pd.testing.assert_frame_equal(one.subjects, three.subjects, check_exact=True)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_the_matrix_is_not_copied(order, dtype):
    x, y = draw(np.random.default_rng(0), 60_000, 3, columns=100)
    x, y = np.asarray(x, dtype, order), np.asarray(y, dtype, order)
    tracemalloc.start()
    fastclq.compare(x, y, workers=2), fastclq.estimate_mean(x, workers=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 2


BAD = {
    "x has 399 rows and y has 400": lambda x, y: (x.to_numpy()[1:], y.to_numpy(), {}),
    "y has duplicate ids: 's001'": lambda x, y: (x, y.rename(index={"s002": "s001"}), {}),
    "share only 0 ids.*'s000'.*'Y_s000'": lambda x, y: (x, y.add_prefix("Y_", axis=0), {}),
    "x has an infinity for subject 's000', column 'c8'": lambda x, y: (x.assign(c8=np.inf), y, {}),
    "y has text in column 'sex': 'F'": lambda x, y: (x, y.assign(sex="F"), {}),
    "too few subjects: 8": lambda x, y: (x[:8], y[:8], {}),
    "too few subjects with enough values": lambda x, y: (x[:9].reindex(x.index), y, {}),
    "x has no values": lambda x, y: (x * np.nan, y, {}),
    "x must have subjects in rows": lambda x, y: (np.zeros((400, 2, 2)), y, {}),
    "x must be an array or DataFrame of real numbers": lambda x, y: (np.ones(400) * 1j, y, {}),
    "x's values vary by more than 1e60": lambda x, y: (x * 1e200, y, {}),
    "alpha must be": lambda x, y: (x, y, {"alpha": 5}),
    "tolerance is a share": lambda x, y: (x, y, {"tolerance": 0.5}),
    "noise must be": lambda x, y: (x, y, {"noise": "normal"}),
    "workers must be": lambda x, y: (x, y, {"workers": 0}),
    "labels has 2 values": lambda x, y: (x, y, {"labels": [0, 1]}),
    "labels shares no id": lambda x, y: (x, y, {"labels": {"a": 0, "b": 1}}),
}


@pytest.mark.parametrize("message", BAD)
def test_bad_input_is_named(views, message):
    x, y, options = BAD[message](*frames(views))
    with pytest.raises(ValueError, match=message):
        fastclq.compare(x, y, **options)


def test_one_mean_alone_is_refused(views):
    with pytest.raises(ValueError, match="theta is given but eta is not"):
        fastclq.lr_test(*views, theta=np.ones(8))


def test_import_is_light():
    code = "import sys, fastclq; sys.exit('pandas' in sys.modules or 'matplotlib' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True, cwd=Path(fastclq.__file__).parents[1])


def test_labels_find_a_few_quiet_columns_among_very_many():
    rng = np.random.default_rng(0)
    sex = rng.integers(2, size=200)
    x, y = (rng.standard_normal((200, 3000)) * rng.uniform(1, 9, 3000) for _ in range(2))
    x[:, :4], y[:, :4] = 6 * sex[:, None] + rng.standard_normal((2, 200, 4))
    x[0, :4] = 6 - x[0, :4]
    result = fastclq.compare(x, y, labels=sex)
    assert result.subjects["odd_one_out"].dropna().to_dict() == {0: "x"}


def test_labels_follow_their_subjects_whatever_the_index(views):
    x, y = (pd.DataFrame(view) for view in views)
    labels = x.sum(axis=1) > 0
    named = frames(views)
    for result in (
        fastclq.compare(x.sample(frac=1, random_state=0), y, labels=labels),
        fastclq.compare(x, y, labels=labels.sample(frac=1, random_state=0)),
        fastclq.compare(x[x.index != 9], y, labels=labels),
        fastclq.compare(named[0], named[1].drop("s009")[::-1], labels=labels),
        fastclq.compare(named[0], named[1].drop("s009")[::-1], labels=labels.tolist()),
    ):
        assert result.subjects["odd_one_out"].dropna().tolist() == ["y"] * 4


def test_labels_cannot_vouch_for_themselves_in_a_wide_view():
    rng, labels = np.random.default_rng(0), np.arange(40) % 2
    for _ in range(10):
        x, noise = rng.standard_normal((2, 40, 200))
        result = fastclq.compare(x + 2 * labels[:, None], noise, labels=labels)
        assert result.verdict == "undetermined"


def test_swaps_in_a_small_wide_study_are_not_taken_for_a_group():
    mean = np.full(200, 0.5)
    for seed in range(10):
        x, y, _, _ = fastclq.simulate(60, mean, mean, discordant=12, rng=seed)
        assert len(fastclq.compare(x, y).discordant) == 12


def test_the_steps_of_small_counts_are_not_clusters():
    rng = np.random.default_rng(0)
    for _ in range(10):
        depths = rng.lognormal(1, 1, (2, 1, 20)) * rng.lognormal(0, 0.7, (2, 500, 1))
        for counts in rng.poisson([1, 3, 8], (2, 500, 3)), rng.poisson(depths):
            assert fastclq.compare(*counts).verdict == "undetermined"
            assert fastclq.compare(*np.log1p(counts)).verdict == "undetermined"


@pytest.mark.parametrize("markers", [1, 5, 10])
def test_panels_of_binary_markers(markers):
    rng, genotype = np.random.default_rng(0), np.arange(200)[:, None] % 2
    for _ in range(10):
        x, y = genotype ^ (rng.random((2, 200, markers)) < 0.01 * (markers > 1))
        assert fastclq.compare(x, y).verdict == "consistent"
        flawless = np.flatnonzero(((x == genotype) & (y == genotype))[:6].all(axis=1))
        x[:6] ^= 1
        assert set(flawless) <= set(fastclq.compare(x, y).discordant) <= set(range(6))


def test_a_rare_distant_cluster_is_found():
    x, y = 40 * (np.arange(10_000) < 50) + np.random.default_rng(0).standard_normal((2, 10_000))
    assert fastclq.compare(x, np.roll(y, 2)).discordant == [0, 1, 50, 51]


def test_a_lone_suspect_that_an_outlier_could_explain_is_pointed_out():
    alone, beside = [], []
    for seed in range(40):
        x, y, z, sigma = fastclq.simulate(200, 5.0, 5.0, discordant=1, rng=seed)
        alone.append(fastclq.compare(x, y).verdict)
        x[(z == sigma).argmax()] = 14
        if (result := fastclq.compare(x, y)).verdict == "consistent":
            assert result.subjects["status"][z != sigma].tolist() == ["uncertain"]
            beside.append("Check the uncertain subjects" in result.reason)
    assert alone.count("differ") >= 32 and len(beside) >= 25 and np.mean(beside) > 0.85
