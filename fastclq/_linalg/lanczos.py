"""The leading principal components of a wide view, by Lanczos' method."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from .._base.progress import progress
from .._data import blocks
from .._data.view import Floats, View

MOST_STEPS = 120


class Lanczos:
    """A search among the columns times `scale`. `advance` takes it a step further."""

    def __init__(self, view: View, scale: Floats, seed: int) -> None:
        self.scale, self.steps = scale, 0
        self.values = np.zeros(0)  # the variances found so far, rising; none is too high
        self.converged = self.exhausted = False
        self._most = min(view.n, view.p, MOST_STEPS)
        self._basis, self._reduced = np.empty((16, view.p)), np.zeros((self._most, self._most))
        self._next = np.random.default_rng(seed).standard_normal(view.p) * (scale > 0)
        self._length = _length(self._next)

    def ask(self) -> Floats:
        """The weights that it needs multiplied by the covariance."""
        if self.steps == len(self._basis):
            self._basis = np.concatenate([self._basis, np.empty_like(self._basis)])
        return self.scale * np.divide(self._next, self._length, self._basis[self.steps])

    def tell(self, product: Floats) -> None:
        self.steps = k = self.steps + 1
        self._next = self.scale * product
        for _ in range(2):  # our kernels in place of @, as BLAS's threads would spin against ours
            overlap = blocks.project(self._basis[:k], self._next)
            self._next -= blocks.back_project(self._basis[:k], overlap)
            self._reduced[k - 1, :k] += overlap
        self._length = _length(self._next)
        self.values, self._vectors = np.linalg.eigh(self._reduced[:k, :k])
        self.exhausted = k == self._most or self._length <= 1e-10 * self.values[-1]
        # The residual over the gap bounds the angle between the first direction and the true one.
        residual = self._length * abs(self._vectors[-1, -1])
        self.converged = k > 2 and residual < 1e-3 * (self.values[-1] - self.values[-2])

    def leading(self, count: int) -> tuple[Floats, Floats]:
        """The greatest variances, rising, and their directions in rows."""
        mixes = np.ascontiguousarray(self._vectors.T[-count:])
        basis = self._basis[: self.steps]
        return self.values[-count:], np.array([blocks.back_project(basis, mix) for mix in mixes])


def advance(searches: Sequence[Lanczos], view: View, center: Floats) -> None:
    """One step of each search, from the same pass over the data."""
    weights = np.array([search.ask() for search in searches])
    offsets = blocks.project(weights, center)
    sums = view.total(lambda block, _: blocks.project_and_back(block, weights, offsets))
    for search, row in zip(searches, sums, strict=True):
        search.tell((row[:-1] - center * row[-1]) / view.n)


def finish(searches: Sequence[Lanczos], view: View, center: Floats, steps: range) -> None:
    """Go on until each first direction has converged, within these numbers of steps."""
    for _ in progress(itertools.count(), f"Finding the components of {view.name}"):
        going = [
            search
            for search in searches
            if search.steps < (steps.start if search.converged else steps.stop)
            and not search.exhausted
        ]
        if not going:
            return
        advance(going, view, center)


def _length(vector: Floats) -> float:
    return math.sqrt(blocks.project(vector[None], vector)[0])
