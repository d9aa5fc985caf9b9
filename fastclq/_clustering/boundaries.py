"""Learn the boundary between each two clusters, in units of the noise across it."""

from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._data.view import Floats
from .._linalg.discriminant import discriminants
from .._linalg.markers import Markers
from . import _placing
from .axis import Axis, measure_axis, plainly_better
from .clustering import Codes, Subjects
from .lineup import arbitrary_direction
from .sample import Sample

ROWS_PER_COLUMN = 10  # with more, a discriminant finds the telling columns unaided
SLIGHT_PULL = 0.02  # of an sd: subjects who move their own scores by less need not be left out
LEAST_LEFT = 0.25  # of what the typical subject has to be placed by, when cells are missing


class _Rule(NamedTuple):
    weights: Floats
    pulls: Floats  # what leaving each sampled row out adds to its score
    axis: Axis


@dataclass(frozen=True)
class Boundaries:
    """Each pair's distances are `(table - center) @ weights - offset`."""

    center: Floats
    weights: Floats
    offsets: Floats
    separation: Floats
    if_missing: Floats | None  # what a missing cell adds to each distance
    carried: Floats  # what each column adds to the distance of either cluster's centre
    importance: Floats  # of each column
    least_importance: float
    explained: Floats  # the share of each column's variance that lies between the clusters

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
            self._impute(table, missing, corrections)
        arguments = self.center, self.weights, self.offsets, corrections
        return unplaced, _placing.place(table, *arguments, codes, len(self.separation))

    def _impute(self, table: NDArray[Any], missing: NDArray[np.bool_], corrections: Floats) -> None:
        """Move missing cells from halfway to what the subject's other cells make them expect."""
        rows = np.flatnonzero(missing.any(axis=1))
        cells = np.nan_to_num(table[rows] - self.center)
        scores = np.einsum("ik,pk->ip", cells, self.weights) - self.offsets + corrections[rows]
        log_odds = scores * self.separation[np.triu_indices(len(self.separation), 1)]
        lost = np.einsum("ik,pk->ip", missing[rows], self.carried)
        corrections[rows] += lost * np.tanh(log_odds / 2)


def learn_boundaries(
    sample: Sample, trusted: NDArray[np.bool_], has_gaps: bool
) -> tuple[Boundaries, Floats | None]:
    """The boundaries, and what leaving each sampled subject out adds to its distances.

    Subjects that a first fit shows to be plainly miscoded have no part in the second.
    """
    ties = _ties(sample.table)
    boundaries, corrections, miscoded = _fit(sample, trusted, has_gaps, ties)
    if (miscoded & trusted).any():
        boundaries, corrections, _ = _fit(sample, trusted & ~miscoded, has_gaps, ties)
    rows_of_pair = 2 * len(corrections) / sample.clusters
    pull = np.einsum("ip,ip->p", corrections, corrections).max() / rows_of_pair
    return boundaries, corrections if pull > SLIGHT_PULL**2 else None


def _fit(
    sample: Sample, trusted: NDArray[np.bool_], has_gaps: bool, ties: Subjects | None
) -> tuple[Boundaries, Floats, NDArray[np.bool_]]:
    count, (rows, width) = sample.clusters, sample.table.shape
    trusted = sample.with_majorities(trusted)
    center, means, between, table = _centered(sample, trusted, has_gaps)
    missing = np.isnan(sample.table) if has_gaps else None
    training, everyone = np.flatnonzero(trusted), np.arange(rows)

    pairs = list(combinations(range(count), 2))
    weights, if_missing, carried = np.zeros((3, len(pairs), width))
    offsets, corrections = np.zeros(len(pairs)), np.zeros((rows, len(pairs)))
    separation, importance, miscoded = np.zeros((count, count)), np.zeros(width), ~trusted
    learned = table if len(training) == rows else table[training]
    fits = discriminants(learned, sample.codes[training], count)
    for pair, ((i, j), fit) in enumerate(zip(pairs, fits, strict=True)):
        if len(fit.rows) == 0:  # a cluster with no one in it wins no one
            offsets[pair] = -1.0 if sample.sizes[i] else 1.0
            continue
        both = np.concatenate([everyone[sample.groups[i]], everyone[sample.groups[j]]])
        own = read = table if count == 2 else table[both]
        # A missing cell is read as halfway between the clusters. Its mean would favour the larger.
        halfway, size = (means[i] + means[j]) / 2, sample.sizes[i]
        if missing is not None:
            read = own + missing[both] * halfway
        measure = partial(_measured, read, both, size, ties, rows)
        # One column needs no direction, so no one can flatter it.
        rule = measure(fit.weights, training[fit.rows], fit.pulls * (width > 1))
        inside = trusted[both]
        fewest = min(np.count_nonzero(inside[:size]), np.count_nonzero(inside[size:]))
        if 1 < width > len(both) / ROWS_PER_COLUMN and fewest > 2:
            markers = Markers(own[inside], int(inside[:size].sum()))
            if plainly_better(measure_axis(read @ markers.weights, size), rule.axis, size):
                rival = measure(markers.weights, both[inside], markers.pulls())
                rule = rival if plainly_better(rival.axis, rule.axis, size) else rule

        axis = rule.axis
        weights[pair], offsets[pair] = rule.weights / axis.spread, axis.boundary / axis.spread
        corrections[:, pair], if_missing[pair] = rule.pulls / axis.spread, weights[pair] * halfway
        carried[pair] = weights[pair] * (means[i] - means[j]) / 2
        separation[i, j] = separation[j, i] = max(axis.separation, 0)
        importance += np.abs(rule.weights * (means[i] - means[j]))
        miscoded[both] |= axis.miscoded

    least = 0.0 if missing is None else LEAST_LEFT * float(np.median(~missing @ importance))
    gaps = if_missing if has_gaps else None
    explained = between / np.maximum(np.einsum("ik,ik->k", learned, learned), 1e-300)
    boundaries = Boundaries(
        center, weights, offsets, separation, gaps, carried, importance, least, explained
    )
    return boundaries, corrections, miscoded


def _centered(
    sample: Sample, trusted: NDArray[np.bool_], has_gaps: bool
) -> tuple[Floats, Floats, Floats, Floats]:
    """The trusted rows' mean; about it, the clusters' means, their scatter and the table."""
    member = ((sample.codes == np.arange(sample.clusters)[:, None]) & trusted).astype(np.float64)
    table, present = sample.table, member.sum(axis=1, keepdims=True)
    if has_gaps:
        missing = np.isnan(table)
        table, present = np.where(missing, 0, table), present - member @ missing
    sums = member @ table
    center = sums.sum(axis=0) / np.maximum(present.sum(axis=0), 1)
    means = (sums / np.maximum(present, 1) - center) * (present > 0)
    between = (present * means * means).sum(axis=0)
    if sample.features.marked is not None:  # their marks say what a missing cell means
        means[:, sample.features.marked] = 0
    table = table - center
    if has_gaps:
        table[missing] = 0
    return center, means, between, table


def _measured(
    read: Floats,
    both: Subjects,
    size: int,
    ties: Subjects | None,
    sampled: int,
    weights: Floats,
    rows: Subjects,
    pulls: Floats,
) -> _Rule:
    """Equal rows share their pulls, and so stay tied."""
    everyone = np.zeros(sampled)
    everyone[rows] = pulls
    if ties is not None:
        everyone = np.bincount(ties, everyone)[ties] / np.bincount(ties)[ties]
    return _Rule(weights, everyone, measure_axis(read @ weights + everyone[both], size))


def _ties(table: Floats) -> Subjects | None:
    """A number that equal rows share, if any are equal."""
    direction = arbitrary_direction(table.shape[1])
    places = np.einsum("ik,k->i", table, direction)
    if np.isnan(places).any():
        places = np.einsum("ik,k->i", np.nan_to_num(table), direction)
    ordered = np.sort(places)
    return ordered.searchsorted(places) if (ordered[1:] == ordered[:-1]).any() else None
