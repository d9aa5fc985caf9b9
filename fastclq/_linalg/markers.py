"""Tell two groups apart by a few telling columns among many, chosen anew without each row."""

import numpy as np
from numpy.typing import NDArray

from .._data.view import Floats
from .discriminant import LEAST_ERROR

KEPT = 0.6  # a column counts by how far its t statistic exceeds this share of the largest
CHUNK_CELLS = 2**16  # the rows that are left out together fit in the processor's cache


class Markers:
    """Weights under which the means of the `first` rows and the others are one apart."""

    def __init__(self, rows: Floats, first: NDArray[np.bool_]) -> None:
        self.rows, self.first = rows, first
        self.sizes = np.array([np.count_nonzero(~first), np.count_nonzero(first)])
        self.means = np.stack([~first, first]) @ rows / self.sizes[:, None]
        self.residuals = rows - self.means[first.astype(np.intp)]
        self.gap = self.means[1] - self.means[0]
        self.scatter = np.einsum("ik,ik->k", self.residuals, self.residuals)
        total = self.scatter + self.gap**2 * self.sizes.prod() / len(rows)
        # Without this floor, a column that is constant in a few rows by luck would win outright.
        self.floor = np.where(total > 0, LEAST_ERROR * total, np.inf)
        self.weights = self._weights(self.gap, self.scatter)

    def held_out(self) -> Floats:
        """What each `row @ weights` becomes when the row has no part in the weights."""
        center, scores = self.rows.mean(axis=0), np.empty(len(self.rows))
        sizes = self.sizes[self.first.astype(np.intp)][:, None]
        pulls = np.where(self.first, 1, -1)[:, None] / (sizes - 1)
        step = CHUNK_CELLS // len(center) + 1
        for start in range(0, len(scores), step):
            part = slice(start, start + step)
            own = self.residuals[part]
            scatter = self.scatter - own * own * (sizes[part] / (sizes[part] - 1))
            weights = self._weights(self.gap - pulls[part] * own, scatter)
            scores[part] = np.einsum("ik,ik->i", self.rows[part] - center, weights)
        return scores + center @ self.weights

    def _weights(self, gap: Floats, scatter: Floats) -> Floats:
        spread = np.sqrt(np.maximum(scatter, 0) + self.floor)
        strength = np.abs(gap) / spread
        excess = np.maximum(strength - KEPT * strength.max(axis=-1, keepdims=True), 0)
        apart = np.maximum((excess * strength).sum(axis=-1, keepdims=True), 1e-300)
        return np.copysign(excess, gap) / (spread * apart)
