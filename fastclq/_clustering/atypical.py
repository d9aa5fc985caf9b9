"""Rows that belong to no cluster, whatever their place along the boundaries.

A row's remoteness is the length of its gaps from its cluster's centre, each in that column's
spread, and the largest of them. The fences follow the tail of the view's own rows, so heavy-tailed
noise moves them out. Rows with a remote zero have no say in that: dropouts are faults, not noise.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data.view import Floats
from . import _placing
from .clustering import Codes
from .sample import Sample

CAUSES = ("failed", "far out")
FAILED, FAR_OUT = 1, 2
FALSE_FLAGS = 0.01  # the chance that a fence flags anyone in a Gaussian view
SPREAD_LEVEL, SPREAD_Z = 0.75, 1.150  # a column's spread is from this quantile of its gaps
TAIL_LEVEL = 0.85  # the fences extend the step from the median row to this quantile,
MEDIAN_Z, TAIL_Z = 0.674, 1.440  # as they would for |z|, the longest-tailed Gaussian remoteness
REMOTE_ZERO = 3.0  # spreads
FEWEST_SOUND = 0.25  # where fewer rows are free of remote zeros, zeros are the view's noise
MOST_EMPTY = 0.25  # and more rows of zeros than this are a cluster


@dataclass(frozen=True)
class Typical:
    """What the rows of each cluster look like."""

    centers: Floats
    inverse_scales: Floats
    fences: Floats  # for the sum of squared gaps, and the largest
    empty_fails: bool  # whether a row of zeros is beyond belief, even where it is near a centre

    def remote(self, cells: NDArray[Any], codes: Codes) -> NDArray[np.bool_]:
        """Whether each row is far from the centre that its code names, in any direction."""
        return self._beyond(_placing.remoteness(cells, codes, self.centers, self.inverse_scales))

    def causes(self, cells: NDArray[Any], codes: Codes) -> NDArray[np.int8]:
        """FAILED, FAR_OUT or 0 for each row, given its nearest cluster."""
        found = _placing.remoteness(cells, codes, self.centers, self.inverse_scales)
        causes, rows = np.zeros(len(codes), np.int8), np.flatnonzero(self._beyond(found))
        for code in range(len(self.centers)):
            if len(rows):
                rows = rows[self.remote(cells[rows], np.full(len(rows), code, np.int16))]
        for code in set(codes[rows].tolist()):
            own = rows[codes[rows] == code]
            gaps = np.nan_to_num((cells[own] - self.centers[code]) * self.inverse_scales[code])
            between = (self.centers - self.centers[code]) * self.inverse_scales[code]
            squares = (gaps - gaps @ np.linalg.pinv(between) @ between) ** 2
            causes[own[self._beyond(np.stack([squares.sum(1), squares.max(1)]))]] = FAR_OUT
        if len(rows) and cells.shape[1] > 1:
            constant = (cells[rows] == cells[rows, :1]).all(axis=1) & (cells.shape[1] > 2)
            dropout = found[2, rows] > np.maximum(found[1, rows] / 4, REMOTE_ZERO**2)
            causes[rows[constant | dropout]] = FAILED
        if self.empty_fails:
            causes[found[3] == cells.shape[1]] = FAILED
        return causes

    def _beyond(self, found: Floats) -> NDArray[np.bool_]:
        return (found[0] > self.fences[0]) | (found[1] > self.fences[1])


def learn_typical(sample: Sample, n: int) -> tuple[Typical, NDArray[np.bool_]]:
    """For a view of n subjects. Also, which sampled rows are typical of their coded cluster."""
    from statistics import NormalDist

    cells, (rows, width) = sample.cells, sample.cells.shape
    centers, scales = _centers_and_scales(sample)
    found = _placing.remoteness(cells, sample.codes, centers, 1 / scales)
    empty, sound = found[3] == width, found[2] <= REMOTE_ZERO**2
    if np.count_nonzero(sound) < FEWEST_SOUND * rows:
        sound[:] = True
    ordered = np.sort(found[:2, sound], axis=1)
    count = ordered.shape[1]
    median, tail = np.sqrt(ordered[:, [count // 2, int(TAIL_LEVEL * (count - 1) + 0.5)]]).T

    one, every = (-NormalDist().inv_cdf(FALSE_FLAGS / (2 * n * k)) for k in (1, width))
    # Estimated spreads lengthen Gaussian tails, about as Student's t on half of the rows does.
    one, every = (z * (1 + (z * z + 1) / (2 * rows)) for z in (one, every))
    steps = (one - TAIL_Z) / (TAIL_Z - MEDIAN_Z)
    # Neither fence is nearer than that of independent Gaussian columns.
    fences = np.maximum(tail + steps * (tail - median), [math.sqrt(width - 1) + one, every]) ** 2

    empty_fails = False
    if width > 1 and np.count_nonzero(empty) <= MOST_EMPTY * rows:
        zeros = np.sort(found[3, ~empty])
        share = max(zeros.mean(), zeros[int(TAIL_LEVEL * len(zeros))]) / width
        empty_fails = bool(n * share**width < FALSE_FLAGS)
    typical = Typical(centers, 1 / scales, fences, empty_fails)
    return typical, ~(typical._beyond(found) | (empty & empty_fails))


def _centers_and_scales(sample: Sample) -> tuple[Floats, Floats]:
    """Medians, and spreads that are no less than those of all the clusters together."""
    columns = np.ascontiguousarray(sample.cells.T)
    centers, scales = np.zeros((2, sample.clusters, len(columns)))
    sizes = np.array([group.stop - group.start for group in sample.groups])
    for code, group in enumerate(sample.groups):
        centers[code] = _quantiles(columns[:, group], 0.5)
    if np.isnan(centers).any():
        centers = np.where(np.isnan(centers), np.nan_to_num(_quantiles(columns, 0.5)), centers)
    gaps = np.abs(columns - centers.T.repeat(sizes, axis=1))
    for code, group in enumerate(sample.groups):
        scales[code] = _quantiles(gaps[:, group], SPREAD_LEVEL)
    pooled = np.nan_to_num(_quantiles(gaps, SPREAD_LEVEL))
    if not pooled.all():  # in a column of mostly ties, the usual departure is no outlier
        tied = np.where(gaps[pooled == 0] > 0, gaps[pooled == 0], np.nan)
        pooled[pooled == 0] = np.nan_to_num(_quantiles(tied, 0.5) / 2, nan=np.inf)
    # A median of k values errs by a variance of pi / 2k, which a newcomer's gap includes.
    inflation = np.sqrt(1 + math.pi / 2 / np.maximum(sizes, 1))[:, None]
    return centers, np.fmax(scales, pooled) * inflation / SPREAD_Z


def _quantiles(values: Floats, level: float) -> Floats:
    """Of each row, without its NaNs: the mean of the two values around that rank."""
    if values.shape[1] == 0:
        return np.full(len(values), np.nan)
    ordered = np.sort(values, axis=1)
    if not np.isnan(ordered[:, -1]).any():
        rank = level * (values.shape[1] - 1)
        return (ordered[:, math.floor(rank)] + ordered[:, math.ceil(rank)]) / 2
    ranks = level * np.maximum(np.count_nonzero(ordered == ordered, axis=1) - 1, 0)
    around = np.stack([np.floor(ranks), np.ceil(ranks)]).astype(np.intp)
    return ordered[np.arange(len(values)), around].mean(axis=0)
