"""Choose the ridge for the scatter within groups, and whether to standardise the columns."""

import math
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._data.view import Floats
from ._ridge import Tridiagonal

RIDGES = np.r_[1e-6, np.logspace(-2, 3, 11)]  # in units of the typical eigenvalue
NULL, LEAST_RIDGE = 1e-12, 1e-13  # of the total scatter: a smaller eigenvalue or ridge is rounding
FREEDOM_COST = 0.3  # estimates of a loose fit's error are noisy, so each parameter counts extra
LEAST_ERROR = 0.01  # a better fit gains nothing, and may stake all on one column's lucky run
FEWEST_ISOTROPIC = 10  # with fewer columns or rows, noise can pass for isotropic when it is not
LUCK = 3  # standard errors
SLIGHTLY_UNEVEN = 0.1  # an sd of the columns' log variances that costs 0.5% of the separation
# A binary marker that happened never to slip would outvote all others. So one that has slipped
# under STEADY times counts as if it had slipped by a step SLIPS times more: the rule of three.
STEADY, SLIPS = 20, 3
COARSE = 0.2  # of the span of the groups' means: the least step between a marker's values

Sizes = NDArray[np.intp]


class Groups(NamedTuple):
    rows: Floats
    order: NDArray[np.intp]  # the rows that are learned from, group by group, and their
    codes: NDArray[np.int16]
    sizes: Sizes
    spans: list[slice]  # of each group in that order
    center: Floats
    means: Floats  # about it
    residuals: Floats
    within: Floats  # each column's sum of their squares


class Ridge(NamedTuple):
    error: float
    scale: Floats  # of each column, which makes the total scatter one
    penalty: float
    # Of the scaled residuals: the columns' products, or the rows' if those are fewer. Each group's
    # rows add up to zero, so the latter have each group's averaging matrix added.
    products: Floats


def grouped(rows: Floats, codes: NDArray[np.int16], count: int) -> Groups:
    """From complete rows. Those whose code is -1 play no part."""
    order = codes.argsort(kind="stable")[np.count_nonzero(codes < 0) :]
    codes, residuals = codes[order], rows.take(order, axis=0)
    sizes, means = np.bincount(codes, minlength=count), np.zeros((count, rows.shape[1]))
    spans = [slice(*ends) for ends in pairwise([0, *sizes.cumsum().tolist()])]
    origin = residuals[0].copy()  # about which a constant column is zero, with no rounding
    residuals -= origin
    for span, mean in zip(spans, means, strict=True):
        mean += np.ones(span.stop - span.start) @ residuals[span] / max(span.stop - span.start, 1)
        residuals[span] -= mean
    center = sizes @ means / len(order)
    means = (means - center) * (sizes > 0)[:, None]
    within = np.einsum("ik,ik->k", residuals, residuals)
    return Groups(rows, order, codes, sizes, spans, origin + center, means, residuals, within)


def choose_ridge(groups: Groups) -> Ridge | None:
    """None if the noise is isotropic. Neither plain nor standardised columns are safe alone."""
    rows, _, _, sizes, _, _, means, residuals, within = groups
    (n, width), means, sizes = residuals.shape, means[sizes > 0], sizes[sizes > 0]
    total = within + sizes @ (means * means)
    varying = total > 0
    if not varying.any() or _isotropic(residuals, means, within):
        return None
    standardising = varying / np.sqrt(np.where(varying, total, 1) * np.count_nonzero(varying))
    scales = [standardising, varying / math.sqrt(total.sum())][:width]
    if width <= n:
        scatter = residuals.T @ residuals
        _add_slips(scatter, rows, means.max(axis=0) - means.min(axis=0))
        tried = [_by_columns(scatter, means, sizes, scale) for scale in scales]
    else:
        tried = [_by_rows(residuals, means, sizes, scale) for scale in scales]
    return min(tried, key=lambda ridge: ridge.error)


def _add_slips(scatter: Floats, rows: Floats, spans: Floats) -> None:
    steady = np.flatnonzero(scatter.diagonal() < STEADY * spans * spans)
    if len(steady):
        gaps = np.diff(np.sort(rows[:, steady].T))
        steps = gaps.min(axis=1, initial=np.inf, where=gaps > 0)
        scatter[steady, steady] += SLIPS * steps * steps * (steps > COARSE * spans[steady])


def _by_columns(scatter: Floats, means: Floats, sizes: Sizes, scale: Floats) -> Ridge:
    products = scatter * scale
    products *= scale[:, None]
    reduced = Tridiagonal(products, means * scale)
    ridges = _ridges(reduced, len(products))
    traces, reach, squares = reduced.solve(ridges)
    noise = np.maximum(reach - ridges[:, None] * squares, 0)
    errors = _errors(len(products) - ridges * traces, reach, noise, sizes)
    return Ridge(errors.min(), scale, ridges[errors.argmin()], products)


def _by_rows(residuals: Floats, means: Floats, sizes: Sizes, scale: Floats) -> Ridge:
    """By Woodbury's identity."""
    rows, centers = residuals * scale, means * scale
    products = rows @ rows.T
    for end, size in zip(sizes.cumsum(), sizes, strict=True):
        products[end - size : end, end - size : end] += 1 / size
    reduced = Tridiagonal(products, centers @ rows.T)
    ridges = _ridges(reduced, len(rows) - len(sizes))
    traces, inside, noise = reduced.solve(ridges)
    first, second = pairs(len(sizes))
    among = centers @ centers.T
    squared_gaps = among[first, first] + among[second, second] - 2 * among[first, second]
    spent = len(rows) - ridges * traces - len(sizes) / (1 + ridges)
    errors = _errors(spent, (squared_gaps - inside) / ridges[:, None], noise, sizes)
    return Ridge(errors.min(), scale, ridges[errors.argmin()], products)


def _ridges(reduced: Tridiagonal, size: int) -> Floats:
    null = reduced.count_below(NULL)
    typical = reduced.eigenvalue((null + size) // 2, NULL, 1) if null < size else 1
    return np.maximum(typical * RIDGES, LEAST_RIDGE)


def _errors(spent: Floats, reach: Floats, noise: Floats, sizes: Sizes) -> Floats:
    """For each ridge, by each pair's separation in new rows, as GCV estimates it.

    `spent` counts the degrees of freedom. `reach` is the gap between each pair's mean scores, and
    `noise` the scatter of the scores.
    """
    freedom = max(sizes.sum() - len(sizes), 1)
    first, second = sizes[pairs(len(sizes))]
    share = spent[:, None] / freedom
    distance = np.maximum(reach * np.maximum(1 - share, 1e-9) - share * (1 / first + 1 / second), 0)
    variance = noise / freedom + 1e-300
    unexplained = np.maximum(variance / (variance + distance * distance / 4), LEAST_ERROR)
    return unexplained @ (first + second) * (1 + FREEDOM_COST * share[:, 0])


@cache
def pairs(count: int) -> Sizes:
    """The first and the second group of (0, 1), (0, 2) and so on."""
    return np.array(np.triu_indices(count, 1))


def _isotropic(residuals: Floats, means: Floats, within: Floats) -> bool:
    """Whether the columns' spreads differ, and the noise turns the means, by no more than luck.

    The difference of two means is then the best direction, as in the paper's model.
    """
    n, width = residuals.shape
    freedom, bar = n - len(means), 1 + LUCK * math.sqrt(2 / width)
    if min(width, freedom) < FEWEST_ISOTROPIC or not within.all() or not means.any():
        return False
    if np.log(within).var() > 2 / freedom * bar + SLIGHTLY_UNEVEN**2:
        return False
    along = np.linalg.qr((means[1:] - means[0]).T)[0]
    scores = residuals @ along
    turned = residuals.T @ scores
    turned -= along @ (along.T @ turned)
    luck = within.mean() * np.vdot(scores, scores) / freedom * (width - along.shape[1])
    return bool(np.vdot(turned, turned) < luck * bar)
