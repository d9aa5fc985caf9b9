"""The calibration (22)-(25), and the quantities that the paper writes in terms of it."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _kernels
from .._base.checks import as_count
from .._data.view import Floats
from .._known.boundaries import as_strengths, unwrap, weaker_strength
from .._known.means import Mean, known_mean


def calibrate(
    n: int, theta: Mean, eta: Mean, *, epsilon: float | None = None
) -> tuple[float, float, float]:
    """The calibration (22) of a design.

    Parameters
    ----------
    n : int
        The number of subjects, at least 2.
    theta, eta : vector, float or MeanEstimate
        The means, taken as exact.
    epsilon : float, optional
        The discordant share; by default one subject's, 1 / n.

    Returns
    -------
    r, s, beta : float

    References
    ----------
    Gao and Ma (2022), "Testing equivalence of clustering", Annals of Statistics 50, 407-429.

    Examples
    --------
    >>> [round(value, 3) for value in calibrate(1000, 3, 1.5, epsilon=0.01)]
    [0.521, 0.293, 0.667]
    """
    log_n = math.log(as_count(n, "n", 2))
    if epsilon is not None and not 0 < epsilon <= 1:
        raise ValueError(f"epsilon must lie in (0, 1]; got {epsilon}")
    a2, b2 = known_mean(theta, "theta").length ** 2, known_mean(eta, "eta").length ** 2
    scale = 2 * log_n * (a2 + b2)
    beta = 1.0 if epsilon is None else -math.log(epsilon) / log_n
    return 4 * a2 * b2 / scale, (a2 - b2) ** 2 / scale, beta


def uncalibrate(n: int, r: float, s: float = 0, *, beta: float = 1) -> tuple[float, float, float]:
    """The design that has a calibration (22).

    Parameters
    ----------
    n : int
        The number of subjects, at least 2.
    r, s : float
        The strengths of (22).
    beta : float
        From 0 to 1.

    Returns
    -------
    longer, shorter : float
        The means' norms, (24) and (25).
    epsilon : float
        The discordant share, n^-beta.

    References
    ----------
    Gao and Ma (2022), "Testing equivalence of clustering", Annals of Statistics 50, 407-429.

    Examples
    --------
    >>> [round(value, 2) for value in uncalibrate(1000, 0.521, 0.293, beta=0.667)]
    [3.0, 1.5, 0.01]
    """
    log_n = math.log(as_count(n, "n", 2))
    weaker = float(weaker_strength(*as_strengths(r, s)))
    if s == math.inf:
        raise ValueError("s must lie in [0, inf) for the means to be finite; got inf")
    if not 0 <= beta <= 1:
        raise ValueError(f"beta must lie in [0, 1]; got {beta}")
    return math.sqrt((2 * (r + s) - weaker) * log_n), math.sqrt(weaker * log_n), float(n) ** -beta


def survival(t: ArrayLike, n: int, r: float, s: float = 0) -> float | Floats:
    """S_(r,s)(t) of (39): the null chance that C- exceeds t sqrt(2 log n).

    Parameters
    ----------
    t : float or array
    n : int
        The number of subjects, at least 2.
    r, s : float
        The strengths of (22).

    Returns
    -------
    float or array
        In the shape of `t`.

    References
    ----------
    Gao and Ma (2022), "Testing equivalence of clustering", Annals of Statistics 50, 407-429.

    Examples
    --------
    >>> round(survival(0, 1000, 0.5), 4)
    0.0611
    """
    a, b, _ = uncalibrate(n, r, s)
    t = np.asarray(t, dtype=float)
    if not np.isfinite(t).all():
        raise ValueError(f"t must be finite; got {t[~np.isfinite(t)][0]}")
    _, above = _kernels.contrast_log_tails(t.ravel() * math.sqrt(2 * math.log(n)), a, b)
    return unwrap(np.exp(above).reshape(t.shape))


def t_star(r: ArrayLike, s: ArrayLike = 0) -> float | Floats:
    """t*(r, s) of Lemma 4.1: the null limit of the greatest C- over 2 log n. It can be negative.

    Parameters
    ----------
    r, s : float or array
        As in (22): r > 0 is how clear the clusters are, and s >= 0 how unequally in the two views.
        They broadcast, and s may be infinite.

    Returns
    -------
    float or array

    References
    ----------
    Gao and Ma (2022), "Testing equivalence of clustering", Annals of Statistics 50, 407-429.

    Examples
    --------
    >>> t_star([0.1, 4.5]).round(3)
    array([ 0.3, -1.5])
    """
    r, s = as_strengths(r, s)
    weaker = weaker_strength(r, s)
    first_case = 2 * (r + s) * (2 * (r + s) - weaker) <= r
    values: Any = np.sqrt(r * np.maximum(1 - r - s, 0)), np.sqrt(2 * weaker) - weaker
    return unwrap(np.where(first_case, *values))


def exact_equality_testable(r: ArrayLike, s: ArrayLike = 0) -> bool | NDArray[np.bool_]:
    """Theorem 4.1: whether, as n grows, some test can detect a single discordant subject.

    Parameters
    ----------
    r, s : float or array
        As in (22): r > 0 is how clear the clusters are, and s >= 0 how unequally in the two views.
        They broadcast, and s may be infinite.

    Returns
    -------
    bool or array

    References
    ----------
    Gao and Ma (2022), "Testing equivalence of clustering", Annals of Statistics 50, 407-429.

    Examples
    --------
    >>> exact_equality_testable(0.6), exact_equality_testable(0.6, 1)
    (True, False)
    """
    return unwrap(weaker_strength(*as_strengths(r, s)) > 1 / 2)
