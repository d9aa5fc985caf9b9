"""A ridge discriminant for each pair of groups, with exact leave-one-out scores.

For groups i and j the weights are A^-1 (mean_i - mean_j), where A is their own scatter, plus a
share of the other groups' scatter, plus a ridge.
"""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._data.view import Floats
from .pooled import whiten

BORROWED_ROWS = 0.5  # for each column, the rows' worth of scatter that other groups lend a pair


class Discriminant(NamedTuple):
    weights: Floats  # positive towards the first group
    rows: NDArray[np.intp]  # the rows whose own part in the fit is taken out, and
    pulls: Floats  # what that adds to `row @ weights`


def discriminants(rows: Floats, codes: NDArray[np.int16], groups: int) -> Iterator[Discriminant]:
    """For the pairs (0, 1), (0, 2) and so on, from complete rows that are roughly centred."""
    member = codes == np.arange(groups)[:, None]
    sizes = member.sum(axis=1)
    means = member @ rows / np.maximum(sizes, 1)[:, None]
    residuals, centers, ridge, in_columns = whiten(rows, codes, means, sizes)
    isotropic = ridge is None
    lent = 1.0 if isotropic or groups == 2 else lent_share(*residuals.shape)
    if ridge is None or lent == 1:
        products = _products(residuals, residuals, centers, centers)
    else:
        scatters = [(1 - lent) * (own.T @ own) for own in (residuals[each] for each in member)]
        shared = np.diag(lent + (1 - lent) * ridge)
    for i, j in combinations(range(groups), 2):
        if min(sizes[i], sizes[j]) == 0:
            yield Discriminant(np.zeros(rows.shape[1]), np.empty(0, np.intp), np.empty(0))
            continue
        # Other groups' rows can flatter themselves only where their scatter counts in full.
        used = np.flatnonzero(member[i] | member[j] | (lent == 1 and not isotropic))
        if lent == 1:
            inverse_centers, among = centers, products[2]
            leverage, towards = products[0].take(used), products[1].take(used, axis=0)
        else:
            inverse, own = np.linalg.inv(shared + scatters[i] + scatters[j]), residuals[used]
            inverse_centers = centers @ inverse
            leverage, towards, among = _products(own @ inverse, own, inverse_centers, centers)
        scale, pulls = _left_out(i, j, codes[used], sizes, leverage, towards, among)
        weights = in_columns(inverse_centers[i] - inverse_centers[j]) * scale
        yield Discriminant(weights, used, pulls)


def lent_share(rows: int, width: int) -> float:
    """Of the other groups' scatter: little while there are rows to spare, and all without them."""
    return min(BORROWED_ROWS * width / max(rows - width, BORROWED_ROWS), 1.0)


def _products(
    solved: Floats, residuals: Floats, solved_centers: Floats, centers: Floats
) -> tuple[Floats, Floats, Floats]:
    return np.einsum("ik,ik->i", solved, residuals), solved @ centers.T, solved_centers @ centers.T


def _left_out(
    i: int,
    j: int,
    codes: NDArray[np.int16],
    sizes: NDArray[np.intp],
    leverage: Floats,
    towards: Floats,
    among: Floats,
) -> tuple[float, Floats]:
    """The weights' scale, and each row's pull by Sherman and Morrison's formula.

    The products are under A^-1: of each residual with itself and with each mean, and among the
    means. A score starts from the pair's overall mean, which no one's code can move. The scale
    is that of regression on an indicator, so scores stay comparable as rows are left out.
    """
    share = sizes[i] / (sizes[i] + sizes[j])
    floor = 1 / sizes[i] + 1 / sizes[j]
    others = np.maximum(sizes - 1, 1)
    pull = np.zeros(len(sizes))  # of a residual on the difference of the means
    pull[i], pull[j] = 1 / others[i], -1 / others[j]
    along = among[i] - among[j]
    squared_gap = along[i] - along[j]
    place = along - share * along[i] - (1 - share) * along[j]

    pull, weight = pull[codes], (sizes / others)[codes]
    with_gap = towards[:, i] - towards[:, j]
    with_row = leverage + towards[np.arange(len(codes)), codes]
    with_row -= share * towards[:, i] + (1 - share) * towards[:, j]
    with_new_gap = with_gap - pull * leverage
    downdate = weight * with_new_gap / np.maximum(1 - weight * leverage, 1e-12)
    fitted, scale = with_gap + place[codes], 1 / (floor + squared_gap)
    scores = fitted + (downdate - pull) * with_row
    gaps = squared_gap - pull * (with_gap + with_new_gap) + downdate * with_new_gap
    return scale, scores / (floor + np.maximum(gaps, 0)) - scale * fitted
