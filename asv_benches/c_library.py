"""libfastclq, called through ctypes, beside Python with one worker."""

import ctypes
import struct
from functools import cache

import numpy as np

import fastclq

from .known_means import TESTS, simulated
from .measure import Brief


def c_mean(theta):
    return struct.pack("NPPd", theta.size, theta.ctypes.data, 0, 1)


@cache
def load(name):
    return np.ctypeslib.load_library("libfastclq", fastclq.get_library_dir())[f"fastclq_{name}"]


class KnownMeans(Brief):
    params = (TESTS, [(1000, 1), (4_000_000, 1), (100_000, 50)])
    param_names = ("test", "shape")

    def setup(self, test, shape):
        n, p = shape
        self.x, self.y, theta, _ = simulated(n, p, 2, 0, "")
        self.theta = np.array(theta, float, ndmin=1)
        self.function, self.result = load(test), np.empty(2)
        mean = c_mean(self.theta)
        self.arguments = [self.x.ctypes, self.y.ctypes, ctypes.c_size_t(n), mean, mean]
        self.arguments += [0, self.result.ctypes] if test == "hc_test" else [self.result.ctypes]

    def time_c(self, test, shape):
        assert self.function(*self.arguments) == 0

    def time_python(self, test, shape):
        getattr(fastclq, test)(self.x, self.y, theta=self.theta, eta=self.theta, workers=1)


class StreamUpdate(Brief):
    def setup(self):
        theta = np.array([2.0])
        self.x, self.y, *_ = simulated(10**6, 1, 2, 0, "")
        self.stream, self.handle = fastclq.Stream(theta, theta), ctypes.c_void_p()
        mean = c_mean(theta)
        assert load("stream_new")(mean, mean, ctypes.byref(self.handle)) == 0
        self.update = load("stream_update")

    def teardown(self):
        load("stream_free")(self.handle)

    def time_c(self):
        assert self.update(self.handle, self.x.ctypes, self.y.ctypes, ctypes.c_size_t(10**6)) == 0

    def time_python(self):
        self.stream.update(self.x, self.y, workers=1)


class HigherCriticism(Brief):
    params = (1000, 4_000_000)
    param_names = ("n",)

    def setup(self, n):
        self.pvalues, self.result = np.random.default_rng(0).random(n), np.empty(2)
        self.function = load("higher_criticism")
        self.arguments = self.pvalues.ctypes, ctypes.c_size_t(n), 0, self.result.ctypes, None

    def time_c(self, n):
        assert self.function(*self.arguments) == 0

    def time_python(self, n):
        fastclq.higher_criticism(self.pvalues, workers=1)
