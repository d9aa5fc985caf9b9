"""Reduce a view to each sample's profile: the principal components of its normal scores."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data.view import Floats, View, row_blocks
from .._linalg.space import Space
from .._linalg.spectrum import Moments, principal_components
from ._rows import interpolate_columns

Singles = NDArray[np.float32]
Rows = NDArray[np.intp]
Mask = NDArray[np.bool_]

MOST_COLUMNS = 4000  # the most variable; the time to learn the components grows with them
MOST_COMPONENTS = 300
LEARNING_ROWS = 2000  # quantiles and components need no more
TELLING_COLUMNS = 10  # with so many, a sample that has one value in all of them has failed
KNOTS = 65  # of the curve from a column's values to its normal scores


@dataclass(frozen=True)
class Profiles:
    """One view's samples. Nothing in it depends on their ids."""

    scores: Singles  # samples by components, each of variance one
    variances: Floats  # of the components, as multiples of their mean
    directions: Singles  # components by the columns used
    columns: list[Any]  # those columns' names, or else (position, the view's width)
    keys: Floats  # a number made of each sample's values, to sort by in place of the rows' order
    present: Mask  # which samples have any value, and have not
    failed: Mask

    def shrinkage(self, penalty: float) -> Singles:
        """The factors by which ridge regression with this penalty scales the components."""
        return np.sqrt(self.variances / (self.variances + penalty)).astype(np.float32)


@dataclass(frozen=True)
class Side:
    """One view's samples, by subject: first the `n` subjects in both views, then the others."""

    profiles: Profiles
    scores: Singles  # zero where the view lacks the subject
    has: Mask
    n: int


def as_profiles(view: View, seed: int) -> Profiles:
    space = Space(view, seed)
    present = np.ones(view.n, bool) if space.present is None else space.present
    keys = space.project(np.random.default_rng(seed).standard_normal(view.p) * space.standardising)
    varying = np.flatnonzero(space.varying)
    ranked = varying[np.argsort(-space.moments.variance[varying], kind="stable")]
    columns = np.sort(ranked[:MOST_COLUMNS])
    failed = np.zeros(view.n, bool)
    if len(columns) >= TELLING_COLUMNS:
        failed = present & np.concatenate(view.map(lambda block, _: _are_constant(block, columns)))
    present = present & ~failed
    in_order = np.flatnonzero(present)[np.argsort(keys[present])]
    learning = _read(view, in_order[:: -(-len(in_order) // LEARNING_ROWS)], columns)
    knots, heights = _normal_curves(learning)
    if not np.ptp(knots, axis=1).any():
        raise ValueError(f"{view.name} tells no samples apart: every column is constant, or nearly")
    normal = interpolate_columns(learning, knots, heights)
    center = normal.mean(axis=0)
    directions, variances = _components(np.asarray(normal - center, np.float64))
    weights = (directions.T / np.sqrt(variances)).astype(np.float32)

    def reduce(block: Any, _: slice) -> Singles:
        parts = (_dense(block[rows], columns) for rows in row_blocks(block.shape[0], len(columns)))
        return np.concatenate(
            [(interpolate_columns(part, knots, heights) - center) @ weights for part in parts]
        )

    names = [(j, view.p) for j in columns] if view.columns is None else view.columns[columns]
    return Profiles(
        np.concatenate(view.map(reduce)),
        variances / (normal.var(axis=0).sum() / min(normal.shape)),
        directions.astype(np.float32),
        list(names),
        keys,
        present,
        failed,
    )


def _are_constant(block: Any, columns: Rows) -> Mask:
    """Rows of one value in these columns, of which a few at the start rule out nearly all."""
    first = _dense(block, columns[:TELLING_COLUMNS])
    alike = (first == first[:, :1]).all(axis=1)
    suspects = np.flatnonzero(alike)
    for rows in row_blocks(len(suspects), len(columns)) if len(suspects) else ():
        alike[suspects[rows]] = np.ptp(_dense(block[suspects[rows]], columns), axis=1) == 0
    return alike


def _dense(block: Any, columns: Rows) -> Floats:
    part = block if len(columns) == block.shape[1] else block[:, columns]
    return np.asarray(part if isinstance(part, np.ndarray) else part.toarray(), np.float64)


def _read(view: View, rows: Rows, columns: Rows) -> Floats:
    """These rows, in this order, without ever making a wide view's other columns dense."""
    rising = np.sort(rows)

    def read(block: Any, span: slice) -> Floats:
        first, last = np.searchsorted(rising, [span.start, span.stop])
        return _dense(block[rising[first:last] - span.start], columns)

    return np.concatenate(view.map(read))[np.searchsorted(rising, rows)]


def _normal_curves(values: Floats) -> tuple[Floats, Floats]:
    """For each column, some quantiles and their normal scores. Tied ones share a mean score."""
    from scipy.special import ndtr, ndtri

    rising = np.sort(values.T)  # missing cells go last
    counts = np.count_nonzero(~np.isnan(rising), axis=1, keepdims=True).clip(1)
    shares = ndtr(ndtri(0.5 / len(values)) * np.linspace(1, -1, KNOTS))
    ranks = (shares * counts).astype(np.intp)
    knots = np.nan_to_num(np.take_along_axis(rising, ranks, axis=1))
    masses = np.broadcast_to(np.gradient(shares), knots.shape).ravel()
    ties = np.cumsum(np.diff(knots, prepend=-np.inf) > 0) - 1
    scores = ndtri((ranks + 0.5) / counts).ravel()
    heights = (np.bincount(ties, masses * scores) / np.bincount(ties, masses))[ties]
    return np.ascontiguousarray(knots), heights.reshape(knots.shape)


def _components(centred: Floats) -> tuple[Floats, Floats]:
    """Directions and variances, from the products of the columns or, if fewer, of the rows."""
    n, p = centred.shape
    tall = centred if p <= n else centred.T
    products = tall.T @ tall / n
    moments = Moments(np.zeros(len(products)), products.diagonal(), products)
    [found] = principal_components(View("", tall), moments, [np.ones(len(products))])
    # Smaller ones are the rounding of single precision.
    count = min(np.count_nonzero(found.variances > 1e-8 * found.variances[:1]), MOST_COMPONENTS)
    directions, variances = found.weights[:count], found.variances[:count]
    if p > n:
        directions = directions @ centred / np.sqrt(n * variances)[:, None]
    return directions, variances
