"""DataFrames, sparse matrices, AnnData, files on disk and Dask arrays, beside the plain ways."""

import os
import subprocess
import sys
import timeit
import tracemalloc
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path

import dask
import dask.array as da
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster
from scipy import optimize, sparse
from sklearn.cluster import KMeans
from sklearn.decomposition import TruncatedSVD
from sklearn.metrics import adjusted_rand_score

import fastclq

SIDES = ["fastclq", "plain"]


def peak_bytes(function):
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def two_clusters(n, p, seed):
    """Subjects alternate between two clusters that are 8 standard deviations apart."""
    values = np.random.default_rng(seed).standard_normal((n, p), np.float32)
    values[::2] += 8 / np.sqrt(p)
    return values


def sparse_genes(n, p):
    """One cell in 20 is stored, and every other subject has more in the first 50 of them."""
    rng, stored = np.random.default_rng(0), p // 20
    columns = rng.integers(0, 20, (n, stored), np.int32) + np.arange(0, p, 20, np.int32)
    values = 0.5 + rng.standard_exponential((n, stored), np.float32)
    values[::2, :50] += 2
    starts = np.arange(0, n * stored + 1, stored, np.int32)
    return sparse.csr_array((values.ravel(), columns.ravel(), starts), (n, p))


def rand_index(*views):
    return adjusted_rand_score(*(KMeans(2, random_state=0).fit_predict(view) for view in views))


def leading_components(view):
    return TruncatedSVD(2, random_state=0).fit_transform(view)


class Slow:
    number, repeat, rounds, warmup_time, timeout = 1, 1, 1, 0, 600


@cache
def frames(case, n):
    dtypes = {"mixed dtypes": ["f4", "f8", "i8"], "nullable": ["Float64", "Int64"]}
    kinds = dict(enumerate((dtypes.get(case, ["f8"]) * 40)[:40]))
    ids = [f"subject_{i}" for i in range(n)]
    x, y = (pd.DataFrame(100 * two_clusters(n, 40, k), ids).round().astype(kinds) for k in (0, 1))
    return x, y.sample(frac=1, random_state=0) if case == "shuffled ids" else y


class Frames:
    """Two DataFrames of n x 40, indexed by text. A new index has not yet been hashed."""

    params = (["shuffled ids", "mixed dtypes", "nullable"], [1000, 100_000], SIDES)
    param_names = ("case", "n", "side")
    repeat, rounds, warmup_time = (2, 10, 0.4), 1, 0.02

    def setup(self, case, n, side):
        self.views = frames(case, n)

    def time_compare(self, case, n, side):
        x, y = (view.set_axis(view.index.copy(deep=True)) for view in self.views)
        fastclq.compare(x, y) if side == "fastclq" else rand_index(*x.align(y, "inner", axis=0))

    def track_allocated_over_input(self, case, n, side):
        size = sum(view.memory_usage(deep=True).sum() for view in self.views)
        return peak_bytes(partial(self.time_compare, case, n, side)) / size

    track_allocated_over_input.params = (params[0], [100_000], SIDES)
    track_allocated_over_input.unit = "ratio"


class SparseFormats(Slow):
    """20,000 cells x 5,000 genes at 5% density, in float32, against 30 proteins."""

    repeat = 3
    params = (["csc", "coo", "AnnData"], SIDES)
    param_names = ("format", "side")

    def setup(self, form, side):
        self.matrix = sparse_genes(20_000, 5000).asformat("csr" if form == "AnnData" else form)
        self.genes, self.proteins = self.matrix, two_clusters(20_000, 30, 1)
        if form == "AnnData":
            import anndata

            self.genes = anndata.AnnData(self.matrix)

    def time_compare(self, form, side):
        if side == "fastclq":
            assert fastclq.compare(self.genes, self.proteins).verdict == "consistent"
        else:
            rand_index(leading_components(self.matrix), leading_components(self.proteins))


class SparseCells(Slow):
    """100,000 cells x 20,000 genes at 5% density, in float32, against 30 proteins."""

    def setup_cache(self):
        sparse.save_npz("genes.npz", sparse_genes(100_000, 20_000), compressed=False)

    def setup(self):
        self.views = sparse.load_npz("genes.npz"), two_clusters(100_000, 30, 1)

    def time_compare(self):
        assert fastclq.compare(*self.views).verdict == "consistent"

    def time_truncated_svd_and_kmeans(self):
        rand_index(*map(leading_components, self.views))

    def track_allocated_over_input(self):
        genes, proteins = self.views
        size = genes.data.nbytes + genes.indices.nbytes + genes.indptr.nbytes + proteins.nbytes
        return peak_bytes(partial(fastclq.compare, *self.views)) / size

    track_allocated_over_input.unit = "ratio"


class OnDisk(Slow):
    """Two .npy files of n x 50 in float32, which the system has in its cache."""

    params = ([1_000_000, 10_000_000],)
    param_names = ("n",)

    def setup_cache(self):
        for n in self.params[0]:
            for seed, view in enumerate("xy"):
                np.save(f"{view}{n}.npy", two_clusters(n, 50, seed))

    def time_compare(self, n):
        assert fastclq.compare(f"x{n}.npy", f"y{n}.npy").n == n

    def track_allocated_per_subject(self, n):
        return peak_bytes(partial(fastclq.compare, f"x{n}.npy", f"y{n}.npy")) / n

    track_allocated_per_subject.unit = "bytes"


def plain_dask_compare(x, y):
    """K-means on each view's first principal component."""
    views = [view - view.mean(axis=0) for view in (x, y)]
    axes = [np.linalg.eigh(gram)[1][:, -1:] for gram in dask.compute(*(v.T @ v for v in views))]
    return rand_index(*dask.compute(*map(da.matmul, views, axes)))


def plain_dask_ratio(x, y, mean):
    """The statistic of `lr_test`, for the likelier orientation and without a p-value."""
    a, b = x @ mean, y @ mean
    excess = (da.cosh(a - b) / da.cosh(a + b) - 1).compute()
    return optimize.minimize_scalar(lambda e: -np.log1p(e * excess).sum(), bounds=(0, 0.5)).fun


def merged_streams(x, y, mean):
    @dask.delayed
    def summarise(x_chunk, y_chunk):
        stream = fastclq.Stream(mean, mean)
        stream.update(x_chunk, y_chunk, workers=1)
        return stream

    first, *others = dask.compute(*map(summarise, x.to_delayed().ravel(), y.to_delayed().ravel()))
    for other in others:
        first.merge(other)


def print_dask_seconds(scheduler):
    """Print the seconds of each of `OnDask`'s calls."""
    mean = np.full(50, 4 / np.sqrt(50))

    def make(block_id, view):
        return two_clusters(500_000, 50, [view, *block_id]) - mean.astype(np.float32)

    with ExitStack() as running:
        if scheduler != "threads":
            local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
            cluster = LocalCluster(n_workers=int(scheduler[0]), threads_per_worker=1, **local)
            running.enter_context(Client(running.enter_context(cluster)))
        chunks = ((500_000,) * 8, (50,))
        views = (da.map_blocks(make, view=k, chunks=chunks, dtype=np.float32) for k in (0, 1))
        x, y = dask.persist(*views)
        fastclq.lr_test(x, y, theta=mean, eta=mean)  # waits for the data
        for function in (
            partial(fastclq.compare, x, y),
            partial(plain_dask_compare, x, y),
            partial(fastclq.lr_test, x, y, theta=mean, eta=mean),
            partial(plain_dask_ratio, x, y, mean),
            partial(merged_streams, x, y, mean),
        ):
            print(timeit.timeit(function, number=1))


class OnDask:
    """Two persisted arrays of 4,000,000 x 50 in float32, in chunks of 100 MB.

    Each scheduler gets a new process: started from asv's, workers hang, whether forked or spawned.
    """

    calls = ("compare", "plain compare", "lr_test", "plain lr_test", "merged streams")
    params = (calls, ["threads", "1 worker", "2 workers"])
    param_names = ("call", "scheduler")
    timeout, unit = 300, "seconds"

    def setup_cache(self):
        def run(scheduler):
            code = f"from {__name__} import print_dask_seconds; print_dask_seconds({scheduler!r})"
            paths = os.pathsep.join(str(Path(f).parents[1]) for f in (__file__, fastclq.__file__))
            printed = subprocess.check_output(
                [sys.executable, "-c", code], env=os.environ | {"PYTHONPATH": paths}
            )
            return dict(zip(self.calls, map(float, printed.split()), strict=True))

        return {scheduler: run(scheduler) for scheduler in self.params[1]}

    def track_time(self, seconds, call, scheduler):
        return seconds[scheduler][call]
