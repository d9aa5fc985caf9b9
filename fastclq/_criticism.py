"""Higher criticism and Berk-Jones on anyone's p-values."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _kernels
from ._base.threads import count_workers
from ._data.matrices import array_values
from ._higher.supremum import search_set, search_sets
from ._higher.tails import Law, null_tail
from ._higher.variant import Variant, as_variant


@dataclass(frozen=True)
class CombinedResult:
    """A test that independent p-values are all uniform: floats, or arrays with one entry a set.

    `threshold` is the smallest of the p-values at which the statistic is attained.
    """

    statistic: Any
    pvalue: Any
    threshold: Any


def higher_criticism(
    pvalues: ArrayLike,
    *,
    alternative: str = "greater",
    axis: int = -1,
    ranks: tuple[int, int] | None = None,
    gamma: float | None = None,
    min_pvalue: float = 0.0,
    denominator: str = "pvalue",
    workers: int | None = None,
) -> CombinedResult:
    """Test whether a few of many independent p-values are too small.

    The statistic is the largest sqrt(n) (i/n - p_(i)) / sqrt(p_(i) (1 - p_(i))) over the sorted
    p-values. Its p-value is that of `hc_pvalue`, for the variant asked for.

    Parameters
    ----------
    pvalues : array
        Values from 0 to 1, in any order, with each set along `axis`.
    alternative : {"greater", "two-sided"}
        Whether p-values that are too large count as well.
    ranks : (first, last), optional
        Count only these ranks, numbered from 1, both included.
    gamma : float, optional
        Count only this fraction of the ranks, the smallest.
    min_pvalue : float
        Leave out p-values below this; 1/n gives HC+. If none is left, the statistic is -inf and
        the threshold NaN.
    denominator : {"pvalue", "rank"}
        Standardise by p_(i) (Donoho and Jin 2004) or by i/n (2008).
    workers : int, optional
        Threads, by default the cores available. They never change the result.

    Examples
    --------
    >>> result = higher_criticism([0.62, 0.001, 0.35, 0.002, 0.9])
    >>> round(result.statistic, 2), round(result.pvalue, 4), result.threshold
    (19.92, 0.0025, 0.002)
    """
    values, axis = _as_sets(pvalues, axis)
    variant = as_variant(
        values.shape[axis],
        alternative=alternative,
        ranks=ranks,
        gamma=gamma,
        min_pvalue=min_pvalue,
        denominator=denominator,
    )
    return _combine("hc", values, axis, variant, count_workers(workers))


def berk_jones(
    pvalues: ArrayLike,
    *,
    axis: int = -1,
    ranks: tuple[int, int] | None = None,
    gamma: float | None = None,
    min_pvalue: float = 0.0,
    workers: int | None = None,
) -> CombinedResult:
    """Test whether any of the sorted independent p-values is too small for its rank.

    The statistic is the largest -log BetaCDF(p_(i); i, n - i + 1), so that large is strong, and its
    p-value is that of `berk_jones_pvalue`. The arguments are those of `higher_criticism`.

    Examples
    --------
    >>> result = berk_jones([0.62, 0.001, 0.35, 0.002, 0.9])
    >>> round(result.statistic, 2), round(result.pvalue, 4), result.threshold
    (10.13, 0.0002, 0.002)
    """
    values, axis = _as_sets(pvalues, axis)
    variant = as_variant(values.shape[axis], ranks=ranks, gamma=gamma, min_pvalue=min_pvalue)
    return _combine("berk_jones", values, axis, variant, count_workers(workers))


def _as_sets(pvalues: ArrayLike, axis: int) -> tuple[NDArray[Any], int]:
    values = array_values(pvalues, "pvalues")
    if values.ndim == 0:
        values = values[None]
    if values.size == 0:
        raise ValueError(f"pvalues is empty: its shape is {values.shape}")
    if not -values.ndim <= axis < values.ndim:
        raise ValueError(f"axis is {axis}, but pvalues has {values.ndim} dimension(s)")
    return values, axis


def _combine(
    law: Law, values: NDArray[Any], axis: int, variant: Variant, workers: int
) -> CombinedResult:
    plan = _kernels.Plan.for_pvalues(variant, law == "berk_jones")
    try:
        if values.ndim == 1:
            statistic, threshold = search_set(plan, values, workers)
            threshold = math.nan if threshold == math.inf else threshold
        else:
            statistic, threshold = search_sets(plan, np.moveaxis(values, axis, -1), workers)
            threshold[threshold == math.inf] = math.nan
    except FloatingPointError:
        place = np.unravel_index(np.argmin((values >= 0) & (values <= 1)), values.shape)
        raise ValueError(
            f"pvalues must lie from 0 to 1, but the one at {[int(i) for i in place]} is "
            f"{values[place]}. Correct it, or leave it out"
        ) from None
    return CombinedResult(statistic, null_tail(law, statistic, variant), threshold)
