"""A view's column moments and principal components, from passes over its blocks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from .._data import _dense, blocks
from .._data.dask import is_dask
from .._data.view import Floats, View
from .lanczos import MOST_STEPS, Lanczos, advance, finish

ONE_PASS_COLUMNS = 64  # up to here the covariance gives one component sooner than Lanczos does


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
    # Scores from a cluster lie in a message's buffer, which need not be aligned.
    return view.scores(weights, offset)


def back_project(view: View, weights: Floats) -> Floats:
    """`matrix.T @ weights`."""
    return view.total(
        lambda block, part, _: blocks.back_project(block, part[:, 0]), View("", weights[:, None])
    )


def covariances(view: View, center: Floats, target: Floats) -> Floats:
    """Of the columns, about `center`, with a centred target."""
    return (back_project(view, target) - center * target.sum()) / view.n


def squared_lengths(view: View, weights: Floats, center: Floats) -> Floats:
    """Of the rows of `(matrix - center) @ weights.T`."""
    used = np.flatnonzero(weights.any(axis=0))
    if 2 * len(used) < view.p:
        view, weights, center = take_columns(view, used), weights[:, used], center[used]
    weights = np.ascontiguousarray(weights.T)
    return np.concatenate(view.map(lambda block, _: blocks.squared_lengths(block, center, weights)))


def take_columns(view: View, columns: NDArray[np.intp]) -> View:
    """A few of the view's columns: in memory, unless they are on a cluster."""
    if is_dask(view.matrix):
        fill = None if view.fill is None else view.fill[columns]
        return replace(view, matrix=view.matrix[:, columns], columns=None, fill=fill)
    parts = view.map(lambda block, _: block[:, columns])
    return replace(view, matrix=blocks.stack(parts), columns=None, fill=None)


def principal_components(
    view: View,
    moments: Moments,
    scales: Sequence[Floats],
    *,
    seed: int = 0,
    steps: range = range(1, MOST_STEPS),
) -> list[Components]:
    """The components of the columns times each of one or two `scales`.

    With a covariance at hand, all of them. Otherwise as many as Lanczos' method takes `steps` at
    least, of which the first has converged if it can.
    """
    if moments.covariance is None:
        searches = [Lanczos(view, scale, seed) for scale in scales]
        finish(searches, view, moments.mean, steps)
        return [_components(*search.leading(steps.start), search.scale) for search in searches]
    pairs = (np.linalg.eigh(moments.covariance * scale * scale[:, None]) for scale in scales)
    return [
        _components(variances, vectors.T, scale)
        for (variances, vectors), scale in zip(pairs, scales, strict=True)
    ]


def lone_component(view: View, moments: Moments, scale: Floats, seed: int) -> Components | None:
    """The first component, if all the rest could be round noise, as in the paper's model.

    If it shows two clusters, the rest and other scalings of the columns have little to add.
    """
    variances = np.sort(moments.variance[scale > 0])
    p, trace = len(variances), float(variances.sum())
    if p < 10 or variances[0] < variances[p // 2] / 2:
        return None

    def standing_out(values: Floats) -> NDArray[np.bool_]:
        """Which of these rising variances lie outside the Marchenko-Pastur range of pure noise."""
        noise = (trace - values[-1]) / (p - 1)
        return abs(values - noise * (1 + p / view.n)) > noise * 2.2 * math.sqrt(p / view.n)

    if moments.covariance is not None:
        [every] = principal_components(view, moments, [scale])
        if len(every.variances) < p or standing_out(every.variances[::-1])[:-1].any():
            return None
        return Components(every.weights[:1], every.variances[:1])
    search = Lanczos(view, scale, seed)
    while not search.exhausted:
        advance([search], view, moments.mean)
        # With more columns than subjects, a variance of zero is no news.
        outside = standing_out(search.values) & ((search.values > trace / p) | (p < view.n))
        if outside[:-1].any():
            return None
        # By this step, most components that matter have outgrown the random start.
        if search.steps > 1 + 0.8 * math.log(p) and (search.converged or not outside[-1]):
            return _components(*search.leading(1), scale) if search.converged else None
    return None


def _components(variances: Floats, directions: Floats, scale: Floats) -> Components:
    """From eigenpairs in rising order."""
    rank = np.count_nonzero(variances > 1e-12 * variances[-1])
    return Components(
        np.multiply(directions[::-1][:rank], scale, order="C"), variances[::-1][:rank]
    )


def outstanding_columns(variance: Floats, n: int) -> NDArray[np.intp]:
    """Columns that vary more than chance allows beside the typical one, most variable first."""
    from statistics import NormalDist

    varying = np.sort(variance[variance > 0])
    # The cube root of a variance is close to normal (Wilson and Hilferty).
    spread = math.sqrt(2 / (9 * (n - 1)))
    ratio = 1 - NormalDist().inv_cdf(0.5 / len(varying)) * spread / (1 - spread * spread)
    above = np.flatnonzero(variance > median_of_sorted(varying) * ratio**3)
    return above[np.argsort(-variance[above])]


def median_of_sorted(values: Floats) -> float:
    return float(values[len(values) // 2] + values[(len(values) - 1) // 2]) / 2
