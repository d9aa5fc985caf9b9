"""Learn the boundary between each two clusters, in units of the noise across it."""

import math
from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._data.view import Floats
from .._linalg.discriminant import discriminants
from .._linalg.markers import Markers
from . import _placing
from .clustering import Codes
from .sample import Sample, arbitrary_direction

MAD_TO_SD = 1.4826
INLYING = 3.5  # standard deviations, beyond which lies one Gaussian score in 2,000
POOLED_ROWS = 10  # a cluster's spread leans on its neighbour's as if on this many subjects
MOST_SEPARATION = 1000  # stands for clusters with no noise between them
ROWS_PER_COLUMN = 10  # with more, a discriminant finds the telling columns unaided
SLIGHT_PULL = 0.02  # of an sd: subjects who move their own scores by less need not be left out
LEAST_LEFT = 0.25  # of what the typical subject has to be placed by, when cells are missing


class Axis(NamedTuple):
    """Two clusters along a score that rises towards the first."""

    boundary: float
    spread: float
    separation: float
    miscoded: NDArray[np.bool_]  # across the boundary, and out of their own cluster's reach


@dataclass(frozen=True)
class Boundaries:
    """Each pair's distances are `(table - center) @ weights - offset`."""

    center: Floats
    weights: Floats
    offsets: Floats
    separation: Floats
    if_missing: Floats | None  # what a missing cell adds to each distance
    importance: Floats  # of each column
    least_importance: float

    def place(
        self, table: NDArray[Any], codes: Codes, corrections: Floats | None = None
    ) -> tuple[NDArray[np.bool_], Floats]:
        """Fill in the codes that are -1. Returns who cannot be placed, and the distances."""
        unplaced = np.zeros(len(table), bool)
        if self.if_missing is not None:
            missing = np.isnan(table)
            unplaced = ~missing @ self.importance < self.least_importance
            # BLAS might round equal rows differently.
            shifts = np.einsum("ik,pk->ip", missing, self.if_missing, order="C")
            corrections = shifts if corrections is None else corrections + shifts
        arguments = self.center, self.weights, self.offsets, corrections
        return unplaced, _placing.place(table, *arguments, codes, len(self.separation))


def learn_boundaries(
    sample: Sample, trusted: NDArray[np.bool_], has_gaps: bool
) -> tuple[Boundaries, Floats | None]:
    """The boundaries, and what leaving each sampled subject out adds to its distances.

    Subjects that a first fit shows to be plainly miscoded have no part in the second.
    """
    boundaries, corrections, miscoded = _fit(sample, trusted, has_gaps)
    if (miscoded & trusted).any():
        boundaries, corrections, _ = _fit(sample, trusted & ~miscoded, has_gaps)
    return boundaries, corrections


def _fit(
    sample: Sample, trusted: NDArray[np.bool_], has_gaps: bool
) -> tuple[Boundaries, Floats | None, NDArray[np.bool_]]:
    count, trusted = sample.clusters, trusted.copy()
    for group in sample.groups:  # a majority cannot be the exception
        trusted[group] |= 2 * np.count_nonzero(trusted[group]) <= group.stop - group.start
    member = (sample.codes == np.arange(count)[:, None]) & trusted
    missing = np.isnan(sample.table)
    present = member @ (1.0 - missing) if has_gaps else member.sum(axis=1)[:, None]
    sums = member @ (np.where(missing, 0, sample.table) if has_gaps else sample.table)
    center = sums.sum(axis=0) / np.maximum(present.sum(axis=0), 1)
    means = np.where(present > 0, sums / np.maximum(present, 1) - center, 0)
    table = sample.table - center
    table[missing] = 0
    if sample.features.marked is not None:  # their marks say what a missing cell means
        means[:, sample.features.marked] = 0
    ties, training = _ties(table), np.flatnonzero(trusted)

    pairs = list(combinations(range(count), 2))
    weights, if_missing = np.zeros((2, len(pairs), table.shape[1]))
    offsets, corrections = np.zeros(len(pairs)), np.zeros((len(table), len(pairs)))
    separation, importance = np.zeros((count, count)), np.zeros(table.shape[1])
    miscoded, everyone = np.zeros(len(table), bool), np.arange(len(table))
    fits = discriminants(table[training], sample.codes[training], count)
    for pair, ((i, j), fit) in enumerate(zip(pairs, fits, strict=True)):
        if len(fit.rows) == 0:  # a cluster with no one in it wins no one
            offsets[pair] = -1.0 if member[i].any() else 1.0
            continue
        both = np.concatenate([everyone[sample.groups[i]], everyone[sample.groups[j]]])
        first, rows = sample.codes[both] == i, table[both]
        # A missing cell is read as halfway between the clusters. Its mean would favour the larger.
        halfway = (means[i] + means[j]) / 2
        read = rows + missing[both] * halfway if has_gaps else rows
        direction, pulls = fit.weights, np.zeros(len(table))
        if table.shape[1] > 1:
            pulls[training[fit.rows]] = fit.held_out - (table @ direction)[training[fit.rows]]
            pulls = _shared_by_ties(pulls, ties)
        axis = measure_axis(read @ direction + pulls[both], first)

        inside = trusted[both]
        if 1 < table.shape[1] > len(both) / ROWS_PER_COLUMN and member[[i, j]].sum(1).min() > 2:
            markers = Markers(rows[inside], first[inside])
            # Choosing the better of two noisy figures flatters it, so ask for a standard error.
            bar = max(axis.separation, 0) + math.sqrt(1 / first.sum() + 1 / (~first).sum())
            if measure_axis(read @ markers.weights, first).separation > bar:
                own = np.zeros(len(table))
                own[both[inside]] = markers.held_out() - markers.rows @ markers.weights
                own = _shared_by_ties(own, ties)
                rival = measure_axis(read @ markers.weights + own[both], first)
                if rival.separation > bar:
                    direction, pulls, axis = markers.weights, own, rival

        weights[pair], offsets[pair] = direction / axis.spread, axis.boundary / axis.spread
        corrections[:, pair], if_missing[pair] = pulls / axis.spread, weights[pair] * halfway
        separation[i, j] = separation[j, i] = max(axis.separation, 0)
        importance += np.abs(direction * (means[i] - means[j]))
        miscoded[both] |= axis.miscoded

    least = LEAST_LEFT * float(np.median(~missing @ importance)) if has_gaps else 0.0
    gaps = if_missing if has_gaps else None
    boundaries = Boundaries(center, weights, offsets, separation, gaps, importance, least)
    slight = np.einsum("ip,ip->p", corrections, corrections).max() < (
        SLIGHT_PULL**2 * 2 * len(table) / count
    )
    return boundaries, None if slight else corrections, miscoded


def measure_axis(scores: Floats, first: NDArray[np.bool_]) -> Axis:
    """Each cluster's mean and sd, from the scores within reach of its median."""
    groups = [np.sort(scores[first]), np.sort(scores[~first])]
    medians = [_median(group) for group in groups]
    gaps = [np.sort(np.abs(g - median)) for g, median in zip(groups, medians, strict=True)]
    pooled = np.sort(np.concatenate(gaps))
    # Where most scores are tied, those part of the way to the other cluster are the noise.
    near = pooled[: pooled.searchsorted(0.75 * abs(medians[0] - medians[1])) or None]
    least = max(MAD_TO_SD * _median(pooled), math.sqrt(near @ near / len(near)) / 2)
    centers, squares, sizes = [], [], []
    for group, median, gap in zip(groups, medians, gaps, strict=True):
        reach = INLYING * max(MAD_TO_SD * _median(gap), least)
        inliers = group[np.abs(group - median) <= reach]
        centers.append(float(inliers.sum()) / len(inliers))
        inliers -= centers[-1]
        squares.append(float(inliers @ inliers))
        sizes.append(len(inliers))
    distance = centers[0] - centers[1]
    variance = sum(squares) / max(sum(sizes) - 2, 1)
    variance = max(variance, least**2 / 4, (distance / MOST_SEPARATION) ** 2) or 1.0
    upper, lower = (
        math.sqrt((square + POOLED_ROWS * variance) / (size - 1 + POOLED_ROWS))
        for square, size in zip(squares, sizes, strict=True)
    )
    spread = max((upper + lower) / 2, abs(distance) / MOST_SEPARATION)
    separation = distance / spread
    boundary = (centers[0] * lower + centers[1] * upper) / (upper + lower)
    if separation > 0:
        # Towards the rarer cluster, to where the densities meet, but well short of its centre.
        shift = math.log(sizes[1] * upper / (sizes[0] * lower)) / separation
        boundary += upper * lower / spread * min(max(shift, -separation / 4), separation / 4)
    below = scores < min(boundary, centers[0] - INLYING * upper)
    above = scores > max(boundary, centers[1] + INLYING * lower)
    return Axis(boundary, spread, separation, np.where(first, below, above))


def _median(ordered: Floats) -> float:
    return float(ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2


def _ties(table: Floats) -> NDArray[np.intp] | None:
    """A number that equal rows share, if any are equal."""
    places = np.einsum("ik,k->i", table, arbitrary_direction(table.shape[1]))
    ordered = np.sort(places)
    return ordered.searchsorted(places) if (ordered[1:] == ordered[:-1]).any() else None


def _shared_by_ties(pulls: Floats, ties: NDArray[np.intp] | None) -> Floats:
    return pulls if ties is None else np.bincount(ties, pulls)[ties] / np.bincount(ties)[ties]
