"""The rows among which clusters are sought, each once, and what their missing cells are read as."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._base.quantiles import quantile
from .._data import blocks
from .._data.dask import is_dask
from .._data.view import Floats, View
from .._linalg.space import Space
from ._ties import FEWEST_VALUES, MOST_DROPOUTS, runs
from .clustering import Subjects
from .embedding import MOST_HEAVY, Embedder, dense_columns
from .lineup import Lineup
from .ties import on_a_grid

OFTEN_MISSING = 0.02  # the share of a column's cells from which their pattern is looked at
COMPLETE = 0.85  # of the values that the upper quartile of rows have
PLACEABLE = 0.25  # likewise
FOLLOWS = 3.5  # standard errors between patterns' values in a column; more among many columns


class Subsample(NamedTuple):
    rows: Subjects  # in the view
    embedder: Embedder
    patterns: list[Subjects]  # the groups of the view's rows that lack the same cells, if any


def small_sample(
    space: Space, lineup: Lineup, size: int, search: Callable[[Embedder], list[Subjects]]
) -> Subsample:
    """In memory. A fill groups the rows that lack many values, so they are passed over, unless
    their gaps follow their values, as below a detection limit. `search` groups the gaps.
    """
    rows = _once_each(space, lineup, lineup.take(size))
    if space.present is None:
        if len(rows) == space.view.n and not is_dask(space.view.matrix):
            return Subsample(rows, Embedder(space, rows, lineup.sign), [])
        return Subsample(rows, of_rows(space, space.view.gathered(rows), lineup.sign), [])
    rows = rows[space.present[rows]]
    few = space.raw.gathered(rows)
    gaps = blocks.missing_cells(few.matrix)
    patterns = _patterns(space, gaps, len(rows), search)
    means = _means_if_apart(few, patterns) if patterns else None
    if means is None:
        kept = _fuller_rows(space, gaps[0][space.varying[gaps[1]]], len(rows), COMPLETE)
        few.matrix[gaps] = space.moments.mean[gaps[1]]
    else:
        kept, codes = np.sort(np.concatenate(patterns)), np.zeros(len(rows), np.intp)
        for code, pattern in enumerate(patterns):
            codes[pattern] = code
        few.matrix[gaps] = np.where(np.isnan(means), space.moments.mean, means)[
            codes[gaps[0]], gaps[1]
        ]
    if len(kept) < len(rows):
        few = few.gathered(kept)
    return Subsample(rows[kept], of_rows(space, few, lineup.sign), [rows[p] for p in patterns])


def large_sample(space: Space, lineup: Lineup, size: int) -> Subsample:
    """Left where it lies, with the components of the whole view."""
    rows = _once_each(space, lineup, lineup.take(size))
    if space.present is not None:
        values = space.varying_count - space.over_missing(space.varying.astype(float))[rows]
        rows = rows[values >= PLACEABLE * quantile(values[values > 0], 0.75)]
    return Subsample(rows, Embedder(space, rows, lineup.sign), [])


def _fuller_rows(space: Space, gap_rows: Subjects, n: int, share: float) -> Subjects:
    values = space.varying_count - np.bincount(gap_rows, minlength=n)
    return np.flatnonzero(values >= share * quantile(values, 0.75))


def of_rows(space: Space, few: View, sign: int) -> Embedder:
    return Embedder(Space(few, space.seed), np.arange(few.n), sign)


def _once_each(space: Space, lineup: Lineup, rows: Subjects) -> Subjects:
    """Where rows may be equal by chance, only the number of times that all are entered is cut."""
    starts, counts = runs(lineup.places[rows])
    if len(starts) == len(rows) or len(starts) < FEWEST_VALUES:
        return rows
    columns = np.argsort(-space.moments.variance)[:MOST_HEAVY]
    if not on_a_grid(dense_columns(space, columns, rows[starts])):
        tied = (counts > MOST_DROPOUTS * len(rows)).repeat(counts)  # a cluster, and no repeats
        tied[starts] = True
        return rows[tied]
    return rows[(np.arange(len(rows)) - starts.repeat(counts)) % counts.min() == 0]


def _patterns(
    space: Space,
    gaps: tuple[Subjects, Subjects],
    n: int,
    search: Callable[[Embedder], list[Subjects]],
) -> list[Subjects]:
    shares = np.bincount(gaps[1], minlength=space.view.p) / n
    variances = shares * (1 - shares)
    often = np.argsort(-variances, kind="stable")[:MOST_HEAVY]
    often = often[variances[often] > OFTEN_MISSING]
    if len(often) < 2:
        return []
    places = np.full(space.view.p, len(often))
    places[often] = np.arange(len(often))
    marks = np.zeros((n, len(often) + 1))
    marks[gaps[0], places[gaps[1]]] = 1
    return search(of_rows(space, View(space.view.name, marks[:, :-1]), 1))


def _means_if_apart(few: View, groups: list[Subjects]) -> Floats | None:
    """Each group's means of the values that it has, if they differ by more than chance."""
    sums = []
    center = np.nan_to_num(few.first_row())
    for group in groups:
        block = few.matrix[group]
        count = len(group) - np.bincount(blocks.missing_cells(block)[1], minlength=few.p)
        sums.append([count, *blocks.column_powers(blocks.filled(block, center), center)])
    counts, firsts, seconds = np.swapaxes(sums, 0, 1)
    with np.errstate(invalid="ignore", divide="ignore"):
        means, total = firsts / counts, counts.sum(axis=0)
        within = (seconds - np.nan_to_num(firsts * means)).sum(axis=0) / (total - len(groups))
        gaps = means - firsts.sum(axis=0) / total
        squares = gaps**2 * counts / (1 - counts / total) / within
    apart = (squares > FOLLOWS**2 + np.log(few.p * len(groups))) & (counts < total)
    return means + center if apart.any() else None
