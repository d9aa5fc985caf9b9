"""The three tests with known means, on subjects that arrive in chunks."""

from __future__ import annotations

import math
import os
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from . import _kernels
from ._base.atomic import write_atomically
from ._data.inputs import as_pair, examples
from ._higher.variant import is_two_sided
from ._known.means import KnownMean, Mean, known_mean
from ._known.scores import as_scores, check_fit
from ._known.statistics import RATIO_EFFORT
from ._known.stream_format import decode, encode
from ._results import TestResult

MOST_HELD_SUBJECTS = 2**20  # a longer chunk goes through a stream of its own


@dataclass(frozen=True)
class BoundedResult(TestResult):
    """A test whose true statistic lies within `statistic_bounds`.

    `statistic` is the lower bound and `pvalue` is its p-value, so that is never too small.
    """

    statistic_bounds: tuple[float, float]


class Stream:
    """The tests with known means, for any number of subjects in about 17 MB.

    `theta` and `eta` are the means of the two views: vectors, scalars or `MeanEstimate`s. The
    results do not depend on how the subjects were cut into chunks, nor on the order of chunks and
    merges. Threads may share a stream, and it can be pickled.

    Examples
    --------
    >>> from fastclq import simulate
    >>> stream = Stream(3.0, 3.0)
    >>> for seed in range(10):
    ...     x, y, _, _ = simulate(1000, 3.0, 3.0, discordant=1, rng=seed)
    ...     stream.update(x, y)
    >>> stream.n, stream.lr_test().pvalue < 1e-6
    (10000, True)
    """

    def __init__(self, theta: Mean, eta: Mean) -> None:
        means = known_mean(theta, "theta"), known_mean(eta, "eta")
        self._hold(means, _kernels.StreamState(means[0].length, means[1].length))

    def _hold(self, means: tuple[KnownMean, KnownMean], state: _kernels.StreamState) -> None:
        self._means, self._state, self._lock = means, state, threading.Lock()
        self._lengths = means[0].length, means[1].length

    @property
    def n(self) -> int:
        """The number of subjects so far."""
        return self._state.n

    def update(self, x: Any, y: Any, *, workers: int | None = None) -> None:
        """Add a chunk: the same subjects in the rows of `x` and `y`, as for `lr_test`.

        A chunk that is not finite or contradicts the means raises ValueError. Neither that nor
        Ctrl-C leaves a part of the chunk in the stream.
        """
        if _has_no_rows(x) and _has_no_rows(y):
            return
        pair = as_pair(x, y, workers)
        for reason, ids in pair.left_out.items():
            raise ValueError(
                f"some subjects are {reason}: {examples(ids)}. A stream cannot match ids across "
                "chunks, so give both views of a subject in the same chunk"
            )
        scores = as_scores(pair, *self._means)
        if scores.n > MOST_HELD_SUBJECTS and scores.are_local:
            staged, lock = _kernels.StreamState(*self._lengths), threading.Lock()

            def stage(block: _kernels.ScoreBlock) -> None:
                summary = _kernels.summarise_block(block)
                with lock:
                    staged.add([summary])

            scores.map(stage, effort=RATIO_EFFORT)
            with self._lock:
                self._state.merge(staged)
        else:
            summaries = scores.map(_kernels.summarise_block, effort=RATIO_EFFORT)
            with self._lock:
                self._state.add(summaries)

    def merge(self, other: Stream) -> None:
        """Add the subjects of another stream with the same means, and leave that one as it is."""
        if not isinstance(other, Stream):
            raise TypeError(f"other must be a Stream; got {type(other).__name__}")
        if other is self:
            raise ValueError("other is this same stream: its subjects would count twice")
        for mine, theirs in zip(self._means, other._means, strict=True):
            # These two are sums, whose rounding depends on the program that made the stream.
            same_scale = math.isclose(mine.length, theirs.length, rel_tol=1e-11) and math.isclose(
                mine.offset, theirs.offset, rel_tol=1e-11, abs_tol=1e-11 * mine.length
            )
            if not (same_scale and np.array_equal(mine.weights, theirs.weights)):
                raise ValueError(
                    f"the streams have different means: {mine.name} is not the same. Only streams "
                    "with exactly the same means, centres and noise levels can merge"
                )
        first, second = sorted((self, other), key=id)
        with first._lock, second._lock:
            self._state.merge(other._state)

    def lr_test(self) -> TestResult:
        """The likelihood ratio test of the subjects so far."""
        with self._lock:
            n, statistic = self._checked_count(), self._state.lr_statistic()
        return TestResult(statistic, _kernels.lr_pvalue(statistic, n, *self._lengths), n)

    def bonferroni_test(self) -> TestResult:
        """The Bonferroni test of the subjects so far."""
        with self._lock:
            n, statistic = self._checked_count(), self._state.bonferroni_statistic()
        return TestResult(statistic, _kernels.bonferroni_pvalue(statistic, n, *self._lengths), n)

    def hc_test(self, *, alternative: str = "greater") -> BoundedResult:
        """Higher criticism of the subjects so far, with bounds that hold its exact statistic."""
        with self._lock:
            n, two_sided = self._checked_count(), is_two_sided(alternative)
            if not self._state.is_whole():
                raise ValueError(
                    "over 4e9 subjects have all but the same contrast, which the model rules out. "
                    "Check that no chunk or stream was added again and again"
                )
            low, high = self._state.hc_bounds(two_sided)
        return BoundedResult(low, _kernels.tabulated_tail(low, n, True, two_sided), n, (low, high))

    def _checked_count(self) -> int:
        """Chunks too small to show a contradiction of the means may still add up to one."""
        n = self.n
        if n == 0:
            raise ValueError("the stream is empty: call update(x, y) first")
        check_fit(self._state.residuals, n, *self._means)
        return n

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the stream to a file, whole or not at all."""
        with write_atomically(path) as file:
            file.write(self.__getstate__())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Stream:
        """Read a saved stream. A file that is damaged, or is no stream, raises ValueError."""
        stream = cls.__new__(cls)
        stream._hold(*decode(Path(path).read_bytes(), os.fspath(path)))
        return stream

    def __getstate__(self) -> bytes:
        with self._lock:
            return encode(self._means, self._state)

    def __setstate__(self, data: bytes) -> None:
        self._hold(*decode(data, "the pickle"))

    def __repr__(self) -> str:
        a, b = self._lengths
        return f"<Stream of {self.n:,} subjects, |theta| = {a:.4g}, |eta| = {b:.4g}>"


def _has_no_rows(data: Any) -> bool:
    if isinstance(data, (list, tuple)):
        return len(data) == 0
    return getattr(data, "shape", ())[:1] == (0,)
