"""The chance that sorted uniform p-values cross a band, exactly."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .. import _kernels
from .._data.view import Floats
from .variant import Variant

Boundary = Callable[[Floats], Floats]


@dataclass(frozen=True)
class Band:
    """Where the p-values that a variant counts make its statistic reach some value.

    Rank i crosses if the odds of p_(i) are at most `small(i)` or, on two sides, if the odds of
    1 - p_(i) are at most `large(n + 1 - i)`. Both rise with their argument.
    """

    variant: Variant
    small: Boundary
    large: Boundary | None = None


def exact_crossing(band: Band) -> float:
    """Follow the count of p-values from one boundary point to the next."""
    variant = band.variant
    least = variant.min_pvalue / (1 - variant.min_pvalue)
    ranks = np.arange(variant.first, variant.last + 1, dtype=np.intp)
    small = band.small(ranks.astype(float))
    odds = np.append(least, small[small > least])
    ceilings = np.concatenate([[variant.last], ranks[small > least], [variant.last]]) - 1
    place, floors = np.arange(len(odds)), np.zeros(len(odds), dtype=np.intp)
    counted = place > 0
    if band.large is not None:
        with np.errstate(divide="ignore", over="ignore"):
            large = np.maximum(1 / band.large((variant.n + 1 - ranks).astype(float)), least)
        ranks, large = ranks[large < np.inf], large[large < np.inf]
        # A point of the other boundary is under the ceiling of the next point of this one.
        place = np.append(place, np.searchsorted(odds, large))
        counted = (place > 0) & (place < len(odds))
        odds, floors = np.append(odds, large), np.append(floors, ranks)
        order = np.argsort(odds, kind="stable")
        odds, floors, place, counted = odds[order], floors[order], place[order], counted[order]
    return _kernels.first_passage(variant.n, odds, floors, ceilings[place], counted)
