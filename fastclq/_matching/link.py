"""How one view predicts the other, and the score of a pair of samples under that link.

Subject i is in fold i % folds, and no label is scored by a fit that saw it.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._data.view import Floats, row_blocks
from .canonical import Maps, Recipe, canonical_maps
from .profiles import Rows, Side, Singles

HIGHEST_CORRELATION = 0.999  # or a few ties among the values would pass for certainty
FREEDOM = 8  # of the multivariate t; from 3 to 300, real data score alike
NEIGHBOURS = 8  # each subject is tried in so many swaps, to learn what strangers score


@dataclass(frozen=True)
class Link:
    sides: tuple[Side, Side]
    maps: list[Maps]
    variates: list[Singles]  # each subject's, by the fit that left it out
    correlations: Singles

    @property
    def folds(self) -> int:
        return len(self.maps[0].weights)

    @cached_property
    def precisions(self) -> Singles:
        """Of each variate, given its twin in the other view."""
        return np.reciprocal(1 - self.correlations**2, dtype=np.float32)

    def project(self, view: int, rows: Rows, judges: Rows) -> Singles:
        """These subjects' variates, each by the fit that left its judge out."""
        variates, folds = self.variates[view][rows], judges % self.folds
        for fold, (weights, center) in enumerate(zip(*self.maps[view], strict=True)):
            chosen = np.flatnonzero((folds == fold) & (rows % self.folds != fold))
            variates[chosen] = self.sides[view].scores[rows[chosen]] @ weights - center
        return variates

    def score(self, in_x: Rows, in_y: Rows, judges: Rows) -> Floats:
        """The log likelihood ratio of one subject against two, for these pairs of samples."""
        scores = np.empty(len(in_x))
        for part in row_blocks(len(in_x), len(self.correlations)) if len(in_x) else ():
            a, b = (
                self.project(v, rows[part], judges[part]) for v, rows in enumerate((in_x, in_y))
            )
            scores[part] = self._log_ratio(self._lengths(a), self._lengths(b), self._overlap(a, b))
        return scores

    def trials(self) -> tuple[Floats, Rows, Floats]:
        """Each label's score; some others in its fold; the scores of the two pairs, if swapped."""
        n, folds = self.sides[0].n, self.folds
        steps = min(NEIGHBOURS, n // folds // 2)
        own, others = np.empty(n), np.empty((steps, n), np.intp)
        crossed = np.empty((2, steps, n))
        for fold in range(folds):
            rows = slice(fold, n, folds)
            a, b = (np.ascontiguousarray(each[rows]) for each in self.variates)
            of_a, of_b = self._lengths(a), self._lengths(b)
            own[rows] = self._log_ratio(of_a, of_b, self._overlap(a, b))
            for step in range(steps):
                j = np.roll(np.arange(len(a)), step + 1)
                others[step, rows] = fold + j * folds
                crossed[0, step, rows] = self._log_ratio(of_a, of_b[j], self._overlap(a, b[j]))
                crossed[1, step, rows] = self._log_ratio(of_a[j], of_b, self._overlap(a[j], b))
        return own, others, crossed

    def _lengths(self, variates: Singles) -> Floats:
        """Each row's squared length, and what it adds to that as a predictor."""
        squares = np.square(variates, dtype=np.float64)
        return np.stack([squares.sum(axis=1), squares @ (self.precisions - 1)], axis=1)

    def _overlap(self, a: Singles, b: Singles) -> Singles:
        return (a * b) @ (self.correlations * self.precisions)

    def _log_ratio(self, of_a: Floats, of_b: Floats, overlap: Singles) -> Floats:
        """Of t densities, one sample given the other against alone: the mean of both ways."""
        extra = of_a[:, 1] + of_b[:, 1] - 2 * overlap
        misfit = sum(np.log1p(extra / (FREEDOM + each[:, 0])) for each in (of_a, of_b))
        return np.log(self.precisions).sum() / 2 - (FREEDOM + len(self.precisions)) / 4 * misfit


def fit_link(sides: tuple[Side, Side], recipe: Recipe, trust: Floats, folds: int) -> Link:
    """The correlations are those of held-out variates, made to fall from the first to the last."""
    from scipy.optimize import isotonic_regression

    weights = trust.astype(np.float32)
    maps, variates = canonical_maps(sides, recipe, weights, folds), []
    for side, each in zip(sides, maps, strict=True):
        folds, _, count = each.weights.shape
        held_out = np.empty((len(side.scores), count), np.float32)
        for fold in range(folds):
            held_out[fold::folds] = (
                side.scores[fold::folds] @ each.weights[fold] - each.centers[fold]
            )
        spread = np.sqrt(_mean_products(held_out, held_out, weights)) + np.float32(1e-12)
        for part in held_out, *each:
            part /= spread
        variates.append(held_out)
    falling = isotonic_regression(
        _mean_products(variates[0], variates[1], weights), increasing=False
    ).x
    return Link(sides, maps, variates, falling.clip(0, HIGHEST_CORRELATION).astype(np.float32))


def _mean_products(a: Singles, b: Singles, weights: Singles) -> Singles:
    return weights @ (a[: len(weights)] * b[: len(weights)]) / weights.sum()
