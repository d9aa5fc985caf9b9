"""Streams of simulated subjects, beside the in-memory tests on the same chunk."""

import pickle
import time
import tracemalloc

import numpy as np
from scipy.special import ndtri

import fastclq


class Update:
    """Ten million cells a view, in chunks or all at once."""

    params = ([1, 50],)
    param_names = ("columns",)
    rounds = 1
    repeat = (2, 10, 0.5)

    def setup(self, columns):
        self.mean = np.full(columns, 2 / np.sqrt(columns))
        self.x, self.y, _, _ = fastclq.simulate(10**7 // columns, self.mean, self.mean, rng=0)
        self.stream = fastclq.Stream(self.mean, self.mean)
        self.feed(1)  # so that its memory is in place, as in a stream that has run for a while

    def feed(self, chunks):
        for x, y in zip(np.split(self.x, chunks), np.split(self.y, chunks), strict=True):
            self.stream.update(x, y)

    def time_stream_in_10_chunks(self, columns):
        self.feed(10)

    def time_stream_in_100_chunks(self, columns):
        self.feed(100)

    def time_lr_test_in_memory(self, columns):
        fastclq.lr_test(self.x, self.y, theta=self.mean, eta=self.mean)

    def time_hc_test_in_memory(self, columns):
        fastclq.hc_test(self.x, self.y, theta=self.mean, eta=self.mean)


class Billion:
    """1e9 subjects and the three tests. Each chunk pairs the same normal quantiles differently."""

    timeout = 300

    def setup_cache(self):
        size, rng = 500_000, np.random.default_rng(0)
        scores = 2 + ndtri((np.arange(size) + 0.5) / size)
        x, y = rng.permutation(scores), np.tile(rng.permutation(scores), 2)
        tracemalloc.start()
        start = time.perf_counter()
        stream = fastclq.Stream(2, 2)
        for shift in range(10**9 // size):
            stream.update(x, y[shift : shift + size])
        stream.lr_test(), stream.hc_test(), stream.bonferroni_test()
        return time.perf_counter() - start, tracemalloc.get_traced_memory()[1]

    def track_time(self, measured):
        return measured[0]

    def track_peak_allocation(self, measured):
        return measured[1]

    track_time.unit = "seconds"
    track_peak_allocation.unit = "bytes"


class Read:
    """What can be done at any time with a stream of ten million subjects."""

    rounds = 1
    repeat = (2, 10, 0.5)

    def setup(self):
        self.stream = fastclq.Stream(2, 2)
        self.stream.update(*fastclq.simulate(10**7, 2, 2, rng=0)[:2])

    def time_hc_test(self):
        self.stream.hc_test()

    def time_merge(self):
        fastclq.Stream(2, 2).merge(self.stream)

    def time_pickle(self):
        pickle.dumps(self.stream)
