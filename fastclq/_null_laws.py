"""P-values of higher criticism and Berk-Jones statistics of independent uniform p-values."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._data.view import Floats
from ._higher.tails import null_tail
from ._higher.variant import as_variant


def hc_pvalue(
    statistic: ArrayLike,
    n: int,
    *,
    alternative: str = "greater",
    exact: bool = False,
    ranks: tuple[int, int] | None = None,
    gamma: float | None = None,
    min_pvalue: float = 0.0,
    denominator: str = "pvalue",
) -> Any:
    """The chance that higher criticism of n independent uniform p-values reaches `statistic`.

    Parameters
    ----------
    statistic : float or array
        The largest sqrt(n) (i/n - p_(i)) / sqrt(p_(i) (1 - p_(i))). The result has its shape.
    n : int
        The number of p-values, up to 1e12.
    alternative : {"greater", "two-sided"}
        Whether p-values that are too large count as well.
    exact : bool
        By default the answer is immediate and within 1%. The exact one takes time that grows as
        n^1.5, and is refused beyond a million ranks.
    ranks : (first, last), optional
        Count only these ranks, numbered from 1, both included.
    gamma : float, optional
        Count only this fraction of the ranks, the smallest.
    min_pvalue : float
        Leave out p-values below this; 1/n gives HC+.
    denominator : {"pvalue", "rank"}
        Standardise by p_(i) (Donoho and Jin 2004) or by i/n (2008).

    Examples
    --------
    >>> round(hc_pvalue(5.0, 1000), 4)
    0.0442
    >>> round(hc_pvalue(5.0, 1000, min_pvalue=1 / 1000, exact=True), 5)
    0.00094
    """
    variant = as_variant(
        n,
        alternative=alternative,
        ranks=ranks,
        gamma=gamma,
        min_pvalue=min_pvalue,
        denominator=denominator,
    )
    return null_tail("hc", _as_statistics(statistic), variant, exact)


def berk_jones_pvalue(
    statistic: ArrayLike,
    n: int,
    *,
    exact: bool = False,
    ranks: tuple[int, int] | None = None,
    gamma: float | None = None,
    min_pvalue: float = 0.0,
) -> Any:
    """The chance that Berk-Jones of n independent uniform p-values reaches `statistic`.

    The statistic is the largest -log BetaCDF(p_(i); i, n - i + 1), so that large is strong. The
    other arguments are those of `hc_pvalue`.

    Examples
    --------
    >>> berk_jones_pvalue([5.0, 10.0], 1000).round(3).tolist()
    [0.19, 0.003]
    """
    variant = as_variant(n, ranks=ranks, gamma=gamma, min_pvalue=min_pvalue)
    return null_tail("berk_jones", _as_statistics(statistic), variant, exact)


def _as_statistics(statistic: ArrayLike) -> float | Floats:
    if isinstance(statistic, float) and not math.isnan(statistic):
        return statistic
    values = np.asarray(statistic)
    if values.dtype.kind not in "fiu":
        raise ValueError(f"statistic must be a real number or an array of them; got {statistic!r}")
    if np.isnan(values).any():
        place = f" at {np.argwhere(np.isnan(values))[0].tolist()}" if values.ndim else ""
        raise ValueError(f"statistic is NaN{place}. Check the p-values that it came from")
    return values.astype(np.float64, copy=False) if values.ndim else float(values)
