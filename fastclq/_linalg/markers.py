"""Tell two groups apart by a few telling columns among many, chosen anew without each row."""

import math

import numpy as np

from .._data.view import Floats
from .pooled import LEAST_ERROR

KEPT = 0.6  # a column counts by how far its t statistic exceeds this share of the largest
SAFE = 1.3  # or, if that is lower, this multiple of the largest that luck would give
CHUNK_CELLS = 2**16  # the rows that are left out together fit in the processor's cache


class Markers:
    """Weights under which the means of the first `size` rows and the others are one apart."""

    def __init__(self, rows: Floats, size: int) -> None:
        rows = rows - rows[0]  # or rounding would pass for a gap in a constant column
        self.rows, self.sizes = rows, np.array([size, len(rows) - size])
        means = np.stack([rows[:size].mean(axis=0), rows[size:].mean(axis=0)])
        self.residuals = rows - means.repeat(self.sizes, axis=0)
        self.gap = means[0] - means[1]
        self.scatter = np.einsum("ik,ik->k", self.residuals, self.residuals)
        total = self.scatter + self.gap**2 * self.sizes.prod() / len(rows)
        # Without this floor, a column that is constant in a few rows by luck would win outright.
        self.floor = np.where(total > 0, LEAST_ERROR * total, np.inf)
        # The largest of p null t statistics on f degrees of freedom has t^2 / f = p^(2 / f) - 1.
        lucky = rows.shape[1] ** (2 / (len(rows) - 3)) - 1
        self.beyond_luck = SAFE * math.sqrt(lucky * (1 / self.sizes).sum())
        self.weights = self._weights(self.gap, self.scatter)

    def pulls(self) -> Floats:
        """What each `row @ weights` gains when the row has no part in the weights."""
        center, pulls = self.rows.mean(axis=0), np.empty(len(self.rows))
        sizes = self.sizes.repeat(self.sizes)[:, None]
        on_gap = np.repeat([1, -1], self.sizes)[:, None] / (sizes - 1)
        step = CHUNK_CELLS // len(center) + 1
        for start in range(0, len(pulls), step):
            part = slice(start, start + step)
            own = self.residuals[part]
            scatter = self.scatter - own * own * (sizes[part] / (sizes[part] - 1))
            weights = self._weights(self.gap - on_gap[part] * own, scatter)
            pulls[part] = np.einsum("ik,ik->i", self.rows[part] - center, weights - self.weights)
        return pulls

    def _weights(self, gap: Floats, scatter: Floats) -> Floats:
        spread = np.sqrt(np.maximum(scatter, 0) + self.floor)
        strength = np.abs(gap) / spread
        bar = np.minimum(KEPT * strength.max(axis=-1, keepdims=True), self.beyond_luck)
        excess = np.maximum(strength - bar, 0)
        apart = np.maximum((excess * strength).sum(axis=-1, keepdims=True), 1e-300)
        return np.copysign(excess, gap) / (spread * apart)
