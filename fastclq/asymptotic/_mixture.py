"""The tests on pairs (U, V) for the sparse mixture problem (28)-(29), or (17)-(18) at s = 0."""

import math

import numpy as np
from numpy.typing import ArrayLike

from .. import _kernels
from .._base.checks import as_vector
from .._data.view import Floats
from .._higher.supremum import hc_of_log_odds
from ._calibration import uncalibrate
from ._decision import Decision, hc_decision
from ._ratio_law import ratio_log_odds


def mixture_difference_test(u: ArrayLike, *, delta: float = 0.1) -> Decision:
    """HC on U^2: the first test of Theorem 3.1, which is Donoho and Jin's.

    Parameters
    ----------
    u : vector
        Each subject's U of (26).
    delta : float
        The threshold is sqrt(2 (1 + delta) log log n).

    Returns
    -------
    Decision

    References
    ----------
    Gao and Ma (2022), "Testing equivalence of clustering", Annals of Statistics 50, 407-429.

    Donoho and Jin (2004), "Higher criticism for detecting sparse heterogeneous mixtures", Annals of
    Statistics 32, 962-994.

    Examples
    --------
    >>> mixture_difference_test([0.3, -1.2, 0.8, 6.0]).reject
    True
    """
    return _decide(_kernels.square_log_odds(as_vector(u, "u"), 0), delta)


def mixture_sum_test(v: ArrayLike, r: float, s: float = 0, *, delta: float = 0.1) -> Decision:
    """HC on V^2: the second test of Theorem 3.1.

    Parameters
    ----------
    v : vector
        Each subject's V of (27).
    r, s : float
        The strengths of (22).
    delta : float
        The threshold is sqrt(2 (1 + delta) log log n).

    Returns
    -------
    Decision

    References
    ----------
    Gao and Ma (2022), "Testing equivalence of clustering", Annals of Statistics 50, 407-429.

    Examples
    --------
    >>> mixture_sum_test([4.1, -3.5, 5.2, 0.1], 6).reject
    True
    """
    v = as_vector(v, "v")
    a, b, _ = uncalibrate(v.size, r, s)
    return _decide(_kernels.square_log_odds(v, math.hypot(a, b)), delta)


def mixture_combined_test(u: ArrayLike, v: ArrayLike, r: float, *, delta: float = 0.1) -> Decision:
    """HC on |U| - |V|, equation (19), which is (38) at s = 0.

    Parameters
    ----------
    u, v : vector
        Each subject's U and V of (26)-(27).
    r : float
        The strength of (22).
    delta : float
        The threshold is sqrt(2 (1 + delta) log log n).

    Returns
    -------
    Decision

    References
    ----------
    Gao and Ma (2022), "Testing equivalence of clustering", Annals of Statistics 50, 407-429.

    Examples
    --------
    >>> mixture_combined_test([0.3, -1.2, 0.8, 4.0], [4.1, -3.5, 5.2, 0.1], 6).reject
    True
    """
    return mixture_optimal_test(u, v, r, 0, delta=delta)


def mixture_optimal_test(
    u: ArrayLike, v: ArrayLike, r: float, s: float = 0, *, delta: float = 0.1
) -> Decision:
    """HC on |sqrt(r) U + sqrt(s) V| - sqrt(r + s) |V|, equation (38).

    Parameters
    ----------
    u, v : vector
        Each subject's U and V of (26)-(27).
    r, s : float
        The strengths of (22).
    delta : float
        The threshold is sqrt(2 (1 + delta) log log n).

    Returns
    -------
    Decision

    References
    ----------
    Gao and Ma (2022), "Testing equivalence of clustering", Annals of Statistics 50, 407-429.

    Examples
    --------
    >>> mixture_optimal_test([0.3, -1.2, 0.8, 4.0], [4.1, -3.5, 5.2, 1.5], 6, 1).reject
    True
    """
    minus, plus, a, b = _as_scores(u, v, r, s)
    return _decide(_kernels.contrast_log_odds(np.abs(minus) - np.abs(plus), a, b), delta)


def mixture_likelihood_ratio_test(
    u: ArrayLike, v: ArrayLike, r: float, s: float = 0, *, delta: float = 0.1
) -> Decision:
    """HC on the exact ratio of (37) to (36), equation (35), with the threshold of (38).

    Parameters
    ----------
    u, v : vector
        Each subject's U and V of (26)-(27).
    r, s : float
        The strengths of (22).
    delta : float
        The threshold is sqrt(2 (1 + delta) log log n).

    Returns
    -------
    Decision

    References
    ----------
    Gao and Ma (2022), "Testing equivalence of clustering", Annals of Statistics 50, 407-429.

    Examples
    --------
    >>> mixture_likelihood_ratio_test([0.3, -1.2, 0.8, 4.0], [4.1, -3.5, 5.2, 1.5], 6, 1).reject
    True
    """
    minus, plus, a, b = _as_scores(u, v, r, s)
    log_ratios = np.logaddexp(minus, -minus) - np.logaddexp(plus, -plus)
    return _decide(ratio_log_odds(log_ratios, a, b), delta)


def _as_scores(
    u: ArrayLike, v: ArrayLike, r: float, s: float
) -> tuple[Floats, Floats, float, float]:
    """Undo (26)-(27): theta'X - eta'Y, theta'X + eta'Y, |theta| and |eta|."""
    u, v = as_vector(u, "u"), as_vector(v, "v")
    if u.size != v.size:
        raise ValueError(f"u has {u.size} values and v has {v.size}. Give one pair per subject")
    a, b, _ = uncalibrate(u.size, r, s)
    scale = math.sqrt(2 * math.log(u.size))
    return scale * (math.sqrt(r) * u + math.sqrt(s) * v), scale * math.sqrt(r + s) * v, a, b


def _decide(log_odds: Floats, delta: float) -> Decision:
    return hc_decision(hc_of_log_odds(log_odds, two_sided=True), log_odds.size, delta)
