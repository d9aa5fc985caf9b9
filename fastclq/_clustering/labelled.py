"""Clusters that the user names: recorded labels, or a clustering with or without its data."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._data.inputs import examples
from .._data.view import Floats, View, map_blocks
from .._linalg.space import Space
from .clustering import Clustering, Codes
from .scores import column_names, score_clusters
from .wide import Columns

FIRST_ROWS = 4  # of each group, which rule out nearly every column as a copy of the labels
LEAST_SEPARATION = 1.7  # at which a fifth of the subjects fall on the wrong side
BY_CHANCE = 5  # standard errors: shuffled labels stay closer 99 times in 100


def labelled_clusters(view: View, seed: int, codes: Codes, names: list[Any]) -> Clustering:
    """One cluster for each label. A subject's own label has no say in where it is placed."""
    return _from_codes(view, seed, codes, names, "labels", keep_codes=False)


def least_separations(codes: Codes, count: int) -> Floats:
    """For each two labelled groups: a view that has them any nearer does not tell them apart."""
    variances = 1 / np.maximum(np.bincount(codes + 1, minlength=count + 1)[1:], 1)
    return np.maximum(BY_CHANCE * np.sqrt(variances + variances[:, None]), LEAST_SEPARATION)


def given_clusters(view: View, seed: int, codes: Codes, names: list[Any]) -> Clustering:
    """The user's clustering. Subjects keep their codes, so their distances may be negative."""
    clustering = _from_codes(view, seed, codes, names, "given clusters", keep_codes=True)
    clustering.codes[codes < 0], clustering.distances[:, codes < 0] = -1, np.nan
    return clustering


def exact_clusters(codes: Codes, names: list[Any]) -> Clustering:
    """A clustering with no data behind it."""
    count = len(names)
    distances = np.broadcast_to(np.where(codes < 0, np.nan, 1.0), (max(count - 1, 1), len(codes)))
    separation = np.where(np.eye(count, dtype=bool), 0, np.inf)
    return Clustering(names, codes, distances, separation, exact=True)


def _from_codes(
    view: View, seed: int, codes: Codes, names: list[Any], source: str, *, keep_codes: bool
) -> Clustering:
    """A column that copies the codes would vouch for every one of them, and hide any swap.

    A true marker without noise looks the same, but setting one aside can only cost power.
    """
    space = Space(view, seed)
    constant, copies = np.flatnonzero(~space.varying), _copies(space, codes)
    notes = []
    if len(copies):
        named = f"{view.name.upper()} ({examples(column_names(view, copies))})"
        if len(copies) < space.varying_count:
            space.varying[copies] = False
            space.varying_count -= len(copies)
            notes = [f"Columns that only repeat the {source} were set aside in {named}."]
        else:
            notes = [f"There is nothing but a copy of the {source} in {named}."]
    clustering = score_clusters(space, codes, names, keep_codes=keep_codes)
    return replace(clustering, notes=notes, unused_columns=column_names(view, constant))


def _copies(space: Space, codes: Codes) -> Columns:
    """Columns that hold one value in each group, and not the same in all."""
    groups = [np.flatnonzero(codes == code)[:FIRST_ROWS] for code in range(codes.max() + 1)]
    if not groups:
        return np.empty(0, np.intp)
    rows = np.sort(np.concatenate(groups))
    low, high = _ranges(space.raw.few_rows(rows), codes[rows], len(groups))
    columns = np.flatnonzero(space.varying & _one_value_each(low, high, complete=False))
    if len(columns) == 0:
        return columns
    count = len(groups)

    def ranges(block: Any, part: Floats, _: slice) -> Floats:
        cells = block[:, columns]
        return _ranges(
            cells if isinstance(cells, np.ndarray) else cells.toarray(), part[:, 0], count
        )

    found = np.array(map_blocks(ranges, [space.raw, View("", codes[:, None])]))
    return columns[_one_value_each(found[:, 0].min(axis=0), found[:, 1].max(axis=0), complete=True)]


def _ranges(cells: Floats, codes: Any, count: int) -> Floats:
    """The least and the greatest value of each group in each column, ignoring missing cells."""
    groups = [cells[codes == code] for code in range(count)]
    low = [np.fmin.reduce(group, initial=np.inf) for group in groups]
    return np.array([low, [np.fmax.reduce(group, initial=-np.inf) for group in groups]])


def _one_value_each(low: Floats, high: Floats, *, complete: bool) -> Any:
    differ = high.max(axis=0) > low.min(axis=0)
    unseen = (low > high).any(axis=0) & (not complete)
    return (low >= high).all(axis=0) & (differ | unseen)
