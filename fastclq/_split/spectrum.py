"""A view's column moments and principal components, from passes over its blocks."""

import itertools
from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from .. import _kernels
from .._data import blocks
from .._data.dask import is_dask
from .._data.view import Floats, View
from .._output.progress import progress

Eigenpairs = tuple[Floats, Floats]
Lanczos = Generator[Floats, Floats, Eigenpairs]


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
    """One pass. Columns with a NaN or an infinity get a variance that is not finite."""
    shift = np.nan_to_num(view.first_row(), nan=0, posinf=0, neginf=0)
    with np.errstate(invalid="ignore", over="ignore"):
        if not covariance:
            gap, second = view.total(lambda block, _: blocks.column_powers(block, shift)) / view.n
            return Moments(shift + gap, np.maximum(second - gap * gap, 0), None)
        upper = np.triu(view.total(lambda block, _: _kernels.gram(block, shift))) / view.n
        gap, upper = upper[:-1, -1], upper[:-1, :-1]
        second = upper + np.triu(upper, 1).T - np.outer(gap, gap)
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
    return blocks.readable(np.asarray(view.projected(weights, offset).matrix))[:, 0]


def back_project(view: View, weights: Floats) -> Floats:
    """`matrix.T @ weights`."""
    return view.total(
        lambda block, part, _: blocks.back_project(block, part[:, 0]), View("", weights[:, None])
    )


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
    view: View, moments: Moments, scales: Sequence[Floats], *, seed: int = 0, least: int = 1
) -> list[Components]:
    """The components of the columns times each of one or two `scales`.

    With a covariance at hand, all of them. Otherwise `least` or more from Lanczos' method, of
    which the first has converged.
    """
    if moments.covariance is None:
        runs = [_lanczos(view, scale, seed, least) for scale in scales]
        solved = _run_together(view, moments.mean, runs)
    else:
        pairs = (np.linalg.eigh(moments.covariance * scale * scale[:, None]) for scale in scales)
        solved = [(variances, vectors.T) for variances, vectors in pairs]
    found = []
    for scale, (variances, directions) in zip(scales, solved, strict=True):
        keep = np.flatnonzero(variances > 1e-12 * variances[-1])[::-1]
        found.append(Components(directions[keep] * scale, variances[keep]))
    return found


def _run_together(view: View, center: Floats, runs: Sequence[Lanczos]) -> list[Eigenpairs]:
    """Answer every run that is still going from the same pass over the data."""
    asked = {run: next(run) for run in runs}
    solved = {}
    for _ in progress(itertools.count(), f"Finding the components of {view.name}"):
        products = _times_covariance(view, center, np.array([*asked.values()]))
        for run, product in zip([*asked], products, strict=True):
            try:
                asked[run] = run.send(product)
            except StopIteration as stop:
                solved[run] = stop.value
                del asked[run]
        if not asked:
            break
    return [solved[run] for run in runs]


def _lanczos(view: View, scale: Floats, seed: int, least: int) -> Lanczos:
    """Yields each vector that it needs multiplied by the covariance, and is sent the product."""
    # einsum in place of @ throughout, because BLAS's own threads would spin against ours.
    most = min(view.n, view.p, 120)
    basis, reduced = np.empty((16, view.p)), np.zeros((most, most))
    vector = np.random.default_rng(seed).standard_normal(view.p) * (scale > 0)
    for k in range(1, most + 1):
        if k > len(basis):
            basis = np.concatenate([basis, np.empty_like(basis)])
        basis[k - 1] = vector / np.sqrt((vector * vector).sum())
        vector = scale * (yield scale * basis[k - 1])
        for _ in range(2):
            overlap = np.einsum("kp,p->k", basis[:k], vector)
            vector -= np.einsum("kp,k->p", basis[:k], overlap)
            reduced[k - 1, :k] += overlap
        values, vectors = np.linalg.eigh(reduced[:k, :k])
        remainder = np.sqrt((vector * vector).sum())
        # The residual over the gap bounds the angle between the first direction and the true one.
        converged = k > 2 and remainder * abs(vectors[-1, -1]) < 1e-3 * (values[-1] - values[-2])
        if (converged and k >= least) or remainder <= 1e-10 * values[-1]:
            break
    return values[-least:], np.einsum("kp,km->mp", basis[:k], vectors[:, -least:])


def _times_covariance(view: View, center: Floats, weights: Floats) -> Floats:
    offsets = (weights * center).sum(axis=1)
    sums = view.total(lambda block, _: blocks.project_and_back(block, weights, offsets))
    return (sums[:, :-1] - center * sums[:, -1:]) / view.n


def outstanding_columns(variance: Floats, n: int) -> NDArray[np.intp]:
    """Columns that vary more than chance allows beside the typical one, most variable first."""
    from scipy.special import chdtri

    varying = variance[variance > 0]
    ceiling = np.median(varying) * chdtri(n - 1, 0.5 / len(varying)) / chdtri(n - 1, 0.5)
    above = np.flatnonzero(variance > ceiling)
    return above[np.argsort(-variance[above])]
