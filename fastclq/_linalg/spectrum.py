"""A view's column moments and principal components, from passes over its blocks."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from .._data import _dense, blocks
from .._data.dask import is_dask
from .._data.view import Floats, View
from .krylov import leading_eigenpairs
from .lanczos import first_component

ONE_PASS_COLUMNS = 64  # up to here the covariance gives one component sooner than Lanczos does
CROWD = 500  # fewer rows than this hold no more clusters than the first 24 components show
WEIGHTS_HELD = 2**19  # for the components of a few columns, each as wide as the view
GRAM_COLUMNS = 256  # and up to here, several sooner than passes over the data do
# Up to this many rows, and the root of SHORT times the columns, the rows' products are quickest.
GRAM_ROWS, SHORT = 200, 40
MOST_COPIED = 2 * 10**7  # cells, for those products
FEWEST = 24  # components
SLAB = 512  # rows that are centred at once, and stay in the processor's cache


@dataclass(frozen=True)
class Moments:
    """Means, variances and, when it was asked for, the covariance of a view's columns."""

    mean: Floats
    variance: Floats
    covariance: Floats | None

    def about(self, center: Floats) -> "Moments":
        """The second moments taken about `center` in place of the mean."""
        gap = self.mean - center
        second = None if self.covariance is None else self.covariance + np.outer(gap, gap)
        return Moments(center, self.variance + gap * gap, second)


@dataclass(frozen=True)
class Components:
    """Uncorrelated scores, `(matrix - mean) @ weights.T`, by falling variance."""

    weights: Floats
    variances: Floats
    scale: Floats  # of each column, before the components were taken


def column_moments(view: View, *, covariance: bool) -> Moments:
    """One pass. After a NaN or an infinity, the only news is a variance that is not finite."""
    shift = view.first_row()
    shift[~np.isfinite(shift)] = 0
    with np.errstate(invalid="ignore", over="ignore"):
        if not covariance:
            gap, second = view.total(lambda block, _: blocks.column_powers(block, shift)) / view.n
            return Moments(shift + gap, np.maximum(second - gap * gap, 0), None)
        products = view.total(lambda block, _: _dense.gram(block, shift)) / view.n
        gap = products[-1, :-1]
        second = products[:-1, :-1] - gap * gap[:, None]
        return Moments(shift + gap, np.maximum(second.diagonal(), 0), second)


def refuse_extreme_units(view: View, moments: Moments) -> None:
    """Fourth powers of the values must neither overflow nor vanish."""
    largest = moments.variance.max()
    if largest != 0 and not 1e-120 < largest < 1e120:
        raise ValueError(
            f"{view.name}'s values vary by more than 1e60 or less than 1e-60. Rescale it"
        )


def project(view: View, weights: Floats, center: Floats) -> Floats:
    """`(matrix - center) @ weights`."""
    weights, offset = np.ascontiguousarray(weights), float((weights * center).sum())
    return view.scores(weights, offset)


def covariances(view: View, center: Floats, target: Floats) -> Floats:
    """Of the columns, about `center`, with a centred target."""
    sums = view.total(
        lambda block, part, _: blocks.back_project(block, part[:, 0]), View("", target[:, None])
    )
    return (sums - center * target.sum()) / view.n


def take_columns(view: View, columns: NDArray[np.intp]) -> View:
    """A few of the view's columns: in memory, unless they are on a cluster."""
    if is_dask(view.matrix):
        fill = None if view.fill is None else view.fill[columns]
        return replace(view, matrix=view.matrix[:, columns], columns=None, fill=fill)
    parts = view.map(lambda block, _: block[:, columns])
    return replace(view, matrix=blocks.stack(parts), columns=None, fill=None)


def principal_components(
    view: View, moments: Moments, scales: Sequence[Floats]
) -> list[Components]:
    """The components of the columns times each of `scales`.

    With a covariance at hand, all of them. Otherwise the first, by Lanczos' method.
    """
    if moments.covariance is None:
        pairs = (first_component(view, moments.mean, scale) for scale in scales)
        return [_components(*pair, scale) for pair, scale in zip(pairs, scales, strict=True)]
    stacked = np.array(scales)
    values, vectors = np.linalg.eigh(moments.covariance * stacked[:, None] * stacked[..., None])
    return list(map(_components, values, vectors.swapaxes(1, 2), scales))


def leading_components(
    view: View, moments: Moments, scales: Sequence[Floats], seed: int
) -> list[Components]:
    """At least FEWEST components of the columns times each of `scales`, in a few passes."""
    mean, varying = moments.mean, np.flatnonzero(scales[0])
    if len(varying) <= ONE_PASS_COLUMNS:
        return components_among(view, varying, scales)
    if view.n <= min(GRAM_ROWS, math.sqrt(SHORT * len(varying)), MOST_COPIED / view.p):
        return _from_rows(view.few_rows(slice(None)), mean, scales)
    kept = slice(None) if len(varying) == view.p else varying

    def widened(rows: Floats) -> Floats:
        if len(varying) == view.p:
            return rows
        wide = np.zeros((len(rows), view.p))
        wide[:, varying] = rows
        return wide

    def by_passes(rows: Floats) -> Floats:
        weights = widened(rows)
        offsets = weights @ mean
        sums = view.total(lambda block, _: blocks.project_many_and_back(block, weights, offsets))
        return (sums[:, :-1] - sums[:, -1:] * mean)[:, kept] / view.n

    def products(block: Floats, _: slice) -> Floats:
        total = np.zeros((view.p, view.p))
        for start in range(0, len(block), SLAB):
            centred = block[start : start + SLAB] - mean
            total += centred.T @ centred
        return total

    def crowded(values: Floats) -> bool:
        if view.n <= CROWD:
            return False
        left = len(varying) - values.shape[1]
        noise = (np.square(scales) @ moments.variance - values.sum(axis=1)) / left
        return bool((values[:, 0] > noise_limit(noise, left, view.n)).all())

    multiply: Callable[[Floats], Floats] = by_passes
    if view.p <= min(GRAM_COLUMNS, 2 * view.n):
        multiply = (view.total(products)[kept][:, kept] / view.n).__rmatmul__
    pairs = leading_eigenpairs(multiply, np.array(scales)[:, kept], crowded, seed)
    return [
        _components(variances, widened(directions), scale)
        for (variances, directions), scale in zip(pairs, scales, strict=True)
    ]


def _from_rows(rows: Floats, mean: Floats, scales: Sequence[Floats]) -> list[Components]:
    """Exactly, from the products of the rows, which are overwritten."""
    found = []
    rows -= mean
    for scale in scales:
        scaled = rows * scale
        values, mixes = np.linalg.eigh(scaled @ scaled.T)
        values, mixes = values[-FEWEST:], mixes[:, -FEWEST:]
        mixes = mixes / np.sqrt(np.maximum(values, 1e-14 * values[-1]))
        found.append(_components(values / len(rows), mixes.T @ scaled, scale))
    return found


def noise_limit(variance: Floats, columns: int | NDArray[np.intp], n: int) -> Floats:
    """Marchenko and Pastur's bound on the variance of a component of isotropic noise."""
    return variance * (1 + np.sqrt(columns / n)) ** 2


def components_among(
    view: View, columns: NDArray[np.intp], scales: Sequence[Floats]
) -> list[Components]:
    """The components of a few of the columns: all, unless the view is very wide."""
    few = view if len(columns) == view.p else take_columns(view, columns)
    moments, found = column_moments(few, covariance=True), []
    for part in principal_components(few, moments, [scale[columns] for scale in scales]):
        count = min(len(part.weights), max(WEIGHTS_HELD // view.p, 16))
        weights, scale = np.zeros((count, view.p)), np.zeros(view.p)
        weights[:, columns], scale[columns] = part.weights[:count], part.scale
        found.append(Components(weights, part.variances[:count], scale))
    return found


def _components(variances: Floats, directions: Floats, scale: Floats) -> Components:
    """From eigenpairs in rising order. Rounding must not choose their signs."""
    rank = np.count_nonzero(variances > 1e-12 * variances[-1])
    weights = np.multiply(directions[::-1][:rank], scale, order="C")
    weights *= np.copysign(1, directions[::-1][:rank] @ np.cos(np.arange(len(scale))))[:, None]
    return Components(weights, variances[::-1][:rank], scale)


def outstanding_columns(variance: Floats, n: int) -> NDArray[np.intp]:
    """Columns that vary more than chance allows beside the typical one, most variable first."""
    from statistics import NormalDist

    varying = np.sort(variance[variance > 0])
    # The cube root of a variance is close to normal (Wilson and Hilferty).
    spread = math.sqrt(2 / (9 * (n - 1)))
    ratio = 1 - NormalDist().inv_cdf(0.5 / len(varying)) * spread / (1 - spread * spread)
    above = np.flatnonzero(variance > varying[len(varying) // 2] * ratio**3)
    return above[np.argsort(-variance[above])]
