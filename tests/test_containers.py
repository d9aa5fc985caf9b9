"""Sparse matrices, AnnData, files on disk and Dask arrays must give the in-memory answers."""

import os
import subprocess
import sys
import tracemalloc

import dask
import dask.array as da
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster, get_worker
from scipy import sparse

import fastclq
from fastclq._data import blocks as _blocks
from fastclq._data import view as _view
from fastclq._data.counts import normalized
from fastclq._data.dask import map_chunks
from fastclq._data.inputs import as_view
from fastclq._linalg.spectrum import take_columns

N = 600


def make_views(p):
    """Mostly zeros, in float32's values, with subjects 0 to 3 discordant."""
    rng = np.random.default_rng(p)
    z = np.where(np.arange(N) % 3, 1.0, 0.0)
    x = rng.gamma(4, 0.25, (N, p)) * (rng.random((N, p)) < 0.1)
    x[:, :8] = 6 + 3 * z[:, None] + rng.normal(size=(N, 8))
    x[:, 8], x[:, 9] = 0, 7.5
    z[:4] = 1 - z[:4]
    return x.astype(np.float32).astype(float), 4 * z[:, None] + rng.normal(size=(N, 5))


def unsorted_with_repeats(x):
    half = sparse.csr_array(x[:, ::-1] / 2)
    columns = np.repeat(x.shape[1] - 1 - half.indices, 2)
    matrix = sparse.csr_array((np.repeat(half.data, 2), columns, 2 * half.indptr), x.shape)
    for array in matrix.data, matrix.indices, matrix.indptr:
        array.flags.writeable = False
    return matrix


def saved(x, folder):
    path = folder / f"{x.shape[1]}.npy"
    np.save(path, x)
    return path


CONTAINERS = {
    "csr": lambda x, _: sparse.csr_matrix(x),
    "csc": lambda x, _: sparse.csc_array(x),
    "unsorted csr": lambda x, _: unsorted_with_repeats(x),
    "path": lambda x, folder: str(saved(x, folder)),
    "memmap": lambda x, folder: np.load(saved(np.asfortranarray(x, ">f8"), folder), mmap_mode="r"),
    "dask": lambda x, _: da.from_array(x, ((100, 0, 1, N - 101), 200)),
    "filtered dask": lambda x, _: da.from_array(x, (250, -1))[da.ones(N, dtype=bool, chunks=250)],
    "sparse dask": lambda x, _: da.from_array(x, (250, -1)).map_blocks(sparse.csr_matrix),
    "coo dask": lambda x, _: da.from_array(x, (250, 300)).map_blocks(sparse.coo_matrix),
}


@pytest.fixture(params=CONTAINERS)
def contain(request, tmp_path, monkeypatch):
    monkeypatch.setattr(_view, "BLOCK_CELLS", 1)
    monkeypatch.setattr(_view, "ROUND_BLOCKS", 1)
    with dask.config.set(scheduler="synchronous"):
        yield lambda x: CONTAINERS[request.param](x, tmp_path)


def assert_same(found, expected):
    assert (found.verdict, found.discordant) == (expected.verdict, expected.discordant)
    assert found.left_out == expected.left_out
    np.testing.assert_allclose(found.pvalue, expected.pvalue, rtol=1e-6)
    pd.testing.assert_frame_equal(found.subjects, expected.subjects, rtol=1e-6, atol=1e-8)


@pytest.mark.parametrize("p", [30, 400])
@pytest.mark.parametrize("case", ["plain", "missing cells and labels", "one cluster"])
def test_compare_gives_the_in_memory_answer(contain, p, case):
    x, y = make_views(p)
    labels = None
    if case == "one cluster":
        x[:, :8] = np.random.default_rng(0).normal(size=(N, 8)) + np.arange(N)[:, None] % 50
    elif case != "plain":
        x[5::40, 2], x[7], labels = np.nan, np.nan, np.arange(N) % 3 > 0
    expected = fastclq.compare(x, y, labels=labels)
    if case != "one cluster":
        assert expected.discordant == [0, 1, 2, 3]
        assert expected.x_split.unused_columns == [8, 9]
    found = fastclq.compare(contain(x), y, labels=labels, workers=1)
    assert_same(found, expected)
    assert (found.x_split and found.x_split.unused_columns) == (expected.x_split and [8, 9])


@pytest.mark.parametrize("screened", [False, True])
def test_estimate_mean_gives_the_in_memory_answer(contain, screened):
    x, _ = make_views(400)
    found, expected = (fastclq.estimate_mean(m, sparse=screened) for m in (contain(x), x))
    for name in "theta", "center", "noise_sd", "proportion":
        np.testing.assert_allclose(getattr(found, name), getattr(expected, name), atol=1e-8)


@pytest.mark.parametrize("test", [fastclq.lr_test, fastclq.hc_test, fastclq.bonferroni_test])
def test_known_means_give_the_in_memory_answer(contain, test):
    means = {"theta": np.full(300, 0.15), "eta": [2.0, 1.0]}
    x, y, *_ = fastclq.simulate(N, **means, discordant=5, rng=0)
    found, expected = test(contain(x), contain(y), **means), test(x, y, **means)
    assert (found.statistic, found.pvalue) == pytest.approx((expected.statistic, expected.pvalue))


@pytest.mark.parametrize("p", [30, 400])
def test_counts_are_normalised_as_in_memory(contain, p):
    rng = np.random.default_rng(0)
    x = rng.poisson(rng.lognormal(1, 1.5, p) * rng.lognormal(0, 0.6, (N, 1))).astype(float)
    x[3], x[5::40, 2] = 0, np.nan
    (found, said), (expected, sentence) = (
        normalized(as_view(m, "x"), "auto") for m in (contain(x), x)
    )
    assert said == sentence != ""
    for rows in slice(None), np.array([599, 3, 45, 3]):
        np.testing.assert_allclose(found.few_rows(rows), expected.matrix[rows], rtol=1e-6)
    found, expected = (view.filled(np.ones(p)) for view in (found, expected))
    np.testing.assert_allclose(found.scores(np.ones(p), 0), expected.matrix.sum(axis=1), rtol=1e-6)
    np.testing.assert_allclose(
        take_columns(found, np.array([2, 7])).few_rows(slice(None)), expected.matrix[:, [2, 7]]
    )


def test_an_infinity_is_found_in_its_row(contain):
    x, y = make_views(400)
    x[555, 321] = np.inf
    with pytest.raises(ValueError, match="x has an infinity in row 555, column 321"):
        fastclq.compare(contain(x), y)


@pytest.mark.parametrize("dtype", ["f4", "f8", "i4", "u2", "?"])
@pytest.mark.parametrize("index", ["i4", "i8"])
def test_sparse_blocks_follow_the_formulas(dtype, index):
    rng = np.random.default_rng(0)
    x = rng.poisson(0.1, (30, 300)).astype(dtype)
    x[11] = 0
    matrix = sparse.csr_array(x)
    matrix.indices, matrix.indptr = matrix.indices.astype(index), matrix.indptr.astype(index)
    block, x, w = _blocks.read_rows(matrix, slice(10, 20)), x[10:20].astype(float), rng.random(300)
    scores = x @ w - 2
    both, many = np.append(x.T @ scores, scores.sum()), np.arange(1.0, 12)
    for empty in block[1:2], block[:0]:
        assert (_blocks.project_many(empty, w[None], np.ones(1)) == -1).all()
    for found, expected in [
        (_blocks.project(block, w, 2.0), scores),
        (_blocks.back_project(block, scores), x.T @ scores),
        (_blocks.project_and_back(block, w, 2.0), both),
        (_blocks.project_many(block, np.outer(many, w), 2 * many), np.outer(many, scores)),
        (_blocks.project_many_and_back(block, np.outer(many, w), 2 * many), np.outer(many, both)),
        (_blocks.column_powers(block, w), [((x - w) ** k).sum(axis=0) for k in (1, 2)]),
        (
            _blocks.column_powers(block, w, higher=True),
            [((x - w) ** k).sum(axis=0) for k in (3, 4)],
        ),
    ]:
        np.testing.assert_allclose(found, expected, atol=1e-11)


@pytest.mark.parametrize("dtype", ["f4", "f8", ">f8"])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(
    "part", [np.s_[:], np.s_[::-2], np.s_[:, ::-3], np.s_[:1], np.s_[:, :1], np.s_[:0]]
)
def test_missing_cells_are_filled_and_marked_in_any_layout(dtype, order, part):
    rng = np.random.default_rng(0)
    x = np.array(rng.choice([np.nan, 0, 1.5, -np.inf], (37, 21)), dtype, order=order)[part]
    fill = rng.random(x.shape[1])
    expected = np.where(np.isnan(x), fill, x)
    np.testing.assert_array_equal(_blocks.filled(x, fill), expected)
    if x.size:
        np.testing.assert_array_equal(as_view(x, "x").filled(fill).matrix, expected)
    weights = rng.random(len(x)) + 0.1
    for block in [x, sparse.csr_array(x.astype(float))][: 1 + bool(x.size)]:
        sums = [weights @ np.where(np.isnan(x), 0, x), weights @ np.isnan(x)]
        np.testing.assert_allclose(_blocks.gap_sums(block, weights), sums)
        np.testing.assert_allclose(_blocks.over_gaps(block, fill), np.isnan(x) @ fill)


def peak_bytes(function):
    tracemalloc.start()
    try:
        return function(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_a_sparse_matrix_is_never_made_dense():
    x, y = make_views(400)
    wide = sparse.hstack([sparse.csr_array(x), sparse.csr_array((N, 50_000))])
    frame = pd.DataFrame.sparse.from_spmatrix(wide.tocsc()[:, :2000]).astype(
        pd.SparseDtype(float, 0)
    )
    assert fastclq.compare(frame, y).discordant == [0, 1, 2, 3]
    result, peak = peak_bytes(lambda: fastclq.compare(wide, y))
    assert result.discordant == [0, 1, 2, 3]
    assert peak < 8 * N * 50_000 / 3


def test_a_mapped_file_with_gaps_is_not_loaded(tmp_path):
    x, y, *_ = fastclq.simulate(100_000, np.full(100, 0.5), 5.0, discordant=4, rng=0)
    x[3, 3] = np.nan
    path = saved(x, tmp_path)
    result, peak = peak_bytes(lambda: fastclq.compare(path, y, workers=1))
    assert len(result.discordant) == 4 and peak < x.nbytes / 3


def test_bad_containers_are_refused(tmp_path):
    x, y = make_views(400)
    broken, cut = sparse.csr_array(x), saved(x, tmp_path)
    broken.indices[5] = 400
    cut.write_bytes(cut.read_bytes()[:-8])
    for bad, message in [
        (broken, "not a valid sparse matrix"),
        (sparse.csr_array(x * 1j), "real numbers"),
        (da.zeros((N, 2, 2)), "3 dimensions"),
        ("x.csv", "the path of a .npy file"),
        (cut, "not a whole .npy file"),
    ]:
        with pytest.raises(ValueError, match=f"^x .*{message}"):
            fastclq.compare(bad, y)


def test_arrays_at_odd_addresses_give_the_same_answers():
    """As in packed records and network messages. `./run sanitize` sees any misaligned read."""

    def odd(array):
        return np.frombuffer(b"." + array.tobytes(), array.dtype, offset=1).reshape(array.shape)

    theta, pvalues = np.full(300, 0.4), np.random.default_rng(0).random((2, 50))
    x, y, *_ = fastclq.simulate(400, theta, 4.0, discordant=3, rng=0)

    def answers(move):
        rows = sparse.csr_array(x)
        rows.data, rows.indices, rows.indptr = map(move, (rows.data, rows.indices, rows.indptr))
        stream = fastclq.Stream(move(theta), 4.0)
        stream.update(move(x), move(y))
        return [
            fastclq.compare(move(x), move(y)).pvalue,
            fastclq.compare(rows, y).pvalue,
            fastclq.estimate_mean(move(x), center=move(0 * theta)).noise_sd,
            fastclq.hc_test(move(x), move(y), theta=move(theta), eta=4.0).pvalue,
            stream.lr_test().pvalue,
            *fastclq.higher_criticism(move(pvalues)).pvalue,
            fastclq.berk_jones(move(pvalues[0])).pvalue,
            *fastclq.hc_pvalue(move(pvalues[0]), 100),
            *fastclq.berk_jones_pvalue(move(pvalues[0]), 100),
        ]

    np.testing.assert_allclose(answers(odd), answers(np.copy), rtol=1e-6)


def test_arrays_in_a_task_arrive_aligned_on_a_cluster(client):
    for size in range(1, 9):
        text, weights = b"." * size, np.ones(size)

        def aligned(chunks, start, text=text, weights=weights):
            return [weights.flags.aligned, text, weights]

        with client.as_current():
            there, _, returned = map_chunks(aligned, [da.zeros((4, 1))], add=False)
        assert there and returned.flags.aligned


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with (
        LocalCluster(n_workers=2, **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client
        client.wait_for_workers(2, timeout=120)  # closing hangs while a stopped worker restarts


def test_a_cluster_gives_the_in_memory_answers(client):
    means = {"theta": np.full(20, 1.0), "eta": [4.0, 1.0]}
    x, y, *_ = fastclq.simulate(5000, **means, discordant=5, rng=0)
    with client.as_current():
        far = da.from_array(x, (1300, 7)).persist(), da.from_array(y, (900, -1)).persist()
        assert_same(fastclq.compare(*far), fastclq.compare(x, y))
        np.testing.assert_allclose(
            fastclq.estimate_mean(far[0]).theta, fastclq.estimate_mean(x).theta
        )
        for test in fastclq.lr_test, fastclq.hc_test, fastclq.bonferroni_test:
            assert test(*far, **means).pvalue == pytest.approx(
                test(x, y, **means).pvalue, rel=1e-9, abs=0
            )


def test_the_answer_survives_a_worker_that_stops_mid_run(client, tmp_path):
    x, y = make_views(30)
    marker = tmp_path / "stopped"

    def stop_once(chunk, block_id):
        """End the worker that first reads this chunk. The first chunk is also read on its own."""
        if block_id[0] == 3 and not marker.exists():
            marker.write_text(get_worker().address)
            os._exit(1)
        return chunk

    far = da.from_array(x, (100, -1)).map_blocks(stop_once, meta=x[:0])
    with client.as_current():
        found = fastclq.compare(far, y)
    assert marker.read_text() not in client.nthreads()
    assert_same(found, fastclq.compare(x, y))


@pytest.mark.skipif(dask.__version__ < "2025", reason="this Dask needs another package for it")
def test_dask_arrays_work_under_query_planning():
    """The setting is read once, when dask.array is imported."""
    pytest.importorskip("dask", minversion="2025.2", reason="its own import fails under the flag")
    program = """
import dask.array as da, fastclq
x, y, *_ = fastclq.simulate(2000, [3.0, 1.0], [2.0, 3.0], discordant=4, rng=0)
far = da.from_array(x, (150, 1)), da.from_array(y, (700, -1))
assert fastclq.compare(*far).discordant == fastclq.compare(x, y).discordant != []
means = {"theta": [3.0, 1.0], "eta": [2.0, 3.0]}
assert fastclq.hc_test(*far, **means) == fastclq.hc_test(x, y, **means)
"""
    settings = os.environ | {"DASK_ARRAY__QUERY_PLANNING": "True"}
    subprocess.run([sys.executable, "-P", "-c", program], env=settings, check=True)
