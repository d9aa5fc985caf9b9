"""A view's leading split: the first of its components that shows two clusters."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._data.view import Floats
from .clustering import Subjects
from .embedding import Embedder, Embedding
from .merging import cut_between
from .valley import deepest_valley, flatness

RANKS = 5  # the leading components that are searched for a valley
DEPTH = 2.0  # in standard errors
# Real valleys deepen with n, so from here on the bar rises, by this much for each factor of e,
# until no density with one mode passes it.
RISING_FROM, RISE, HIGHEST_RISE = 1000, 0.6, 1.8
LATER_PENALTY = 0.8  # for the components after the first, which are more chances of a fluke
COLUMN_PENALTY = 0.35  # times the expected greatest of as many normal values as there are columns
FLAT_PENALTY, MOST_FLAT_PENALTY = 0.5, 1.5  # for each unit of `flatness` after the first
CLEAR = 1.0  # a valley that passes by this much ends the search


class Split(NamedTuple):
    excess: float  # of the valley's depth over what it needs
    embedding: Embedding
    upper: NDArray[np.bool_]


def leading_split(embedder: Embedder, embeddings: list[Embedding]) -> list[Subjects]:
    """The two clusters, as places in the sample. None, if no component shows a valley."""
    best = None
    for penalty, rank, candidates in _rounds(embedder, embeddings):
        for embedding in candidates:
            scores = embedding.scores[rank]
            excess, place = _excess(np.sort(scores), penalty)
            if excess > (0 if best is None else best.excess):
                best = Split(excess, embedding, scores > place)
        if best is not None and best.excess > CLEAR:
            break
    if best is None:
        return []
    embedding, sides = best.embedding, [np.flatnonzero(~best.upper), np.flatnonzero(best.upper)]
    if embedding.size > 1:
        sharper = cut_between(embedding, *sides)
        if sharper.valley.depth > DEPTH + best.excess:
            sides = [sharper.lower, sharper.upper]
    return [embedding.kept[side] for side in sides]


def _rounds(
    embedder: Embedder, embeddings: list[Embedding]
) -> Iterator[tuple[float, int, list[Embedding]]]:
    for rank in range(RANKS):
        yield LATER_PENALTY * (rank > 0), rank, [each for each in embeddings if rank < each.size]
    if (columns := embedder.space.varying_count) > 1:
        chosen = COLUMN_PENALTY * math.sqrt(2 * math.log(columns))
        yield LATER_PENALTY + chosen, 0, [embedder.column]


def _excess(rising: Floats, penalty: float) -> tuple[float, float]:
    valley = deepest_valley(rising)
    rise = min(max(RISE * math.log(len(rising) / RISING_FROM), 0), HIGHEST_RISE)
    excess = valley.depth - DEPTH - rise - penalty
    if 0 < excess < MOST_FLAT_PENALTY:
        excess -= FLAT_PENALTY * max(flatness(rising, valley.place) - 1, 0)
    return excess, valley.place
