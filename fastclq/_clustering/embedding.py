"""A sample's rows as points in a few dimensions: one set for each scaling of the columns."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._data.blocks import dense, project_many
from .._data.view import Floats
from .._linalg.space import Space
from .._linalg.spectrum import Components, noise_limit
from ._strays import without_strays
from ._ties import Smoothing, smooth_ties
from .clustering import Subjects

USUAL_COMPONENTS, MOST_COMPONENTS = 15, 48
BULK = 16  # so many equal variances, below others that stand out, are noise
EDGE = 1.05  # times the limit that the top variance of noise wavers about
GAP = 1.5  # the ratio of two variances that marks the end of the clusters' components
SPARE = 4  # components for each that stands out, as clusters leak into the next ones
HEAVY = 0.2  # a column shows its ties if the components hold this share of it
MOST_HEAVY = 64


@dataclass(frozen=True)
class Embedding:
    kept: Subjects  # the places in the sample of the rows that became points
    points: Floats  # with ties smoothed in every column, and padded with zeros for the kernels
    scores: Floats  # a row for each component, with steps smoothed in its own main column alone
    faint: bool  # whether components that stand out fade into isotropic noise, which may hide more
    heavy: Floats  # a row for each column that could show its ties, as it is in the view

    @property
    def size(self) -> int:
        return len(self.scores)


class Embedder:
    """Embeds the `rows` of a space, times `sign`."""

    def __init__(self, space: Space, rows: Subjects, sign: int) -> None:
        self.space, self.rows, self.sign = space, rows, sign
        self._smoothed: dict[bytes, tuple[Floats, Smoothing | None]] = {}

    def scalings(self, most: int = MOST_COMPONENTS, least: int = 1) -> list[Embedding]:
        found = self.space.scalings
        counts = [self._count(each) for each in found]
        weights = [
            each.weights[: min(max(count, least), most)]
            for each, (count, _) in zip(found, counts, strict=True)
        ]
        scores, embeddings = self._scores(np.concatenate(weights)), []
        for each, own, (_, faint) in zip(found, weights, counts, strict=True):
            embeddings.append(self._embed(own, scores[: len(own)], each.scale, faint))
            scores = scores[len(own) :]
        return embeddings

    @cached_property
    def column(self) -> Embedding:
        """The most bimodal column. A split that it alone carries leaves no correlations."""
        space = self.space
        scale = space.standardising * (np.arange(space.view.p) == space.bimodality().argmin())
        return self._embed(scale[None], self._scores(scale[None]), scale, faint=False)

    def _scores(self, weights: Floats) -> Floats:
        view, weights = self.space.view, self.sign * weights
        offsets = weights @ self.space.moments.mean
        if len(self.rows) < view.n:
            scores = view.map_among(
                lambda block: project_many(block, weights, offsets).T, self.rows
            )
            return np.ascontiguousarray(scores.T)
        parts = view.map(lambda block, _: project_many(block, weights, offsets))
        scores = parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)
        in_order = (self.rows[1:] > self.rows[:-1]).all()
        return np.ascontiguousarray(scores) if in_order else scores.take(self.rows, axis=1)

    def _embed(self, weights: Floats, scores: Floats, scale: Floats, faint: bool) -> Embedding:
        """`scores` lie along `weights`, which are orthonormal rows times `scale`."""
        space, points = self.space, scores
        held = (weights * weights).sum(axis=0) / (scale**2 + 1e-300)
        [heavy] = (held > HEAVY).nonzero()
        if len(heavy) > MOST_HEAVY:
            heavy = np.sort(heavy[np.argsort(-held[heavy])[:MOST_HEAVY]])
        values, smoothing = self._smoothing(heavy)
        if smoothing is not None:
            weights = weights.take(heavy, axis=1)
            scores = scores + weights @ smoothing.dropouts
            points = scores + weights @ smoothing.steps
            # A lone binary column is a clustering already; among others, it is just an item.
            if space.varying_count > 1 or len(np.unique(values)) > 2:
                main = np.abs(weights * smoothing.spreads).argmax(axis=1)
                scores += weights[np.arange(len(main)), main, None] * smoothing.steps[main]
        kept, points = without_strays(points)
        if len(kept) < len(self.rows):
            scores, values = scores.take(kept, 1), values.take(kept, 1)
        return Embedding(kept, points, scores, faint, values)

    def _count(self, components: Components) -> tuple[int, bool]:
        """Those that stand out of isotropic noise, and some to spare; or else, down to a gap."""
        variances, n = components.variances[: MOST_COMPONENTS + 1], self.space.view.n
        left = np.count_nonzero(components.scale) - np.arange(len(variances))
        total = (self.space.moments.variance * components.scale**2).sum()
        noise = (total - variances.cumsum() + variances) / left
        limit = EDGE * noise_limit(noise, left, n)
        within = np.flatnonzero((variances < limit) & (left >= BULK))
        if len(within) and (within[0] > 0 or left[0] > MOST_COMPONENTS):
            above = int(within[0])
            count = max(above + 1, min(SPARE * above, USUAL_COMPONENTS) or USUAL_COMPONENTS)
            return count, above == 0 or variances[above - 1] < GAP * limit[above - 1]
        gaps = np.flatnonzero(variances[:-1] > GAP * variances[1:])
        return max(USUAL_COMPONENTS, min(int(gaps.max(initial=0)) + 1, math.isqrt(2 * n))), False

    def _smoothing(self, columns: Subjects) -> tuple[Floats, Smoothing | None]:
        if len(columns) == 0:
            return np.empty((0, len(self.rows))), None
        if columns.tobytes() not in self._smoothed:
            values = self.sign * dense_columns(self.space, columns, self.rows)
            smoothing = smooth_ties(values, self.space.varying_count, self.space.seed)
            self._smoothed[columns.tobytes()] = values, smoothing
        return self._smoothed[columns.tobytes()]


def dense_columns(space: Space, columns: Subjects, rows: Subjects) -> Floats:
    """A row for each of the columns."""
    matrix = space.view.matrix
    if type(matrix) is np.ndarray and len(matrix) < 2 * len(rows):
        return matrix.T[columns].take(rows, axis=1).astype(np.float64, copy=False)
    return space.view.map_among(lambda block: dense(block[:, columns]), rows).T.copy()
