"""The null tail of a statistic: from a table, or as the chance of crossing its boundaries."""

from functools import partial
from typing import Any, Literal

import numpy as np

from .. import _kernels
from .._data.view import Floats
from .crossing import Band, exact_crossing
from .curve import tails_at
from .variant import Variant

Law = Literal["hc", "berk_jones"]

MOST_EXACT_RANKS = 10**6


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
    if not isinstance(statistic, np.ndarray):
        return (_exact_tail if exact else _quick_tail)(law, variant, statistic)
    if exact:
        tails = [_exact_tail(law, variant, value) for value in statistic.ravel().tolist()]
        return np.reshape(tails, statistic.shape)
    return tails_at(partial(_quick_tail, law, variant), statistic)


def band_of(law: Law, statistic: float, variant: Variant) -> Band:
    """The boundaries that p-values must cross to give at least this statistic."""
    odds = partial(_kernels.boundary_odds, statistic, variant, law == "berk_jones")
    return Band(variant, partial(odds, False), partial(odds, True) if variant.two_sided else None)


def _quick_tail(law: Law, variant: Variant, statistic: float) -> float:
    return _kernels.quick_tail(statistic, variant, law == "berk_jones")


def _exact_tail(law: Law, variant: Variant, statistic: float) -> float:
    plain = _kernels.plain_tail(statistic, variant, law == "berk_jones")
    return plain if plain >= 0 else min(exact_crossing(band_of(law, statistic, variant)), 1.0)
