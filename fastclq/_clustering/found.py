"""Find a view's clusters, however many. The other view plays no part."""

from dataclasses import replace

import numpy as np

from .._data.view import View
from .._linalg.blas import one_blas_thread
from .._linalg.space import Space
from . import _renumber
from .clustering import Clustering, Codes, Subjects
from .embedding import MOST_COMPONENTS, USUAL_COMPONENTS, Embedder, Embedding
from .leading import RANKS, leading_split, refined
from .lineup import Lineup
from .merging import exactly, partition
from .scores import one_cluster, score_clusters
from .subsample import large_sample, of_rows, small_sample
from .ties import without_dropouts

SAMPLE, MANY = 3000, 20  # rows; with more clusters than MANY, they are sought again in thrice that
FEWEST_SAMPLED, SAMPLED_CELLS = 1000, 2**22  # a very wide view gives fewer
FEWEST_AGAIN = 40  # points in a group that is searched on its own
LEAST_SEPARATION = 2  # two normal clusters that are closer have no valley between them
LARGE_SAMPLE = 2**17  # for a split too faint to show in those


@one_blas_thread()
def find_clusters(view: View, seed: int, n_clusters: int | None = None) -> Clustering:
    """The view's clusters, named A, B and so on by falling size.

    `n_clusters` fixes their number, except that 2 asks for the leading split, and gives one
    cluster if there is none.
    """
    space = Space(view, seed)
    codes = training_codes(space, n_clusters)
    while True:
        count = int(codes.max()) + 1
        clustering = score_clusters(space, codes, [letters(k) for k in range(count)])
        sizes = np.bincount(clustering.codes + 1, minlength=count + 1)[1:]
        if count == 1 or sizes.all():
            break
        # Measured from boundaries that they did not help to draw, a cluster's members all left it.
        codes = np.append(np.where(sizes, np.cumsum(sizes > 0) - 1, -1), -1).astype("i2")[codes]
    if count == 2 and clustering.separation[0, 1] < LEAST_SEPARATION:
        return one_cluster(space)  # the valley came from ties, such as one column's zeros
    order = np.argsort(-sizes, kind="stable")
    if (order == np.arange(count)).all():
        return clustering
    _renumber.renumber(clustering.codes, clustering.distances, order.argsort())
    return replace(clustering, separation=clustering.separation[np.ix_(order, order)])


def letters(number: int) -> str:
    return (letters(number // 26 - 1) if number >= 26 else "") + chr(ord("A") + number % 26)


def training_codes(space: Space, n_clusters: int | None = None) -> Codes:
    """The clusters of a sample of the rows, and -1 for the other rows."""
    groups = _search(space, n_clusters) if space.varying_count and n_clusters != 1 else []
    codes = np.full(space.view.n, -1 if groups else 0, np.int16)
    for code, group in enumerate(groups):
        codes[group] = code
    return codes


def _search(space: Space, n_clusters: int | None) -> list[Subjects]:
    lineup = Lineup(space)
    size = min(max(SAMPLED_CELLS // space.view.p, FEWEST_SAMPLED), SAMPLE)
    rows, embedder, patterns = small_sample(space, lineup, size, _clusters)
    may_grow = space.view.n > size and (n_clusters is None or n_clusters > MANY)
    groups = _clusters(embedder, n_clusters, enough=MANY if may_grow else None)
    if may_grow and len(groups) > MANY:
        rows, embedder, patterns = small_sample(space, lineup, 3 * size, _clusters)
        groups = _clusters(embedder, n_clusters, expected=len(groups))
    if not groups and (space.view.n > size or space.present is not None):
        rows, embedder, _ = large_sample(space, lineup, LARGE_SAMPLE)
        groups = leading_split(embedder, embedder.scalings(RANKS))
    if not groups and (n_clusters is None or n_clusters == len(patterns)):
        return patterns
    return [rows[group] for group in sorted(groups, key=lambda group: (-len(group), group.min()))]


def _clusters(
    embedder: Embedder, n_clusters: int | None = None, expected: int = 0, enough: int | None = None
) -> list[Subjects]:
    """As places in the sample. Empty, if it is one cluster.

    It stops short once it has more than `enough`. About as many as `expected` were seen before.
    """
    if embedder.space.varying_count == 0:
        return []
    embeddings = embedder.scalings()
    sides = leading_split(embedder, embeddings)
    if n_clusters == 2 and sides:
        return sides
    if expected and embeddings[0].size >= USUAL_COMPONENTS:
        embeddings = embedder.scalings(least=expected + expected // 4)
    embedding, groups = _most_clusters(embeddings, enough)
    if enough is not None and len(groups) > enough:
        return groups
    most = min(len(groups) - 1, embedder.space.varying_count, MOST_COMPONENTS)
    if USUAL_COMPONENTS <= embedding.size < most:
        # So many centres span more dimensions than were kept.
        embedding, groups = _most_clusters(embedder.scalings(least=len(groups)))
    if len(groups) == 1 and embedder.space.varying_count > 1:
        other, more = _most_clusters([embedder.column])
        if len(more) > 2:
            embedding, groups = other, more
    if len(groups) == 1 and n_clusters in (None, 2):
        return sides
    if sides:
        groups = refined(embedding, groups, sides)
    if embedding.faint and len(groups) > 2:
        groups = [piece for group in groups for piece in _closer_look(embedder, embedding, group)]
    if n_clusters is not None:
        groups = exactly(n_clusters, embedding, groups)
    return [embedding.kept[group] for group in groups]


def _closer_look(embedder: Embedder, embedding: Embedding, group: Subjects) -> list[Subjects]:
    """The clusters of a group of points, by its own components: there they stand out more."""
    if len(group) < FEWEST_AGAIN:
        return [group]
    space = embedder.space
    own = of_rows(space, space.view.gathered(embedder.rows[embedding.kept[group]]), embedder.sign)
    if own.space.varying_count == 0:
        return [group]
    closer, groups = _most_clusters(own.scalings()[:1])
    if len(groups) == 1:
        return [group]
    pieces = [piece for each in groups for piece in _closer_look(own, closer, each)]
    return [group[closer.kept[piece]] for piece in pieces]


def _most_clusters(
    embeddings: list[Embedding], enough: int | None = None
) -> tuple[Embedding, list[Subjects]]:
    found = []
    for embedding in embeddings:
        groups, depth = partition(embedding)
        found.append((embedding, without_dropouts(groups, embedding.heavy), depth))
        if enough is not None and len(found[-1][1]) > enough:
            break
    return max(found, key=lambda each: (len(each[1]), each[2]))[:2]
