"""The rules of section 5, which estimate the means on one part of the data and test another."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _kernels
from .._data.inputs import Pair, as_pair, as_view, refuse_non_finite
from .._data.matrices import array_values
from .._data.view import Floats
from .._higher.supremum import hc_of_log_odds
from .._known.means import KnownMean, Mean
from .._known.scores import known_scores
from ._calibration import calibrate, t_star
from ._decision import Decision

Estimator = Callable[[Any], Mean]


def eigen_estimate(x: ArrayLike) -> Floats:
    """sqrt(lambda_1 - 1) u_1 of section 5.3, up to sign; zero if lambda_1 <= 1.

    It assumes centred clusters and unit noise. `fastclq.estimate_mean` removes its biases.

    Parameters
    ----------
    x : array
        Subjects in rows.

    Returns
    -------
    vector
        One entry for each column.

    References
    ----------
    Gao and Ma (2022), "Testing equivalence of clustering", Annals of Statistics 50, 407-429.

    Examples
    --------
    >>> np.abs(eigen_estimate([[3, 0], [-3, 0], [3, 0]])).round(3)
    array([2.828, 0.   ])
    """
    view = as_view(array_values(x, "x"), "x")
    matrix, tall = view.matrix.astype(float, copy=False), view.n >= view.p
    with np.errstate(all="ignore"):
        products = matrix.T @ matrix if tall else matrix @ matrix.T  # the same eigenvalues
    if not np.isfinite(products).all():
        refuse_non_finite(view)
        raise ValueError("x is too large to square. Give it in standard deviations of the noise")
    values, vectors = np.linalg.eigh(products)
    if values[-1] <= view.n:
        return np.zeros(view.p)
    direction = vectors[:, -1] if tall else vectors[:, -1] @ matrix / math.sqrt(values[-1])
    return math.sqrt(values[-1] / view.n - 1) * direction


def adaptive_bonferroni_test(
    x: Any,
    y: Any,
    *,
    estimator: Estimator = eigen_estimate,
    rng: int | np.random.Generator | None = None,
) -> Decision:
    """Section 5.1: each random half is tested with the other's means, joined by (47)-(48).

    When clusters are far apart t* is negative, and the printed safety factor then causes false
    alarms.

    Parameters
    ----------
    x, y : array or DataFrame
        The same subjects, in rows.
    estimator : callable
        Takes some rows of one view, and returns a vector or a `MeanEstimate`.
    rng : int or Generator, optional
        Draws the parts. Calls without it repeat exactly.

    Returns
    -------
    Decision

    References
    ----------
    Gao and Ma (2022), "Testing equivalence of clustering", Annals of Statistics 50, 407-429.

    Examples
    --------
    >>> from fastclq import simulate
    >>> x, y, _, _ = simulate(2000, [2, 1], [1, 2], discordant=40)
    >>> adaptive_bonferroni_test(x, y).reject
    True
    """
    pair, parts = _split(x, y, 2, rng)
    fits = [_fit(pair, part, estimator) for part in parts]
    statistics = []
    for m, fit in enumerate(fits):
        contrasts = _kernels.pair_contrasts(*fit.scores.take(parts[1 - m], axis=1))
        statistics.append((contrasts.max(), -contrasts.min()))
    n = pair.x.n
    r, s, _ = zip(*(calibrate(n, fit.theta.length, fit.eta.length) for fit in fits), strict=True)
    threshold = 2 * (1 + 1 / math.sqrt(math.log(n))) * float(np.mean(t_star(r, s))) * math.log(n)
    return Decision(_combine(statistics, fits), threshold)


def adaptive_hc_test(
    x: Any,
    y: Any,
    *,
    estimator: Estimator = eigen_estimate,
    rotate: bool = False,
    rng: int | np.random.Generator | None = None,
) -> Decision:
    """Section 5.2: random thirds give the directions, the norms, and the statistics (51)-(52).

    Parameters
    ----------
    x, y : array or DataFrame
        The same subjects, in rows.
    estimator : callable
        Takes some rows of one view, and returns a vector or a `MeanEstimate`.
    rotate : bool
        Test every third in turn, as in Remark 5.1.
    rng : int or Generator, optional
        Draws the parts. Calls without it repeat exactly.

    Returns
    -------
    Decision
        Its threshold is (log n)^3.

    References
    ----------
    Gao and Ma (2022), "Testing equivalence of clustering", Annals of Statistics 50, 407-429.

    Examples
    --------
    >>> from fastclq import simulate
    >>> x, y, _, _ = simulate(2000, [3, 3], [3, 3], discordant=1)
    >>> adaptive_hc_test(x, y, rotate=True).reject
    True
    """
    pair, parts = _split(x, y, 3, rng)
    n = pair.x.n
    fits = [_fit(pair, part, estimator) for part in (parts if rotate else parts[:1])]
    statistics = []
    for m, fit in enumerate(fits):
        projected = fit.scores / [[fit.theta.length], [fit.eta.length]]
        squares = np.mean(projected.take(parts[(m + 1) % 3], axis=1) ** 2, axis=1) - 1
        for name, square in zip("xy", squares, strict=True):
            if square <= 0:
                raise ValueError(
                    f"{name} shows no two clusters: the norm of its mean is estimated as 0"
                )
        a, b = np.sqrt(squares)
        first, second = projected.take(parts[(m + 2) % 3], axis=1)
        contrasts = _kernels.pair_contrasts(a * first, b * second)
        statistics.append((_adaptive_hc(contrasts, n, a, b), _adaptive_hc(-contrasts, n, a, b)))
    return Decision(_combine(statistics, fits), math.log(n) ** 3)


@dataclass(frozen=True)
class _Fit:
    """Means estimated on some subjects, and every subject's two scores under them."""

    theta: KnownMean
    eta: KnownMean
    scores: Floats


def _split(
    x: Any, y: Any, count: int, rng: int | np.random.Generator | None
) -> tuple[Pair, list[NDArray[np.intp]]]:
    """The views, and the rows of each of `count` random parts."""
    pair = as_pair(x, y)
    for view in pair.x, pair.y:
        with np.errstate(all="ignore"):
            if not np.isfinite(view.matrix.sum()):
                refuse_non_finite(view)
    draw = np.random.default_rng(0 if rng is None else rng).integers(count, size=pair.x.n)
    parts = [np.flatnonzero(draw == m) for m in range(count)]
    if min(map(len, parts)) < 2:
        raise ValueError(
            f"{pair.x.n} subjects are too few: each of {count} random parts needs at least 2"
        )
    return pair, parts


def _fit(pair: Pair, subjects: NDArray[np.intp], estimator: Estimator) -> _Fit:
    theta, eta = estimator(pair.x.matrix[subjects]), estimator(pair.y.matrix[subjects])
    scores = known_scores(pair, theta, eta)
    return _Fit(scores.theta, scores.eta, scores.values(check=False))


def _adaptive_hc(contrasts: Floats, n: int, a: float, b: float) -> float:
    """The supremum over |t| <= log n: at the subjects inside that range, or at one of its ends."""
    ends = np.array([1, -1]) * math.log(n) * math.sqrt(2 * math.log(n))
    limits = _kernels.contrast_log_odds(ends, a, b)
    inside = hc_of_log_odds(
        _kernels.contrast_log_odds(contrasts, a, b),
        two_sided=True,
        root_denominator=True,
        limits=tuple(limits),
    )
    counts = np.sum(contrasts > ends[:, None], axis=1)
    log_expected = math.log(contrasts.size) - np.logaddexp(0, -limits)
    with np.errstate(divide="ignore", over="ignore"):
        at_ends = np.exp(np.log(np.abs(counts - np.exp(log_expected))) - log_expected / 2)
    return max(inside, *at_ends)


def _combine(statistics: list[tuple[float, float]], fits: list[_Fit]) -> float:
    """(47)-(48): swap a part's orientations if one of its means, but not both, is flipped."""
    aligned = [
        both[::-1] if _differ(fit.theta, fits[0].theta) != _differ(fit.eta, fits[0].eta) else both
        for both, fit in zip(statistics, fits, strict=True)
    ]
    return float(np.max(aligned, axis=0).min())


def _differ(*means: KnownMean) -> bool:
    first, second = (m.weights * m.length / np.linalg.norm(m.weights) for m in means)
    return bool(np.linalg.norm(first - second) > 1)
