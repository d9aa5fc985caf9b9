"""Place every subject of a view among clusters of which some members are known."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data.view import Floats, View, map_blocks
from .._linalg.space import Space
from . import _placing, _remoteness
from .apart import tells_apart
from .atypical import CAUSES, Typical, learn_typical, without_atypical
from .boundaries import LEAST_LEFT, Boundaries, learn_boundaries
from .clustering import Clustering, Codes, Subjects
from .sample import Features, draw_sample
from .wide import Columns

TOP_COLUMNS = 5
TOP_SHARE = 1 / 3  # of the best column's correlation with the clusters, to be named beside it

Placed = tuple[Codes, Floats, NDArray[np.int8]]  # codes, distances and causes


def score_clusters(
    space: Space, codes: Codes, names: list[Any], *, keep_codes: bool = False
) -> Clustering:
    """Learn from the subjects whose code is not -1, and place each by a rule learned without it.

    With `keep_codes`, subjects stay in their coded cluster, on whichever side they lie.
    """
    view, count = space.raw, len(names)
    if count == 1:
        return one_cluster(space, names[0])
    known = codes >= 0 if space.present is None else (codes >= 0) & space.present
    if space.varying_count == 0 or not known.any():
        nowhere = np.zeros((count - 1, view.n)), np.zeros((count, count))
        return _described(space, Clustering(names, np.maximum(codes, 0) * keep_codes, *nowhere))
    sample = draw_sample(space, codes, count)
    typical, remote = learn_typical(sample, view.n)
    sample, trusted = without_atypical(sample, typical, remote)
    boundaries = learn_boundaries(sample, trusted, space.present is not None, view.n)
    features = sample.features
    place = partial(_place, features, boundaries, typical, sample.rows)
    if keep_codes:
        parts = map_blocks(place, [view, View("", codes[:, None])])
    else:
        parts = view.map(lambda block, span: place(block, None, span))
    found, distances, causes = (np.concatenate(each, axis=-1) for each in zip(*parts, strict=True))
    if space.present is not None:
        found[~space.present] = -1
        distances[:, found < 0] = np.nan
    clustering = Clustering(
        names,
        found,
        distances,
        boundaries.separation,
        atypical=_by_cause(causes, found),
        top_columns=column_names(view, _top_columns(features, boundaries.explained)),
        tells_apart=partial(tells_apart, space, replace(features, marked=None)),
    )
    return _described(space, clustering)


def one_cluster(space: Space, name: Any = "A") -> Clustering:
    """A view that shows no clusters, scored by its first principal component."""
    view = space.raw
    codes, scores = np.zeros(view.n, np.int16), np.zeros(view.n)
    if space.varying_count == 0:
        return _described(space, Clustering([name], codes, scores[None], np.zeros((1, 1))))
    sample = draw_sample(space, codes, 1)
    typical, features = learn_typical(sample, view.n)[0], sample.features

    def causes_in(block: Any, _: slice) -> NDArray[np.int8]:
        cells = features.read(block)[:, : len(features.columns)]
        return _causes(typical, cells, np.zeros(len(cells), np.int16))

    weights = space.scalings[0].weights[0]
    scores = space.project(weights)
    # Its longer tail points up, so that negating the view changes nothing.
    scores = scores / np.copysign(scores.std() or 1.0, (scores * scores * scores).sum())
    if space.present is not None:
        importance = weights**2 * space.moments.variance
        left = importance.sum() - space.over_missing(importance)
        unplaced = ~space.present | (left < LEAST_LEFT * np.median(left[space.present]))
        codes[unplaced], scores[unplaced] = -1, np.nan
    atypical = _by_cause(np.concatenate(view.map(causes_in)), codes)
    clustering = Clustering([name], codes, scores[None], np.zeros((1, 1)), atypical=atypical)
    return _described(space, replace(clustering, tells_apart=partial(tells_apart, space, features)))


def column_names(view: View, columns: Columns) -> list[Any]:
    if view.columns is None or len(columns) == 0:
        return list(columns.tolist())
    return list(view.columns[columns].tolist())


def _place(
    features: Features,
    boundaries: Boundaries,
    typical: Typical,
    sampled: Subjects,
    block: Any,
    kept: Floats | None,
    span: slice,
) -> Placed:
    table, slots = features.read(block), None
    if boundaries.pulls is not None:
        here = np.flatnonzero((sampled >= span.start) & (sampled < span.stop))
        slots = np.full(len(table), -1, np.intp)
        slots[sampled[here] - span.start] = here
    codes = np.full(len(table), -1, np.int16)
    unplaced, distances = _placing.place(boundaries, table, codes, slots)
    causes = _causes(typical, table[:, : len(features.columns)], codes)
    if kept is not None:
        codes = np.where(kept[:, 0] >= 0, kept[:, 0], codes).astype(np.int16)
        distances = _placing.place(boundaries, table, codes, slots)[1]
    codes[unplaced] = -1
    return codes, distances, causes


def _causes(typical: Typical, cells: NDArray[Any], codes: Codes) -> NDArray[np.int8]:
    return _remoteness.causes(typical, cells, codes, _remoteness.remoteness(typical, cells, codes))


def _by_cause(causes: NDArray[np.int8], codes: Codes) -> dict[str, Subjects]:
    flagged = np.flatnonzero(causes)
    flagged = flagged[codes[flagged] >= 0]
    found = {name: flagged[causes[flagged] == k] for k, name in enumerate(CAUSES, 1)}
    return {name: subjects for name, subjects in found.items() if len(subjects)}


def _described(space: Space, clustering: Clustering) -> Clustering:
    unused = column_names(space.raw, np.flatnonzero(~space.varying))
    return replace(clustering, unused_columns=unused, columns=space.varying_count)


def _top_columns(features: Features, shares: Floats) -> Columns:
    """By the share of each column's variance, or its missingness's, that lies between clusters."""
    strength = shares[: len(features.columns)].copy()
    if features.marked is not None:
        marked = features.marked
        strength[marked] = np.maximum(strength[marked], shares[-len(marked) :])
    top = np.argsort(-strength, kind="stable")[:TOP_COLUMNS]
    return features.columns[top[strength[top] >= TOP_SHARE**2 * strength.max()]]
