"""Tied values make modes that are no clusters: repeated rows, the steps of counts, and dropouts."""

from functools import cache

import numpy as np

from .._data.view import Floats
from ._ties import FEWEST_VALUES
from .clustering import Subjects

# Of neighbouring gaps, 40% differ fourfold between draws from a density, and few on a grid.
UNEVEN = 0.25
MOSTLY = 0.7  # of a group, for its ties to define it
BLURRED = 2.5  # the standard deviations within which two groups would show no valley


def on_a_grid(columns: Floats) -> bool:
    """Whether every column's values lie in steps, so that whole rows may be equal by chance."""
    for column in columns:
        gaps = np.diff(np.unique(column))
        if len(gaps) >= FEWEST_VALUES and np.mean(abs(np.diff(np.log2(gaps))) > 2) > UNEVEN:
            return False
    return True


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
