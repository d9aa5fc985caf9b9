"""Tied values make modes that are no clusters: repeated rows, the steps of counts, and dropouts."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._data.view import Floats
from .clustering import Subjects

FEWEST_TIED = 5  # fewer equal values than this make no valley
STEP_SHARE = 0.03  # steps are too fine to show unless two hold this share of the rows
FEWEST_VALUES = 20  # a column with fewer is coarse, however they are spaced
UNEVEN = (
    0.25  # of neighbouring gaps differ fourfold: 40% between draws from a density, few on a grid
)
POINT_MASS = 5  # times as common as any value near it
FOLLOWS = 0.3  # the share of a point mass's variance that other columns explain, if it is real
TELLING_COLUMNS, MOST_DROPOUTS = 4, 0.3
MOSTLY = 0.7  # of a group, for its ties to define it
BLURRED = 2.5  # the standard deviations within which two groups would show no valley


class Smoothing(NamedTuple):
    """What to add to the columns, which lie in rows."""

    steps: Floats
    dropouts: Floats


def runs(values: NDArray[np.generic]) -> tuple[Subjects, Subjects]:
    """The start of each run of equal values, and its length."""
    edges = np.concatenate([[0], np.flatnonzero(values[1:] != values[:-1]) + 1, [len(values)]])
    return edges[:-1], edges[1:] - edges[:-1]


def on_a_grid(columns: Floats) -> bool:
    """Whether every column's values lie in steps, so that whole rows may be equal by chance."""
    for column in columns:
        gaps = np.diff(np.unique(column))
        if len(gaps) >= FEWEST_VALUES and np.mean(abs(np.diff(np.log2(gaps))) > 2) > UNEVEN:
            return False
    return True


def smooth_ties(columns: Floats, width: int, rng: np.random.Generator) -> Smoothing | None:
    """Spread each step evenly towards its neighbours, and draw each dropout again.

    A dropout is a point mass that the other columns cannot predict. In a view whose `width` leaves
    hardly any to try, a large one is a cluster, as the males are for a sex check's inbreeding.
    """
    n, rising = columns.shape[1], np.sort(columns)
    tied = (rising[:, FEWEST_TIED - 1 :] == rising[:, : 1 - FEWEST_TIED]).any(axis=1)
    if not tied.any():
        return None
    steps, masses = np.zeros(columns.shape), np.zeros(columns.shape, bool)
    for j in np.flatnonzero(tied):
        starts, counts = runs(rising[j])
        values = rising[j, starts]
        if (mass := _point_mass(counts)) is not None:
            large = width < TELLING_COLUMNS and counts[mass] > MOST_DROPOUTS * n
            masses[j] = (columns[j] == values[mass]) & (not large)
        heaps = np.count_nonzero(counts >= max(STEP_SHARE * n, FEWEST_TIED))
        if heaps > 1 or 1 < len(values) < FEWEST_VALUES:
            steps[j] = _spread(columns[j], values, counts, rng)
    return Smoothing(steps, _redrawn(columns + steps, masses, rng))


def without_dropouts(groups: list[Subjects], columns: Floats) -> list[Subjects]:
    """Leave out each group that is a larger one with one column stuck at its end, as at zero."""
    ends = np.array([columns == end[:, None] for end in (columns.min(axis=1), columns.max(axis=1))])
    heaped = np.flatnonzero(ends.sum(axis=2).max(axis=0) > MOSTLY * min(map(len, groups)))
    if len(heaped) == 0 or len(groups) == 1:
        return groups
    ends = ends[:, heaped]
    stuck = [heaped[ends.take(group, 2).mean(axis=2).max(axis=0) > MOSTLY] for group in groups]

    @cache
    def moments(k: int) -> tuple[Floats, Floats]:
        part = columns.take(groups[k], axis=1)
        return part.mean(axis=1), part.var(axis=1)

    def copies(small: int, large: int) -> bool:
        (mean, variance), (its_mean, its_variance) = moments(small), moments(large)
        squares = (mean - its_mean) ** 2
        squares /= np.maximum((variance + its_variance) / 2, 1e-30 * squares) + 1e-300
        squares[stuck[small][squares[stuck[small]].argmax()]] = 0
        by_chance = len(squares) * (1 / len(groups[small]) + 1 / len(groups[large]))
        return bool(squares.sum() - by_chance < BLURRED**2)

    return [
        group
        for k, group in enumerate(groups)
        if len(stuck[k]) == 0
        or not any(copies(k, j) for j, other in enumerate(groups) if len(other) > len(group))
    ]


def _point_mass(counts: Subjects) -> int | None:
    """The value that is commonest beside its neighbours, if it stands out as no step does."""
    if len(counts) < FEWEST_VALUES:
        return None
    around = np.concatenate([[0, 0], counts, [0, 0]])
    near = np.maximum(np.maximum(around[:-4], around[1:-3]), np.maximum(around[3:-1], around[4:]))
    top = int((counts / near).argmax())
    return top if counts[top] >= POINT_MASS * near[top] else None


def _spread(column: Floats, values: Floats, counts: Subjects, rng: np.random.Generator) -> Floats:
    """A gap over twice as wide as those beside it is no step, and stays."""
    gaps = np.concatenate([[0], np.diff(values), [0]])
    reach = gaps / 2
    if len(values) > 2:
        reach[1:-1] = np.minimum(reach[1:-1], np.maximum(gaps[:-2], gaps[2:]))
    reach[0], reach[-1] = reach[1], reach[-2]
    within = np.arange(len(column)) + 0.5 - (counts.cumsum() - counts).repeat(counts)
    shuffled, shifts = rng.permutation(len(column)), np.empty(len(column))
    order = shuffled[column[shuffled].argsort(kind="stable")]
    widths = (reach[:-1] + reach[1:]) / counts
    shifts[order] = within * widths.repeat(counts) - reach[:-1].repeat(counts)
    return shifts


def _redrawn(columns: Floats, masses: NDArray[np.bool_], rng: np.random.Generator) -> Floats:
    """What turns each dropout into its prediction from its row, plus another row's residual."""
    which, shifts = np.flatnonzero(masses.any(axis=1)), np.zeros(columns.shape)
    if len(which) == 0:
        return shifts
    (width, n), count, lost = columns.shape, len(which), np.count_nonzero(masses, axis=1)
    both = np.concatenate([masses[which] - lost[which, None] / n, columns * (kept := ~masses)])
    centred = both[count:]
    means = centred.sum(axis=1) / (n - lost)
    centred -= means[:, None]
    centred *= kept
    products = both @ both.T
    of_marks = _to_residuals(products, n)[:count]
    left = ((of_marks @ products) * of_marks).sum(axis=1) / products.diagonal()[:count]
    dropouts = which[left / max(1 - (count + width) / n, 1e-9) > 1 - FOLLOWS]
    if len(dropouts) == 0:
        return shifts
    residuals = _to_residuals(products[count:, count:], n)[dropouts] @ centred
    for j, own in zip(dropouts, residuals, strict=True):
        rows, others = np.flatnonzero(masses[j]), own.compress(kept[j])
        drawn = others[rng.integers(len(others), size=len(rows))] - own[rows]
        shifts[j, rows] = means[j] + drawn - columns[j, rows]
    return shifts


def _to_residuals(products: Floats, n: int) -> Floats:
    """What turns centred columns into the residuals of each one's regression on the others, with a
    ridge worth one row.
    """
    squares = products.diagonal()
    scale = 1 / np.sqrt(np.where(squares > 0, squares / n, 1))
    inverse = np.linalg.inv(products * scale * scale[:, None] + np.eye(len(scale)))
    return inverse * scale / (scale * inverse.diagonal())[:, None]
