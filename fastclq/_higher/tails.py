"""The null tail of a statistic: from a table, or as the chance of crossing its boundaries."""

import math
from functools import lru_cache, partial
from typing import Any, Literal

import numpy as np

from .. import _kernels
from .._data.view import Floats
from .crossing import Band, exact_crossing, quick_crossings
from .curve import Curve
from .variant import Variant

Law = Literal["hc", "berk_jones"]

MOST_EXACT_RANKS = 10**6
FEW_RANKS = 2000  # the exact route takes about a millisecond
KEPT_CURVES = 512  # of variants, each a few kB: enough for sets of as many sizes


def null_tail(law: Law, statistic: float | Floats, variant: Variant, exact: bool = False) -> Any:
    """The p-value of a statistic, as a float, or of each in an array."""
    if exact and variant.last > MOST_EXACT_RANKS:
        raise ValueError(
            f"exact=True is limited to the first {MOST_EXACT_RANKS:,} ranks, and this statistic "
            f"reaches rank {variant.last:,}. Use exact=False, which is within 1%"
        )
    if variant.is_standard and not exact:
        table = variant.n, law == "hc", variant.two_sided
        if isinstance(statistic, np.ndarray):
            return _kernels.tabulated_tails(statistic.flatten(), *table).reshape(statistic.shape)
        return _kernels.tabulated_tail(statistic, *table)
    if exact:
        tails = [_crossing_tail(law, variant, True, t) for t in np.ravel(statistic).tolist()]
        return np.reshape(tails, statistic.shape) if isinstance(statistic, np.ndarray) else tails[0]
    curve = variant_curve(law, variant)
    return curve.at_each(statistic) if isinstance(statistic, np.ndarray) else curve.at(statistic)


@lru_cache(KEPT_CURVES)
def variant_curve(law: Law, variant: Variant) -> Curve:
    return Curve(partial(_crossing_tail, law, variant, False))


def band_of(law: Law, statistic: float, variant: Variant) -> Band:
    """The boundaries that p-values must cross to give at least this statistic."""
    n = variant.n
    if law == "berk_jones":
        return Band(variant, lambda ranks: _kernels.order_statistic_odds(ranks, n, -statistic))
    small, large = (partial(_kernels.hc_odds, statistic, n, variant.by_rank, s) for s in (0, 1))
    return Band(variant, small, large if variant.two_sided else None)


def _crossing_tail(law: Law, variant: Variant, exact: bool, statistic: float) -> float:
    if math.isinf(statistic):
        return float(statistic < 0)
    band = band_of(law, statistic, variant)
    never_negative = law == "berk_jones" or variant.two_sided
    if (never_negative and statistic <= 0) or band.small(np.array([variant.last + 0.0])) > 1e100:
        return _any_rank_counts(variant)
    if exact or variant.last <= FEW_RANKS:
        return min(exact_crossing(band), 1.0)
    sides = quick_crossings(band)
    either = min(sum(sides), 1.0)
    if not variant.two_sided or not 1e-3 * max(sides) < min(sides) <= max(sides) < 0.999:
        return either
    if either < 4e-3 * _any_rank_counts(variant):  # too rare for both sides to cross
        return either
    # The dependence between the sides hardly changes with n, so a small copy can tell it.
    small = band_of(law, statistic, _shrink(variant))
    excess = _hazard(exact_crossing(small)) / sum(map(_hazard, quick_crossings(small)))
    return min(-math.expm1(-excess * sum(map(_hazard, sides))), either)


def _any_rank_counts(variant: Variant) -> float:
    from scipy.special import betaincc

    return float(betaincc(variant.last, variant.n - variant.last + 1, variant.min_pvalue))


def _hazard(chance: float) -> float:
    return -math.log1p(-min(max(chance, 1e-300), 1 - 1e-12))


def _shrink(variant: Variant) -> Variant:
    """A variant with few ranks, and like numbers of them below, among and above those counted."""
    left_out = variant.min_pvalue * variant.n
    below = min(max(variant.first - 1, left_out), variant.last - 1)
    among, above = variant.last - below, variant.n - variant.last
    scale = min(1.0, 5000 / (among + min(below, above)))
    new_below, new_above = (min(max(k * scale, min(k, 10)), 10_000) for k in (below, above))
    new_among = max(among * scale, 1)
    last = math.ceil(new_below + new_among)
    n = last + round(new_above)

    def moved(count: float) -> float:
        old, new = [0, below, variant.last, variant.n], [0, last - new_among, last, n]
        return float(np.interp(count, old, new)) if count else 0.0

    first = 1 + round(moved(variant.first - 1))
    return variant._replace(n=n, first=first, last=last, min_pvalue=moved(left_out) / n)
