"""Coordinates in which the scatter within groups, plus a ridge, is the identity."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._data.view import Floats

RIDGES = np.r_[1e-6, np.logspace(-2, 3, 11)][:, None]  # in units of the typical eigenvalue
FREEDOM_COST = 0.3  # estimates of a loose fit's error are noisy, so each parameter counts extra
LEAST_ERROR = 0.01  # a better fit gains nothing, and may stake all on one column's lucky run
FEWEST_ISOTROPIC = 10  # with fewer columns or rows, noise can pass for isotropic when it is not
LUCK = 3  # standard errors
SLIGHTLY_UNEVEN = 0.1  # an sd of the columns' log variances that costs 0.5% of the separation
ENDLESS_RIDGE = 1e12  # of the scatter, which it leaves no say


class Pooled(NamedTuple):
    residuals: Floats
    means: Floats
    ridge: Floats | None  # its part of each diagonal element; None where it is all of them
    in_columns: Callable[[Floats], Floats]  # turns weights on the coordinates into the columns'


def whiten(
    rows: Floats, codes: NDArray[np.int16], means: Floats, sizes: NDArray[np.intp]
) -> Pooled:
    """Choose the ridge, and whether to standardise the columns: neither way is safe alone."""
    residuals = means.take(codes, axis=0)
    np.subtract(rows, residuals, out=residuals)
    (n, width), seen = residuals.shape, sizes > 0
    means = means - sizes @ means / n
    within = np.einsum("ik,ik->k", residuals, residuals)
    total = within + sizes @ (means * means)
    if not total.any() or _isotropic(residuals, means[seen], within):
        unit = 1 / math.sqrt(ENDLESS_RIDGE * total.sum() or 1)
        residuals *= unit
        return Pooled(residuals, means * unit, None, lambda weights: weights * unit)

    varying = total > 0
    scales = [varying / np.sqrt(np.where(varying, total, 1)), 1.0 * varying][:width]
    if width <= n:
        scatter = residuals.T @ residuals
        frames = [_columns(residuals, means, scatter, scale) for scale in scales]
    else:
        frames = [_span(residuals, means, scale) for scale in scales]
    tried = []
    for frame in frames:
        error, ridge = _best_ridge(frame.values, frame.means[seen], sizes[seen])
        tried.append((error, frame, ridge))
    _, best, ridge = min(tried, key=lambda each: each[0])
    factors = 1 / np.sqrt(best.values + ridge)
    return Pooled(
        best.residuals(factors),
        best.means * factors,
        ridge * factors**2,
        lambda w: best.in_columns(factors * w),
    )


class _Frame(NamedTuple):
    """Along the eigenvectors of the scaled columns' scatter."""

    values: Floats
    means: Floats
    residuals: Callable[[Floats], Floats]  # times a factor for each coordinate
    in_columns: Callable[[Floats], Floats]


def _columns(residuals: Floats, means: Floats, scatter: Floats, scale: Floats) -> _Frame:
    values, vectors = np.linalg.eigh(scatter * scale * scale[:, None])
    vectors *= scale[:, None]
    return _Frame(
        np.maximum(values, 0),
        means @ vectors,
        lambda unit: residuals @ (vectors * unit),
        lambda weights: vectors @ weights,
    )


def _span(residuals: Floats, means: Floats, scale: Floats) -> _Frame:
    """With more columns than rows, only the span of the residuals and the means matters."""
    rows, centers = residuals * scale, means * scale
    values, turn = np.linalg.eigh(rows @ rows.T)
    least = 1e-12 * max(values[-1], float(np.vdot(centers, centers)))
    values, turn = values[values > least], turn[:, values > least]
    mixes = turn / np.sqrt(values)
    inside = centers @ rows.T @ mixes
    outside = centers - inside @ mixes.T @ rows
    squares, more = np.linalg.eigh(outside @ outside.T)
    others = (more[:, squares > least] / np.sqrt(squares[squares > least])).T @ outside
    count = len(others)
    return _Frame(
        np.r_[np.zeros(count), values],
        np.hstack([outside @ others.T, inside]),
        lambda unit: np.hstack([np.zeros((len(rows), count)), mixes * (values * unit[count:])]),
        lambda weights: (weights[:count] @ others + mixes @ weights[count:] @ rows) * scale,
    )


def _isotropic(residuals: Floats, means: Floats, within: Floats) -> bool:
    """Whether the columns' spreads differ, and the noise turns the means, by no more than luck.

    The difference of two means is then the best direction, as in the paper's model.
    """
    n, width = residuals.shape
    if min(width, n - len(means)) < FEWEST_ISOTROPIC or not within.all() or not means.any():
        return False
    freedom, logs = n - len(means), np.log(within)
    along = np.linalg.qr((means[1:] - means[0]).T)[0]
    scores = residuals @ along
    turned = residuals.T @ scores
    turned -= along @ (along.T @ turned)
    luck = within.mean() * np.vdot(scores, scores) / freedom * (width - along.shape[1])
    bar = 1 + LUCK * math.sqrt(2 / width)
    uneven = logs.var() > 2 / freedom * bar + SLIGHTLY_UNEVEN**2
    return not uneven and bool(np.vdot(turned, turned) < luck * bar)


def _best_ridge(values: Floats, means: Floats, sizes: NDArray[np.intp]) -> tuple[float, float]:
    """The error, and the ridge, by each pair's separation in new rows, as GCV estimates it."""
    total = values.sum() + (sizes @ (means * means)).sum()
    positive = values[values > 1e-12 * total]
    typical = positive[len(positive) // 2] if len(positive) else total
    inverse = 1 / (values + typical * RIDGES)
    freedom = max(sizes.sum() - len(sizes), 1)
    spent = (inverse @ values)[:, None]
    left = np.maximum(1 - spent / freedom, 1e-9)
    first, second = np.nonzero(np.arange(len(sizes))[:, None] < np.arange(len(sizes)))
    gaps = ((means[first] - means[second]) ** 2).T
    luck = spent / freedom * (1 / sizes[first] + 1 / sizes[second])
    distance = np.maximum(inverse @ gaps * left - luck, 0)
    noise = (inverse * inverse * values) @ gaps / freedom
    unexplained = (noise + 1e-300) / (noise + 1e-300 + distance * distance / 4)
    errors = np.maximum(unexplained, LEAST_ERROR) @ (sizes[first] + sizes[second])
    errors *= 1 + FREEDOM_COST * spent[:, 0] / freedom
    best = errors.argmin()
    return errors[best], typical * RIDGES[best, 0]
