"""P-values of higher criticism and Berk-Jones statistics, under the null hypothesis."""

import math

import numpy as np
from numpy.typing import ArrayLike

from ._base.checks import as_seed
from ._data.view import Floats
from ._higher.correlated.scores import as_scores
from ._higher.correlated.tails import correlated_tail
from ._higher.tails import Law, null_tail
from ._higher.variant import Variant, as_variant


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
    correlation: ArrayLike | None = None,
    tails: int = 2,
    rng: int | np.random.Generator | None = None,
) -> float | Floats:
    """The chance that higher criticism of n uniform p-values reaches `statistic`.

    Parameters
    ----------
    statistic : float or array
        The largest sqrt(n) (i/n - p_(i)) / sqrt(p_(i) (1 - p_(i))).
    n : int
        The number of p-values, up to 1e12. They are independent unless `correlation` is given.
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
    correlation : array, optional
        The n x n correlation matrix of the normal z-scores behind the p-values, for n up to
        2,000. It may be singular. The p-value is then simulated, with a standard error of about
        2.5% of itself.
    tails : {2, 1}
        With `correlation`, whether the p-values are those of |z| or of z.
    rng : int or Generator, optional
        Seeds that simulation. Without it, calls repeat.

    Returns
    -------
    float or array
        The p-value, with the shape of `statistic`.

    References
    ----------
    Donoho and Jin (2004). Higher criticism for detecting sparse heterogeneous mixtures. Annals of
    Statistics 32, 962-994.

    Donoho and Jin (2008). Higher criticism thresholding: optimal feature selection when useful
    features are rare and weak. PNAS 105, 14790-14795.

    Examples
    --------
    >>> import numpy as np
    >>> round(hc_pvalue(5.0, 1000), 4)
    0.0442
    >>> round(hc_pvalue(5.0, 1000, min_pvalue=1 / 1000, exact=True), 5)
    0.00094
    >>> linked = np.full((50, 50), 0.5) + 0.5 * np.eye(50)
    >>> round(hc_pvalue(10.0, 50), 2), round(hc_pvalue(10.0, 50, correlation=linked), 2)
    (0.01, 0.03)
    """
    variant = as_variant(
        n,
        alternative=alternative,
        ranks=ranks,
        gamma=gamma,
        min_pvalue=min_pvalue,
        denominator=denominator,
    )
    return _pvalue("hc", statistic, variant, exact, correlation, tails, rng)


def berk_jones_pvalue(
    statistic: ArrayLike,
    n: int,
    *,
    exact: bool = False,
    ranks: tuple[int, int] | None = None,
    gamma: float | None = None,
    min_pvalue: float = 0.0,
    correlation: ArrayLike | None = None,
    tails: int = 2,
    rng: int | np.random.Generator | None = None,
) -> float | Floats:
    """The chance that Berk-Jones of n uniform p-values reaches `statistic`.

    This is the exact Berk-Jones statistic of Moscovich, Nadler and Spiegelman. The R package
    SetTest gives the name to another one, whose values do not belong here.

    Parameters
    ----------
    statistic : float or array
        The largest -log BetaCDF(p_(i); i, n - i + 1), so that large is strong.
    n, exact, ranks, gamma, min_pvalue, correlation, tails, rng
        As for `hc_pvalue`.

    Returns
    -------
    float or array
        The p-value, with the shape of `statistic`.

    References
    ----------
    Moscovich, Nadler and Spiegelman (2016). On the exact Berk-Jones statistics and their p-value
    calculation. Electronic Journal of Statistics 10, 2329-2354.

    Examples
    --------
    >>> berk_jones_pvalue([5.0, 10.0], 1000).round(3).tolist()
    [0.19, 0.003]
    """
    variant = as_variant(n, ranks=ranks, gamma=gamma, min_pvalue=min_pvalue)
    return _pvalue("berk_jones", statistic, variant, exact, correlation, tails, rng)


def _pvalue(
    law: Law,
    statistic: ArrayLike,
    variant: Variant,
    exact: bool,
    correlation: ArrayLike | None,
    tails: int,
    rng: int | np.random.Generator | None,
) -> float | Floats:
    if exact and correlation is not None:
        raise ValueError("exact=True needs independent p-values. Leave it out, or correlation")
    values, scores = _as_statistics(statistic), as_scores(correlation, variant.n, tails)
    if scores is None:
        return null_tail(law, values, variant, exact)
    return correlated_tail(law, values, variant, scores, as_seed(rng))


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
