"""Higher criticism and Berk-Jones on anyone's p-values."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _kernels
from ._base.checks import as_seed
from ._base.threads import count_workers
from ._data.matrices import array_values
from ._data.view import Floats
from ._higher.correlated.scores import Scores, as_scores
from ._higher.correlated.tails import correlated_tail
from ._higher.supremum import search_set, search_sets
from ._higher.tails import Law, null_tail
from ._higher.variant import Variant, as_variant


@dataclass(frozen=True)
class CombinedResult:
    """A test that p-values are all uniform: floats, or arrays with one entry a set.

    Parameters
    ----------
    statistic : float or array
        The largest term, or -inf if no rank counts.
    pvalue : float or array
        The chance of a statistic that large, for the variant and the correlation asked for.
    threshold : float or array
        The smallest of the p-values at which the statistic is attained, or NaN if no rank counts.

    Examples
    --------
    >>> higher_criticism([[0.62, 0.001, 0.35], [0.2, 0.9, 0.5]]).threshold.tolist()
    [0.001, 0.5]
    """

    statistic: float | Floats
    pvalue: float | Floats
    threshold: float | Floats


def higher_criticism(
    pvalues: ArrayLike,
    *,
    alternative: str = "greater",
    axis: int | None = None,
    ranks: tuple[int, int] | None = None,
    gamma: float | None = None,
    min_pvalue: float = 0.0,
    denominator: str = "pvalue",
    correlation: ArrayLike | None = None,
    tails: int = 2,
    rng: int | np.random.Generator | None = None,
    workers: int | None = None,
) -> CombinedResult:
    """Test whether a few of many p-values are too small.

    The statistic is the largest sqrt(n) (i/n - p_(i)) / sqrt(p_(i) (1 - p_(i))) over the sorted
    p-values. Its p-value is that of `hc_pvalue`, for the variant asked for.

    Parameters
    ----------
    pvalues : array
        Values from 0 to 1, in any order, with each set along `axis`. They are independent unless
        `correlation` is given.
    alternative : {"greater", "two-sided"}
        Whether p-values that are too large count as well.
    axis : int, optional
        By default the last, but a single column is one set.
    ranks : (first, last), optional
        Count only these ranks, numbered from 1, both included.
    gamma : float, optional
        Count only this fraction of the ranks, the smallest.
    min_pvalue : float
        Leave out p-values below this; 1/n gives HC+. If none is left, the statistic is -inf and
        the threshold NaN.
    denominator : {"pvalue", "rank"}
        Standardise by p_(i) (Donoho and Jin 2004) or by i/n (2008).
    correlation : array, optional
        The n x n correlation matrix of the normal z-scores behind the p-values, for n up to
        2,000. It may be singular. The p-value is then simulated, with a standard error of about
        2.5% of itself.
    tails : {2, 1}
        With `correlation`, whether the p-values are those of |z| or of z.
    rng : int or Generator, optional
        Seeds that simulation. Without it, calls repeat.
    workers : int, optional
        Threads, by default the cores available. They never change the result.

    Returns
    -------
    CombinedResult
        The statistic, its p-value and the threshold, for each set.

    References
    ----------
    Donoho and Jin (2004). Higher criticism for detecting sparse heterogeneous mixtures. Annals of
    Statistics 32, 962-994.

    Donoho and Jin (2008). Higher criticism thresholding: optimal feature selection when useful
    features are rare and weak. PNAS 105, 14790-14795.

    Examples
    --------
    >>> result = higher_criticism([0.62, 0.001, 0.35, 0.002, 0.9])
    >>> round(result.statistic, 2), round(result.pvalue, 4), result.threshold
    (19.92, 0.0025, 0.002)

    Two small p-values are less surprising if their z-scores are all but the same:

    >>> twins = [[1, 0.99, 0], [0.99, 1, 0], [0, 0, 1]]
    >>> round(higher_criticism([0.02, 0.02, 0.6]).pvalue, 3)
    0.016
    >>> round(higher_criticism([0.02, 0.02, 0.6], correlation=twins).pvalue, 2)
    0.02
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
    scores = as_scores(correlation, variant.n, tails)
    return _combine("hc", values, axis, variant, scores, rng, count_workers(workers))


def berk_jones(
    pvalues: ArrayLike,
    *,
    axis: int | None = None,
    ranks: tuple[int, int] | None = None,
    gamma: float | None = None,
    min_pvalue: float = 0.0,
    correlation: ArrayLike | None = None,
    tails: int = 2,
    rng: int | np.random.Generator | None = None,
    workers: int | None = None,
) -> CombinedResult:
    """Test whether any of the sorted p-values is too small for its rank.

    The statistic is the largest -log BetaCDF(p_(i); i, n - i + 1), so that large is strong, and its
    p-value is that of `berk_jones_pvalue`. It is the exact Berk-Jones statistic of Moscovich,
    Nadler and Spiegelman. The R package SetTest gives the name to another one, a likelihood ratio.

    Parameters
    ----------
    pvalues : array
        Values from 0 to 1, in any order, with each set along `axis`.
    axis, ranks, gamma, min_pvalue, correlation, tails, rng, workers
        As for `higher_criticism`.

    Returns
    -------
    CombinedResult
        The statistic, its p-value and the threshold, for each set.

    References
    ----------
    Moscovich, Nadler and Spiegelman (2016). On the exact Berk-Jones statistics and their p-value
    calculation. Electronic Journal of Statistics 10, 2329-2354.

    Examples
    --------
    >>> result = berk_jones([0.62, 0.001, 0.35, 0.002, 0.9])
    >>> round(result.statistic, 2), round(result.pvalue, 4), result.threshold
    (10.13, 0.0002, 0.002)
    """
    values, axis = _as_sets(pvalues, axis)
    variant = as_variant(values.shape[axis], ranks=ranks, gamma=gamma, min_pvalue=min_pvalue)
    scores = as_scores(correlation, variant.n, tails)
    return _combine("berk_jones", values, axis, variant, scores, rng, count_workers(workers))


def _as_sets(pvalues: ArrayLike, axis: int | None) -> tuple[NDArray[Any], int]:
    values = array_values(pvalues, "pvalues")
    if values.ndim == 0:
        values = values[None]
    if values.size == 0:
        raise ValueError(f"pvalues is empty: its shape is {values.shape}")
    if axis is None:
        return values[:, 0] if values.shape[1:] == (1,) else values, -1
    if not -values.ndim <= axis < values.ndim:
        raise ValueError(f"axis is {axis}, but pvalues has {values.ndim} dimension(s)")
    return values, axis


def _combine(
    law: Law,
    values: NDArray[Any],
    axis: int,
    variant: Variant,
    scores: Scores | None,
    rng: int | np.random.Generator | None,
    workers: int,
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
    if scores is None:
        return CombinedResult(statistic, null_tail(law, statistic, variant), threshold)
    pvalue = correlated_tail(law, statistic, variant, scores, as_seed(rng))
    return CombinedResult(statistic, pvalue, threshold)
