"""The groups that two clusterings have in common, and the boundaries that both draw."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._clustering.clustering import Clustering, Codes
from .._clustering.labelled import least_separations
from .._data.view import Floats
from .independence import large_sample_pvalue

Table = NDArray[np.intp]

# A view draws the boundary between two labelled groups that lie this many standard deviations
# apart, which is where a valley begins to show. If no boundary is that clear in both views, the
# clearest will do.
CLEAR_SEPARATION = 3.0
# Two clusters are one group to the other view if it sorts them alike but for this share. At a
# boundary that a third of its subjects cross, none of them is an exception.
LEAST_DIFFERENCE = 1 / 3
# Splits that agree but loosely still go together, if they depend on each other at this level and
# have this `kappa`.
LOOSE_LEVEL, LOOSE_KAPPA = 0.01, 0.15
PLAINLY_APART = 6  # standard deviations: next to nobody crosses by noise
LARGE_CLUSTER = 0.25  # of the subjects: too many to leave out of the test


@dataclass(frozen=True)
class Common:
    """Groups of subjects, each made of some clusters of X and some of Y."""

    of_x: Codes  # each cluster's group; -1 if the other view spreads it over several
    of_y: Codes
    shared: NDArray[np.bool_]  # for each two groups, whether both views draw their boundary
    drawn: tuple[NDArray[np.bool_], NDArray[np.bool_]] | None = None  # with labels: by each view
    forced: bool = False  # no boundary is shared, and these two groups are the nearest to one

    @cached_property
    def pairs(self) -> list[list[int]]:
        return [[a, b] for a, b in np.transpose(self.shared.nonzero()).tolist() if a < b]


def crosstab(first: Codes, second: Codes, shape: tuple[int, int]) -> Table:
    """Of the subjects that have both codes."""
    height, width = shape[0] + 1, shape[1] + 1
    cells = first.astype(np.intp) * width + second + (width + 1)
    return np.bincount(cells, minlength=height * width).reshape(height, width)[1:, 1:]


def by_labels(x: Clustering, y: Clustering, labels: Codes) -> Common:
    """For two views whose clusters are the same labelled groups."""
    apart = ~np.eye(len(x.names), dtype=bool)
    least = least_separations(labels, len(apart))
    in_both = np.minimum(x.separation, y.separation)
    clearest = in_both[apart & (in_both >= least)].max(initial=0)
    bar = np.maximum(min(clearest or CLEAR_SEPARATION, CLEAR_SEPARATION), least)
    drawn = (x.separation >= bar) & apart, (y.separation >= bar) & apart
    groups = np.arange(len(x.names), dtype=np.int16)
    return Common(groups, groups, drawn[0] & drawn[1], drawn)


def by_overlap(table: Table) -> Common:
    """From the table of X's clusters by Y's. Groups are numbered by falling size in X."""
    of_x, of_y = _alike(table), _alike(table.T)
    reduced = _summed(table, of_x, of_y)
    rows, columns = _matched(reduced)
    forced = rows.max() < 1
    if forced:
        of_x, of_y = _nearest_halves(table)
    else:
        of_x, of_y = rows[of_x], columns[of_y]
        of_x, of_y = _unless_spread(table, of_x, of_y), _unless_spread(table.T, of_y, of_x)
    count = of_x.max() + 1
    order = np.argsort(-np.bincount(of_x + 1, table.sum(axis=1), count + 1)[1:], kind="stable")
    rank = np.append(np.argsort(order), -1).astype(np.int16)
    return Common(rank[of_x], rank[of_y], ~np.eye(count, dtype=bool), forced=forced)


def kappa(table: Table, of_x: NDArray[Any], of_y: NDArray[Any]) -> float:
    """Cohen's, for the clusters' groups: 0 if the views agree as by chance, and 1 if fully."""
    shares, same = table / max(table.sum(), 1), of_x[:, None] == of_y
    by_chance = shares.sum(axis=1) @ same @ shares.sum(axis=0)
    return float((shares[same].sum() - by_chance) / max(1 - by_chance, 1e-300))


def has_loose_splits(views: tuple[Clustering, Clustering], table: Table, common: Common) -> bool:
    """Whether a group has plain halves in X that go with its halves in Y, too loosely to have been
    paired. Only splits that cross independently, or that noise blurs, are surely each view's own.
    """
    every = [(common.of_x == k, common.of_y == k) for k in range(len(common.shared))]
    divided = [(x, y) for x, y in every if min(x.sum(), y.sum()) > 1]
    for x, y in divided:
        inner = table[x][:, y]
        if large_sample_pvalue(inner) * len(divided) < LOOSE_LEVEL:
            halves = _nearest_halves(inner)
            apart = min(
                view.separation[own][:, own][half == 0][:, half == 1].min()
                for view, own, half in zip(views, (x, y), halves, strict=True)
            )
            if apart > PLAINLY_APART and kappa(inner, *halves) > LOOSE_KAPPA:
                return True
    return False


def _alike(table: Table) -> Table:
    """Number the rows, giving one number to those whose subjects fall alike over the columns."""
    sizes = np.maximum(table.sum(axis=1), 1)
    shares = table / sizes[:, None]
    order = np.argsort(-sizes, kind="stable")
    leaders, numbers = [order[0]], np.zeros(len(table), np.intp)
    for row in order[1:]:
        pooled = (table[leaders] + table[row]) / (sizes[leaders] + sizes[row])[:, None]
        variance = pooled * (1 - pooled) * (1 / sizes[leaders] + 1 / sizes[row])[:, None]
        # The total variation distance, less what chance alone would give.
        gaps = abs(shares[leaders] - shares[row]) - np.sqrt(2 / np.pi * variance)
        distances = gaps.sum(axis=1) / 2
        if distances.min() < LEAST_DIFFERENCE:
            numbers[row] = distances.argmin()
        else:
            numbers[row] = len(leaders)
            leaders.append(row)
    return numbers


def _summed(table: Table, rows: NDArray[Any], columns: NDArray[Any]) -> Table:
    sums = np.zeros((rows.max() + 1, columns.max() + 1), np.intp)
    np.add.at(sums, (rows[:, None], columns), table)
    return sums


def _residuals(table: Table) -> Floats:
    """Pearson's, against independence."""
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    return (table - expected) / np.sqrt(np.maximum(expected, 1e-12))


def _matched(table: Table) -> tuple[Table, Table]:
    """Pair rows with columns, the closest first. Those left over go where most of them lie."""
    rows, columns = np.full(len(table), -1), np.full(table.shape[1], -1)
    residuals, count = _residuals(table), 0
    while residuals.max() > 0:
        i, j = np.unravel_index(residuals.argmax(), table.shape)
        residuals[i, j] = 0
        if count == 0 or _belong_together(table, i, j):
            rows[i] = columns[j] = count
            residuals[i] = residuals[:, j] = 0
            count += 1
    return (
        np.where(rows < 0, columns[np.where(columns >= 0, table, -1).argmax(axis=1)], rows),
        np.where(columns < 0, rows[np.where(rows >= 0, table.T, -1).argmax(axis=1)], columns),
    )


def _belong_together(table: Table, i: np.intp, j: np.intp) -> bool:
    """Two clusters that are each view's own, as of its poor samples, share some by chance."""
    if 2 * table[i, j] > min(table[i].sum(), table[:, j].sum()):
        return True
    rows, columns = 1 * (np.arange(len(table)) == i), 1 * (np.arange(table.shape[1]) == j)
    dependent = large_sample_pvalue(_summed(table, rows, columns)) < LOOSE_LEVEL
    return dependent and kappa(table, rows, columns) > LOOSE_KAPPA


def _nearest_halves(table: Table) -> tuple[Table, Table]:
    """The two-way splits that agree best, by correspondence analysis."""
    left, _, right = np.linalg.svd(_residuals(table), full_matrices=False)

    def halves(loadings: Floats) -> Table:
        upper = 1 * (loadings > 0)
        upper[np.argsort(loadings)[[0, -1]]] = 0, 1  # even if the table shows nothing at all
        return upper

    rows, columns = halves(left[:, 0]), halves(right[0])
    agreeing = np.trace(_summed(table, rows, columns))
    return rows, columns if 2 * agreeing >= table.sum() else 1 - columns


def _unless_spread(table: Table, own: Table, other: Table) -> Table:
    """Take out of its group a lesser cluster, such as one of poor samples, whose subjects the other
    view sorts more as it does everybody than as it does that group. It lies on neither side.
    """
    if len(own) == own.max() + 1:
        return own  # each is the only one in its group
    sizes = table.sum(axis=1)
    outside = own[:, None] != other
    crossing, by_chance = (table * outside).sum(axis=1), outside @ table.sum(axis=0) / sizes.sum()
    within = sizes - crossing
    lesser = within < np.array([within[own == group].max() for group in own])
    spread = lesser & (2 * crossing > by_chance * sizes) & (sizes < LARGE_CLUSTER * sizes.sum())
    return np.where(spread, -1, own)
