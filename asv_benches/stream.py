"""Streams of simulated subjects, beside the in-memory tests and their formulas."""

import pickle
import time
import tracemalloc
from functools import cache

import numpy as np
from scipy.special import ndtri

import fastclq

from . import formulas
from .measure import Brief


@cache
def simulated(columns):
    mean = 2.0 if columns == 1 else np.full(columns, 2 / np.sqrt(columns))
    return *fastclq.simulate(4 * 10**6 // columns, mean, mean, rng=0)[:2], mean


@cache
def running_stream(columns):
    """A stream whose memory is in place, as in one that has run for a while."""
    x, y, mean = simulated(columns)
    stream = fastclq.Stream(mean, mean)
    stream.update(x, y)
    return stream


class Update(Brief):
    """Four million cells a view."""

    params = ([1, 50], [1000, 10**5, 10**6, 4 * 10**6])
    param_names = ("columns", "cells in a chunk")

    def setup(self, columns, cells):
        x, y, _ = simulated(columns)
        self.chunks = list(
            zip(*[np.split(view, view.size // cells) for view in (x, y)], strict=True)
        )
        self.stream = running_stream(columns)

    def time_update(self, columns, cells):
        for x, y in self.chunks:
            self.stream.update(x, y)


class InMemory(Brief):
    """The same subjects all at once. With NumPy alone, they must be kept for the three tests."""

    params = ([1, 50],)
    param_names = ("columns",)

    def setup(self, columns):
        self.x, self.y, self.mean = simulated(columns)

    def time_lr_test(self, columns):
        fastclq.lr_test(self.x, self.y, theta=self.mean, eta=self.mean)

    def time_hc_test(self, columns):
        fastclq.hc_test(self.x, self.y, theta=self.mean, eta=self.mean)

    def time_three_formulas(self, columns):
        a, b = (formulas.scores(view, self.mean) / 2 for view in (self.x, self.y))
        for test in formulas.lr_test, formulas.hc_test, formulas.bonferroni_test:
            test(a, b, 2.0, 2.0)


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


class Read(Brief):
    """What can be done at any time with a stream of four million subjects."""

    def setup(self):
        self.stream = running_stream(1)

    def time_hc_test(self):
        self.stream.hc_test()

    def time_merge(self):
        fastclq.Stream(2, 2).merge(self.stream)

    def time_pickle(self):
        pickle.dumps(self.stream)
