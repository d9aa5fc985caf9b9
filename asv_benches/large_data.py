"""Sparse matrices, memory-mapped files and Dask arrays."""

import tracemalloc
from functools import partial

import dask
import dask.array as da
import numpy as np
from distributed import Client, LocalCluster
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.decomposition import TruncatedSVD

import fastclq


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


class Slow:
    number, repeat, rounds, warmup_time, timeout = 1, (1, 3, 8.0), 1, 0, 600


class SparseCells(Slow):
    """100,000 cells x 20,000 genes at 5% density, in float32, against 30 proteins."""

    def setup_cache(self):
        rng = np.random.default_rng(0)
        n, stored = 100_000, 1000
        columns = rng.integers(0, 20, (n, stored), np.int32) + np.arange(0, 20_000, 20, np.int32)
        values = 0.5 + rng.standard_exponential((n, stored), np.float32)
        values[::2, :50] += 2
        starts = np.arange(0, n * stored + 1, stored, np.int32)
        genes = sparse.csr_array((values.ravel(), columns.ravel(), starts), (n, 20_000))
        sparse.save_npz("genes.npz", genes, compressed=False)

    def setup(self):
        self.views = sparse.load_npz("genes.npz"), two_clusters(100_000, 30, 1)

    def time_compare(self):
        assert fastclq.compare(*self.views).verdict == "consistent"

    def time_truncated_svd_and_kmeans(self):
        for view in self.views:
            KMeans(2, random_state=0).fit(TruncatedSVD(2, random_state=0).fit_transform(view))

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


class OnCluster(Slow):
    """Two persisted arrays of 4,000,000 x 50 in float32, in chunks of 100 MB."""

    params = ([1, 2],)
    param_names = ("workers",)
    mean = np.full(50, 4 / np.sqrt(50))

    def setup(self, workers):
        # Spawned workers would start by importing asv's own script, and hang.
        dask.config.set({"distributed.worker.multiprocessing-method": "fork"})
        self.cluster = LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
        )
        self.client = Client(self.cluster)

        def make(block_id, view):
            return two_clusters(500_000, 50, [view, *block_id]) - center

        center = self.mean.astype(np.float32)
        chunks = ((500_000,) * 8, (50,))
        views = [da.map_blocks(make, view=k, chunks=chunks, dtype=np.float32) for k in (0, 1)]
        self.views = self.client.persist(views)
        fastclq.lr_test(*self.views, theta=self.mean, eta=self.mean)

    def teardown(self, workers):
        self.client.close()
        self.cluster.close()

    def time_compare(self, workers):
        fastclq.compare(*self.views)

    def time_lr_test_known_means(self, workers):
        fastclq.lr_test(*self.views, theta=self.mean, eta=self.mean)

    def time_stream_of_each_chunk(self, workers):
        mean = self.mean

        @dask.delayed
        def summarise(x, y):
            stream = fastclq.Stream(mean, mean)
            stream.update(x, y, workers=1)
            return stream

        first, *others = dask.compute(
            *map(summarise, *(v.to_delayed().ravel() for v in self.views))
        )
        for other in others:
            first.merge(other)
