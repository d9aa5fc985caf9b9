"""The linear algebra of one view as users bring it: uncentred, in any units, with gaps."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data import blocks
from .._data.inputs import refuse_non_finite
from .._data.view import Floats, View
from .histogram import Histogram, histogram
from .spectrum import (
    Components,
    back_project,
    column_moments,
    outstanding_columns,
    principal_components,
    project,
    refuse_extreme_units,
    squared_lengths,
    take_columns,
)

GRAM_COLUMNS = 256  # up to here every component is found; beyond, LANCZOS_COMPONENTS of them
LANCZOS_COMPONENTS = 12
RIDGES = np.r_[0, np.logspace(-2, 3, 11)]  # in units of the typical component's variance


@dataclass(frozen=True)
class Regression:
    weights: Floats
    scores: Floats  # each subject's prediction from the other subjects alone
    covariances: Floats  # of the columns with the target


class Space:
    """A view with its missing cells filled, and its components under each scaling of columns."""

    def __init__(self, view: View, seed: int) -> None:
        self.raw = self.view = view
        self.seed = seed
        self._histograms: dict[int, Histogram] = {}
        small = view.p <= GRAM_COLUMNS
        self.moments = column_moments(view, covariance=small)
        self.present: NDArray[np.bool_] | None = None  # if cells are missing: rows with any left
        if not np.isfinite(self.moments.variance).all():
            self.view = view.filled(_present_means(view))
            self.moments = column_moments(self.view, covariance=small)
            self.present = self.over_missing(np.ones(view.p)) < view.p
            if not self.present.any():
                raise ValueError(f"{view.name} has no values: every cell is missing")
        refuse_extreme_units(view, self.moments)
        self.varying = np.sqrt(self.moments.variance) > 1e-13 * np.abs(self.moments.mean)

    @cached_property
    def scalings(self) -> list[Components]:
        """Components of the columns as given, standardised and, among very many, screened.

        None of the three is safe alone: a column in large units hides the others, while
        standardising, or a sea of noise, drowns the few columns that carry a split.
        """
        view, variance = self.view, self.moments.variance
        if not self.varying.any():
            return []
        scales = [self.varying.astype(np.float64)]
        if self.varying.sum() > 1:
            scales.append(self.varying / np.sqrt(np.where(self.varying, variance, 1)))
        found = principal_components(
            view, self.moments, scales, seed=self.seed, least=LANCZOS_COMPONENTS
        )
        if view.p > max(view.n / 10, 50):
            found += self._of_columns(outstanding_columns(variance * self.varying, view.n))
        return found

    def screen_by(self, target: Floats) -> None:
        """Where only the leading components are known, add those of the columns that plainly
        follow a centred target. So few pass, by so much, that no one subject decides which."""
        if self.moments.covariance is None:
            variance = np.where(self.varying, self.moments.variance, np.inf)
            strength = self._covariances(target) ** 2 / variance / target.var() * self.view.n
            best = np.argsort(-strength)[:32]
            self.scalings.extend(self._of_columns(best[strength[best] > 4 * np.log(self.view.p)]))

    def _of_columns(self, columns: NDArray[np.intp]) -> list[Components]:
        columns = columns[:GRAM_COLUMNS]
        if len(columns) == 0:
            return []
        few = take_columns(self.view, columns)
        [part] = principal_components(few, column_moments(few, covariance=True), [np.ones(few.p)])
        weights = np.zeros((len(part.weights), self.view.p))
        weights[:, columns] = part.weights
        return [replace(part, weights=weights)]

    def _covariances(self, target: Floats) -> Floats:
        return (back_project(self.view, target) - self.moments.mean * target.sum()) / self.view.n

    def over_missing(self, values: Floats) -> Floats:
        """For each subject, the sum of `values` over the columns in which it has no value."""
        return np.concatenate(self.raw.map(lambda block, _: blocks.missing(block) @ values))

    def column_histogram(self, column: int) -> Histogram:
        if column not in self._histograms:
            values = project(self.view, 1.0 * (np.arange(self.view.p) == column), self.moments.mean)
            self._histograms[column] = histogram(values, self.view.workers)
        return self._histograms[column]

    def looks_like_counts(self) -> bool:
        """Whether there are many columns of whole numbers that vary more than Poisson counts."""
        mean, variance = self.moments.mean, self.moments.variance
        first = np.nan_to_num(self.raw.first_row())
        whole = (first >= 0).all() and (first == first.round()).all()
        return bool(self.view.p >= 10 and whole and variance.sum() > mean.sum() > 0)

    def bimodality(self) -> Floats:
        """Each column's kurtosis less its squared skewness: 3 for a normal, 1 for two points."""
        mean, sd = self.moments.mean, np.sqrt(np.where(self.varying, self.moments.variance, 1))
        powers = self.view.total(lambda block, _: blocks.column_powers(block, mean, higher=True))
        third, fourth = powers / self.view.n / [sd**3, sd**4]
        return np.where(self.varying, fourth - third**2, np.inf)

    def regress(self, target: Floats) -> Regression:
        """Ridge regression of a centred target. Cross-validation picks the scaling and ridge."""
        n, mean = self.view.n, self.moments.mean
        covariances = self._covariances(target)
        total, fits = np.einsum("i,i", target, target) / n, []
        for components in self.scalings:
            variances = components.variances
            along = np.einsum("kp,p->k", components.weights, covariances)
            inverse = 1 / (variances + np.median(variances) * RIDGES[:, None])
            kept = variances * inverse
            residual = total - (along**2 * inverse * (2 - kept)).sum(axis=1)
            freedom = np.maximum(1 - (1 + 1.4 * kept.sum(axis=1)) / n, 1e-9)
            # A better fit than this gains nothing, and may stake all on one column's lucky run.
            error = np.maximum(residual, 0.01 * total) / freedom**2
            fits.append((error.min(), components, inverse[error.argmin()], along))
        _, components, inverse, along = min(fits, key=lambda fit: fit[0])
        weights = np.einsum("kp,k->p", components.weights, along * inverse)
        fitted = project(self.view, weights, mean)
        # Take out each subject's pull on its own score, unless that is under 1% of their spread.
        pull = (components.variances * inverse).sum() / n * max(target.max(), -target.min())
        if pull > 0.01 * np.sqrt((components.variances * (along * inverse) ** 2).sum()):
            whitening = components.weights * np.sqrt(inverse / n)[:, None]
            leverage = squared_lengths(self.view, whitening, mean)
            fitted = (fitted - leverage * target) / np.maximum(1 - leverage, 1e-3)
        return Regression(weights, fitted, covariances)


def _present_means(view: View) -> Floats:
    def sums(block: Any, _: slice) -> Floats:
        values = blocks.each_cell(block, lambda cells, _: np.where(np.isnan(cells), 0, cells))
        total = blocks.back_project(values, np.ones(block.shape[0]))
        return np.stack([total, block.shape[0] - blocks.missing(block).sum(axis=0)])

    with np.errstate(invalid="ignore"):
        total, present = view.total(sums)
    if not np.isfinite(total).all():
        refuse_non_finite(view, allow_missing=True)
    return total / np.maximum(present, 1)
