"""Tell raw counts from other whole numbers: items, genotypes, ratings, pixels and measurements."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from . import blocks
from .blocks import Floats
from .view import View

FEWEST_COLUMNS = 8  # the total of fewer says more of the columns than of the subject's depth
WIDE = 100  # from this many columns on, a view may be sequencing whose reads were shared out
TOP_OF_SCALE = 10  # genotypes, items and ratings go no higher
OPEN_COLUMNS = 10  # so many columns, or half of them, must vary as counts do
LEAST_VARIATION = 1 / 3  # of such a column, as sd / mean. Lengths and weights vary less
LEAST_REACH = 3  # the largest count is this many times the mean of those above zero
# A largest value in more cells than both of these is a ceiling, as 255 is for pixels.
CEILING_CELLS, CEILING_SHARE = 20, 1e-4
# Expected counts are whole wherever reads map to one gene: in this share of the cells above zero,
# and in every row, give or take FEW_CELLS, in at least the second.
WHOLE_SHARE, WHOLE_SHARE_IN_ROW, FEW_CELLS = 0.25, 0.05, 20


@dataclass(frozen=True)
class Tally:
    """What a pass over some rows finds. Missing cells count for nothing, and tallies add."""

    is_nonnegative: bool  # and finite
    rows_may_be_counts: bool
    largest: float
    at_largest: int  # cells
    positive: int
    fractions: int
    columns: Floats  # each one's cells, their sum, their sum of squares, and those off the scale

    def __add__(self, other: "Tally") -> "Tally":
        largest = max(self.largest, other.largest)
        return Tally(
            self.is_nonnegative and other.is_nonnegative,
            self.rows_may_be_counts and other.rows_may_be_counts,
            largest,
            sum(part.at_largest for part in (self, other) if part.largest == largest),
            self.positive + other.positive,
            self.fractions + other.fractions,
            self.columns + other.columns,
        )

    @property
    def means(self) -> Floats:
        return self.columns[1] / np.maximum(self.columns[0], 1)


def may_be_counts(view: View) -> bool:
    """A refusal of most views by one row. `are_counts` refuses them wherever that row stands."""
    if view.p < FEWEST_COLUMNS:
        return False
    first = view.first_row()[None]
    first[~np.isfinite(first)] = 0
    return bool(first.min() >= 0 and _rows_may_be_counts(first))


def leaves_scale(view: View) -> bool:
    """A second refusal, at a small part of the cost of a tally."""
    return any(view.map(lambda block, _: (blocks.stored(block) > TOP_OF_SCALE).any()))


def are_counts(found: Tally) -> bool:
    if not (found.is_nonnegative and found.rows_may_be_counts):
        return False
    cells, sums, squares, off_scale = found.columns
    means, p = found.means, len(cells)
    variances = squares / np.maximum(cells, 1) - means**2
    # Counts vary at least as Poisson's do, with the variance of their mean, and depth adds to it.
    varying = variances > np.maximum(means, (LEAST_VARIATION * means) ** 2)
    return bool(
        found.fractions <= (1 - WHOLE_SHARE) * found.positive
        and np.count_nonzero(varying & (off_scale > 0)) >= min(OPEN_COLUMNS, p / 2)
        and np.count_nonzero(variances < means / 2) <= p / 4
        and found.largest * found.positive >= LEAST_REACH * sums.sum()
        and found.at_largest <= max(CEILING_CELLS, CEILING_SHARE * found.positive)
    )


def tally(view: View) -> Tally:
    """Of a view that stores no cell twice."""
    return view.total(_tally_block)


def _tally_block(block: Any, _: slice) -> Tally:
    height, width = block.shape
    cells = np.full(width, float(height))
    if np.isnan(blocks.stored(block).max(initial=0)):
        cells -= blocks.gap_sums(block, np.ones(height))[1]
        block = blocks.filled(block, np.zeros(width))
    values = blocks.stored(block)
    largest = float(values.max(initial=0))
    fractions = np.count_nonzero(values != np.rint(values))
    off_scale = blocks.count_cells(block, values > TOP_OF_SCALE, axis=0)
    return Tally(
        bool(values.min(initial=0) >= 0 and largest < np.inf),
        fractions == 0 or _rows_may_be_counts(block),
        largest,
        int(np.count_nonzero(values == largest)),
        int(np.count_nonzero(values > 0)),
        int(fractions),
        np.vstack([cells, blocks.column_powers(block, np.zeros(width)), off_scale]),
    )


def _rows_may_be_counts(block: Any) -> bool:
    values = blocks.stored(block)
    fractions = blocks.count_cells(block, values != np.rint(values), axis=1)
    if block.shape[1] < WIDE:
        return not fractions.any()
    positive = blocks.count_cells(block, values > 0, axis=1)
    return bool((positive - fractions >= WHOLE_SHARE_IN_ROW * (positive - FEW_CELLS)).all())
