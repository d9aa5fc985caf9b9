"""Ridge canonical correlation between two views, fitted once without each fold."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._data.view import Floats
from .profiles import Profiles, Side, Singles

MOST_VARIATES = 150


@dataclass(frozen=True)
class Recipe:
    penalty: float
    paired: Singles | None = None  # the components' overlap in shared columns, if that is the link


class Maps(NamedTuple):
    """For each fold, a view's variates are `scores @ weights - centers`."""

    weights: Singles
    centers: Singles


def shared_columns(x: Profiles, y: Profiles) -> Singles | None:
    """The overlap of the views' components in the columns that both have, if there are any."""
    in_y = {name: j for j, name in enumerate(y.columns)}
    shared = np.array([(i, in_y[name]) for i, name in enumerate(x.columns) if name in in_y])
    return x.directions[:, shared[:, 0]] @ y.directions[:, shared[:, 1]].T if len(shared) else None


def canonical_maps(
    sides: tuple[Side, Side], recipe: Recipe, trust: Singles, folds: int
) -> list[Maps]:
    """Each label counts as far as it is trusted. Paired columns need no labels, so no folds."""
    n = len(trust)
    if recipe.paired is None:
        # Each fit has its own means too. About the means of all, the rows in a fit would sum to
        # minus those left out, and a wide view would learn that by heart.
        roots, spans = np.sqrt(trust)[:, None], [slice(fold, n, folds) for fold in range(folds)]
        parts = [[side.scores[span] * roots[span] for span in spans] for side in sides]
        totals = _without_each([trust[span].sum() for span in spans])[:, None, None] + 1e-30
        means = [
            _without_each([roots[s].T @ a for s, a in zip(spans, each, strict=True)]) / totals
            for each in parts
        ]

        def covariances(first: int, second: int) -> Floats:
            sums = _without_each(
                [a.T @ b for a, b in zip(parts[first], parts[second], strict=True)]
            )
            return sums / totals - means[first].swapaxes(1, 2) * means[second]

        crosses, most = covariances(0, 1), n - 1 - len(trust[spans[0]])
        left, right = (
            _whitening(covariances(view, view) + np.diag(recipe.penalty / side.profiles.variances))
            for view, side in enumerate(sides)
        )
    else:
        crosses, most = recipe.paired[None].astype(np.float64), n
        left, right = (
            np.diag(side.profiles.shrinkage(recipe.penalty).astype(float))[None] for side in sides
        )
        means = [np.zeros((1, 1, len(each[0]))) for each in (left, right)]
    count = min(MOST_VARIATES, *crosses.shape[1:], most)
    directions = _singular_vectors(left.swapaxes(1, 2) @ crosses @ right, count)
    weights = left @ directions[0], right @ directions[1]
    return [
        Maps(each.astype(np.float32), (mean @ each).astype(np.float32))
        for each, mean in zip(weights, means, strict=True)
    ]


def _without_each(sums: list[Singles]) -> Floats:
    each = np.array(sums, np.float64)
    return each.sum(axis=0) - each


def _whitening(covariances: Floats) -> Floats:
    """The inverses of their upper Cholesky factors."""
    from scipy.linalg.lapack import dtrtri

    return np.array([dtrtri(lower.T)[0] for lower in np.linalg.cholesky(covariances)])


def _singular_vectors(matrices: Floats, count: int) -> tuple[Floats, Floats]:
    """The leading ones of each matrix. This takes half the time of an SVD."""
    if matrices.shape[1] > matrices.shape[2]:
        return _singular_vectors(matrices.swapaxes(1, 2), count)[::-1]
    left = np.linalg.eigh(matrices @ matrices.swapaxes(1, 2))[1][..., ::-1][..., :count].copy()
    right = matrices.swapaxes(1, 2) @ left
    return left, right / (np.linalg.norm(right, axis=1, keepdims=True) + 1e-300)
