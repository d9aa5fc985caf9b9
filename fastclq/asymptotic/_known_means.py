"""The rules of sections 2 to 4, on two views whose means are known."""

import math
from typing import Any

import numpy as np

from .._data.inputs import as_pair
from .._known.means import Mean
from .._known.scores import Scores, known_scores
from .._known.statistics import known_test
from ._calibration import calibrate, t_star
from ._decision import Decision, hc_decision
from ._mixture import mixture_difference_test, mixture_sum_test


def estimation_test(x: Any, y: Any, theta: Mean, eta: Mean, *, epsilon: float) -> Decision:
    """Remark 2.1: cluster each view by its score's sign, and reject if over epsilon / 2 differ.

    Parameters
    ----------
    x, y : array or DataFrame
        The same subjects, in rows.
    theta, eta : vector, float or MeanEstimate
        The means, taken as exact.
    epsilon : float
        The discordant share under the alternative, from 0 to 0.5.

    Returns
    -------
    Decision

    References
    ----------
    Gao and Ma (2022), "Testing equivalence of clustering", Annals of Statistics 50, 407-429.

    Examples
    --------
    >>> estimation_test([3, -3, 3, 2], [3, -3, 3, -2], 3, 3, epsilon=0.1)
    Decision(statistic=0.25, threshold=0.05, reject=True)
    """
    if not 0 <= epsilon <= 1 / 2:
        raise ValueError(f"epsilon must lie in [0, 0.5]; got {epsilon}")
    first, second = _scores(x, y, theta, eta).values()
    differ = int(np.sum((first > 0) != (second > 0)))
    return Decision(min(differ, first.size - differ) / first.size, epsilon / 2)


def difference_test(x: Any, y: Any, theta: Mean, eta: Mean, *, delta: float = 0.1) -> Decision:
    """HC on the views' differences, equation (12). Unequal norms are weighted as in (26).

    Parameters
    ----------
    x, y : array or DataFrame
        The same subjects, in rows.
    theta, eta : vector, float or MeanEstimate
        The means, taken as exact.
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
    >>> difference_test([3, -3, 3, 2], [3, -2, 4, -3], 3, 3).reject
    True
    """
    scores = _scores(x, y, theta, eta)
    (first, second), (a, b) = scores.values(), scores.lengths
    sequences = [(first * b / a + sign * second * a / b) / math.hypot(a, b) for sign in (-1, 1)]
    return _weaker([mixture_difference_test(u, delta=delta) for u in sequences])


def sum_test(x: Any, y: Any, theta: Mean, eta: Mean, *, delta: float = 0.1) -> Decision:
    """HC on the views' sums, equation (16). Unequal norms are weighted as in (27).

    Parameters
    ----------
    x, y : array or DataFrame
        The same subjects, in rows.
    theta, eta : vector, float or MeanEstimate
        The means, taken as exact.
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
    >>> sum_test([3, -3, 3, 2], [3, -2, 4, -3], 3, 3).reject
    True
    """
    scores = _scores(x, y, theta, eta)
    first, second = scores.values()
    r, s, _ = calibrate(scores.n, theta, eta)
    sequences = [(first + sign * second) / math.hypot(*scores.lengths) for sign in (-1, 1)]
    return _weaker([mixture_sum_test(v, r, s, delta=delta) for v in sequences])


def combined_test(x: Any, y: Any, theta: Mean, eta: Mean, *, delta: float = 0.1) -> Decision:
    """Equation (21), for means of equal norm, where it coincides with (44).

    Parameters
    ----------
    x, y : array or DataFrame
        The same subjects, in rows.
    theta, eta : vector, float or MeanEstimate
        The means, taken as exact.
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
    >>> combined_test([3, -3, 3, 2], [3, -2, 4, -3], 3, 3).reject
    True
    """
    a, b = _scores(x, y, theta, eta).lengths
    if not math.isclose(a, b, rel_tol=1e-6):
        raise ValueError(
            f"theta and eta must have equal norms; got {a:.7g} and {b:.7g}. Use optimal_test"
        )
    return optimal_test(x, y, theta, eta, delta=delta)


def optimal_test(x: Any, y: Any, theta: Mean, eta: Mean, *, delta: float = 0.1) -> Decision:
    """HC on the contrasts (40)-(41), equation (44). `fastclq.hc_test` gives it a p-value.

    Parameters
    ----------
    x, y : array or DataFrame
        The same subjects, in rows.
    theta, eta : vector, float or MeanEstimate
        The means, taken as exact.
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
    >>> optimal_test([3, -3, 3, 2], [2, -1, 3, -3], 3, 2).reject
    True
    """
    scores = _scores(x, y, theta, eta)
    return hc_decision(known_test("two-sided hc", scores)[0], scores.n, delta)


def bonferroni_test(x: Any, y: Any, theta: Mean, eta: Mean) -> Decision:
    """The greatest contrast, equation (46). `fastclq.bonferroni_test` gives it a p-value.

    Parameters
    ----------
    x, y : array or DataFrame
        The same subjects, in rows.
    theta, eta : vector, float or MeanEstimate
        The means, taken as exact.

    Returns
    -------
    Decision

    References
    ----------
    Gao and Ma (2022), "Testing equivalence of clustering", Annals of Statistics 50, 407-429.

    Examples
    --------
    >>> bonferroni_test([3, -3, 3, 2], [2, -1, 3, -3], 3, 2).statistic
    12.0
    """
    scores = _scores(x, y, theta, eta)
    r, s, _ = calibrate(scores.n, theta, eta)
    threshold = 2 * float(t_star(r, s)) * math.log(scores.n)
    return Decision(known_test("bonferroni", scores)[0], threshold)


def _scores(x: Any, y: Any, theta: Mean, eta: Mean) -> Scores:
    return known_scores(as_pair(x, y), theta, eta)


def _weaker(orientations: list[Decision]) -> Decision:
    return min(orientations, key=lambda decision: decision.statistic)
