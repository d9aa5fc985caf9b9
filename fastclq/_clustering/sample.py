"""The rows and columns of a view that its boundaries are learned from, as one small dense table."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data import blocks
from .._data.view import Floats, View
from .._linalg.space import Space
from .._linalg.spectrum import project
from .clustering import Codes, Subjects
from .lineup import arbitrary_direction, at_even_steps
from .wide import FALSE_COLUMNS, Columns, columns_and_components

MOST_ROWS = 12_000  # shared among the clusters; more would move a boundary by about 1% of an sd
ROWS_PER_CLUSTER = 100  # however many clusters there are
NARROW = 256  # up to this many columns, or else
SHORT = 600  # up to this many rows, the table's exact eigenvectors take under 0.1 s
MOST_CELLS = 2 * 10**7  # of a short view, which is made dense


@dataclass(frozen=True)
class Features:
    """What the table holds: some of the view's columns, components, and marks of missing cells."""

    columns: Columns
    components: Floats | None = None
    fill: Floats | None = None  # what the components read a missing cell as
    marked: Columns | None = None  # among `columns`, those that go missing with the clusters

    def read(self, block: Any) -> NDArray[Any]:
        cells = block if len(self.columns) == block.shape[1] else block[:, self.columns]
        parts = [cells if isinstance(cells, np.ndarray) else cells.toarray()]
        if self.components is not None:
            whole = block if self.fill is None else blocks.filled(block, self.fill)
            offsets = np.zeros(len(self.components))
            parts.append(blocks.project_many(whole, self.components, offsets).T)
        if self.marked is not None:
            parts.append(np.isnan(parts[0][:, self.marked]))
        return parts[0] if len(parts) == 1 else np.hstack(parts, dtype=np.float64)


@dataclass(frozen=True)
class Sample:
    """The training subjects, sorted by cluster. Missing cells are NaN."""

    features: Features
    rows: Subjects
    codes: Codes
    table: Floats
    clusters: int

    @cached_property
    def groups(self) -> list[slice]:
        ends = [0, *self.sizes.cumsum().tolist()]
        return [slice(*group) for group in pairwise(ends)]

    @cached_property
    def sizes(self) -> NDArray[np.intp]:
        return np.bincount(self.codes, minlength=self.clusters)

    @cached_property
    def cells(self) -> Floats:
        """The part of the table that is the view's own columns."""
        return self.table[:, : len(self.features.columns)]

    def gap_sums(self, weights: Floats) -> Floats:
        """Each cluster's weighted sums of the cells that are present, and then of the gaps."""
        sums = [blocks.gap_sums(self.table[group], weights[group]) for group in self.groups]
        return np.array(sums).swapaxes(0, 1)

    def cut_down(self, kept: NDArray[np.bool_]) -> "Sample":
        """The kept rows, moved up within this sample's table, as a new one costs more to map."""
        cells, width = self.table.reshape(-1), self.table.shape[1]
        ends = [*(np.flatnonzero(~kept) * width).tolist(), len(cells)]
        for count, (start, end) in enumerate(pairwise(ends)):
            cells[start - count * width : end - (count + 1) * width] = cells[start + width : end]
        rows = self.rows[kept]
        return replace(self, rows=rows, codes=self.codes[kept], table=self.table[: len(rows)])

    def with_majorities(self, kept: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Keep all of a cluster that would lose half of its rows, which cannot be exceptions."""
        lost = 2 * np.bincount(self.codes, kept, self.clusters) <= self.sizes
        return kept | lost[self.codes]


def draw_sample(space: Space, codes: Codes, clusters: int) -> Sample:
    """Neither the order of the rows nor the sign of the view changes who is drawn."""
    if space.present is not None:
        codes = np.where(space.present, codes, -1).astype(np.int16)
    rows = np.flatnonzero(codes >= 0)
    ends = np.bincount(codes[rows]).cumsum()[:-1]
    groups = np.split(rows[codes[rows].argsort(kind="stable")], ends)
    rows = np.concatenate(evenly_drawn(space, groups, max(MOST_ROWS // clusters, ROWS_PER_CLUSTER)))
    features = _features(space, codes, clusters, len(rows))
    table = read_table(space.raw, features, rows)
    sample = Sample(features, rows, codes[rows], table, clusters)
    if space.present is None or len(marked := _missing_with_clusters(sample)) == 0:
        return sample
    table = np.ascontiguousarray(np.hstack([table, np.isnan(table[:, marked])]))
    return replace(sample, features=replace(features, marked=marked), table=table)


def evenly_drawn(space: Space, groups: list[Subjects], most: int) -> list[Subjects]:
    """Up to `most` of each group, at even steps along an arbitrary direction."""
    if max(map(len, groups)) <= most:
        return groups
    weights = arbitrary_direction(space.view.p) * space.standardising
    places = np.abs(project(space.view, weights, np.zeros(space.view.p)))
    return [g if len(g) <= most else g[at_even_steps(places[g], most)] for g in groups]


def read_table(view: View, features: Features, rows: Subjects) -> Floats:
    """The features of these rows, in their order."""
    if len(features.columns) < view.p > NARROW:
        return np.ascontiguousarray(view.map_among(features.read, rows), np.float64)
    return np.ascontiguousarray(features.read(view.gathered(rows).matrix), np.float64)


def _features(space: Space, codes: Codes, clusters: int, rows: int) -> Features:
    view, varying = space.view, np.flatnonzero(space.varying)
    if len(varying) <= NARROW:
        return Features(varying)
    by_variance = varying[np.argsort(-space.moments.variance[varying], kind="stable")]
    affordable = MOST_CELLS // view.n
    if rows <= SHORT and affordable >= min(len(varying), MOST_CELLS // SHORT):
        return Features(np.sort(by_variance[:affordable]))
    columns, components = columns_and_components(space, by_variance, codes, clusters)
    return Features(columns, components, None if space.present is None else space.moments.mean)


def _missing_with_clusters(sample: Sample) -> Columns:
    """By Pearson's chi-square, against Laurent and Massart's bound on its tail."""
    sizes = sample.sizes[sample.sizes > 0]
    if len(sizes) < 2:
        return np.empty(0, np.intp)
    lacking = sample.gap_sums(np.ones(len(sample.rows)))[
        1, sample.sizes > 0, : sample.cells.shape[1]
    ]
    total = lacking.sum(axis=0)
    rate, freedom = total / len(sample.rows), len(sizes) - 1
    between = sizes @ (lacking / sizes[:, None] - rate) ** 2
    rarity = math.log(max(int(np.count_nonzero(rate)), 1) / FALSE_COLUMNS)
    bound = freedom + 2 * math.sqrt(freedom * rarity) + 2 * rarity
    # One missing cell in a tiny cluster would pass, and then vouch for its own subject.
    return np.flatnonzero((between > bound * rate * (1 - rate)) & (total > 2))
