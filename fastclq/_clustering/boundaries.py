"""Learn the boundary between each two clusters, in units of the noise across it."""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._base.quantiles import quantile
from .._base.threads import taking_turns
from .._data import blocks
from .._data.view import Floats
from .._linalg._markers import Markers
from .._linalg.discriminant import discriminants
from .._linalg.pooled import grouped, pairs
from ._axis import Axis, measure_axis, plainly_better
from .clustering import Subjects
from .lineup import arbitrary_direction
from .sample import Sample

ROWS_PER_COLUMN = 10  # with more, a discriminant finds the telling columns unaided
SLIGHT_PULL = 0.02  # of an sd: subjects who move their own scores by less need not be left out
MANY, BRIEF = 20, 10**6  # clusters, and multiplications in the scatter of each pair of them
LEAST_LEFT = 0.25  # of what the typical subject has to be placed by, when cells are missing


class _Rule(NamedTuple):
    weights: Floats
    pulls: Floats  # what leaving each sampled row out adds to its score
    axis: Axis


class Pulls(NamedTuple):
    """What leaving a sampled row out adds to its distances: to few, where the pairs are many."""

    starts: Subjects  # of each row's entries
    pairs: NDArray[np.intc]
    values: Floats


class Boundaries(NamedTuple):
    """Each pair's distances are `(table - center) @ weights - offset`."""

    center: Floats
    weights: Floats
    offsets: Floats
    separation: Floats
    pulls: Pulls | None
    # For each pair and column: what a missing cell adds to the distance, if it is read as on the
    # boundary, and what the column adds from there to the first centre's and to the second's.
    if_missing: Floats | None
    rivals: float  # the subjects, one of whom will by chance have such odds for the wrong side
    importance: Floats  # of each column
    most_lost: float  # of that, in a row that can still be placed
    explained: Floats  # the share of each column's variance that lies between the clusters


def learn_boundaries(
    sample: Sample, trusted: NDArray[np.bool_], has_gaps: bool, n: int
) -> Boundaries:
    """For n subjects. Those that a first fit shows to be plainly miscoded are not in the second."""
    fit = partial(_fit, sample, has_gaps, n, _ties(sample.table))
    cost = 2 * sample.table.size * sample.table.shape[1] / sample.clusters
    with taking_turns(sample.clusters > MANY and cost < BRIEF):
        boundaries, miscoded = fit(trusted)
        return fit(trusted & ~miscoded)[0] if (miscoded & trusted).any() else boundaries


def _fit(
    sample: Sample, has_gaps: bool, n: int, ties: Subjects | None, trusted: NDArray[np.bool_]
) -> tuple[Boundaries, NDArray[np.bool_]]:
    count, (rows, width) = sample.clusters, sample.table.shape
    trusted = sample.with_majorities(trusted)
    codes = np.where(trusted, sample.codes, np.int16(-1))
    if has_gaps:
        center, means, between = _present_moments(sample, trusted)
        groups = grouped(table := blocks.filled(sample.table, center), codes, count)
    else:
        groups = grouped(table := sample.table, codes, count)
        center, means, between = groups.center, groups.means, groups.sizes @ groups.means**2

    first, second = pairs(count)
    weights, pulls = np.zeros((len(first), width)), {}
    offsets, spreads, pull = np.zeros(len(first)), np.ones(len(first)), 0.0
    separation, miscoded, everyone = np.zeros((count, count)), ~trusted, np.arange(rows)
    # A missing cell is read as halfway between the clusters. Its mean would favour the larger.
    halfway, gaps = (means[first] + means[second]) / 2, means[first] - means[second]
    for pair, (i, j, fit) in enumerate(zip(first, second, discriminants(groups), strict=True)):
        if len(fit.rows) == 0:  # a cluster with no one in it wins no one
            offsets[pair] = -1.0 if sample.sizes[i] else 1.0
            continue
        both = np.concatenate([everyone[sample.groups[i]], everyone[sample.groups[j]]])
        read = sample.table if count == 2 else sample.table.take(both, axis=0)
        if has_gaps:
            read = blocks.filled(read, center + halfway[pair])
        size = sample.sizes[i]
        measure = partial(_measured, read, center, both, size, ties, rows)
        # One column needs no direction, so no one can flatter it.
        rule = measure(fit.weights, fit.rows, fit.pulls * (width > 1))
        if 1 < width > len(both) / ROWS_PER_COLUMN and min(groups.sizes[i], groups.sizes[j]) > 2:
            inside = both[trusted[both]]
            markers = Markers(table, inside, int(groups.sizes[i]))
            if plainly_better(measure_axis(read @ markers.weights, size), rule.axis, size):
                rival = measure(markers.weights, inside, markers.pulls())
                rule = rival if plainly_better(rival.axis, rule.axis, size) else rule

        axis = rule.axis
        weights[pair], offsets[pair], spreads[pair] = rule.weights, axis.boundary, axis.spread
        [pulled] = (rule.pulls != 0).nonzero()
        pulls[pair] = pulled, (values := rule.pulls[pulled] * (1 / axis.spread))
        pull = max(pull, values @ values * count / (2 * rows))
        separation[i, j] = separation[j, i] = max(axis.separation, 0)
        miscoded[both] |= axis.miscoded

    importance, most_lost, if_missing = np.abs(weights * gaps).sum(axis=0), 0.0, None
    weights /= spreads[:, None]
    offsets /= spreads
    if has_gaps:
        left = importance.sum() - blocks.over_gaps(sample.table, importance)
        most_lost = importance.sum() - LEAST_LEFT * quantile(left, 0.5)
        if_missing = _if_missing(weights * halfway, weights * gaps, offsets)
    total = groups.within + groups.sizes @ groups.means**2
    boundaries = Boundaries(
        center,
        weights,
        offsets,
        separation,
        _by_row(pulls, rows) if pull > SLIGHT_PULL**2 else None,
        if_missing,
        n,
        importance,
        most_lost,
        between / np.maximum(total, 1e-300),
    )
    return boundaries, miscoded


def _by_row(by_pair: dict[int, tuple[Subjects, Floats]], count: int) -> Pulls:
    rows, values = (np.concatenate(each) for each in zip(*by_pair.values(), strict=True))
    pairs = np.fromiter(by_pair, np.intc).repeat([len(each) for each, _ in by_pair.values()])
    order = rows.astype(np.min_scalar_type(count)).argsort(kind="stable")
    return Pulls(np.bincount(rows + 1, minlength=count + 1).cumsum(), pairs[order], values[order])


def _if_missing(halfway: Floats, gaps: Floats, offsets: Floats) -> Floats:
    """From each column's part in the distance. A boundary lies nearer to the tighter cluster."""
    lean = (offsets - halfway.sum(axis=1)) / np.maximum(gaps.sum(axis=1), 1e-300)
    lean = np.clip(lean, -0.5, 0.5)[:, None]
    return np.stack([halfway + lean * gaps, (0.5 - lean) * gaps, (0.5 + lean) * gaps], axis=-1)


def _present_moments(sample: Sample, trusted: NDArray[np.bool_]) -> tuple[Floats, Floats, Floats]:
    """The trusted cells' mean, and the clusters' means and scatter about it."""
    sums, lacking = sample.gap_sums(trusted.astype(np.float64))
    present = np.bincount(sample.codes, trusted, sample.clusters)[:, None] - lacking
    center = sums.sum(axis=0) / np.maximum(present.sum(axis=0), 1)
    means = (sums / np.maximum(present, 1) - center) * (present > 0)
    between = (present * means * means).sum(axis=0)
    if sample.features.marked is not None:  # their marks say what a missing cell means
        means[:, sample.features.marked] = 0
    return center, means, between


def _measured(
    read: Floats,
    center: Floats,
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
    scores = read @ weights - center @ weights + everyone[both]
    return _Rule(weights, everyone, measure_axis(scores, size))


def _ties(table: Floats) -> Subjects | None:
    """A number that equal rows share, if any are equal."""
    places = blocks.gap_sums(table.T, arbitrary_direction(table.shape[1]))[0]
    ordered = np.sort(places)
    return ordered.searchsorted(places) if (ordered[1:] == ordered[:-1]).any() else None
