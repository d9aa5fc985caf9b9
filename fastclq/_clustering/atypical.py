"""Rows that belong to no cluster, whatever their place along the boundaries.

A row's remoteness is the sum of its squared gaps from its cluster's centre, each in that column's
spread, and the largest of them. The fences follow the tail of the view's own rows, so heavy-tailed
noise moves them out. Rows with a remote zero have no say in that: dropouts are faults, not noise.
"""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data.view import Floats
from . import _remoteness
from .clustering import Codes
from .sample import Sample

CAUSES = ("failed", "far out")
FAILED, FAR_OUT = 1, 2
FALSE_FLAGS = 0.01  # the chance that a fence flags anyone in a Gaussian view
SPREAD_LEVEL, SPREAD_Z = 0.75, 1.150  # a column's spread is from this quantile of its gaps
# One cell is no news in a column where this share of the cells, and over two, lie as far out.
COLUMN_TAIL, COLUMN_TAIL_Z, FEWEST_WILD = 0.02, 2.326, 2
TAIL_LEVEL = 0.85  # the fences extend the step from the median row to this quantile,
MEDIAN_Z, TAIL_Z = 0.674, 1.440  # as they would for z^2, the longest-tailed Gaussian remoteness
MOST_FLAGGED, FEW_FLAGGED = 0.005, 3  # a greater share and number beyond a fence are a long tail,
PLAINLY = 4  # unless they are twice as far out
REMOTE_ZERO = 3.0  # spreads, from which a zero may be a dropout,
ZERO_SHARE = 1 / 8  # if it also makes up this much of the row's remoteness
COMMON_ZEROS = 0.25  # zeros in more of a column, or rows of zeros, are ordinary values
FEWEST_SOUND = 0.25  # and so are dropouts, if they spare fewer of the rows
NO_LENGTH = 1e-12  # of the longest: rounding, among the directions between centres
ALIKE_COLUMNS = 50  # so many columns presumably share their units


@dataclass(frozen=True)
class Typical:
    """What the rows of each cluster look like."""

    centers: Floats
    inverse_scales: Floats
    discounts: Floats  # of one cell's squared gap, for its column's long tail
    fences: Floats  # for the sum of squared gaps, and the largest
    empty_fails: bool  # whether a row of zeros is beyond belief, even where it is near a centre
    drops_out: bool = False  # whether some remote zeros are so plainly dropouts that all must be
    _ways: dict[int, Floats] = field(default_factory=dict)

    def causes(self, cells: NDArray[Any], codes: Codes, found: Floats) -> NDArray[np.int8]:
        """FAILED, FAR_OUT or 0 for each row, given its cluster and its remoteness from that."""
        causes, rows = np.zeros(len(codes), np.int8), np.flatnonzero(self.beyond(found))
        if len(rows):
            causes[rows] = self._of_remote(cells[rows], codes[rows], found[:, rows])
        if self.drops_out:
            causes[_has_dropout(found)] = FAILED
        if self.empty_fails:
            causes[found[3] == cells.shape[1]] = FAILED
        return causes

    def remoteness(self, cells: NDArray[Any], codes: Codes) -> Floats:
        scales = self.inverse_scales, self.discounts
        return _remoteness.remoteness(cells, codes, self.centers, *scales)

    def from_nearest(self, cells: NDArray[Any]) -> Floats:
        codes = np.arange(len(self.centers), dtype=np.int16)[:, None].repeat(len(cells), axis=1)
        return np.min([self.remoteness(cells, each)[:2] for each in codes], axis=0)

    def beyond(self, remoteness: Floats) -> NDArray[np.bool_]:
        return np.asarray((remoteness[0] > self.fences[0]) | (remoteness[1] > self.fences[1]))

    def _along(self, code: int) -> Floats:
        """In this cluster's units, orthonormal rows that span the ways to the others."""
        if code not in self._ways:
            between = (self.centers - self.centers[code]) * self.inverse_scales[code]
            _, lengths, rows = np.linalg.svd(between, full_matrices=False)
            self._ways[code] = rows[lengths > NO_LENGTH * lengths[0]]
        return self._ways[code]

    def _of_remote(self, cells: NDArray[Any], codes: Codes, found: Floats) -> NDArray[Any]:
        far = np.zeros(len(codes), bool)
        for code in set(codes.tolist()):
            own, inverse = codes == code, self.inverse_scales[code]
            gaps = (cells[own] - self.centers[code]) * inverse
            gaps[np.isnan(gaps)] = 0
            squares = (gaps - gaps @ self._along(code).T @ self._along(code)) ** 2
            across = [squares.sum(axis=1), (squares * self.discounts[code]).max(axis=1)]
            far[own] = self.beyond(np.array(across))
        constant = (cells == cells[:, :1]).all(axis=1) & (cells.shape[1] > 2)
        failed = constant | _has_dropout(found) & (cells.shape[1] > 1)
        return np.where(failed, FAILED, FAR_OUT * far) * self.beyond(self.from_nearest(cells))


def learn_typical(sample: Sample, n: int) -> Typical:
    """For a view of n subjects."""
    from statistics import NormalDist

    rows, width = sample.cells.shape
    typical = Typical(*_column_laws(sample), np.empty(2), False)
    found = typical.remoteness(sample.cells, sample.codes)
    empty, sound = found[3] == width, ~_has_dropout(found)
    sound |= np.count_nonzero(sound) < FEWEST_SOUND * rows
    ordered = np.sort(found[:2, sound])
    count = ordered.shape[1]
    median, tail = ordered[:, count // 2], ordered[:, round(TAIL_LEVEL * (count - 1))]

    one, every = (-NormalDist().inv_cdf(FALSE_FLAGS / (2 * n * k)) for k in (1, width))
    # Estimated spreads lengthen Gaussian tails, about as Student's t on half of the rows does.
    one, every = (z * (1 + (z * z + 1) / (2 * rows)) for z in (one, every))
    steps = (one**2 - TAIL_Z**2) / (TAIL_Z**2 - MEDIAN_Z**2)
    # Neither fence is nearer than that of independent Gaussian columns.
    gaussian = (math.sqrt(width - 1) + one) ** 2, every**2
    typical = replace(typical, fences=np.maximum(tail + steps * (tail - median), gaussian))
    outside, few = typical.beyond(found) & sound, max(int(MOST_FLAGGED * count), FEW_FLAGGED)
    # A tail thins out. If more rows lie beyond the fence than just inside, they are a kind apart.
    inside, beyond = np.diff(
        ordered[0].searchsorted(typical.fences[0] * np.array([1 / 2, 1, PLAINLY]))
    )
    if np.count_nonzero(outside) > few and beyond <= inside + FEW_FLAGGED:
        crowd = typical.from_nearest(sample.cells[outside])
        crowd[crowd > PLAINLY * typical.fences[:, None]] = 0
        typical = replace(typical, fences=np.maximum(typical.fences, np.sort(crowd)[:, -1 - few]))

    plain = np.count_nonzero(typical.beyond(found) & ~sound & ~empty)
    typical = replace(typical, drops_out=bool(width > 1 and plain > few))
    if width > 1 and np.count_nonzero(empty) <= COMMON_ZEROS * rows:
        zeros = np.sort(found[3, ~empty])
        share = max(zeros.sum() / len(zeros), zeros[int(TAIL_LEVEL * len(zeros))]) / width
        typical = replace(typical, empty_fails=bool(n * share**width < FALSE_FLAGS))
    return typical


def without_atypical(sample: Sample, typical: Typical) -> tuple[Sample, NDArray[np.bool_]]:
    """The rest of the sample, and which of its rows are near the cluster that they are coded as."""
    found = typical.remoteness(sample.cells, sample.codes)
    near = ~typical.beyond(found)
    kept = sample.with_majorities(typical.causes(sample.cells, sample.codes, found) == 0)
    if kept.all():
        return sample, near
    rest = replace(
        sample, rows=sample.rows[kept], codes=sample.codes[kept], table=sample.table[kept]
    )
    return rest, near[kept]


def _has_dropout(remoteness: Floats) -> NDArray[np.bool_]:
    return np.asarray(remoteness[2] > np.maximum(ZERO_SHARE * remoteness[0], REMOTE_ZERO**2))


def _column_laws(sample: Sample) -> tuple[Floats, Floats, Floats]:
    """Medians, inverse spreads and discounts. No cluster counts as tighter than the average."""
    laws, sizes = np.empty((3, sample.clusters, sample.cells.shape[1])), sample.sizes
    for code, group in enumerate(sample.groups):
        columns = sample.cells[group].T.copy()
        if (zeros := columns == 0).any():
            columns[zeros & (zeros.mean(axis=1, keepdims=True) < COMMON_ZEROS)] = np.nan
        columns.sort()
        laws[:, code] = _remoteness.spreads(columns, SPREAD_LEVEL, COLUMN_TAIL, FEWEST_WILD)
    centers, unseen = laws[0], np.isnan(laws[0])
    weights = sizes[:, None] * ~unseen
    weights = weights / np.maximum(weights.sum(axis=0), 1)
    if unseen.any():
        centers = np.where(unseen, np.nansum(weights * centers, axis=0), centers)
    gaps, tails = np.maximum(laws[1:], np.sqrt((weights * laws[1:] ** 2).sum(axis=1))[:, None])
    if not gaps.all():  # columns of ties, but for a cell or two
        known = gaps[0, gaps[0] > 0]
        gaps[gaps == 0] = np.median(known) if len(known) >= ALIKE_COLUMNS else np.inf
    scales = gaps / SPREAD_Z
    discounts = 1 / np.maximum(tails / COLUMN_TAIL_Z / scales, 1) ** 2
    # A median of k values errs by a variance of pi / 2k, which a newcomer's gap includes.
    inflation = np.sqrt(1 + math.pi / 2 / np.maximum(sizes, 1))[:, None]
    return centers, 1 / (scales * inflation), discounts
