"""The chance that sorted uniform p-values cross a boundary: exactly, or quickly at any n."""

from bisect import bisect_left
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


def quick_crossings(band: Band, spacing: float = 0.06) -> list[float]:
    """The chance of crossing each side, whatever the other does, from a few hundred ranks."""
    variant, large = band.variant, band.large
    chances = [_one_side(band.small, variant, spacing)]
    if large is not None:
        # Seen from the other end, min_pvalue caps the boundary. Once a rank has reached the cap,
        # later ranks can only cross if it has.
        n, least = variant.n, variant.min_pvalue
        cap = (1 - least) / least if least else np.inf
        first, last = n + 1 - variant.last, n + 1 - variant.first
        last = min(last, _first_above(large, cap, first, last))
        mirrored = variant._replace(first=first, last=last, min_pvalue=0.0)
        chances.append(_one_side(lambda ranks: np.minimum(large(ranks), cap), mirrored, spacing))
    return chances


def _one_side(boundary: Boundary, variant: Variant, spacing: float) -> float:
    n, last, least = variant.n, variant.last, variant.min_pvalue
    first = _first_above(boundary, least / (1 - least), variant.first, last)
    if first > last:
        return 0.0
    ranks = first + _spread(last - first, spacing)
    odds = boundary(ranks)
    # Neighbouring ranks are too close for a difference when n is huge.
    stride = np.ceil(1e-4 * np.minimum(ranks, n - ranks)[:-1])
    further = boundary(ranks[:-1] + stride)
    slopes = (further - odds[:-1]) / (1 + further) / stride
    return _kernels.last_exit(n, ranks, odds, slopes, least)


def _spread(span: int, spacing: float) -> Floats:
    """Whole numbers from 0 to `span`: all near either end, then in gaps that grow by `spacing`."""
    dense = np.arange(min(span + 1, 2 / spacing))
    reach = np.log1p(span)
    sparse = (span + 2) / (1 + np.exp(np.linspace(-reach, reach, int(2 * reach / spacing)))) - 1
    return np.unique(np.concatenate([dense, np.rint(sparse), span - dense]))


def _first_above(boundary: Boundary, odds: float, first: int, last: int) -> int:
    """The first rank whose boundary is above `odds`, or last + 1."""

    def is_above(rank: int) -> bool:
        return boundary(np.array([float(rank)]))[0] > odds

    if is_above(first):
        return first
    return first + bisect_left(range(first, last + 1), True, key=is_above)
