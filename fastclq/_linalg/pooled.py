"""Choose the ridge for the scatter within groups, and whether to standardise the columns."""

import math
from functools import cache
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._data.view import Floats
from ._residuals import centred
from ._ridge import best_ridge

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
    penalty: float
    scale: Floats  # of each column, which makes the total scatter one
    # Of the scaled residuals: the columns' products, or the rows' if those are fewer. Each group's
    # rows add up to zero, so the latter have each group's averaging matrix added.
    products: Floats


def grouped(rows: Floats, codes: NDArray[np.int16], count: int) -> Groups:
    """From complete rows. Those whose code is -1 play no part."""
    rows = np.ascontiguousarray(rows)
    order = codes.argsort(kind="stable")[np.count_nonzero(codes < 0) :]
    codes = codes[order]
    sizes = np.bincount(codes, minlength=count)
    spans = [slice(*ends) for ends in pairwise([0, *accumulate(sizes.tolist())])]
    return Groups(rows, order, codes, sizes, spans, *centred(rows, order, sizes))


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
        products = residuals.T @ residuals
        _add_slips(products, rows, means.max(axis=0) - means.min(axis=0))
        tried = [_by_columns(products, means, sizes, scale) for scale in scales]
    else:
        tried = [_by_rows(residuals, means, sizes, scale) for scale in scales]
    return min(tried, key=lambda ridge: ridge.error)


def _add_slips(products: Floats, rows: Floats, spans: Floats) -> None:
    [steady] = (products.diagonal() < STEADY * spans * spans).nonzero()
    if len(steady):
        rising = rows.T[steady]
        rising.sort()
        gaps = rising[:, 1:] - rising[:, :-1]
        steps = gaps.min(axis=1, initial=np.inf, where=gaps > 0)
        products[steady, steady] += SLIPS * steps * steps * (steps > COARSE * spans[steady])


def _by_columns(products: Floats, means: Floats, sizes: Sizes, scale: Floats) -> Ridge:
    products = products * scale
    products *= scale[:, None]
    return Ridge(*best_ridge(products, means * scale, sizes), scale, products)


def _by_rows(residuals: Floats, means: Floats, sizes: Sizes, scale: Floats) -> Ridge:
    rows, centers = residuals * scale, means * scale
    products = rows @ rows.T
    for start, end in pairwise([0, *accumulate(sizes.tolist())]):
        products[start:end, start:end] += 1 / (end - start)
    found = best_ridge(products, centers @ rows.T, sizes, centers @ centers.T)
    return Ridge(*found, scale, products)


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
