"""Cut a view that is both long and wide down to a few columns and components."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data import blocks
from .._data.view import Floats, View
from .._linalg.lanczos import times_covariance
from .._linalg.space import Space
from .clustering import Codes

PLAIN_COLUMNS = 64  # the most variable, in which outliers can show; and as many components
TELLING_COLUMNS = 192
FALSE_COLUMNS = 0.01  # the chance that any column seems to follow clusters that it does not
ALIKE = 0.2  # an sd of the columns' log variances, under which the noise may be isotropic
POWER_STEPS, SETTLED = 5, 1e-3  # a squared sine this small leaves no trace of the codes
LUCK = 3  # standard errors

Columns = NDArray[np.intp]


def columns_and_components(
    space: Space, by_variance: Columns, codes: Codes, clusters: int
) -> tuple[Columns, Floats | None]:
    """No one subject's code decides either, so they need not be chosen anew without it."""
    if clusters == 1:
        return np.sort(by_variance[: PLAIN_COLUMNS + TELLING_COLUMNS]), None
    view, mean = space.view, space.moments.mean

    def powers(block: Any, part: Floats, _: slice) -> Floats:
        sums = np.zeros((clusters, 2, len(mean)))
        for code in np.unique(part[part >= 0]):
            sums[int(code)] = blocks.column_powers(block[part[:, 0] == code], mean)
        return sums

    sizes = np.maximum(np.bincount(codes[codes >= 0], minlength=clusters), 1)[:, None]
    sums = view.total(powers, View("", codes[:, None])) / sizes[:, None]
    gaps, overall = sums[:, 0] * space.varying, np.where(space.varying, space.moments.variance, 1)
    # A small cluster's own variance exposes a mean that rests on one or two of its members.
    variances = np.maximum(sums[:, 1] - gaps * gaps, overall)
    telling = _telling(gaps * gaps * sizes / variances / np.maximum(1 - sizes / view.n, 1e-9))
    components = _lone_component(space, gaps[0] - gaps[1], sizes) if clusters == 2 else None
    if components is None:
        components = np.concatenate([each.weights[:PLAIN_COLUMNS] for each in space.scalings[:2]])
    return np.union1d(by_variance[:PLAIN_COLUMNS], telling), components


def _telling(squared_z: Floats) -> Columns:
    """Each cluster in turn names its best column, so that a large one cannot take every place."""
    passed = squared_z > 2 * math.log(squared_z.size / FALSE_COLUMNS)
    columns = np.flatnonzero(passed.any(axis=0))
    ranks = np.argsort(np.argsort(-squared_z[:, columns]))
    turns = np.where(passed[:, columns], ranks, len(columns)).min(axis=0)
    return columns[np.argsort(turns, kind="stable")[:TELLING_COLUMNS]]


def _lone_component(space: Space, gap: Floats, sizes: NDArray[np.intp]) -> Floats | None:
    """The component that parts two clusters, if one does so alone, as in the paper's model."""
    variances, mean = space.moments.variance[space.varying], space.moments.mean
    if np.log(variances).std() > ALIKE or not gap.any():
        return None
    luck = variances.sum() * (1 / sizes).sum() * (1 + LUCK * math.sqrt(2 / len(variances)))
    weights = gap / np.linalg.norm(gap)
    for _ in range(POWER_STEPS):
        last, weights = weights, times_covariance(space.view, mean, weights) * space.varying
        weights /= np.linalg.norm(weights)
        if gap @ gap - (gap @ weights) ** 2 > luck:
            break
        if 1 - (last @ weights) ** 2 < SETTLED:
            return weights[None]
    return None
