"""Where two clusters lie along one score, and where the boundary between them falls."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._data.view import Floats

MAD_TO_SD = 1.4826
INLYING = 3.5  # standard deviations, beyond which lies one Gaussian score in 2,000
FEW_ROWS = 12  # with this many, spreads are so unsure that the reach must be twice as long
POOLED_ROWS = 10  # a cluster's spread leans on its neighbour's as if on this many subjects
MOST_SEPARATION = 1000  # stands for clusters with no noise between them
ACROSS = 0.75  # of the way to the other cluster, a subject is more likely miscoded than noisy
LUCK = 3  # standard errors, within which a separation may be none at all
LEAN = 0.15  # of the way: the most that a boundary yields to the wider cluster
CLEAR = 5  # from this separation, subjects across the boundary are a sign of long tails
MOVES = np.array([0.1, -0.1, 0.2, -0.2, 0.3, -0.3])  # of the way, to clear such a tail


class Axis(NamedTuple):
    """Two clusters along a score that rises towards the first."""

    boundary: float
    spread: float
    separation: float
    strayed: Floats  # each subject's share of the way to the other cluster, from 0 to ACROSS
    miscoded: NDArray[np.bool_]


def measure_axis(scores: Floats, size: int) -> Axis:
    """The first `size` scores are the first cluster's. Outliers move nothing."""
    groups = np.sort(scores[:size]), np.sort(scores[size:])
    medians = [_median(group) for group in groups]
    gaps = [np.sort(np.abs(g - median)) for g, median in zip(groups, medians, strict=True)]
    pooled = np.sort(np.concatenate(gaps))
    near = pooled[: pooled.searchsorted(ACROSS * abs(medians[0] - medians[1])) or None]
    # Where most scores are tied, those part of the way to the other cluster are the noise.
    least = MAD_TO_SD * _median(pooled)
    least = max(least, math.sqrt(near @ near / len(near)) - 2 * least)
    centers, squares, sizes, inlying = [], [], [], INLYING * (1 + FEW_ROWS / len(scores))
    for group, median, gap in zip(groups, medians, gaps, strict=True):
        reach = inlying * max(MAD_TO_SD * _median(gap), least)
        inliers = group[np.abs(group - median) <= reach]
        centers.append(float(inliers.sum()) / len(inliers))
        inliers -= centers[-1]
        squares.append(float(inliers @ inliers))
        sizes.append(len(inliers))
    distance = centers[0] - centers[1]
    variance = sum(squares) / max(sum(sizes) - 2, 1)
    variance = max(variance, least**2 / 4, (distance / MOST_SEPARATION) ** 2) or 1.0
    upper, lower = (
        math.sqrt((square + POOLED_ROWS * variance) / (count - 1 + POOLED_ROWS))
        for square, count in zip(squares, sizes, strict=True)
    )
    spread = max((upper + lower) / 2, abs(distance) / MOST_SEPARATION)
    separation, boundary = distance / spread, (centers[0] + centers[1]) / 2
    # To first order, where two Gaussian densities meet when each is weighted by its size.
    odds = math.log(sizes[1] * upper / (sizes[0] * lower))
    boundary += odds * upper * lower / max(distance, spread)
    boundary += max(distance, 0) * min(max((lower - upper) / spread / 4, -LEAN), LEAN)
    if distance <= 0:
        strayed = np.full(len(scores), ACROSS)
        return Axis(boundary, spread, separation, strayed, np.zeros(len(scores), bool))
    if separation > CLEAR:
        boundary = _clear_of_tails(boundary, distance, *groups)
    strayed = np.concatenate([centers[0] - scores[:size], scores[size:] - centers[1]]) / distance
    miscoded = strayed > max(ACROSS, inlying * upper / distance)
    miscoded[size:] = strayed[size:] > max(ACROSS, inlying * lower / distance)
    return Axis(boundary, spread, separation, np.minimum(np.maximum(strayed, 0), ACROSS), miscoded)


def _clear_of_tails(boundary: float, distance: float, upper: Floats, lower: Floats) -> float:
    """Move the boundary if that puts fewer on the wrong side, by McNemar's test."""
    places = boundary + distance * np.append(MOVES, 0)
    lost, won = (group.searchsorted(places) for group in (upper, lower))
    lost, won = lost[:-1] - lost[-1], won[:-1] - won[-1]
    gains = won - lost - LUCK * np.sqrt(np.abs(won + lost))
    return float(places[gains.argmax()]) if gains.max() > 0 else boundary


def plainly_better(rival: Axis, axis: Axis, size: int) -> bool:
    """By a standard error, since the better of two noisy figures is flattered."""
    gains = axis.strayed**2 - rival.strayed**2
    luck = LUCK * math.sqrt(1 / size + 1 / (len(gains) - size))
    return rival.separation > luck and bool(gains.sum() > math.sqrt(gains @ gains))


def _median(ordered: Floats) -> float:
    return float(ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2
