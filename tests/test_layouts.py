"""Small simulated files in the layouts that laboratories have."""

import re

import anndata
import numpy as np
import openpyxl
import pandas as pd
import pytest

from fastclq._cli.files.table import ReadOptions
from fastclq._cli.files.views import read_files
from fastclq._data.inputs import join
from fastclq._data.labels import as_groups

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")

N = 20
RNG = np.random.default_rng(0)
IDS = pd.Index([f"A{i:02}" for i in range(N)], name="id")
X = pd.DataFrame(RNG.normal(size=(N, 9)).round(3), IDS).add_prefix("Abc")
Y = pd.DataFrame(RNG.normal(size=(N, 3)).round(3), IDS).add_prefix("Xyz")
MIXED = Y.sample(frac=1, random_state=0)
SEXES = pd.Series(RNG.permutation(["F", "M"] * (N // 2)), IDS)
WELLS = [f"W{i}" for i in range(N)]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X.to_csv("x.csv"), MIXED.to_csv("y.csv")


def write(name, text):
    with open(name, "w") as file:
        file.write(text)


def joined(x="x.csv", y="y.csv", **options):
    files = read_files([(name, ReadOptions(**options)) for name in (x, y)])
    return join({"x": files[0].view, "y": files[1].view})


def assert_clean(*names, **options):
    for view, frame in zip(joined(*names, **options).views, (X, Y), strict=True):
        np.testing.assert_array_equal(view.matrix, frame)


def in_wells(frame, title):
    return frame.rename_axis(title).reset_index().set_axis(pd.Index(WELLS, name="well"))


def test_wells_lose_to_ids_whose_name_says_what_they_are():
    in_wells(X, "sample").to_csv("x.csv"), in_wells(MIXED, "sample").to_csv("y.csv")
    assert_clean()
    assert joined().notes == ["Subjects were joined on their ids ('sample')."]
    in_wells(X, "Run").to_csv("x.csv"), in_wells(MIXED, "Run").to_csv("y.csv")
    with pytest.raises(ValueError, match=r"pair their rows differently. Choose with --id-column"):
        joined()
    assert_clean(id_column=["Run"])


@pytest.mark.parametrize("form", ["run2_{}", "{}-1", "align/{}.sorted.bam"])
def test_the_error_proposes_a_pattern_that_works_though_the_wells_match(form):
    in_wells(X, "Run").to_csv("x.csv")
    in_wells(MIXED.rename(index=form.format), "Run").to_csv("y.csv")
    with pytest.raises(ValueError, match="--id-pattern") as error:
        joined()
    pattern = re.compile(str(error.value).rpartition("--id-pattern ")[2][1:-1])
    assert_clean(id_pattern=pattern, id_column=["Run"])


def test_a_suffix_on_a_third_of_the_ids_does_not_drop_them():
    MIXED.rename(index={name: f"{name}_rerun" for name in IDS[:7]}).to_csv("y.csv")
    with pytest.raises(ValueError, match="--id-pattern"):
        joined()


def test_row_numbers_match_by_order_only_where_there_is_nothing_else():
    X.set_axis(range(N)).to_csv("x.csv"), Y.set_axis(range(1, N + 1)).to_csv("y.csv")
    assert_clean()
    assert "by their order" in joined().notes[0]
    MIXED.reset_index().to_csv("y.csv")
    with pytest.raises(ValueError, match=r"y.csv has what may be ids"):
        joined()
    Y.set_axis(range(N)).drop([3, 4]).to_csv("y.csv")
    assert joined().left_out == {"only in x": ["3", "4"]}
    X[:18].set_axis(range(18)).to_csv("x.csv")  # the same filter, but with the rows numbered anew
    with pytest.raises(ValueError, match=r"y.csv has what may be ids"):
        joined()


def test_gct_has_its_subjects_in_columns_below_annotations():
    ages = pd.DataFrame([range(40, 40 + N)], ["age"], IDS)
    table = pd.concat([ages, X.T]).assign(length=7)[["length", *IDS]]
    write("x.gct", f"#1.3\n9\t{N}\t1\t1\n" + table.to_csv(sep="\t", index_label="id"))
    assert_clean("x.gct")


def test_one_of_maxquants_families_is_used():
    families = [(MIXED.T * 0 + 3).add_prefix("Peptides "), MIXED.T.add_prefix("LFQ intensity ")]
    table = pd.concat(families, axis=1).assign(**{"Mol. weight": 2.5, "counts": ["7", "7", "6;2"]})
    table.to_csv("y.txt", sep="\t", index_label="Protein IDs")
    assert_clean(y="y.txt")
    assert not joined(y="y.txt").left_out


def test_a_long_table_is_named_and_then_pivoted():
    long = MIXED.reset_index().melt("id", var_name="Assay", value_name="NPX").assign(LOD=0.5)
    long.to_csv("y.csv")
    with pytest.raises(ValueError, match=r"each 'id' and 'Assay'.* --long"):
        joined()
    assert_clean(long=["Assay", "NPX"])
    pd.concat([long, long[:1]]).to_csv("y.csv")
    with pytest.raises(ValueError, match="two rows for one 'Assay'"):
        joined(long=["Assay", "NPX"])


def test_the_corner_of_xena_does_not_make_genes_the_subjects():
    X.T.to_csv("x.csv", index_label="sample")
    with pytest.raises(ValueError, match="--subjects-in"):
        joined(y="x.csv")


def test_summaries_are_no_subjects():
    both = [pd.concat([frame, frame.agg(["mean", "std"])]) for frame in (X, MIXED)]
    both[0].to_csv("x.csv"), both[1].T.to_csv("y.csv")
    assert_clean()
    assert not joined().left_out
    both[1][::-1].rename(index={"mean": "Mean (all)"}).to_csv("y.csv")
    assert not joined().left_out


def test_typed_formats_are_read():
    levels = MIXED.assign(site=["a", "b"] * (N // 2)).set_index("site", append=True).swaplevel()
    levels.to_parquet("levels.parquet")
    levels.reset_index().to_parquet("folder", partition_cols=["site"])
    MIXED.reset_index().to_feather("y.feather")
    for name in "levels.parquet", "folder", "y.feather":
        assert_clean(y=name)
    anndata.settings.allow_write_nullable_strings = True
    anndata.AnnData(X.T).write_h5ad("x.h5ad")
    files = [("x.h5ad", ReadOptions(subjects_in="columns")), ("y.csv", ReadOptions())]
    np.testing.assert_array_equal(read_files(files)[0].view.matrix, X)


def test_a_distant_cell_that_is_only_formatted_does_no_harm():
    X.to_excel("x.xlsx")
    book = openpyxl.load_workbook("x.xlsx")
    book.active["XFD1000000"].font = openpyxl.styles.Font(bold=True)
    book.save("x.xlsx")
    assert_clean("x.xlsx")


@pytest.mark.parametrize("name", ["x.mtx.gz", "x.h5", "x.zip", "."])
def test_a_format_that_is_not_read_is_named(name):
    write("matrix.mtx.gz" if name == "." else name, "")
    with pytest.raises(ValueError, match=r"it is an? .*(Convert|Unpack) it"):
        joined(name)


def labels_in(name, column):
    files = read_files([("y.csv", ReadOptions()), (name, ReadOptions(labels=True, column=column))])
    groups = as_groups(files[1].groups, join({"y": files[0].view}))
    return pd.Series([*groups.names, None]).iloc[groups.codes].set_axis(MIXED.index)[IDS].tolist()


def test_labels_may_be_plinks_or_have_their_subjects_in_columns():
    codes = SEXES.map({"M": "1", "F": "2"}).mask(IDS == "A00", "0")
    write("a.fam", "".join(f"F{i[-1]} {i} 0 0 {sex} -9\n" for i, sex in codes.items()))
    assert labels_in("a.fam", "column 5") == [None, *codes[1:]]
    table = pd.DataFrame({"age": range(40, 40 + N), "sex": SEXES, "stage": "ii"})
    table.T.to_csv("a.tsi", sep="\t", index_label="attrib_name")
    assert labels_in("a.tsi", "sex") == SEXES.tolist()
    SEXES.to_csv("bare.csv", header=False)
    assert labels_in("bare.csv", None) == SEXES.tolist()
