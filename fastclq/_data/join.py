"""Find the same subjects in any number of views."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress, product
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .ids import (
    are_comparable,
    counts_rows,
    examples,
    find_rows,
    is_row_numbers,
    note_spellings,
    refuse_duplicate_ids,
    same_levels,
)
from .view import View

if TYPE_CHECKING:
    import pandas as pd

BY_ORDER = "Subjects were matched by their order, as there were no ids to join on."


@dataclass(frozen=True)
class Joined:
    """The views as given, and where each has the subjects that are in any of them."""

    whole: tuple[View, ...]
    ids: pd.Index | None  # those of the first view, then those that each other adds
    notes: list[str]
    left_out: dict[str, list[Any]] = field(default_factory=dict)  # the ids, by reason
    found: NDArray[np.intp] | None = None  # `rows`, unless the views are in step already

    @property
    def rows(self) -> NDArray[np.intp]:
        """For each view, its row for each id, or -1."""
        if self.found is not None:
            return self.found
        return np.broadcast_to(np.arange(self.whole[0].n), (len(self.whole), self.whole[0].n))

    @property
    def shared(self) -> NDArray[np.bool_]:
        """Which ids are in every view."""
        return np.asarray((self.rows >= 0).all(axis=0))

    @cached_property
    def views(self) -> tuple[View, ...]:
        """The subjects that are in every view, in the order of the first."""
        if self.found is None or self.ids is None:
            return self.whole
        shared = self.shared
        ids = self.whole[0].ids
        assert ids is not None
        return tuple(
            replace(view, matrix=_take(view.matrix, rows[shared]), ids=ids[shared[: len(ids)]])
            for view, rows in zip(self.whole, self.found, strict=True)
        )


def view_name(position: int) -> str:
    return "xyz"[position] if position < 3 else f"view{position + 1}"


def join_views(views: Sequence[View]) -> Joined:
    """By id where the views have ids. A view without any follows the rows of the others."""
    indexes = {view.name: view.ids for view in views if view.ids is not None}
    if not indexes:
        return _in_order(views, None, BY_ORDER)
    for name, ids in indexes.items():
        refuse_duplicate_ids(ids, name)
    every = list(indexes.values())
    if any(map(is_row_numbers, every)) and all(map(counts_rows, every)):
        return _in_order(views, every[0], BY_ORDER)
    every = same_levels(indexes)
    in_step = all(every[0].equals(ids) for ids in every[1:])
    if bare := [view.name for view in views if view.ids is None]:
        if not in_step:
            raise ValueError(f"{bare[0]} has no ids, and those of the others differ. Give it ids")
        note = f"Subjects were matched by their order, as {bare[0]} has no ids."
        return _in_order(views, every[0], note)
    titles = dict.fromkeys(repr(n) for ids in every for n in ids.names if n not in (None, ""))
    note = "Subjects were joined on their ids" + f" ({', '.join(titles)})" * bool(titles) + "."
    if in_step:
        return _in_order(views, every[0], note)
    return _by_id([replace(view, ids=ids) for view, ids in zip(views, every, strict=True)], note)


def _in_order(views: Sequence[View], ids: pd.Index | None, note: str) -> Joined:
    first = views[0]
    for view in views[1:]:
        if view.n != first.n:
            turned = view.p == first.n or view.n == first.p or view.p == first.p > view.n
            raise ValueError(
                f"{first.name} has {first.n} rows and {view.name} has {view.n}. Give one row per "
                "subject in the same order, or give each view the subjects' ids"
                + ". If subjects are in columns, that view needs to be transposed"
                * turned
            )
    whole = tuple(view if view.ids is ids else replace(view, ids=ids) for view in views)
    return Joined(whole, ids, [note] if len(views) > 1 else [])


def _by_id(views: Sequence[View], note: str) -> Joined:
    first, notes = views[0], [note]
    union, places = _ids(first), [np.arange(first.n)]
    for view in views[1:]:
        ids = _ids(view)
        at, respelt = find_rows(ids, union)
        if 2 * np.count_nonzero(at >= 0) < min(first.n, view.n):
            only_first = _ids(first).delete(at[(at >= 0) & (at < first.n)])
            raise ValueError(
                f"{first.name} and {view.name} share only {np.count_nonzero(at >= 0):,} ids, of "
                f"{first.n:,} and {view.n:,}. Only in {first.name}: {examples(only_first)}. Only "
                f"in {view.name}: {examples(ids[at < 0])}. Spell the ids alike, or, if so few "
                f"subjects are really shared, keep just those{_transposed(first, view)}"
            )
        if not are_comparable(_ids(first), ids):
            raise ValueError(
                f"one of {first.name} and {view.name} has ids, and the other only pandas' row "
                "numbers. Index both by id, or pass arrays to match the subjects by order"
            )
        notes += note_spellings(view.name, ids[respelt], union[at[respelt]])
        if (new := at < 0).any():
            at[new] = len(union) + np.arange(np.count_nonzero(new))
            union = union.append(ids[new])
        places.append(at)
    rows = np.full((len(views), len(union)), -1, np.intp)
    for row, at in zip(rows, places, strict=True):
        row[at] = np.arange(len(at))
    return Joined(tuple(views), union, notes, _left_out(views, union, rows >= 0), rows)


def _ids(view: View) -> pd.Index:
    assert view.ids is not None
    if view.ids.nlevels == 1 and view.ids.hasnans:
        raise ValueError(f"{view.name} has a row without an id. Give it one, or drop the row")
    return view.ids


def _left_out(
    views: Sequence[View], ids: pd.Index, present: NDArray[np.bool_]
) -> dict[str, list[Any]]:
    lacking = np.flatnonzero(~present.all(axis=0))
    left_out: dict[str, list[Any]] = {}
    for subject, has in zip(ids[lacking].tolist(), present.T[lacking].tolist(), strict=True):
        names = " and ".join(view.name for view in compress(views, has))
        left_out.setdefault(f"only in {names}", []).append(subject)
    return left_out


def _transposed(first: View, second: View) -> str:
    """A sentence for an error, if the names that the views share are those of columns."""
    axes = [[(view.ids, []), (view.columns, [view.name])] for view in (first, second)]
    for (ours, turn_first), (theirs, turn_second) in list(product(*axes))[1:]:
        if ours is None or theirs is None or (is_row_numbers(ours) and is_row_numbers(theirs)):
            continue
        shared = ours[ours.to_flat_index().isin(theirs.to_flat_index())]
        if 2 * len(shared) >= min(len(ours), len(theirs)) > 1:
            turned = turn_first + turn_second
            return (
                f". If the subjects are {examples(shared)}, which are columns, the data are "
                f"transposed: pass {' and '.join(f'{name}.T' for name in turned)}"
            )
    return ""


def _take(matrix: Any, rows: NDArray[np.intp]) -> Any:
    if len(rows) == matrix.shape[0] and (np.diff(rows) == 1).all():
        return matrix
    if type(matrix) is np.ndarray and matrix.flags.f_contiguous:  # as a DataFrame's values are
        return matrix.T.take(rows, axis=1).T
    return matrix[rows]
