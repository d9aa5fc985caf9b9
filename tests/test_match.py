"""`match` as users see it: the calls, the table, the containers, the errors and the reports."""

import tracemalloc

import anndata
import dask.array as da
import numpy as np
import pandas as pd
import pytest
from matching import simulate
from matplotlib.figure import Figure
from scipy import sparse

import fastclq
from fastclq._data import view as _view
from fastclq._matching import search as _search

N = 150
IDS = [f"s{i}" for i in range(N)]
WRONG = {
    "s1": ("swap", "s2"),
    "s2": ("swap", "s1"),
    "s10": ("shift", "s11"),
    "s11": ("shift", "s12"),
    "s12": ("shift", "s10"),
    "s20": ("duplicate", "s21"),
    "s30": ("mixture", "s31"),
}


@pytest.fixture(scope="module")
def clean():
    """Three simulated views with no column in common."""
    rng = np.random.default_rng(0)
    traits = rng.normal(size=(N, 30))
    return [
        pd.DataFrame(traits @ rng.normal(size=(30, p)) + 2 * rng.normal(size=(N, p)), IDS)
        .add_prefix(name)
        .astype("f4")
        .astype("f8")
        for name, p in zip("xyz", (90, 80, 70), strict=True)
    ]


def mixed_up(view):
    view = view.rename(index={name: to for name, (kind, to) in WRONG.items() if kind[0] == "s"})
    view.loc["s20"] = view.loc["s21"] + np.random.default_rng(1).normal(size=view.shape[1])
    view.loc["s30"] = (view.loc["s30"] + view.loc["s31"]) / 2
    return view.loc[IDS]


@pytest.fixture(scope="module")
def views(clean):
    return clean[0], mixed_up(clean[1])


@pytest.fixture(scope="module")
def result(views):
    return fastclq.match(*views)


def calls(result):
    found = result.subjects.loc[result.mismatched]
    return dict(zip(found.index, zip(found["kind"], found["partner"], strict=True), strict=True))


def corrected(view, result, name):
    view = view.rename(index=result.subjects[f"{name}_corrected"])
    return view[view.index.notna()]


def test_each_kind_of_error_is_named_with_its_partner(result):
    assert (result.verdict, result.n, calls(result)) == ("differ", N, WRONG)
    assert result.subjects["odd_one_out"].dropna().to_dict() == {"s20": "y", "s30": "y"}
    assert (result.subjects["status"].drop(list(WRONG)) == "matched").all()
    assert "2 swapped, 3 shifted, 1 duplicated and 1 mixed" in result.reason


def test_the_corrections_mend_the_views(views, result):
    x, y = (corrected(view, result, name) for view, name in zip(views, "xy", strict=True))
    again = fastclq.match(x, y)
    assert (again.verdict, again.left_out) == ("consistent", {"only in x": ["s20", "s30"]})
    assert "Over 99% of swaps would have been found" in again.reason


@pytest.mark.parametrize("fault", range(3))
def test_a_third_view_shows_which_is_at_fault(clean, fault):
    given = [mixed_up(view) if k == fault else view for k, view in enumerate(clean)]
    result = fastclq.match(*given)
    assert result.subjects["odd_one_out"].dropna().to_dict() == dict.fromkeys(WRONG, "xyz"[fault])
    for k, name in enumerate("xyz"):
        expected = clean[k].drop(["s20", "s30"] if k == fault else [])
        assert corrected(given[k], result, name).sort_index().equals(expected.sort_index())


def test_a_shift_is_mended_in_one_view_though_the_third_lacks_some_of_it(clean):
    y = mixed_up(clean[1])
    result = fastclq.match(clean[0], y, clean[2].drop(["s2", "s11", "s12"]))
    assert corrected(clean[0], result, "x").equals(clean[0])
    assert corrected(y, result, "y").sort_index().equals(clean[1].drop(["s20", "s30"]).sort_index())


def test_a_view_that_cannot_be_checked_is_not_vouched_for(clean, views):
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(N, 10)), IDS)
    result = fastclq.match(*clean[:2], noise)
    assert result.verdict == "undetermined"
    assert "Z could not be checked against X and Y" in result.reason
    assert calls(fastclq.match(*views, noise)) == WRONG


def test_a_subject_in_one_view_can_be_a_partner(clean):
    x, y = clean[0], clean[1].rename(index={"s1": "s2", "s2": "s1"})
    result = fastclq.match(x.drop("s2"), y)
    assert (calls(result), result.left_out) == ({"s1": ("swap", "s2")}, {"only in y": ["s2"]})
    y = y.drop("s2")
    result = fastclq.match(x, y)
    assert calls(result)["s1"] == ("swap", "s2")
    mended = corrected(x, result, "x")
    assert mended.index.is_unique and mended.loc["s1"].equals(x.loc["s2"])


@pytest.mark.parametrize("views", [2, 3])
def test_failed_samples_are_no_duplicates_of_each_other(clean, views):
    x = clean[0] + 20
    x.iloc[[5, 6, 7]] = 0
    result = fastclq.match(x, *clean[1:views])
    assert (result.verdict, result.n, result.unmatched) == ("consistent", N, ["s5", "s6", "s7"])
    assert result.subjects["odd_one_out"].dropna().tolist() == ["x"] * 3
    assert "s5" in str(result) and result.plot(Figure()).axes


def test_a_stranger_is_blamed_and_a_failed_sample_is_not(clean):
    x, y = clean[0].iloc[:-1], clean[1].iloc[:-1].copy()
    y.loc["s5"], y.loc["s6"] = 0, np.nan
    result = fastclq.match(x, y)
    assert (result.verdict, result.unmatched) == ("consistent", ["s5"])
    assert result.left_out == {"too many missing values": ["s6"]}
    y.loc["s7"] = clean[1].iloc[-1]
    result = fastclq.match(x, y)
    assert (result.verdict, result.unmatched, result.mismatched) == ("differ", ["s5", "s7"], [])
    assert result.subjects.loc["s7", ["partner", "x_corrected", "y_corrected"]].isna().all()


def test_a_long_shift_and_many_copies(clean):
    x, y = (view.to_numpy().copy() for view in clean[:2])
    y[1:41], y[50:54] = y[:40].copy(), y[54]
    found = calls(fastclq.match(x, y))
    assert found == (
        {i: ("shift", i + 1) for i in range(1, 40)}
        | {40: ("shift", None)}
        | dict.fromkeys(range(50, 54), ("duplicate", 54))
    )


def test_shared_columns_serve_when_subjects_are_too_few_to_learn_from():
    rng = np.random.default_rng(0)
    x, y = map(pd.DataFrame, rng.normal(size=(24, 600)) + rng.normal(size=(2, 24, 600)))
    y.iloc[[1, 2]] = y.iloc[[2, 1]].to_numpy()
    assert fastclq.match(x, y.iloc[:, ::-1]).mismatched == [1, 2]
    assert fastclq.match(x, y.add_prefix("other")).verdict == "undetermined"


@pytest.mark.parametrize("clusters", [1, 2, 10])
def test_views_that_share_only_clusters_are_undetermined(clusters):
    rng = np.random.default_rng(0)
    codes = rng.integers(clusters, size=400)
    x, y = 2 * rng.normal(size=(2, clusters, 30))[:, codes] + rng.normal(size=(2, 400, 30))
    y[:20] = y[:20][::-1]
    result = fastclq.match(x, y)
    assert (result.verdict, result.mismatched, result.unmatched) == ("undetermined", [], [])
    assert result.power < 0.5 and "`compare`" in result.reason
    assert result.subjects["mismatch"].isna().all()
    assert len(result.plot(Figure()).axes[0].collections[0].get_offsets()) == 400


def test_the_order_of_rows_and_the_workers_change_nothing(monkeypatch):
    monkeypatch.setattr(_view, "BLOCK_CELLS", 4000)
    monkeypatch.setattr(_search, "QUERIES", 16)
    rng = np.random.default_rng(0)
    x, y = simulate(rng, strength=0.17)
    y[:20], order = y[:20][::-1], rng.permutation(len(x))
    first = fastclq.match(x, y, workers=1).subjects
    pd.testing.assert_frame_equal(first, fastclq.match(x, y, workers=3).subjects, check_exact=True)
    shuffled = fastclq.match(x[order], y[order]).subjects
    assert shuffled["status"].tolist() == first["status"].iloc[order].tolist()
    np.testing.assert_allclose(shuffled["mismatch"], first["mismatch"].iloc[order], atol=1e-3)
    assert not np.allclose(fastclq.match(x, y, rng=1).subjects["own_score"], first["own_score"])


def mapped(values, folder):
    np.save(folder / "y.npy", values)
    return folder / "y.npy"


CONTAINERS = {
    "sparse": lambda values, _: sparse.csr_array(values),
    "anndata": lambda values, _: anndata.AnnData(
        sparse.csr_matrix(values), pd.DataFrame(index=IDS)
    ),
    "file": mapped,
    "dask": lambda values, _: da.from_array(values, (40, 100)),
}


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("counts", [False, True])
def test_every_container_gives_the_same_answer(views, container, counts, tmp_path, monkeypatch):
    monkeypatch.setattr("fastclq._matching.profiles.MOST_COLUMNS", 200)
    rng, (x, y) = np.random.default_rng(0), views
    values = np.c_[y, rng.random((N, 220)) < 0.05]
    if counts:
        values[:, :80] = rng.poisson(np.exp(y / 8) * rng.uniform(100, 1000, (N, 1)))
    values[rng.random(values.shape) < 0.01] = np.nan
    expected, found = (
        fastclq.match(x, v) for v in (values, CONTAINERS[container](values, tmp_path))
    )
    assert {"s1", "s2", "s10", "s11", "s12"} <= set(expected.mismatched) <= set(WRONG)
    assert calls(found) == calls(expected)
    assert any("raw counts" in note for note in found.notes) == counts
    np.testing.assert_allclose(
        found.subjects["own_score"], expected.subjects["own_score"], atol=0.1
    )


def test_memory_does_not_grow_with_the_square_of_the_subjects():
    n = 12_000
    x, y = simulate(np.random.default_rng(0), n, 30, strength=1.5)
    y[:200] = y[:200][::-1]
    tracemalloc.start()
    result = fastclq.match(x, y, workers=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.mismatched == list(range(200))
    assert peak < n * n  # a quarter of one square of single precision
    assert "fit their labels worst" in result.plot(Figure()).get_suptitle()


@pytest.mark.parametrize(
    ("spoil", "options", "message"),
    [
        (lambda y: y.to_numpy()[1:], {}, "150 rows and y has 149"),
        (lambda y: y.rename(index={"s1": "s2"}), {}, "duplicate ids: 's2'"),
        (lambda y: y.assign(y3=np.inf), {}, "an infinity for subject 's0', column 'y3'"),
        (lambda y: y.assign(y3="high"), {}, "text in column 'y3'"),
        (lambda y: y * 0, {}, "every column is constant"),
        (lambda y: y * np.nan, {}, "every cell is missing"),
        (lambda y: y.iloc[:19], {}, "too few subjects"),
        (lambda y: y, {"alpha": 1}, "alpha must be between"),
        (lambda y: y, {"normalize": "yes"}, "normalize must be"),
        (lambda y: y, {"workers": 0}, "workers must be"),
    ],
)
def test_bad_input_is_refused(clean, spoil, options, message):
    with pytest.raises(ValueError, match=message):
        fastclq.match(clean[0], spoil(clean[1]), **options)


def test_the_reports_name_the_suspects_and_keep_ids_as_text(views):
    odd = "<b>$a$\x1b"
    result = fastclq.match(*(view.rename(index={"s1": odd}) for view in views))
    rows = [line.split() for line in str(result).splitlines()]
    assert ["s20", "mismatched", "duplicate", "s21", "Y", ">", "99%"] in rows
    assert ["s2", "mismatched", "swap", "<b>$a$\\x1b", "-", ">", "99%"] in rows
    assert "&lt;b&gt;" in result._repr_html_() and "<b>" not in result._repr_html_()
    [axes] = result.plot(Figure()).axes
    assert {text.get_text() for text in axes.texts} == {"<b>$a$\\x1b", *list(WRONG)[1:]}
    scores = result.subjects.loc[result.mismatched, ["own_score", "other_score"]]
    np.testing.assert_allclose(axes.collections[-1].get_offsets(), scores)


def test_long_runs_show_progress(views, capsys, monkeypatch):
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    monkeypatch.setattr("fastclq._base.progress.QUIET_SECONDS", 0)
    fastclq.match(*views)
    assert "Searching for partners" in capsys.readouterr().err
