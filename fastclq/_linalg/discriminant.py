"""A ridge discriminant for each pair of groups, with exact leave-one-out scores.

For groups i and j the weights are A^-1 (mean_i - mean_j), where A is their own scatter, plus a
share of the other groups' scatter, plus a ridge.
"""

from collections.abc import Iterator
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._data.view import Floats
from ._leverage import inverse_root, left_out
from .pooled import Groups, Ridge, Sizes, choose_ridge

BORROWED_ROWS = 0.5  # for each column, the rows' worth of scatter that other groups lend a pair
ENDLESS_RIDGE = 1e12  # of the scatter, which it leaves no say
PANEL = 48  # rows of a triangular matrix that are multiplied at once, without their zeros


class Discriminant(NamedTuple):
    weights: Floats  # positive towards the first group
    rows: NDArray[np.intp]  # the rows whose own part in the fit is taken out, and
    pulls: Floats  # what that adds to `row @ weights`


class _Solved(NamedTuple):
    means: Floats  # times A^-1
    leverage: Floats  # each residual's product with itself under A^-1


def discriminants(groups: Groups) -> Iterator[Discriminant]:
    """For the pairs (0, 1), (0, 2) and so on."""
    _, order, codes, sizes, spans, _, means, residuals, _ = groups
    ridge, count = choose_ridge(groups), len(sizes)
    lent = 1.0 if ridge is None or count == 2 else lent_share(*residuals.shape)
    if ridge is None or lent == 1:
        solved, leverage = _pooled(residuals, means, sizes, ridge)
        towards, among = residuals @ solved.T, solved @ means.T
    else:
        scale = np.outer(ridge.scale, ridge.scale)
        scatters = [residuals[span].T @ residuals[span] * ((1 - lent) * scale) for span in spans]
        shared = ridge.products - sum(scatters)
    places = np.arange(len(order))
    for i, j in combinations(range(count), 2):
        if min(sizes[i], sizes[j]) == 0:
            yield Discriminant(np.zeros(means.shape[1]), np.empty(0, np.intp), np.empty(0))
            continue
        # Other groups' rows can flatter themselves only where their scatter counts in full.
        everyone = count == 2 or (ridge is not None and lent == 1)
        used = places if everyone else np.concatenate([places[spans[i]], places[spans[j]]])
        if ridge is None or lent == 1:
            products = leverage[used], towards.take(used, axis=0), among
            factor, pulls = left_out(i, j, codes[used], sizes, *products)
            gap = solved[i] - solved[j]
        else:
            own, two = residuals.take(used, axis=0), means[[i, j]]
            solved, leverage = _by_root(own, two, shared + scatters[i] + scatters[j], ridge)
            products = leverage, own @ solved.T, solved @ two.T
            sides = (codes[used] == j).astype(np.int16)
            factor, pulls = left_out(0, 1, sides, sizes[[i, j]], *products)
            gap = solved[0] - solved[1]
        yield Discriminant(gap * factor, order[used], pulls)


def lent_share(rows: int, width: int) -> float:
    """Of the other groups' scatter: little while there are rows to spare, and all without them."""
    return min(BORROWED_ROWS * width / max(rows - width, BORROWED_ROWS), 1.0)


def _pooled(residuals: Floats, means: Floats, sizes: Sizes, ridge: Ridge | None) -> _Solved:
    """With every group's scatter in full."""
    if ridge is None:
        squares = np.einsum("ik,ik->i", residuals, residuals)
        endless = ENDLESS_RIDGE * (squares.sum() + sizes @ (means * means).sum(axis=1)) or 1
        return _Solved(means / endless, squares / endless)
    if len(ridge.products) == len(ridge.scale):
        return _by_root(residuals, means, ridge.products, ridge)
    weights, penalty = ridge.scale**2, ridge.penalty
    root = inverse_root(ridge.products, penalty)
    inside = (means * weights) @ residuals.T @ root.T @ root @ residuals
    averaging = 1 / (sizes.repeat(sizes) * (1 + penalty))
    leverage = 1 - penalty * np.einsum("ki,ki->i", root, root) - averaging
    return _Solved((means - inside) * (weights / penalty), leverage)


def _by_root(residuals: Floats, means: Floats, products: Floats, ridge: Ridge) -> _Solved:
    root, leverage = inverse_root(products, ridge.penalty) * ridge.scale, np.zeros(len(residuals))
    count = -(-len(root) // PANEL)
    for start, end in pairwise(len(root) * k // count for k in range(count + 1)):
        whitened = residuals[:, :end] @ root[start:end, :end].T
        leverage += np.einsum("ik,ik->i", whitened, whitened)
    return _Solved(means @ root.T @ root, leverage)
