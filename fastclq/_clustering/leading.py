"""A view's leading split: the first of its components that shows two clusters."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._data.view import Floats
from ._flatness import flatness
from ._pair import pair_scores
from ._ties import TELLING_COLUMNS
from ._valley import deepest_valley
from .clustering import Subjects
from .embedding import Embedder, Embedding
from .ties import without_dropouts

RANKS = 5  # the leading components that are searched for a valley
DEPTH = 2.0  # in standard errors
SCALINGS_PENALTY = 0.2  # for trying the first component of more than one scaling
FEW, FEW_PENALTY = 50, 0.4  # for each factor of e fewer subjects, whose counts are coarse
# Real valleys deepen with n, so from here on the bar rises, by this much for each factor of e,
# until no density with one mode passes it.
RISING_FROM, RISE, HIGHEST_RISE = 1000, 0.6, 1.8
LATER_PENALTY = 0.8  # for the components after the first, which are more chances of a fluke
COLUMN_PENALTY = 0.35  # times the expected greatest of as many normal values as there are columns
# For each unit of `flatness` above -1: a valley pays unless two clusters are e times as likely.
FLAT_PENALTY, MOST_FLAT_PENALTY = 0.5, 1.5
TAIL, TAIL_PENALTY = 0.02, 0.8  # for a side with under this share: a long tail is all but flat
DIVIDED, FEWEST_DIVIDED = 0.1, 15  # of a group, on the smaller side of a split that divides it
NEAR = 0.6  # a valley that misses by less may be sharpened, and must then pass by as much
CLEAR = 1.0  # a valley that passes by this much ends the search


class Split(NamedTuple):
    excess: float  # of the valley's depth over what it needs
    penalty: float
    embedding: Embedding
    upper: NDArray[np.bool_]


def leading_split(embedder: Embedder, embeddings: list[Embedding]) -> list[Subjects]:
    """The two clusters, as places in the sample. Empty, if no component shows a valley."""
    best = None
    for penalty, rank, candidates in _rounds(embedder, embeddings):
        for embedding in candidates:
            scores = embedding.scores[rank]
            excess, place = _excess(np.sort(scores), penalty)
            if excess > (-NEAR if best is None else best.excess):
                best = Split(excess, penalty, embedding, scores > place)
        if best is not None and best.excess > CLEAR:
            break
    if best is None:
        return []
    embedding, sides = best.embedding, [np.flatnonzero(~best.upper), np.flatnonzero(best.upper)]
    found = best.excess > 0
    if embedding.size > 1 and min(map(len, sides)):
        rows = np.concatenate(sides)
        scores = pair_scores(embedding.points, embedding.size, rows, len(sides[0]))
        excess, place = _excess(np.sort(scores), best.penalty)
        if excess > (best.excess if found else NEAR):
            sides, found = [rows[scores <= place], rows[scores > place]], True
    if found and embedder.space.varying_count >= TELLING_COLUMNS and _has_zeros(embedding.heavy):
        found = len(without_dropouts(sides, embedding.heavy)) == 2  # or it is one column's zeros
    return [embedding.kept[side] for side in sides] if found else []


def refined(embedding: Embedding, groups: list[Subjects], sides: list[Subjects]) -> list[Subjects]:
    """Divide each group of points that the leading split divides, if it has a valley there.

    That split was not chosen to suit the group, so it needs no deeper a valley than at first.
    """
    upper, found = np.isin(embedding.kept, sides[1]), []
    for group in groups:
        lower = np.count_nonzero(~upper[group])
        if min(lower, len(group) - lower) >= max(DIVIDED * len(group), FEWEST_DIVIDED):
            rows = group[np.argsort(upper[group], kind="stable")]
            scores = pair_scores(embedding.points, embedding.size, rows, int(lower))
            excess, place = _excess(np.sort(scores), NEAR)
            if excess > 0:
                found += [rows[scores <= place], rows[scores > place]]
                continue
        found.append(group)
    return found


def _has_zeros(columns: Floats) -> bool:
    """Whether any but a binary one does."""
    return any(len(np.unique(each)) > 2 for each in columns[~columns.all(axis=1)])


def _rounds(
    embedder: Embedder, embeddings: list[Embedding]
) -> Iterator[tuple[float, int, list[Embedding]]]:
    for rank in range(RANKS):
        penalty = LATER_PENALTY if rank else SCALINGS_PENALTY * (len(embeddings) > 1)
        yield penalty, rank, [each for each in embeddings if rank < each.size]
    if (columns := embedder.space.varying_count) > 1:
        chosen = COLUMN_PENALTY * math.sqrt(2 * math.log(columns))
        yield LATER_PENALTY + chosen, 0, [embedder.column]


def _excess(rising: Floats, penalty: float) -> tuple[float, float]:
    place, depth = deepest_valley(rising)
    rise = min(max(RISE * math.log(len(rising) / RISING_FROM), 0), HIGHEST_RISE)
    excess = depth - DEPTH - rise - FEW_PENALTY * max(math.log(FEW / len(rising)), 0) - penalty
    if not TAIL < rising.searchsorted(place) / len(rising) < 1 - TAIL:
        excess -= TAIL_PENALTY
    if 0 < excess < MOST_FLAT_PENALTY:
        excess -= FLAT_PENALTY * max(flatness(rising, place) + 1, 0)
    return excess, place
