"""Read a clustering's distances: across one boundary, and as signs of an atypical subject."""

import numpy as np
from numpy.typing import NDArray

from .._clustering.clustering import Clustering, Codes, Subjects
from .._data.view import Floats

FAR_OUT = 6.0  # spreads from a cluster's centre; normal noise passes it twice in 1e9
TAIL_LEVEL, TAIL_Z = 0.92, 1.75  # the spread is read this far out, so heavy tails widen it
FEWEST_FOR_SPREAD = 10


def across(
    view: Clustering, groups: Codes, first: int, second: int, rows: Subjects | slice
) -> Floats:
    """Signed distances from the boundary between two groups of clusters, negative in the first."""
    codes = view.codes[rows] if isinstance(rows, slice) else view.codes.take(rows)
    sides = np.flatnonzero(groups == first), np.flatnonzero(groups == second)
    if len(view.names) == 2:
        return view.distances[0, rows] * np.where(groups == first, -1, 1).astype(np.int8)[codes]
    subjects = np.arange(len(codes)) if isinstance(rows, slice) else rows
    scores, left = np.empty(len(codes)), len(codes)

    def towards(own: int, others: Subjects, chosen: Subjects) -> Floats:
        nearest = view.distances[others[0] - (others[0] > own)].take(chosen)
        for other in others[1:]:
            np.minimum(nearest, view.distances[other - (other > own)].take(chosen), out=nearest)
        return nearest

    for sign, own, others in (-1, *sides), (1, *sides[::-1]):
        places = [np.flatnonzero(codes == cluster) for cluster in own]
        parts = [
            towards(k, others, subjects.take(at))
            for k, at in zip(own.tolist(), places, strict=True)
        ]
        for at, part in zip(places, _lined_up(parts), strict=True):
            scores[at], left = sign * part, left - len(at)
    if left == 0:
        return scores
    # With labels, a subject may fall in a third cluster. Its log odds of that cluster against
    # either side are a distance times a separation, and their difference is what counts here.
    third = np.flatnonzero((groups != first) & (groups != second))
    for cluster in third[np.bincount(codes, minlength=len(groups))[third] > 0]:
        at = np.flatnonzero(codes == cluster)
        against = [
            towards(cluster, side, subjects[at]) * view.separation[cluster, side[0]]
            for side in sides
        ]
        scores[at] = (against[0] - against[1]) / view.separation[sides[0][0], sides[1][0]]
    return scores


def log_odds_against(view: Clustering, groups: Codes, count: int, rows: Subjects) -> Floats:
    """A row for each of `count` groups: each subject's cluster against that group's likeliest."""
    own, found = view.codes[rows], np.full((count + 1, len(rows)), np.inf)
    for cluster, group in enumerate(groups.tolist()):
        distances = view.distances[np.minimum(cluster - (cluster > own), len(groups) - 2), rows]
        odds = np.where(own == cluster, 0, distances * view.separation[own, cluster])
        np.minimum(found[group], odds, out=found[group])
    return found[:count]


def _lined_up(parts: list[Floats]) -> list[Floats]:
    """Scale several clusters' distances to one median, so that together they have one mode."""
    if len(parts) == 1:
        return parts
    medians = [max(float(np.median(part)), 1.0) if len(part) else np.inf for part in parts]
    return [
        part * (min(medians) / median) if len(part) else part
        for part, median in zip(parts, medians, strict=True)
    ]


def nearest_boundary(view: Clustering) -> Floats:
    """Each subject's distance from it. With two clusters, negative in the first."""
    if len(view.names) == 2:
        return across(view, np.arange(2, dtype=np.int16), 0, 1, slice(None))
    return view.distances.min(axis=0)


def far_from_centre(view: Clustering) -> NDArray[np.int8]:
    """1 for subjects far out along some boundary's direction, -1 for those far inwards."""
    marks = np.zeros(len(view.codes), np.int8)
    if view.exact or len(view.names) < 2:
        return marks
    for cluster, separations in enumerate(view.separation.tolist()):
        members = np.flatnonzero(view.codes == cluster)
        if len(members) < FEWEST_FOR_SPREAD:
            continue
        del separations[cluster]
        gaps, middles = view.distances.take(members, axis=1), np.array(separations) / 2
        reach = np.maximum(gaps.max(axis=1) - middles, middles - gaps.min(axis=1))
        if reach.max() < FAR_OUT:
            continue
        gaps = gaps if reach.min() >= FAR_OUT else gaps[reach >= FAR_OUT]
        gaps -= _quantiles(gaps.copy(), 0.5)
        tails = _quantiles(abs(gaps), TAIL_LEVEL)
        # Tied scores show no spread to measure by.
        spreads = np.where(tails > 0, np.maximum(tails / TAIL_Z, 1), np.inf)
        far = np.flatnonzero(abs(gaps) > FAR_OUT * spreads)
        marks[members[far % len(members)]] = np.sign(gaps.take(far))
    return marks


def _quantiles(rows: Floats, level: float) -> Floats:
    """Of each row, which is put in another order."""
    rank = int(level * (rows.shape[1] - 1))
    rows.partition(rank)
    return rows[:, rank, None].copy()
