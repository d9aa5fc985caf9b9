"""The three tests with known means, on subjects that arrive in chunks."""

from __future__ import annotations

import os
import threading
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

from . import _kernels
from ._base.atomic import write_atomically
from ._data.inputs import as_pair, examples
from ._known.errors import are_exact_enough, most_subjects, refuse_misfit
from ._known.means import KnownMean, Mean, known_mean
from ._known.scores import as_scores, check_fit
from ._known.statistics import hc_named
from ._known.stream_format import decode, encode
from ._results import TestResult

MOST_HELD_SUBJECTS = 2**20  # a longer chunk goes through a stream of its own
EFFORT = 4  # in cells a subject: the blocks are then just long enough to repay a new thread
LEARN_INSTEAD = "Call the test on the whole views, which may be files or Dask arrays, without means"


@dataclass(frozen=True)
class BoundedResult(TestResult):
    """A test whose true statistic lies within `statistic_bounds`.

    Attributes
    ----------
    statistic, pvalue, n
        As in a `TestResult`. The statistic is the lower bound, so its p-value is never too small.
    statistic_bounds : (float, float)

    Examples
    --------
    >>> from fastclq import simulate
    >>> x, y, _, _ = simulate(5000, 3.0, 3.0, discordant=10, rng=0)
    >>> stream = Stream(3.0, 3.0)
    >>> stream.update(x, y)
    >>> low, high = stream.hc_test().statistic_bounds
    >>> high / low < 1.001
    True
    """

    statistic_bounds: tuple[float, float]


class Stream:
    """The tests with known means, for any number of subjects in about 17 MB.

    The results do not depend on how the subjects were cut into chunks, nor on the order of chunks
    and merges. Threads may share a stream, and it can be pickled.

    Parameters
    ----------
    theta, eta : vector, float or MeanEstimate
        The means of the two views. A stream cannot learn them, so its tests refuse more subjects
        than an estimate's `error` allows.

    References
    ----------
    Gao and Ma (2022), "Testing equivalence of clustering", Annals of Statistics 50, 407-429.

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
        for mean in means:
            refuse_misfit(mean, LEARN_INSTEAD)
        self._hold(means, _kernels.StreamState(means[0].length, means[1].length))

    def _hold(self, means: tuple[KnownMean, KnownMean], state: _kernels.StreamState) -> None:
        self._means, self._state, self._lock = means, state, threading.Lock()
        self._lengths = means[0].length, means[1].length

    @property
    def n(self) -> int:
        """The number of subjects so far."""
        return self._state.n

    def update(self, x: Any, y: Any, *, workers: int | None = None) -> None:
        """Add a chunk of subjects, whole or, after an error or Ctrl-C, not at all.

        Parameters
        ----------
        x, y : array, DataFrame, sparse matrix, AnnData or Dask array
            The same subjects, in rows. Views with ids are joined on them.
        workers : int, optional
            Threads to use; by default, all cores. It never changes the result.

        Raises
        ------
        ValueError
            If the chunk is not finite or contradicts the means.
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
        high, low = self._state.limits
        if scores.n > MOST_HELD_SUBJECTS and scores.are_local:
            staged, lock = _kernels.StreamState(*self._lengths), threading.Lock()

            def stage(block: _kernels.ScoreBlock) -> None:
                above, below = staged.limits
                summary = _kernels.summarise_block(block, max(high, above), min(low, below))
                with lock:
                    staged.add([summary])

            scores.map(stage, effort=EFFORT)
            with self._lock:
                self._state.merge(staged)
        else:
            summarise = partial(_kernels.summarise_block, high=high, low=low)
            summaries = scores.map(summarise, effort=EFFORT)
            with self._lock:
                self._state.add(summaries)

    def merge(self, other: Stream) -> None:
        """Add the subjects of another stream, and leave that one as it is.

        Parameters
        ----------
        other : Stream
            With the same means, centres and noise levels.
        """
        if not isinstance(other, Stream):
            raise TypeError(f"other must be a Stream; got {type(other).__name__}")
        if other is self:
            raise ValueError("other is this same stream: its subjects would count twice")
        for mine, theirs in zip(self._means, other._means, strict=True):
            if not _kernels.are_same_mean(mine, theirs):
                raise ValueError(
                    f"the streams have different means: {mine.name} is not the same. Only streams "
                    "with exactly the same means, centres and noise levels can merge"
                )
        first, second = sorted((self, other), key=id)
        with first._lock, second._lock:
            self._state.merge(other._state)
            theta, eta = (
                mine._replace(error=max(mine.error, theirs.error))
                for mine, theirs in zip(self._means, other._means, strict=True)
            )
            self._means = theta, eta

    def lr_test(self) -> TestResult:
        """The likelihood ratio test of the subjects so far."""
        return TestResult(*self._test("lr")[:3])

    def bonferroni_test(self) -> TestResult:
        """The Bonferroni test of the subjects so far."""
        return TestResult(*self._test("bonferroni")[:3])

    def hc_test(self, *, alternative: Literal["greater", "two-sided"] = "greater") -> BoundedResult:
        """Higher criticism of the subjects so far, with bounds that hold its exact statistic.

        Parameters
        ----------
        alternative : {"greater", "two-sided"}
            As for `fastclq.hc_test`.

        Returns
        -------
        BoundedResult
        """
        statistic, pvalue, n, upper = self._test(hc_named(alternative))
        return BoundedResult(statistic, pvalue, n, (statistic, upper))

    def _test(self, test: str) -> tuple[float, float, int, float]:
        with self._lock:
            n = self.n
            if n == 0:
                raise ValueError("the stream is empty: call update(x, y) first")
            if not are_exact_enough(test, n, *self._means):
                raise ValueError(
                    f"theta and eta are estimates, whose errors would pass for discordance among "
                    f"more than {int(most_subjects(*self._means)):,} subjects; the stream has "
                    f"{n:,}. {LEARN_INSTEAD}, or estimate them from more subjects"
                )
            # Chunks too small to show a contradiction of the means may still add up to one.
            check_fit(self._state.residuals, n, *self._means)
            found = self._state.test(test)
        if found is None:
            raise ValueError(
                "over 4e9 subjects have all but the same contrast, which the model rules out. "
                "Check that no chunk or stream was added again and again"
            )
        statistic, pvalue, upper = found
        return statistic, pvalue, n, upper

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
