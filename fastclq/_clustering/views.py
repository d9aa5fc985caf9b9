"""Give each view its clusters, as the user asks. No view plays a part in another's."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from .._base.threads import map_threads
from .._data.counts import normalized
from .._data.dask import is_dask
from .._data.labels import Groups
from .._data.repeats import distinct_rows
from .._data.view import View
from .clustering import Clustering
from .dropouts import with_dropouts_missing
from .found import find_clusters
from .labelled import exact_clusters, given_clusters, labelled_clusters, least_separations
from .requests import Request

FEWEST_SUBJECTS = 20
# For the views to be clustered side by side. A tiny one is not worth starting a thread for, and a
# large one's blocks keep all threads busy.
FEWEST_CELLS, MOST_CELLS = 2 * 10**4, 3 * 10**7
LARGER = 0.55  # a view with this share of the cells outlasts the other, and may use every thread


@dataclass(frozen=True)
class Clustered:
    """Of the distinct subjects. If rows were repeated, `subject_of_row` says whose each is."""

    views: list[Clustering]
    labels: Groups | None
    subject_of_row: NDArray[np.intp] | None
    notes: list[str]


def cluster_views(
    requests: list[Request], labels: Groups | None, normalize: bool | str, seed: int
) -> Clustered:
    require_subjects(requests[0].view.n, "")
    groups = [labels, *(each.given for each in requests)]
    repeats = distinct_rows([each.view for each in requests], groups)
    subject_of_row, notes = None, [note for each in groups if each for note in each.notes]
    if repeats is not None:
        rows, subject_of_row = repeats
        require_subjects(len(rows), " that are not repeats of another")
        notes.append(
            f"{len(subject_of_row) - len(rows):,} rows repeat another in every view. Each subject "
            "counts once."
        )
        requests = [
            replace(r, view=_some(r.view, rows), given=r.given and _some_of(r.given, rows))
            for r in requests
        ]
        labels = labels and _some_of(labels, rows)
    requests, workers = _side_by_side(requests)
    views = map_threads(lambda each: _cluster(each, labels, normalize, seed), requests, workers)
    learned = [v for v, each in enumerate(requests) if not each.has_clusters]
    if labels is not None and len(learned) == 1 < len(views):
        # Labels put everybody in some group, even in a view that shows none. Where both views
        # learn from them, each boundary is held to this bar instead.
        [v] = learned
        if (views[v].separation < least_separations(labels.codes, len(labels.names))).all():
            views[v] = replace(find_clusters(requests[v].view, seed, 1), notes=views[v].notes)
    notes += [note for view in views for note in view.notes]
    return Clustered(views, labels, subject_of_row, notes)


def require_subjects(count: int, which: str) -> None:
    if count < FEWEST_SUBJECTS:
        raise ValueError(
            f"there are too few subjects{which}: {count}. Comparing their clusters takes at "
            f"least {FEWEST_SUBJECTS}. Check that subjects are in the rows"
        )


def _side_by_side(requests: list[Request]) -> tuple[list[Request], int]:
    """Share out the threads by the views' sizes, and say how many views to work on at once."""
    views = [each.view for each in requests]
    cells, workers = [view.n * view.p for view in views], views[0].workers
    if not FEWEST_CELLS < max(cells) < MOST_CELLS or any(is_dask(view.matrix) for view in views):
        return requests, 1
    shares = [workers if count > LARGER * sum(cells) else -(-workers // 2) for count in cells]
    return [
        replace(each, view=replace(each.view, workers=share))
        for each, share in zip(requests, shares, strict=True)
    ], workers


def _some(view: View, rows: NDArray[np.intp]) -> View:
    return replace(view, matrix=view.matrix[rows], ids=None if view.ids is None else view.ids[rows])


def _some_of(groups: Groups, rows: NDArray[np.intp]) -> Groups:
    rare = None if groups.rare is None else groups.rare[rows]
    return replace(groups, codes=groups.codes[rows], rare=rare)


def _cluster(
    request: Request, labels: Groups | None, normalize: bool | str, seed: int
) -> Clustering:
    view, given = request.view, request.given
    if view.categories is not None:
        codes = np.nan_to_num(view.few_rows(slice(None))[:, 0], nan=-1).astype(np.int16)
        return exact_clusters(codes, view.categories)
    view, on_zeros = with_dropouts_missing(view)
    view, on_counts = normalized(view, normalize)
    if given is not None:
        found = given_clusters(view, seed, given.codes, given.names)
    elif labels is not None:
        found = labelled_clusters(view, seed, labels.codes, labels.names)
    else:
        found = find_clusters(view, seed, request.n_clusters)
    notes = [note for note in (on_zeros, on_counts) if note]
    return replace(found, notes=notes + found.notes) if notes else found
