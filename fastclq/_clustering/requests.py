"""Check what the user says of each view's clusters."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._base.checks import as_count
from .._data.categories import Groups
from .._data.ids import examples
from .._data.inputs import Joined
from .._data.labels import as_groups
from .._data.view import View
from .clustering import Clustering

FEWEST_PER_GROUP = 3  # to learn a group without one of its subjects, and still see its spread
MOST_CLUSTERS = 200  # every subject has a score for each, and every pair of them a boundary


@dataclass(frozen=True)
class Request:
    view: View
    given: Groups | None = None
    n_clusters: int | None = None

    @property
    def has_clusters(self) -> bool:
        return self.given is not None or self.view.categories is not None


def as_requests(joined: Joined, clusters: Any, n_clusters: Any, labelled: bool) -> list[Request]:
    if clusters is None:
        clusters = None, None
    if not (isinstance(clusters, tuple | list) and len(clusters) == 2):
        raise ValueError("clusters must be a pair, (in_x, in_y), either of which may be None")
    counts = n_clusters if isinstance(n_clusters, tuple | list) else (n_clusters, n_clusters)
    if len(counts) != 2:
        raise ValueError(f"n_clusters must be a number or a pair of them; got {n_clusters!r}")
    if len(joined.views) == 1 and clusters[1] is not None:
        raise ValueError("clusters has an entry for y, but there is no y. Pass that entry as y")
    requests = []
    for v, view in enumerate(joined.views):
        given = None if clusters[v] is None else as_groups(clusters[v], joined, f"clusters[{v}]", v)
        if given is not None and view.categories is not None:
            raise ValueError(
                f"{view.name} is one column of categories, so it is a clustering already. Give "
                f"its measurements in its place, or leave clusters[{v}] None"
            )
        _refuse_many(given.names if given else view.categories or [], f"{view.name}'s clustering")
        most = min(view.n // FEWEST_PER_GROUP, MOST_CLUSTERS)
        count = None if counts[v] is None else as_count(counts[v], "n_clusters", 2, max(most, 2))
        requests.append(Request(view, given, count))
    if any(counts) and (labelled or all(request.has_clusters for request in requests)):
        raise ValueError(
            f"n_clusters has no use here: the {'labels' if labelled else 'given clusterings'} say "
            "what the clusters are. Leave out one or the other"
        )
    return requests


def usable_labels(labels: Any, joined: Joined) -> Groups:
    """A group too small to learn is named in the notes, and its subjects count as unlabelled."""
    groups = as_groups(labels, joined)
    large = np.bincount(groups.codes + 1, minlength=len(groups.names) + 1)[1:] >= FEWEST_PER_GROUP
    names = [name for name, kept in zip(groups.names, large, strict=True) if kept]
    small = [name for name, kept in zip(groups.names, large, strict=True) if not kept]
    if len(names) < 2:
        raise ValueError(
            f"labels must have two or more groups of at least {FEWEST_PER_GROUP} subjects, but it "
            f"has {len(names)}. Its groups are {examples(groups.names, 12)}"
        )
    _refuse_many(names, "labels")
    codes = np.append(np.where(large, large.cumsum() - 1, -1), -1).astype(np.int16)[groups.codes]
    notes = list(groups.notes)
    if small:
        notes.append(f"Too small to learn, so taken as unlabelled: {examples(small, 12)}.")
    if unlabelled := np.count_nonzero(codes < 0):
        notes.append(f"There was no label to check for {unlabelled:,} of the subjects.")
    return Groups(codes, names, notes, (codes < 0) & (groups.codes >= 0) if small else None)


def advice(requests: list[Request], found: list[Clustering]) -> list[str]:
    """Sentences on what to do about the views that showed no clusters."""
    sentences, searched = [], False
    for request, clustering in zip(requests, found, strict=False):
        view, name = request.view, request.view.name.upper()
        if len(clustering.names) > 1 or request.has_clusters:
            continue
        if len(clustering.unused_columns) == view.p:
            sentences.append(f"Every column of {name} is constant.")
        elif _looks_like_codes(view):
            sentences.append(
                f"{name} is one column of whole numbers, and was taken for a measurement. If they "
                "number clusters, pass them as text or as a categorical, or name the column with "
                f"--{view.name}-clusters."
            )
        else:
            searched = True
    hints = "If you know of groups, give them as labels. If the values are very skewed, take logs."
    return sentences + [hints] * searched


def _looks_like_codes(view: View) -> bool:
    if view.p > 1:
        return False
    values = np.unique(view.few_rows(slice(None)))
    values = values[~np.isnan(values)]
    return len(values) <= MOST_CLUSTERS and bool((values == values.round()).all())


def _refuse_many(names: list[Any], what: str) -> None:
    if len(names) > MOST_CLUSTERS:
        raise ValueError(
            f"{what} has {len(names):,} groups ({examples(names)}), and at most {MOST_CLUSTERS} "
            "can be compared. Check that these are groups, and not ids or measurements"
        )
