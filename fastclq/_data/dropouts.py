"""Zeros that say only that a measurement failed, which are better read as missing.

A true zero is its column's lowest value, so the rest of its row should look at least as low as do
the rows with small values above zero. The rows of dropouts look like anybody's.
"""

import math
from functools import partial

import numpy as np
from numpy.typing import NDArray

from .blocks import Floats
from .tally import WIDE
from .view import View

GLANCE, SAMPLE = 200, 4000  # rows: to see whether there are zeros, and to judge them
FEWEST_ZEROS, MOST_ZEROS = 3, 0.5  # in a column: a number, and a share
FEWEST_COLUMNS = 2  # one column's zeros may be all that shows a cluster
LOW = 1 / 3  # the share of a column's other values that count as small
PLAINLY = 4.5  # standard errors
MOSTLY = 0.5  # of the way from the rows of small values to the average row
FORETOLD = 1.0  # zeros whose rows lie this many standard deviations from the rest mark a group

Mask = NDArray[np.bool_]


def with_dropouts_missing(view: View) -> tuple[View, str]:
    """The view with NaN for its dropouts, and a sentence that says so, if it has any.

    In a wide view they average out.
    """
    if not FEWEST_COLUMNS <= view.p < WIDE:
        return view, ""
    if np.count_nonzero(view.few_rows(slice(GLANCE)) == 0) < FEWEST_COLUMNS * FEWEST_ZEROS:
        return view, ""
    columns = _dropping_out(view.few_rows(slice(0, None, -(-view.n // SAMPLE))))
    if not columns.any():
        return view, ""
    return view.recoded(partial(_with_gaps, columns)), (
        f"In {np.count_nonzero(columns)} columns of {view.name}, zeros were read as missing: the "
        "rest of their rows shows that they are dropouts, and not low values."
    )


def _with_gaps(columns: Mask, cells: Floats) -> Floats:
    return np.where(columns & (cells == 0), np.nan, cells)


def _dropping_out(cells: Floats) -> Mask:
    zero, above, below = cells == 0, cells > 0, cells < 0
    other = above | below
    present, shown = zero | other, other.sum(axis=1)[:, None] > other
    zero &= shown  # where the rest of the row is zeros too, as in a failed sample, it shows nothing
    zeros = np.count_nonzero(zero, axis=0)
    able = (zeros >= FEWEST_ZEROS) & (zeros <= MOST_ZEROS * present.sum(axis=0))
    able &= above.any(axis=0) != below.any(axis=0)
    if np.count_nonzero(able) < FEWEST_COLUMNS or not np.isfinite(cells[other]).all():
        return np.zeros_like(able)
    sizes = np.where(other, np.sqrt(abs(cells)), 0)  # so that a long tail has no great say
    clues = _standardised(np.copysign(sizes, cells), present)
    rising = np.sort(np.where(other, sizes, np.inf), axis=0)
    ranks = (LOW * other.sum(axis=0)).astype(np.intp)
    rest = other & shown
    low = rest & (sizes <= rising[ranks, np.arange(len(able))])

    foretold = _predicted(_standardised(zero * 1.0, zero | rest), clues)
    able &= (_contrast(zero, rest) * foretold).sum(axis=0) < FORETOLD
    values = _standardised(sizes, other)
    able &= values.any(axis=0)
    predicted = _predicted(values, clues)
    terms, all_told = ((_contrast(each, low) * predicted)[:, able] for each in (zero, rest))
    by_row = terms.sum(axis=1)
    if not by_row.sum() > max(PLAINLY * math.sqrt(by_row @ by_row), MOSTLY * all_told.sum()):
        return np.zeros_like(able)
    able[able] = terms.sum(axis=0) > 0
    return able & (np.count_nonzero(able) >= FEWEST_COLUMNS)


def _standardised(values: Floats, among: Mask) -> Floats:
    """Each column by its cells `among` these, and zero elsewhere and for a constant column."""
    counts = np.maximum(among.sum(axis=0), 1)
    centred = (values - (values * among).sum(axis=0) / counts) * among
    spreads = np.sqrt(np.square(centred).sum(axis=0) / counts)
    return centred / np.where(spreads > 1e-9 * abs(values).max(axis=0), spreads, np.inf)


def _predicted(targets: Floats, clues: Floats) -> Floats:
    """Each column of `targets` from the other columns of `clues`, weighted by their products with
    it in all the other rows. Standardised.
    """
    products, squares = clues.T @ targets, np.square(clues)
    np.fill_diagonal(products, 0)
    found = clues @ products - targets * (squares.sum(axis=1)[:, None] - squares)
    return _standardised(found, np.full(found.shape, True))


def _contrast(first: Mask, second: Mask) -> Floats:
    """Weights that give, in each column, the mean of the first cells less that of the second."""
    return first / np.maximum(first.sum(axis=0), 1) - second / np.maximum(second.sum(axis=0), 1)
