import anndata
import dask.dataframe as dd
import mudata
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sparse
import xarray as xr

from fastclq._data.inputs import as_view, join
from fastclq._data.labels import as_groups

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::UserWarning")

N = 12
ORDER = np.random.default_rng(0).permutation(N)
IDS = [f"S{i}" for i in range(N)]
SEXES = np.array(list("FFMFMMMFFMFM"))


def frame(ids=IDS, name=None):
    """Each subject's values are its position, so a wrong join shows."""
    values = np.arange(len(ids), dtype=float)
    index = ids if isinstance(ids, pd.Index) else pd.Index(ids, name=name)
    return pd.DataFrame({"a": values, "b": values}, index)


def assert_in_step(joined, n=N):
    for view in joined.views:
        assert view.p == 2 and view.few_rows(slice(None))[:, 0].tolist() == list(range(n))


def names_of(groups):
    return [groups.names[code] if code >= 0 else None for code in groups.codes]


def test_three_views_keep_those_whom_only_some_have():
    full = frame()
    joined = join({"x": full[:10], "y": full[:0:-1], "z": full.iloc[ORDER].drop("S11")})
    assert joined.ids.tolist() == [*IDS[:10], "S11", "S10"]
    assert joined.left_out == {
        "only in x and z": ["S0"],
        "only in y": ["S11"],
        "only in y and z": ["S10"],
    }
    for view, rows in zip(joined.whole, joined.rows, strict=True):
        assert view.ids[rows[rows >= 0]].tolist() == joined.ids[rows >= 0].tolist()
    assert [view.matrix[:, 0].tolist() for view in joined.views] == [list(range(1, 10))] * 3
    with pytest.raises(ValueError, match="z has no ids"):
        join({"x": full, "y": full[::-1], "z": full.to_numpy()})


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("S{}", "s{}"),
        ("{}-B", "X{}.B"),
        ("a {}", "a_{}"),
        ("10{}", "10{}.0"),
        ("00{}", "{}"),
        ("{}00000", "{}e+05"),
    ],
)
def test_ids_that_differ_in_spelling_are_joined_and_the_notes_say_so(ours, theirs):
    x, y = (frame([form.format(i) for i in range(1, 10)]) for form in (ours, theirs))
    joined = join({"x": x, "y": y[::-1]})
    assert_in_step(joined, 9)
    assert joined.notes[1].startswith("9 of the ids in y differ only in spelling")


def test_a_spelling_that_fits_two_ids_joins_neither():
    joined = join({"x": frame([*IDS, "a-1", "A1", "1-11"]), "y": frame([*IDS, "a.1", "11-1"])})
    assert joined.left_out == {"only in x": ["a-1", "A1", "1-11"], "only in y": ["a.1", "11-1"]}


def as_adata(table):
    return anndata.AnnData(table.set_axis(table.index.astype(str)))


def with_raw(table):
    adata = as_adata(table)
    adata.raw = adata
    return adata.raw


CONTAINERS = {
    "pandas with a column of ids": lambda f: f.reset_index(),
    "dask": lambda f: dd.from_pandas(f, 3, sort=False),
    "polars": lambda f: pl.from_pandas(f.reset_index()),
    "lazy polars": lambda f: pl.from_pandas(f.reset_index()).lazy(),
    "arrow": lambda f: pa.Table.from_pandas(f.reset_index()),
    "xarray": xr.DataArray,
    "xarray on dask": lambda f: xr.DataArray(f).chunk(5),
    "xarray dataset": xr.Dataset.from_dataframe,
    "raw": with_raw,
    "nullable": lambda f: f.astype("Int64"),
}


@pytest.mark.parametrize("ids", [IDS, range(1001, 1001 + N)], ids=["text", "numbers"])
@pytest.mark.parametrize("kind", CONTAINERS)
def test_every_container_with_ids_is_joined_on_them(kind, ids):
    table, contain = frame(list(ids), "sample_id"), CONTAINERS[kind]
    assert_in_step(join({"x": contain(table), "y": contain(table.iloc[ORDER])}))
    assert_in_step(join({"x": table, "y": contain(table.iloc[ORDER])}))


def test_other_containers_of_numbers_are_read():
    values = frame().to_numpy()
    assert_in_step(
        join({"x": sparse.COO(values), "y": sparse.GCXS(values), "z": pl.DataFrame(values)})
    )
    for dtype in "Int64", "Float64", "boolean", "int64[pyarrow]", "bool[pyarrow]":
        cells = pd.array([True, None, False], "boolean").astype(dtype)
        for data in cells, pd.Series(cells):
            np.testing.assert_array_equal(as_view(data, "x").matrix, [[1], [np.nan], [0]])


def test_levels_match_by_name():
    index = pd.MultiIndex.from_product([range(3), range(4)], names=["cage", "mouse"])
    x = frame(index)
    assert_in_step(join({"x": x, "y": x.swaplevel().iloc[ORDER]}))
    assert names_of(as_groups(pd.Series(SEXES, index).swaplevel(), join({"x": x}))) == [*SEXES]
    with pytest.raises(ValueError, match="levels of the indexes differ"):
        join({"x": x, "y": x.swaplevel().rename_axis(["mouse", "box"])})


def test_row_numbers_never_shift_against_ids_from_1():
    x, plain = frame(list(range(1, N + 1))), frame().reset_index(drop=True)
    assert names_of(as_groups(pd.Series(SEXES), join({"x": x}))) == [*SEXES]
    assert names_of(as_groups(pd.Series(SEXES, x.index), join({"x": plain}))) == [*SEXES]
    assert_in_step(join({"x": x, "y": plain}))
    with pytest.raises(ValueError, match="only pandas' row numbers"):
        join({"x": x.iloc[ORDER], "y": plain})
    with pytest.raises(ValueError, match="labels has 12 values, but x has 11 rows"):
        as_groups(pd.Series(SEXES), join({"x": x[:-1].rename_axis("id")}))


def test_what_cannot_be_joined_says_why():
    with pytest.raises(ValueError, match=r"transposed: pass y\.T"):
        join({"x": frame(), "y": frame().T})
    with pytest.raises(ValueError, match=r"whole MuData.*'rna'"):
        join({"x": mudata.MuData({"rna": as_adata(frame())})})


def test_a_column_of_categories_is_a_clustering_only_where_asked():
    for data in [*SEXES], SEXES, pd.Categorical(SEXES), pd.DataFrame(SEXES), pl.Series(SEXES):
        view = as_view(data, "x", categories=True)
        assert view.categories == ["F", "M"] and np.array_equal(view.matrix[:, 0], SEXES == "M")
        with pytest.raises(ValueError, match="has text"):
            as_view(data, "x")
    assert as_view(SEXES == "M", "x", categories=True).categories == [False, True]
    assert as_view(SEXES == "M", "x").categories is None
    with pytest.raises(ValueError, match="'oops'"):
        as_view(["0.5", "1.5"] * 5 + ["oops"], "x", categories=True)


def test_labels_ignore_letter_case_and_unknowns():
    labels = ["Male", "male ", "Male", "F", "unknown", "[Not Available]", None, "NA"]
    groups = as_groups(labels, join({"x": np.ones(8)}))
    assert names_of(groups) == ["Male"] * 3 + ["F"] + [None] * 4 and len(groups.notes) == 2
    assert as_groups(["+", "-", "NA"], join({"x": np.ones(3)})).codes.tolist() == [0, 1, -1]


@pytest.mark.parametrize("dtype", ["int64[pyarrow]", "bool[pyarrow]", "Int64", "category"])
def test_labels_of_any_type_may_be_missing(dtype):
    labels = pd.Series([True, None, False], dtype="boolean").astype(dtype)
    assert as_groups(labels, join({"x": np.ones(3)})).codes.tolist() == [1, -1, 0]


def test_values_without_ids_follow_the_view_named():
    joined = join({"x": frame(), "y": frame().iloc[ORDER]})
    assert names_of(as_groups(SEXES[ORDER], joined, follows=1)) == [*SEXES]


def test_a_lazy_column_of_obs_is_matched_by_id(tmp_path):
    pytest.importorskip("anndata", minversion="0.12", reason="read_lazy is new in 0.12")
    adata = as_adata(frame())
    adata.obs["sex"] = pd.Categorical(SEXES)
    adata[ORDER].copy().write_zarr(tmp_path / "x.zarr")
    lazy = anndata.experimental.read_lazy(tmp_path / "x.zarr")
    assert names_of(as_groups(lazy.obs["sex"], join({"x": frame()}))) == [*SEXES]
    assert_in_step(join({"x": frame(), "y": lazy}))
