"""The three tests with known means, on subjects that arrive in chunks."""

from __future__ import annotations

import os
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from . import _kernels
from ._criticism import are_local
from ._data.inputs import Pair, as_pair, examples
from ._higher.variant import as_variant
from ._known import KnownMean, Mean, Scores, check_fit, known_mean
from ._null_laws import null_tail
from ._output.atomic import write_atomically
from ._results import TestResult
from ._stream_format import decode, encode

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
        scores = self._scores(as_pair(x, y, workers))
        if scores.n > MOST_HELD_SUBJECTS and are_local(scores):
            staged, lock = _kernels.StreamState(*self._lengths), threading.Lock()

            def stage(block: _kernels.ScoreBlock, _: slice) -> None:
                summary = _kernels.summarise_block(block)
                with lock:
                    staged.add([summary])

            scores.map(stage)
            with self._lock:
                self._state.merge(staged)
        else:
            summaries = scores.map(lambda block, _: _kernels.summarise_block(block))
            with self._lock:
                self._state.add(summaries)

    def _scores(self, pair: Pair) -> Scores:
        for reason, ids in pair.left_out.items():
            raise ValueError(
                f"some subjects are {reason}: {examples(ids)}. A stream cannot match ids across "
                "chunks, so give both views of a subject in the same chunk"
            )
        for view, mean in zip((pair.x, pair.y), self._means, strict=True):
            if view.p != mean.weights.size:
                raise ValueError(
                    f"{view.name} has {view.p:,} column(s), but the stream's {mean.name} has size "
                    f"{mean.weights.size:,}. Give each subject a row, also in a chunk of one"
                )
        return Scores(pair.x, pair.y, *self._means)

    def merge(self, other: Stream) -> None:
        """Add the subjects of another stream with the same means, and leave that one as it is."""
        if not isinstance(other, Stream):
            raise TypeError(f"other must be a Stream; got {type(other).__name__}")
        if other is self:
            raise ValueError("other is this same stream: its subjects would count twice")
        for mine, theirs in zip(self._means, other._means, strict=True):
            same_scale = (mine.offset, mine.length) == (theirs.offset, theirs.length)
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
            variant = as_variant(self._checked_count(), alternative=alternative)
            if not self._state.is_whole():
                raise ValueError(
                    "over 4e9 subjects have all but the same contrast, which the model rules out. "
                    "Check that no chunk or stream was added again and again"
                )
            low, high = self._state.hc_bounds(variant.two_sided)
        return BoundedResult(low, null_tail("hc", low, variant), variant.n, (low, high))

    def _checked_count(self) -> int:
        """Chunks too small to show a contradiction of the means may still add up to one."""
        n = self.n
        if n == 0:
            raise ValueError("the stream is empty: call update(x, y) first")
        for name, mean, sums in zip("xy", self._means, self._state.residuals, strict=True):
            check_fit(name, mean, sums, n)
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
    return len(data) == 0 if isinstance(data, list | tuple) else np.shape(data)[:1] == (0,)
