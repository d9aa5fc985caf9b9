"""Cells that say only that a measurement failed, which are better read as missing.

They hold zero, or a value that was filled in for them and so heaps up. Where such a value is true,
the rest of its row looks as it does beside the values near it. The rows of dropouts look like
anybody's.
"""

import math
from functools import partial

import numpy as np
from numpy.typing import NDArray

from .._data.dask import is_dask
from .._data.tally import WIDE
from .._data.view import Floats, View
from ._ties import lone_masses

GLANCE, SAMPLE = 1000, 4000  # rows: to see whether there are zeros or heaps, and to judge them
FEWEST_ZEROS, MOST_ZEROS = 3, 0.5  # in a column: a number, and a share
MOST_FILLED = 0.25  # of a column
ROUGHLY, EXACTLY = 0.2, 0.04  # at a centre: the mean of the gaps from it, over their size
FEWEST_COLUMNS = 2  # one column's zeros may be all that shows a cluster
LOW = 1 / 3  # the share of a column's other values that count as small
LIKELY, PLAINLY = 2.5, 4.5  # standard errors
MOSTLY = 0.5  # of the way from the rows of small values to the average row
FORETOLD = 1.0  # zeros whose rows lie this many standard deviations from the rest mark a group

Mask = NDArray[np.bool_]


def with_dropouts_missing(view: View) -> tuple[View, str]:
    """The view with NaN for its dropouts, and a sentence that says so, if it has any.

    In a wide view they average out.
    """
    if not FEWEST_COLUMNS <= view.p < WIDE:
        return view, ""
    first = view.few_rows(slice(GLANCE)) if is_dask(view.matrix) else _spaced(view, GLANCE)
    has_zeros = np.count_nonzero(first == 0) >= FEWEST_COLUMNS * FEWEST_ZEROS
    if not has_zeros and np.isnan(lone_masses(first.T)).all():
        return view, ""
    cells = first if view.n <= GLANCE else _spaced(view, SAMPLE)
    heaps = lone_masses(cells.T)
    heaped = np.isfinite(heaps)
    fills = np.where(_dropping_out(cells, heaps == 0), 0, np.nan)
    if heaps[heaped].any():
        shifted = _with_gaps(fills, cells) - np.where(heaped, heaps, 0)
        fills = np.where(_dropping_out(shifted, heaped) & heaped & (fills != 0), heaps, fills)
    found = fills[~np.isnan(fills)]
    if len(found) == 0:
        return view, ""
    what = "a value that is repeated was" if found.any() else "zeros were"
    return view.recoded(partial(_with_gaps, fills)), (
        f"In {len(found)} column{'s' * (len(found) > 1)} of {view.name}, {what} read as missing: "
        "the rest of those rows shows that the cells failed or were filled in."
    )


def _spaced(view: View, most: int) -> Floats:
    return view.few_rows(slice(0, None, -(-view.n // most)))


def _with_gaps(fills: Floats, cells: Floats) -> Floats:
    return np.where(cells == fills, np.nan, cells)


def _dropping_out(cells: Floats, heaped: Mask) -> Mask:
    """The columns whose zeros are dropouts. Among values of both signs, those must be `heaped`."""
    zero, above, below = cells == 0, cells > 0, cells < 0
    other = above | below
    present, shown = zero | other, other.sum(axis=1)[:, None] > other
    zero &= shown  # where the rest of the row is zeros too, as in a failed sample, it shows nothing
    zeros = np.count_nonzero(zero, axis=0)
    able = (zeros >= FEWEST_ZEROS) & (zeros <= MOST_ZEROS * present.sum(axis=0))
    inside = able & heaped & above.any(axis=0) & below.any(axis=0)
    able &= above.any(axis=0) != below.any(axis=0)
    few = np.count_nonzero(able) < FEWEST_COLUMNS
    if (few and not inside.any()) or not np.isfinite(cells[other]).all():
        return np.zeros_like(able)
    sizes = np.where(other, np.sqrt(abs(cells)), 0)  # so that a long tail has no great say
    clues = _standardised(np.copysign(sizes, cells), present)
    rising = np.sort(np.where(other, sizes, np.inf), axis=0)
    ranks = (LOW * other.sum(axis=0)).astype(np.intp)
    rest = other & shown
    low = rest & (sizes <= rising[ranks, np.arange(len(able))])

    foretold = _predicted(_standardised(zero * 1.0, zero | rest), clues)
    unforeseen = (_contrast(zero, rest) * foretold).sum(axis=0) < FORETOLD
    able, inside = able & unforeseen, inside & unforeseen
    if inside.any():
        inside &= _may_be_fills(cells, other, zero, rest, clues)
    values = _standardised(sizes, other)
    able &= values.any(axis=0)
    predicted = _predicted(values, clues)

    def plainly(first: Mask, second: Mask, columns: Mask, errors: float) -> bool:
        """Whether the first cells' rows foretell greater sizes than the second's."""
        by_row = (_contrast(first, second) * predicted) @ columns
        all_told = (_contrast(rest, low) * predicted).sum(axis=0) @ columns
        return bool(by_row.sum() > max(errors * math.sqrt(by_row @ by_row), MOSTLY * all_told))

    # Zeros at the end of the scale are true until shown not to be, and a heap inside it is not.
    inside &= not plainly(rest, zero, inside, LIKELY)
    able &= plainly(zero, low, able, PLAINLY)
    able &= (_contrast(zero, low) * predicted).sum(axis=0) > 0
    return inside | able & (np.count_nonzero(able) >= FEWEST_COLUMNS)


def _may_be_fills(cells: Floats, other: Mask, zero: Mask, rest: Mask, clues: Floats) -> Mask:
    """Whether zero is the mean or the median of a column's `other` cells: all but exactly, or
    roughly if the other columns can stand in for it. Its zeros must go with no other column's, as
    a middle cluster's would.
    """
    values, counts = np.where(other, cells, 0), np.maximum(other.sum(axis=0), 1)
    spreads = np.sqrt(np.square(values).sum(axis=0) / counts)
    off_mean = abs(values.sum(axis=0)) / counts / np.where(spreads > 0, spreads, 1)
    off_centre = np.minimum(off_mean, abs(np.sign(values).sum(axis=0)) / counts)
    marks, signed = _standardised(zero.astype(np.float64), zero | rest), _standardised(values, rest)
    replaceable = (signed * _predicted(signed, clues)).sum(axis=0) > PLAINLY * np.sqrt(counts)
    return np.asarray(
        (off_centre < np.where(replaceable, ROUGHLY, EXACTLY))
        & (zero.sum(axis=0) < MOST_FILLED * (zero | rest).sum(axis=0))
        & ((_contrast(zero, rest) * _predicted(marks, marks)).sum(axis=0) < FORETOLD)
    )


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
