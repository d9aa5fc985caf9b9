"""The eigen estimator of section 5.3, with its biases removed."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._base.checks import as_vector
from ._clustering.histogram import histogram
from ._data.inputs import as_view, refuse_non_finite
from ._data.view import Floats, View
from ._known.errors import estimate_error
from ._linalg.blas import one_blas_thread
from ._linalg.spectrum import (
    ONE_PASS_COLUMNS,
    Moments,
    column_moments,
    covariances,
    outstanding_columns,
    principal_components,
    project,
    refuse_extreme_units,
    take_columns,
)
from ._results import MeanEstimate


@one_blas_thread()
def estimate_mean(
    x: Any,
    *,
    center: ArrayLike | None = None,
    noise_sd: float | None = None,
    sparse: bool = False,
    workers: int | None = None,
) -> MeanEstimate:
    """Estimate theta in the model: each row is `center +- theta` plus isotropic normal noise.

    The direction is the leading eigenvector. The length is corrected for the noise that inflates
    the leading eigenvalue when there are many columns, and for unequal cluster sizes.

    Parameters
    ----------
    x : array, DataFrame, sparse matrix, AnnData or Dask array
        Subjects in rows, with no missing cells.
    center : float or vector, optional
        The midpoint between the clusters, in the order of the columns. Estimated if not given.
    noise_sd : float, optional
        The noise's standard deviation in each column. Estimated if not given.
    sparse : bool
        Use only the columns that stand out from the noise, and set the rest of theta to zero.
        This finds a split that a few of very many columns carry.
    workers : int, optional
        Threads to use; by default, all cores. It never changes the result.

    Returns
    -------
    MeanEstimate
        The sign of theta is arbitrary, so its largest entry is made positive. It is zero when no
        direction varies more than noise would. Its `error` tells the tests and `power` how far to
        trust it.

    References
    ----------
    Gao and Ma (2022), "Testing equivalence of clustering", Annals of Statistics 50, 407-429.

    Examples
    --------
    >>> import fastclq, numpy as np
    >>> x = fastclq.simulate(5000, [3.0, 0.0, 0.0], 1.0, rng=0).x
    >>> estimate = fastclq.estimate_mean(10 + 2 * x)
    >>> round(estimate.theta[0]), round(estimate.center[0]), round(estimate.noise_sd)
    (6, 10, 2)
    """
    view = as_view(x, "x", workers)
    if view.n < 3:
        raise ValueError(f"x has too few subjects: {view.n}. Estimating a mean takes at least 3")
    if noise_sd is not None and not 0 < noise_sd < math.inf:
        raise ValueError(f"noise_sd must be positive and finite; got {noise_sd}")
    given = None
    if center is not None:
        given = as_vector(center, "center")
        if given.size not in (1, view.p):
            raise ValueError(f"center has size {given.size:,}, but x has {view.p:,} column(s)")
        given = given + np.zeros(view.p)
    moments = _moments(view, given)
    if not sparse:
        return _dense_estimate(view, moments, given is not None, noise_sd)

    columns = _carrying_columns(view, moments, given)
    others = np.delete(moments.variance, columns)
    if noise_sd is None and others.any():
        noise_sd = math.sqrt(others[others > 0].mean() * view.n / (view.n - (given is None)))
    few = take_columns(view, columns)
    within = _moments(few, None if given is None else given[columns])
    part = _dense_estimate(few, within, given is not None, noise_sd)
    theta, middle = np.zeros(view.p), moments.mean.copy()
    theta[columns], middle[columns] = part.theta, part.center
    return MeanEstimate(theta, middle, part.noise_sd, part.proportion, part.error)


def _moments(view: View, center: Floats | None) -> Moments:
    moments = column_moments(view, covariance=view.p <= ONE_PASS_COLUMNS)
    if not np.isfinite(moments.variance).all():
        refuse_non_finite(view)
    refuse_extreme_units(view, moments)
    if not moments.variance.any():
        raise ValueError("x is constant: every subject has the same values")
    if center is None:
        return moments
    # A constant column is neither signal nor noise, wherever the centre lies.
    return moments.about(np.where(moments.variance > 0, center, moments.mean))


def _leading_direction(view: View, moments: Moments) -> tuple[Floats, float]:
    [components] = principal_components(view, moments, [np.ones(view.p)])
    direction = components.weights[0]
    return direction * np.sign(direction[np.abs(direction).argmax()]), components.variances[0]


def _carrying_columns(view: View, moments: Moments, center: Floats | None) -> NDArray[np.intp]:
    """Screen by variance, then add the columns that follow the screened ones' leading score."""
    screened = outstanding_columns(moments.variance, view.n)
    if len(screened) == 0:
        return np.arange(view.p)
    few = take_columns(view, screened)
    within = _moments(few, None if center is None else center[screened])
    scores = project(few, _leading_direction(few, within)[0], within.mean)
    covariance = covariances(view, moments.mean, scores)
    cutoff = 2 * math.log(view.p) / view.n * (scores * scores).mean() * moments.variance
    return np.union1d(screened, np.flatnonzero(covariance**2 > cutoff))


def _dense_estimate(
    view: View, moments: Moments, centered: bool, noise_sd: float | None
) -> MeanEstimate:
    direction, leading = _leading_direction(view, moments)
    scores = project(view, direction, moments.mean)
    n, p = view.n - (not centered), int(np.count_nonzero(moments.variance))
    if p == 1:
        # No other direction shows the noise, so the mixture alone must.
        proportion, length, spread = _two_normals(scores, centered, noise_sd, view.workers)
        noise_sd = noise_sd or spread
    else:
        proportion, _, spread = _two_normals(scores, centered, None, view.workers)
        unbias = view.n / n
        signal, noise_sd = _spike(leading * unbias, moments.variance.sum() * unbias, n, p, noise_sd)
        length = math.sqrt(signal / (1 if centered else unbias * 4 * proportion * (1 - proportion)))
    theta = length * direction
    middle = moments.mean if centered else moments.mean - (2 * proportion - 1) * theta
    error = estimate_error(view.n, p, length / noise_sd, proportion, spread / noise_sd)
    return MeanEstimate(theta, middle, float(noise_sd), proportion, float(error))


def _spike(
    leading: float, trace: float, n: int, p: int, noise_sd: float | None
) -> tuple[float, float]:
    """The variance that the clusters add to one direction, and the noise's sd.

    A signal of s times the noise's variance shows as an eigenvalue of (1 + s)(1 + p / (n s))
    times it, and not at all below s = sqrt(p / n).
    """
    ratio, signal = (p - 1) / n, leading
    for _ in range(30):
        if noise_sd is None:
            noise = (trace - signal) / (p if signal < leading else p - 1)
            noise = max(noise, 1e-30 * trace)
        else:
            noise = noise_sd**2
        excess = leading - noise * (1 + ratio)
        square = excess * excess - 4 * ratio * noise * noise
        signal = (excess + math.sqrt(square)) / 2 if excess > 0 and square > 0 else 0.0
    return signal, math.sqrt(noise)


def _two_normals(
    scores: Floats, centered: bool, sd: float | None, workers: int
) -> tuple[float, float, float]:
    """Fit two normals of one spread by EM: the upper one's share, half their distance, their sd."""
    values, weights = histogram(scores, workers).coarse()
    mean = weights @ values
    # Start from the cut that leaves the least variance within its two sides.
    below = weights.cumsum()[:-1]
    gain = (weights * (values - mean)).cumsum()[:-1] ** 2 / (below * (1 - below))
    upper = 1.0 * (values > (0 if centered else values[gain.argmax()]))
    half = math.inf
    for _ in range(500):
        previous = half
        share = float(np.clip(weights @ upper, 0.5 / len(scores), 1 - 0.5 / len(scores)))
        signed = (weights * (2 * upper - 1)) @ values
        balance = 2 * share - 1
        half = signed if centered else (signed - balance * mean) / (1 - balance * balance)
        offsets = values if centered else values - (mean - balance * half)
        total = weights @ offsets**2
        variance = sd**2 if sd else max(total - half * half, 1e-12 * total)
        odds = math.log(share / (1 - share)) + 2 * half / variance * offsets
        upper = 0.5 + 0.5 * np.tanh(odds / 2)
        if abs(half - previous) < 1e-5 * math.sqrt(variance):
            break
    return share, float(abs(half)), math.sqrt(variance)
