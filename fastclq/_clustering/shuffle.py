"""Choose the rows among which clusters are sought. Their order and their sign play no part."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data.view import Floats
from .._linalg.space import Space
from . import _keys
from ._valley import deepest_valley
from .clustering import Subjects

FAR_SHARE = 100  # the far rows that are looked at, times the share of rows in the sample
FAR_DEPTH = 3.0  # of the valley that sets some of them apart, in standard errors
FAR_ROWS = 64  # the most of those that join the sample


class Shuffle:
    """The rows in the order of a hash of their values, which puts equal rows side by side.

    `sign` is 1 for one of a view and its negative, and -1 for the other. The order is that of the
    view times `sign`, and so the same for both.
    """

    def __init__(self, space: Space) -> None:
        rng = np.random.default_rng(space.seed)
        hashes, self._distances = _survey(space, rng)
        self.sign = 1 if hashes.view(np.int64).sum() >= 0 else -1
        if self.sign < 0:
            np.negative(hashes, hashes)
        if space.present is not None:  # whole numbers this small add up exactly
            hashes += space.over_missing(np.floor(rng.uniform(0, 2**30, space.view.p))).astype("u8")
        row_bits = space.view.n.bit_length()
        self._keys = _keys.sorting_keys(hashes, row_bits)
        self._keys.sort()
        self.hashes, self._mask = hashes, np.uint64(2**row_bits - 1)

    def take(self, size: int) -> Subjects:
        """About `size` rows, evenly spaced in the order, with any rare distant group among them."""
        keys = self._keys
        if len(keys) <= size:
            return self._rows(keys)
        rows = self._rows(keys[np.arange(size) * len(keys) // size])
        far = self._far_rows(rows)
        return np.concatenate([rows[~np.isin(rows, far)], far]) if len(far) else rows

    def _rows(self, keys: NDArray[np.uint64]) -> Subjects:
        return (keys & self._mask).astype(np.intp)

    def _far_rows(self, sample: Subjects) -> Subjects:
        """Some of the rows that a valley in the distance from the mean sets apart from the rest."""
        rank = max(len(sample) - FAR_SHARE, 0)
        tail = self._distances > np.partition(self._distances[sample], rank)[rank]
        rising = np.sqrt(np.sort(self._distances[tail]))
        place, depth = deepest_valley(rising) if len(rising) else (0, 0)
        if depth < FAR_DEPTH:
            return sample[:0]
        far = np.flatnonzero(self._distances > place**2)
        far = far[np.argsort(self.hashes[far])]
        return far[:: 1 + len(far) // FAR_ROWS]


def _survey(space: Space, rng: np.random.Generator) -> tuple[NDArray[np.uint64], Floats]:
    factors = rng.integers(2**64, size=space.view.p, dtype=np.uint64) | np.uint64(1)
    mean, variance = space.moments.mean, space.moments.variance
    # A rare group may stand out in a column's own units, or in those that the columns share.
    weights = space.standardising**2 + space.varying / variance.mean()

    def survey(block: Any, _: slice) -> tuple[NDArray[np.uint64], Floats]:
        if isinstance(block, np.ndarray):
            return _keys.survey(block, factors, mean, weights)
        return _keys.survey_sparse(block.data, block.indices, block.indptr, factors, mean, weights)

    hashes, distances = zip(*space.raw.map(survey), strict=True)
    return np.concatenate(hashes), np.maximum(np.concatenate(distances), 0)
