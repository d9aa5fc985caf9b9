"""Cut points into many parts, and merge neighbours until a valley lies between each two.

This follows ISO-SPLIT (Magland and Barnett 2015), with held-out scores and another test.
"""

import math
from typing import NamedTuple

import numpy as np

from .._data.view import Floats
from . import _pair, _parts
from .clustering import Subjects
from .embedding import Embedding
from .valley import Valley, deepest_valley

PART_SIZE, FEWEST_PARTS, MOST_PARTS = 12, 4, 32
PRIOR = 2.0  # points a coordinate by which a pair's covariance is shrunk
NEIGHBOURS = 4  # the nearest clusters that each must be parted from
# A valley must be this deep if its sides lie SEPARATION apart. Each standard deviation more, up to
# WIDE, stands for one standard error of depth, and each less, down to NARROW, costs one.
DEPTH, LEAST_DEPTH = 2.7, 1.5
NARROW, SEPARATION, WIDE = 3.0, 4.0, 5.7
MEASURABLE = 20  # a side with fewer points may look narrow by chance


class Partition(NamedTuple):
    groups: list[Subjects]  # of an embedding's points
    depth: float  # of its shallowest valley


class Cut(NamedTuple):
    valley: Valley
    lower: Subjects
    upper: Subjects


def cut_between(embedding: Embedding, first: Subjects, second: Subjects) -> Cut:
    rows = np.concatenate([first, second])
    scores = _pair.pair_scores(embedding.points, embedding.size, rows, len(first), PRIOR)
    valley = deepest_valley(np.sort(scores))
    upper = scores > valley.place
    return Cut(valley, rows[~upper], rows[upper])


def parts_apart(valley: Valley) -> bool:
    counted = min(
        max(valley.separation, NARROW), WIDE if valley.smaller >= MEASURABLE else SEPARATION
    )
    return valley.depth > max(DEPTH + SEPARATION - counted, LEAST_DEPTH)


def partition(embedding: Embedding) -> Partition:
    n = len(embedding.points)
    count = min(max(n // PART_SIZE, FEWEST_PARTS), MOST_PARTS)
    found = _merged(embedding, cut_into(embedding, [np.arange(n)], count))
    while 2 * len(found.groups) > count and count < n // PART_SIZE:
        count = min(2 * count, n // PART_SIZE)
        found = _merged(embedding, cut_into(embedding, found.groups, count))
    return found


def exactly(count: int, embedding: Embedding, groups: list[Subjects]) -> list[Subjects]:
    """Merge the nearest groups, or bisect the most scattered, until there are `count`."""
    if len(groups) < count:
        return cut_into(embedding, groups, count)
    groups = list(groups)
    while len(groups) > count:
        centers = np.array([embedding.points[group].mean(axis=0) for group in groups])
        a, b = sorted(divmod(int(_distances(centers).argmin()), len(groups)))
        groups[a] = np.concatenate([groups[a], groups.pop(b)])
    return groups


def cut_into(embedding: Embedding, groups: list[Subjects], count: int) -> list[Subjects]:
    """At most `count` parts, by k-means from these groups."""
    codes = np.zeros(len(embedding.points), np.intp)
    for code, group in enumerate(groups):
        codes[group] = code
    codes = _parts.cut_into_parts(embedding.points, codes, count)
    order, ends = (
        codes.astype(np.int16).argsort(kind="stable"),
        np.bincount(codes).cumsum().tolist(),
    )
    return [order[start:end] for start, end in zip([0, *ends], ends, strict=False) if end > start]


def _merged(embedding: Embedding, groups: list[Subjects]) -> Partition:
    points, count = embedding.points, len(groups)
    centers = np.array([points[group].mean(axis=0) for group in groups])
    distances = _distances(centers)
    depths = np.zeros((count, count))
    alive = np.full(count, True)
    while True:
        waiting = np.where(depths > 0, np.inf, distances)
        a, b = divmod(int(waiting.argmin()), count)
        if waiting[a, b] == np.inf:
            break
        if min((distances[k] < distances[a, b]).sum() for k in (a, b)) >= NEIGHBOURS:
            depths[a, b] = depths[b, a] = np.inf
            continue
        cut = cut_between(embedding, groups[a], groups[b])
        if parts_apart(cut.valley):
            groups[a], groups[b] = cut.lower, cut.upper
            depths[a, b] = depths[b, a] = cut.valley.depth
            moved = [a, b]
        else:
            groups[a], alive[b] = np.concatenate([groups[a], groups[b]]), False
            distances[b] = distances[:, b] = np.inf
            depths[[a, b]] = depths[:, [a, b]] = 0
            moved = [a]
        for k in moved:
            centers[k] = points[groups[k]].mean(axis=0)
            distances[k] = np.where(alive, np.square(centers - centers[k]).sum(axis=1), np.inf)
            distances[k, k] = np.inf
            distances[:, k] = distances[k]
    depth = depths[depths > 0].min(initial=math.inf)
    return Partition([groups[k] for k in np.flatnonzero(alive)], depth)


def _distances(centers: Floats) -> Floats:
    distances = np.square(centers[:, None] - centers).sum(axis=2)
    np.fill_diagonal(distances, np.inf)
    return distances
