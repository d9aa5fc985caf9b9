"""The p-values of one statistic or many, for z-scores with one correlation matrix."""

import math
import warnings
from collections.abc import Callable

import numpy as np

from ..._data.view import Floats
from ..._linalg.blas import one_blas_thread
from ..crossing import Band
from ..tails import Law, band_of, null_tail
from ..variant import Variant
from .boundary import Boundary
from .bridge import Estimate, crossing_chance
from .scores import Scores

ROUGH = 0.1  # a relative standard error that is worth a warning
RETREAT = 0.9  # of a statistic that no draw reaches, to find one that bounds its p-value
MOST_RETREATS = 20
MOST_GAP = 0.5  # between neighbouring nodes, in log(1 - log p)
MOST_SURPRISE = 0.08  # in log p, of a new node against the curve so far: 2.5 standard errors
LEAST_CHANCE = 1e-305


def correlated_tail(
    law: Law, statistic: float | Floats, variant: Variant, scores: Scores, seed: int
) -> float | Floats:
    """The p-value of a statistic, as a float, or of each in an array."""
    rough: list[float] = []

    def tail(value: float) -> float:
        for retreats in range(MOST_RETREATS):
            estimate = _estimate(
                law, value - abs(value) * (1 - RETREAT**retreats), variant, scores, seed
            )
            if estimate.error < math.inf:
                break
        if retreats or estimate.error > ROUGH:
            rough.append(value)
        return estimate.chance

    values, places = np.unique(statistic, return_inverse=True)
    tails, finite = (values < 0).astype(np.float64), np.isfinite(values)
    if finite.any():
        with one_blas_thread():
            tails[finite] = _through_nodes(tail, values[finite])
    if rough:
        warnings.warn(
            f"Simulation seldom or never reached a statistic of {min(rough):.4g} with this "
            "correlation. Its p-value is rough, or only an upper bound",
            stacklevel=4,
        )
    found = tails[places].reshape(np.shape(statistic))
    return found if isinstance(statistic, np.ndarray) else float(found)


def _estimate(law: Law, statistic: float, variant: Variant, scores: Scores, seed: int) -> Estimate:
    if law == "berk_jones" and statistic <= 0:  # any rank that counts will do
        band = Band(variant, lambda ranks: np.full_like(ranks, np.inf))
    else:
        band = band_of(law, statistic, variant)
    boundary = Boundary(band, scores.tails)
    if not boundary.can_be_crossed:
        return Estimate(0.0, 0.0)
    guess = null_tail(law, statistic, variant)
    chance, error = crossing_chance(scores, boundary, guess, np.random.default_rng(seed))
    return Estimate(chance / boundary.widening, error)


def _through_nodes(tail: Callable[[float], float], rising: Floats) -> Floats:
    """`tail` of each value, from a monotone curve through as few of them as will fix it."""
    from scipy.interpolate import PchipInterpolator

    if rising.size == 1:
        return np.array([tail(float(rising[0]))])
    places = np.arcsinh(rising)
    logs: dict[int, float] = {}

    def add(node: int) -> None:
        logs[node] = math.log(max(tail(float(rising[node])), LEAST_CHANCE))

    def curve() -> Floats:
        nodes = sorted(logs)
        at, first = np.unique(places[nodes], return_index=True)
        falling = np.minimum.accumulate([logs[node] for node in nodes])[first]
        if at.size == 1:
            return np.full(places.size, falling[0])
        return np.asarray(PchipInterpolator(at, falling)(places))

    add(0)
    add(rising.size - 1)
    gaps = [(0, rising.size - 1)]
    while gaps := [(low, high) for low, high in gaps if high - low > 1]:
        expected, unsettled = curve(), []
        for low, high in gaps:
            middle = int(np.searchsorted(places, (places[low] + places[high]) / 2))
            middle = min(max(middle, low + 1), high - 1)
            add(middle)
            surprising = abs(logs[middle] - expected[middle]) > MOST_SURPRISE
            for left, right in (low, middle), (middle, high):
                if surprising or math.log((1 - logs[right]) / (1 - logs[left])) > MOST_GAP:
                    unsettled.append((left, right))
        gaps = unsettled
    tails = np.exp(curve())
    return np.where(tails > 2 * LEAST_CHANCE, tails, 0)
