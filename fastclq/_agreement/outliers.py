"""Signs of gross outliers, which can land in the other cluster and pass for discordant subjects."""

import math

import numpy as np
from numpy.typing import NDArray

from .._clustering.histogram import Histogram, histogram
from .._clustering.search import Scoring
from .._data.view import Floats
from .._linalg.space import Space

MOST_INSPECTED = 20  # of the disputed subjects' rows
TELLING_COLUMNS = 4  # with fewer in a view, a gross outlier's row can look ordinary


def has_wild_scores(scores: Histogram, columns: int) -> bool:
    """Whether any score is far from both clusters, by their spread and by their distance.

    A few hundred subjects may hold just one or two gross outliers, so there even a mild sign
    counts, unless their rows can tell or the clusters overlap anyway.
    """
    wary = columns < TELLING_COLUMNS and scores.separation > 4.7
    scale = min(0.65 * max(scores.n / 100, 1) ** 0.17, 1) if wary else 1
    near = []
    for center, spread in scores.clusters:
        far = scale * max(5 * spread, scores.distance / 3)
        near += [scores.count_below(center - far), scores.count_below(center + far)]
    return near[0] > 0 or near[3] < scores.n or near[2] > near[1]


def has_wild_rows(
    spaces: tuple[Space, Space], scorings: tuple[Scoring, Scoring], tested: NDArray[np.bool_] | None
) -> bool:
    """Whether one of the most disputed subjects is far from its cluster, over all the columns.

    A score can look ordinary when the row that it sums does not. A swapped sample's row does.
    """
    if all(space.varying_count == 1 for space in spaces):
        return False
    disputed = np.flatnonzero(scorings[0].upper != scorings[1].upper)
    if len(disputed) > MOST_INSPECTED:
        depth = np.minimum(*(abs(scoring.standardised(disputed)) for scoring in scorings))
        disputed = np.sort(disputed[np.argpartition(-depth, MOST_INSPECTED)[:MOST_INSPECTED]])
    rows = disputed if tested is None else np.flatnonzero(tested)[disputed]
    return len(rows) > 0 and any(
        _distances(space, scoring, rows, scoring.upper[disputed]).max()
        > 2 * space.varying_count + 25
        for space, scoring in zip(spaces, scorings, strict=True)
        if space.varying_count > 1
    )


def _distances(
    space: Space, scoring: Scoring, rows: NDArray[np.intp], upper: NDArray[np.bool_]
) -> Floats:
    """The rows' squared distances from their clusters' centres, in units of each column's noise."""
    assert scoring.correlations is not None
    sd = np.sqrt(np.where(space.varying, space.moments.variance, np.inf))
    above = np.count_nonzero(scoring.upper)
    root_odds = math.sqrt(above / (len(scoring.upper) - above))
    centers = np.where(upper, 1 / root_odds, -root_odds)[:, None] * scoring.correlations
    gaps = (space.raw.few_rows(rows) - space.moments.mean) / sd - centers
    return np.nansum(gaps * gaps / np.maximum(1 - scoring.correlations**2, 0.01), axis=1)


def tamed(scoring: Scoring) -> Histogram:
    """The histogram, with a few gross outliers on the far side of very distinct clusters pulled in.

    Such a subject's cluster is plain, and stretching the tails to it would hide real swaps.
    """
    counted = scoring.histogram
    lower, upper = counted.clusters
    low, high = lower.center - counted.distance / 3, upper.center + counted.distance / 3
    outliers = counted.count_below(low) + counted.n - counted.count_below(high)
    if counted.separation < 15 or not 0 < outliers <= 3:
        return counted
    inside = np.where(scoring.scores < low, lower.center - 2 * lower.spread, scoring.scores)
    pulled = histogram(np.where(inside > high, upper.center + 2 * upper.spread, inside))
    moved = max(
        abs(a.center - b.center) for a, b in zip(pulled.clusters, counted.clusters, strict=True)
    )
    return pulled if moved < min(lower.spread, upper.spread) else counted
