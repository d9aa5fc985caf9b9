"""Scores of a few binary items or small counts, which come in clumps with gaps between."""

import math

import numpy as np
from numpy.typing import NDArray

from .._clustering.histogram import Histogram
from .._data.view import Floats

POINT_MASS, MOSTLY = 0.2, 0.8  # of a side's subjects
FEWEST_BEFORE, FEWEST_REACHING = 3, 0.3  # subjects, for noise to be a rival explanation
FEW_LEVELS = 8  # with no more, one wrong item can carry a subject over any gap


def as_levels(scores: Floats, counted: Histogram) -> Floats | None:
    """Number the clumps, if each side's commonest score is a point mass and others lie near.

    A level then stands for its whole step, and the gaps are no valleys. Signs are kept, but for a
    level that the boundary cuts.
    """
    if (counted.below[1::2] - counted.below[::2]).max() < POINT_MASS * counted.n / 2:
        return None
    values, places, counts = np.unique(scores, return_inverse=True, return_counts=True)
    sides = [side for side in (values < 0, values >= 0) if side.any()]
    masses = [counts[side].max() / max(counts[side].sum(), 2 / POINT_MASS) for side in sides]
    if len(sides) < 2 or max(masses) < POINT_MASS:
        return None
    modes = [values[side][counts[side].argmax()] for side in sides]
    if min(masses) < POINT_MASS:
        tied = int(np.argmax(masses))
        if masses[tied] < MOSTLY:
            return None
        # A tied cluster shows no spread of its own. By the other's, its near misses belong to it.
        reach = scores[sides[1 - tied][places]].std()
        return np.where(
            abs(scores - modes[tied]) < min(reach, abs(modes[tied]) / 4), modes[tied], scores
        )
    low, high = modes
    gaps = np.minimum(abs(values - low), abs(values - high))
    others = (gaps > 0) & (gaps < high - low)
    if not others.any():
        return None
    gaps = gaps[others]
    first = gaps < 2 * gaps.min()  # those one step from either mode
    step = (high - low) / round((high - low) / np.average(gaps[first], None, counts[others][first]))
    levels = np.rint((values - low) / step)
    occupied, ranks = np.unique(levels, return_inverse=True)
    if len(occupied) > FEW_LEVELS:
        return (low + step * levels)[places]
    lower = np.bincount(ranks, counts * values) < 0
    return (ranks - np.count_nonzero(lower) + 0.5)[places]


def least_pvalue(table: NDArray[np.intp], corner: tuple[int, int]) -> float:
    """With few levels in a view, no shape says how many subjects noise carries to the last of them.

    All that is known is that a cluster has one mode, so they are no more than at the level before.
    That is a sign test, unless noise hardly reaches even that level.
    """
    least = 0.0
    for counts, cut in (table, corner[1]), (table.T, corner[0]):
        counts = counts[counts.any(axis=1)]
        if 2 < len(counts) <= FEW_LEVELS:
            last = int(counts[0, cut:].sum() + counts[-1, :cut].sum())
            before = int(counts[1, cut:].sum() + counts[-2, :cut].sum())
            # Two slips carry a subject to the last level at the soonest.
            reaching = (counts[1:-1].sum() / 2) ** 2 / counts.sum()
            if before >= FEWEST_BEFORE and reaching > FEWEST_REACHING:
                z = (last - before - 1) / math.sqrt(last + before)
                least = max(least, math.erfc(z / math.sqrt(2)) / 2)
    return least
