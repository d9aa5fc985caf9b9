"""compare on the public data sets in ../shared/data, whose README credits their makers."""

import numpy as np
import pandas as pd
import pytest
import real_sets

import fastclq

SWAPPED_MICE = ["Mouse3655", "Mouse3659"]
SUBSETS = {
    "mice": ("mouse_tissues_sex", "sex", "sex in ['F', 'M']"),
    "Adelie/Gentoo": ("penguins", "species", "species != 'Chinstrap'"),
    "Adelie/Chinstrap": ("penguins", "species", "species != 'Gentoo'"),
    "0/1": ("mfeat_digits", "digit", "digit in [0, 1]"),
    "0/4": ("mfeat_digits", "digit", "digit in [0, 4]"),
    "1/4": ("mfeat_digits", "digit", "digit in [1, 4]"),
    "6/9": ("mfeat_digits", "digit", "digit in [6, 9]"),
    "T/monocytes": (
        "pbmc_citeseq",
        "cell_type",
        "cell_type.str.match('CD4|CD14') and rna_total >= 1500",
    ),
    "T/NK": ("pbmc_citeseq", "cell_type", "cell_type.str.match('CD4|NK')"),
    "blood": ("pbmc_citeseq", "cell_type", "rna_total > 0"),
    "tumours": ("tcga_breast", "subtype", "subtype != ''"),
    "genotypes": ("nutrimouse", "genotype", "genotype != ''"),
}
CONSISTENT = ["Adelie/Gentoo", "0/1", "0/4", "T/monocytes"]


@pytest.fixture(scope="module")
def load(shared):
    def load(name):
        folder, column, condition = SUBSETS[name]
        x, y, labels = (
            pd.read_csv(shared / "data" / folder / file, index_col="id")
            for file in ("x.csv.gz", "y.csv.gz", "labels.csv")
        )
        labels = labels.query(condition, engine="python")[column]
        return x[x.index.isin(labels.index)], y[y.index.isin(labels.index)], labels

    return load


def with_swaps(x, labels, rng):
    groups = labels.loc[x.dropna().index]
    first, second = (
        rng.choice(ids, 3, replace=False) for ids in groups.groupby(groups).groups.values()
    )
    return x.rename(index=dict(zip([*first, *second], [*second, *first], strict=True))), {
        *first,
        *second,
    }


def test_the_published_swap_is_found(load):
    x, y, _ = load("mice")
    result = fastclq.compare(x, y)
    assert (result.verdict, result.discordant, result.n) == ("differ", SWAPPED_MICE, 497)
    assert result.pvalue < 1e-4
    assert result.left_out == {"only in x": ["Mouse3475"], "only in y": ["Mouse3325", "Mouse3666"]}
    assert fastclq.compare(x.drop(SWAPPED_MICE), y).verdict == "consistent"


@pytest.mark.filterwarnings("ignore:Subjects left out")
@pytest.mark.parametrize("test", [fastclq.lr_test, fastclq.hc_test, fastclq.bonferroni_test])
def test_each_test_rejects_only_with_the_swap(load, test):
    x, y, _ = load("mice")
    assert test(x, y).pvalue < 0.05
    assert test(x.drop(SWAPPED_MICE), y).pvalue > 0.05


def test_labels_show_which_tissue_was_swapped(load):
    x, y, sex = load("mice")
    subjects = fastclq.compare(x, y, labels=sex).subjects
    assert subjects["odd_one_out"].dropna().to_dict() == dict.fromkeys(SWAPPED_MICE, "x")


@pytest.mark.parametrize("name", CONSISTENT)
def test_planted_swaps_are_found_where_the_views_agree(load, name):
    x, y, labels = load(name)
    assert fastclq.compare(x, y).verdict == "consistent"
    rng = np.random.default_rng(0)
    verdicts = [fastclq.compare(with_swaps(x, labels, rng)[0], y).verdict for _ in range(200)]
    assert verdicts.count("differ") >= 180


@pytest.mark.parametrize("name", ["Adelie/Chinstrap", "6/9", "blood"])
def test_views_without_one_shared_leading_split_accuse_nobody(load, name):
    result = fastclq.compare(*load(name)[:2], n_clusters=2)
    assert result.verdict != "consistent" and result.discordant == []


@pytest.mark.parametrize("name", ["genotypes", "T/NK"])
def test_labels_pick_the_split(load, name):
    x, y, labels = load(name)
    result = fastclq.compare(x, y, labels=labels)
    assert result.verdict == "consistent"
    for view in "x_cluster", "y_cluster":
        assert (result.subjects[view] == result.subjects["label"]).mean() > 0.95


def test_swapped_cells_are_named_with_labels(load):
    """Not always all six: some T cells' RNA lies halfway to the NK cells' without any swap."""
    x, y, labels = load("T/NK")
    rng, found = np.random.default_rng(0), 0
    for _ in range(10):
        swapped, ids = with_swaps(x, labels, rng)
        named = set(fastclq.compare(swapped, y, labels=labels).discordant)
        assert named <= ids
        found += len(named)
    assert found >= 50


@pytest.mark.parametrize("name", ["genotypes", "T/NK"])
def test_shuffled_labels_pick_nothing(load, name):
    x, y, labels = load(name)
    rng = np.random.default_rng(0)
    results = [fastclq.compare(x, y, labels=rng.permutation(labels)) for _ in range(20)]
    assert sum(result.verdict == "undetermined" for result in results) >= 19


@pytest.mark.parametrize("name", ["mice", *CONSISTENT, "Adelie/Chinstrap", "6/9"])
def test_the_answer_ignores_order_sign_and_units(load, name):
    x, y, _ = load(name)
    expected = fastclq.compare(x, y)
    for result in (
        fastclq.compare(y, x),
        fastclq.compare(x.sample(frac=1, random_state=0), y.sample(frac=1, axis=1, random_state=0)),
        fastclq.compare(-x, y + 1e4),
        fastclq.compare(x * 1e-6, y * -1e6, workers=1),
    ):
        assert result.verdict == expected.verdict
        assert set(result.discordant) == set(expected.discordant)


@pytest.mark.parametrize("factor", [0, 2, 3, 5])
def test_one_bad_sample_does_not_hide_the_swap(load, factor):
    x, y, _ = load("mice")
    for row in range(0, 100, 10):
        spoiled = x.copy()
        spoiled.iloc[row] *= factor
        assert set(fastclq.compare(spoiled, y).discordant) >= set(SWAPPED_MICE)


@pytest.mark.parametrize(("name", "least"), [("pickrell_counts", 0.9), ("hapmap_counts", 0.7)])
def test_raw_counts_with_sex_labels(shared, name, least):
    x, y, sex = real_sets.load(shared / "data" / name, "sex")
    assert fastclq.compare(x, y, labels=sex).verdict == "consistent"
    assert (real_sets.trials(shared / "data" / name, "sex", 1, 30)[:, 1] == 1).mean() >= least


@pytest.mark.parametrize(
    ("name", "column"), [("nci60", "tissue"), ("tcga_breast_protein", "subtype")]
)
def test_consistent_does_not_deny_the_table(shared, name, column):
    result = fastclq.compare(*real_sets.load(shared / "data" / name, column)[:2], n_clusters=2)
    opposite = (result.subjects["x_cluster"] != result.subjects["y_cluster"]).mean()
    assert result.verdict != "consistent" or result.share_interval[1] >= opposite


def test_only_the_bill_separates_adelie_from_chinstrap(shared):
    x, y, species = real_sets.load(shared / "data" / "penguins", "species")
    result = fastclq.compare(x, y, labels=species)
    assert (result.verdict, result.relation) == ("consistent", "x finer")
    assert result.boundaries["drawn_by"].tolist() == ["x", "both", "both"]


def test_the_blood_cells_views_part_at_cd4_against_cd8(shared):
    folder = shared / "data" / "pbmc_leiden"
    x, y, types = real_sets.load(folder, "cell_type")
    worst = fastclq.compare(x, y, labels=types).boundaries.nlargest(1, "opposite")
    assert worst[["first", "second"]].to_numpy().tolist() == [["CD4+ T cells", "CD8+ T cells"]]
    leiden = pd.read_csv(folder / "labels.csv", index_col="id")
    result = fastclq.compare(x, y, clusters=(leiden["leiden_rna"], leiden["leiden_adt"]))
    worst = result.boundaries.nlargest(1, "opposite").iloc[0]
    in_x = result.subjects["x_cluster"].astype(str)
    sides = {types[in_x.isin(str(worst[k]).split("+"))].mode()[0] for k in ("first", "second")}
    assert sides == {"CD4+ T cells", "CD8+ T cells"}
    assert f"most for {worst['first']} against {worst['second']}" in result.reason


@pytest.mark.parametrize("name", ["pbmc_citeseq", "mfeat_digits"])
def test_subjects_planted_among_many_groups(shared, name):
    found = real_sets.trials(shared / "data" / name, real_sets.GROUPS[name], 10, 6)
    assert found[:, 0].all() and found[:, 1].mean() >= 0.5


def test_both_views_of_the_tumours_set_the_basal_ones_apart(load):
    x, y, subtype = load("tumours")
    result = fastclq.compare(x, y)
    assert result.verdict == "consistent"
    for view in "x_cluster", "y_cluster":
        assert ((result.subjects[view] == "B") == (subtype == "Basal")).mean() > 0.9


def test_the_four_mice_of_one_diet_are_a_group_and_no_swaps(load):
    result = fastclq.compare(*load("genotypes")[:2])
    assert result.discordant == [] and "A whole group changes sides" in result.reason


@pytest.mark.parametrize("name", ["pbmc_citeseq", "pbmc_leiden"])
def test_a_large_cell_type_beside_a_tiny_one_is_not_taken_for_discordance(shared, name):
    x, y, types = real_sets.load(shared / "data" / name, "cell_type")
    assert fastclq.compare(x, y, labels=types).verdict == "consistent"


def test_two_odd_bills_do_not_make_the_penguins_differ(shared):
    x, y, _ = real_sets.load(shared / "data" / "penguins", "species")
    result = fastclq.compare(x, y)
    assert (result.verdict, result.relation) == ("consistent", "x finer")
