"""Cut points into many parts, and merge neighbours until a valley lies between each two.

This follows ISO-SPLIT (Magland and Barnett 2015), with held-out scores and another test.
"""

import numpy as np

from ._merge import merge
from ._parts import cut_into_parts
from .clustering import Subjects
from .embedding import Embedding

PART_SIZE = 12  # on average, so that a cluster of thirty gets parts of its own
FEWEST_PARTS, FIRST_PARTS, MOST_PARTS = 8, 32, 160
ROUNDS = 5
SETTLED = 0.02  # the share of points that change cluster in a round that ends the search


def partition(embedding: Embedding) -> tuple[list[Subjects], float]:
    """The clusters of the points, and the depth of the shallowest valley between them.

    A merger cannot be undone, so the clusters are cut up and merged again until they settle.
    """
    points, n = embedding.points, len(embedding.points)
    most = min(max(n // PART_SIZE, FEWEST_PARTS), MOST_PARTS)
    codes, parts = np.zeros(n, np.intp), min(most, FIRST_PARTS)
    for _ in range(ROUNDS):
        before = codes
        codes, depth = merge(points, embedding.size, cut_into_parts(points, codes, parts))
        count = int(codes.max()) + 1
        if _changed(before, codes, count) < SETTLED * n and count == before.max() + 1:
            break
        parts = min(2 * count, max(MOST_PARTS, count))
    return _groups(codes), depth


def exactly(count: int, embedding: Embedding, groups: list[Subjects]) -> list[Subjects]:
    """Merge the nearest groups, or bisect the most scattered, until there are `count`."""
    if len(groups) < count:
        points, codes = embedding.points, np.zeros(len(embedding.points), np.intp)
        for code, group in enumerate(groups):
            codes[group] = code
        return _groups(cut_into_parts(points, codes, count))
    groups = list(groups)
    while len(groups) > count:
        centers = np.array([embedding.points[group].mean(axis=0) for group in groups])
        distances = np.square(centers[:, None] - centers).sum(axis=2)
        np.fill_diagonal(distances, np.inf)
        first, second = divmod(int(distances.argmin()), len(groups))
        groups[first] = np.concatenate([groups[first], groups.pop(second)])
    return groups


def _changed(before: Subjects, after: Subjects, count: int) -> int:
    """The points that did not go where most of their former cluster went."""
    table = np.bincount(before * count + after, minlength=(before.max() + 1) * count)
    return len(before) - int(table.reshape(-1, count).max(axis=1).sum())


def _groups(codes: Subjects) -> list[Subjects]:
    order = codes.astype(np.int16).argsort(kind="stable")
    return [group for group in np.split(order, np.bincount(codes).cumsum()[:-1]) if len(group)]
