"""Find a view's two clusters, and give each subject one score. The other view plays no part."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from .._data.view import Floats
from .._linalg.ridge import Regression, regress
from .._linalg.space import Space
from .histogram import Histogram, histogram

RANKS = 5  # the leading components that are searched for a valley
CLEAR = 1.0  # a valley with this margin ends the search


@dataclass(frozen=True)
class Scoring:
    """One score a subject, and their histogram. Subjects that cannot be scored have NaN."""

    scores: Floats
    histogram: Histogram
    split: bool  # whether the scores show two clusters
    correlations: Floats | None = None  # of the columns with being in the upper cluster

    @cached_property
    def upper(self) -> NDArray[np.bool_]:
        return self.scores > self.histogram.valley.place

    def standardised(self, subjects: NDArray[np.intp] | slice = slice(None)) -> Floats:
        """Scores from the valley, in the clusters' spread; without clusters, from their mean."""
        if self.split:
            zero, unit = self.histogram.valley.place, self.histogram.spread
        else:
            zero, unit = self.scores.mean(), self.scores.std() or 1.0
        scores = self.scores[subjects] - zero
        scores /= unit
        return scores

    def mirrored(self) -> "Scoring":
        assert self.correlations is not None
        return Scoring(-self.scores, self.histogram.mirrored(), self.split, -self.correlations)


def leading_split(space: Space) -> Scoring:
    """Score by the first direction that shows two clusters, sharpened by regression on them.

    If there is none, score by the first principal component.
    """
    if space.varying_count == 0:
        return _scoring(space, np.zeros(space.view.n))
    first = best = None
    best_margin = 0.0
    for handicap, candidates in _candidates(space):
        for candidate in candidates:
            first = first or candidate
            margin = candidate.histogram.valley.margin - handicap
            if candidate.split and margin > best_margin:
                best, best_margin = candidate, margin
        if best_margin > CLEAR:
            break
    assert first is not None
    if best is None:
        return Scoring(first.scores, first.histogram, False)
    if space.varying_count == 1:
        return Scoring(best.scores, best.histogram, True, space.varying.astype(np.float64))
    sharper = _discriminant(space, best.upper, ~np.isnan(best.scores))
    no_worse = sharper.histogram.valley.margin > best.histogram.valley.margin - 1
    if sharper.split and (no_worse or space.present is not None):  # it handles missing cells
        return sharper
    return Scoring(best.scores, best.histogram, True, sharper.correlations)


def labelled_split(space: Space, labels: NDArray[np.int8]) -> Scoring:
    """Score by the direction that tells the labels 0 and 1 apart; -1 is a missing label."""
    present = np.full(len(labels), True) if space.present is None else space.present
    recorded, known = labels == 1, (labels >= 0) & present
    if space.varying_count == 0 or recorded[known].all() or not recorded[known].any():
        return _scoring(space, np.zeros(space.view.n))
    space.screen_by(_target(recorded, known))
    scoring = _discriminant(space, recorded, known)
    scored = known & ~np.isnan(scoring.scores)
    if not (scoring.split and _goes_with(scoring.upper[scored], recorded[scored])):
        return replace(scoring, split=False)

    # Train again, on the view's own word for subjects whose label is missing or plainly wrong.
    lower, upper = scoring.histogram.clusters
    well_inside = np.where(
        scoring.upper,
        scoring.scores > upper.center - 2 * upper.spread,
        scoring.scores < lower.center + 2 * lower.spread,
    )
    trusted = known & ~(well_inside & (scoring.upper != recorded))
    if (trusted == present).all():
        return scoring
    return _discriminant(space, np.where(trusted, recorded, scoring.upper), present)


def _goes_with(upper: NDArray[np.bool_], recorded: NDArray[np.bool_]) -> bool:
    """Any direction may cross a valley. Is this the one between the labels, and beyond chance?"""
    if not (0 < recorded.mean() < 1 and 0 < upper.mean() < 1):
        return False
    gap = upper[recorded].mean() - upper[~recorded].mean()
    return bool(gap > 0.5 and np.corrcoef(upper, recorded)[0, 1] * math.sqrt(len(upper)) > 3.2)


def _candidates(space: Space) -> Iterator[tuple[float, list[Scoring]]]:
    """Directions to try, in rounds. Later rounds have a handicap, being more chances of a fluke."""

    def along(weights: Floats) -> Scoring:
        scores = space.project(weights)
        if space.present is not None:
            scores[_unplaced(space, weights**2 * space.moments.variance)] = np.nan
        return _scoring(space, scores, weights)

    def of_rank(rank: int) -> list[Scoring]:
        found = [each.weights[rank] for each in space.scalings if rank < len(each.weights)]
        return [along(w) for k, w in enumerate(found) if not _nearly_one_of(w, found[:k], space)]

    for rank in range(RANKS):
        yield (0.8 if rank else 0.0), of_rank(rank)
    if space.varying_count > 1:
        # A split that one column carries leaves no trace in the correlations.
        column = along(1.0 * (np.arange(space.view.p) == space.bimodality().argmin()))
        # A heap of ties, such as a gene's zeros, is a mode but no cluster of subjects.
        if column.histogram.largest_heap() < 0.1:
            yield 0.8 + 0.35 * math.sqrt(2 * math.log(space.view.p)), [column]


def _nearly_one_of(weights: Floats, others: list[Floats], space: Space) -> bool:
    """Whether one of the others gives all but the same scores."""

    def product(first: Floats, second: Floats) -> float:
        return float((first * second * space.moments.variance).sum())

    return any(
        product(weights, other) ** 2 > 0.99 * product(weights, weights) * product(other, other)
        for other in others
    )


def _target(upper: NDArray[np.bool_], known: NDArray[np.bool_]) -> Floats:
    """The indicator of the upper cluster, less its share; zero where the cluster is not known."""
    target = np.subtract(upper, np.count_nonzero(upper & known) / np.count_nonzero(known))
    target *= known
    return target


def _discriminant(space: Space, upper: NDArray[np.bool_], known: NDArray[np.bool_]) -> Scoring:
    target = _target(upper, known)
    share = -float(target.min())
    fit = regress(space, target)
    scores = fit.scores if space.present is None else _missing_at_midpoint(space, fit, share)
    spread = np.sqrt(space.moments.variance * share * (1 - share))
    correlations = np.divide(
        fit.covariances, spread, np.zeros(len(spread)), where=space.varying & (spread > 0)
    )
    scoring = _scoring(space, scores, fit.weights)
    return Scoring(scores, scoring.histogram, scoring.split, correlations)


def _missing_at_midpoint(space: Space, fit: Regression, share: float) -> Floats:
    """Read a missing cell as halfway between the clusters. Its mean would favour the larger."""
    carried = fit.weights * fit.covariances / max(share * (1 - share), 1e-12)
    scores = fit.scores + (0.5 - share) * space.over_missing(carried)
    scores[_unplaced(space, np.abs(carried))] = np.nan
    return scores


def _unplaced(space: Space, importance: Floats) -> NDArray[np.bool_]:
    """Subjects left with under a quarter of what the typical one has to be placed by."""
    assert space.present is not None
    left = importance.sum() - space.over_missing(importance)
    return ~space.present | (left < np.median(left[space.present]) / 4)


def _scoring(space: Space, scores: Floats, weights: Floats | None = None) -> Scoring:
    scored = scores if space.present is None else scores[~np.isnan(scores)]
    counted = histogram(scored, space.view.workers)
    split = counted.valley.margin > 0 and (weights is None or not _blurred_steps(space, weights))
    return Scoring(scores, counted, split)


def _blurred_steps(space: Space, weights: Floats) -> bool:
    """Whether the scores are mostly one column of few values, which has no valley of its own.

    The other columns blur its steps, such as a count's 0 and 1, until they look like clusters.
    """
    parts = weights**2 * space.moments.variance
    if np.count_nonzero(parts) < 2 or parts.max() < 0.4 * parts.sum():
        return False
    column = histogram(
        space.project(np.eye(1, len(parts), int(parts.argmax()))[0]), space.view.workers
    )
    return column.largest_heap() > 0.1 and column.valley.margin <= 0
