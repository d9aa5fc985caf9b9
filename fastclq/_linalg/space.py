"""The linear algebra of one view as users bring it: uncentred, in any units, with gaps."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from .._data import blocks
from .._data.inputs import refuse_non_finite
from .._data.view import Floats, View
from .spectrum import (
    ONE_PASS_COLUMNS,
    Components,
    column_moments,
    components_among,
    leading_components,
    outstanding_columns,
    project,
    refuse_extreme_units,
)

ALIKE = 1.5  # variances within this ratio gain nothing from being standardised


class Space:
    """A view with its missing cells filled, and its components under each scaling of columns."""

    def __init__(self, view: View, seed: int) -> None:
        self.raw = self.view = view
        self.seed = seed
        self.moments = column_moments(view, covariance=False)
        self.present: NDArray[np.bool_] | None = None  # if cells are missing: rows with any left
        if not np.isfinite(self.moments.variance).all():
            self.view = view.filled(_present_means(view))
            self.moments = column_moments(self.view, covariance=False)
            self.present = self.over_missing(np.ones(view.p)) < view.p
            if not self.present.any():
                raise ValueError(f"{view.name} has no values: every cell is missing")
        refuse_extreme_units(view, self.moments)
        self.varying = np.sqrt(self.moments.variance) > 1e-13 * np.abs(self.moments.mean)
        self.varying_count = int(np.count_nonzero(self.varying))

    @cached_property
    def scalings(self) -> list[Components]:
        """Components of the columns as given, standardised and, among very many, screened.

        None of the three is safe alone: a column in large units hides the others, while
        standardising, or a sea of noise, drowns the few columns that carry a split.
        """
        view, variance = self.view, self.moments.variance
        found = self._plain_and_standardised()
        if view.p > max(view.n / 10, 50):
            found += self._of_columns(outstanding_columns(variance * self.varying, view.n))
        return found

    @property
    def standardising(self) -> Floats:
        """The factor that gives each column a variance of one; zero for a constant column."""
        return self.varying / np.sqrt(np.where(self.varying, self.moments.variance, 1))

    def project(self, weights: Floats) -> Floats:
        return project(self.view, weights, self.moments.mean)

    def over_missing(self, values: Floats) -> Floats:
        """For each subject, the sum of `values` over the columns in which it has no value."""
        parts = self.raw.map(lambda block, _: blocks.over_gaps(block, values))
        return np.concatenate(parts)

    def bimodality(self) -> Floats:
        """Each column's kurtosis less its squared skewness: 3 for a normal, 1 for two points."""
        mean, sd = self.moments.mean, np.sqrt(np.where(self.varying, self.moments.variance, 1))
        powers = self.view.total(lambda block, _: blocks.column_powers(block, mean, higher=True))
        third, fourth = powers / self.view.n / [sd**3, sd**4]
        return np.where(self.varying, fourth - third**2, np.inf)

    def _plain_and_standardised(self) -> list[Components]:
        scales, variances = [self.varying.astype(float)], self.moments.variance[self.varying]
        if variances.max() > ALIKE * variances.min():
            scales.append(self.standardising)
        return leading_components(self.view, self.moments, scales, self.seed)

    def _of_columns(self, columns: NDArray[np.intp]) -> list[Components]:
        if len(columns) == 0:
            return []
        return components_among(self.view, columns[:ONE_PASS_COLUMNS], [np.ones(self.view.p)])


def _present_means(view: View) -> Floats:
    with np.errstate(invalid="ignore"):
        total, missing = view.total(
            lambda block, _: blocks.gap_sums(block, np.ones(block.shape[0]))
        )
    if not np.isfinite(total).all():
        refuse_non_finite(view, allow_missing=True)
    return total / np.maximum(view.n - missing, 1)
