"""The family of shapes that a cluster's scores may have, and the prior over it.

Each cluster in each view, a margin, has the distribution Phi(h(u)) for a standardised score u and
a rising curve h. Gaussian noise makes h a line. Flexible noise lets log h' bend: by a skew, a tail
weight, a peak, and small local steps. A normal prior holds them all, so few subjects get a nearly
Gaussian model and many get one that follows their data. The kernel forbids a second mode, which is
what a group of discordant subjects looks like.

The numbers here define the family. What it gets wrong is allowed for in calibration.py.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._data.view import Floats
from ._posterior import (
    ANGLE,
    BALANCE,
    CONTAMINATION,
    CORRELATION,
    DIRECTION,
    LOCATION,
    PARAMETERS,
    PEAK,
    SCALE,
    SHAPE,
    SHIFT,
    SKEW,
    STEP,
    TAIL,
)
from .axis import Axis

STEP_PLACES = np.array([-6.5, -3.8, -2.3, -1.3, -0.45, 0.45, 1.3, 2.3, 3.8, 6.5])  # in spreads
STEPS = np.exp(10 * np.arcsinh(STEP_PLACES / 2))

# The prior's standard deviations. A shared effect moves all four margins alike.
ANGLE_SD, WIDE_SD, CONTAMINATION_SD = 10.0, 3.0, 0.1  # wide enough to be flat
OWN_CONTAMINATION_SD = CONTAMINATION_SD / 2
SCALE_SD = DIRECTION_SD = SHIFT_SD = 1.0
SKEW_SD = 0.3  # log-normal(0.5) noise is about 0.5
TAIL_SD, OWN_TAIL_SD, TAIL_MEAN = 0.6, 0.08, 0.05  # Student's t5 is about 0.8
PEAK_SD, STEP_SD = 0.12, 0.1
CORRELATION_SD, OWN_CORRELATION_SD, DISCORDANT_CORRELATION_SD = 0.4, 0.15, 0.3
# For each two opposite steps, from the innermost out: under contamination all tails bend alike.
SHARED_STEP_SDS = (0.5, 1.2, 1.2, 0.8)
# Outliers follow a Cauchy law about the other cluster, so broad that discordance must show as a
# narrow bump on it. Its scale, in the clusters' distance and at least in that cluster's spreads:
OUTLIER_SCALE, LEAST_OUTLIER_SCALE = 0.75, 2.5
# The effects begin with the share's angle, then those that only the contaminated family has,
# then those that bend the margins away from normal.
CONTAMINATED = slice(1, 10 + len(SHARED_STEP_SDS))
NOT_NORMAL = slice(1, CONTAMINATED.stop + 10 + 4 * len(STEP_PLACES))


class Margins(NamedTuple):
    """For the margins x0, x1, y0, y1, what the kernel needs to know of each bin."""

    basis: Floats
    widths: Floats
    outliers: Floats  # their probability
    sizes: list[int]
    anchors: list[int]  # the edge at which h is a parameter
    reached: list[tuple[int, int]]  # the first and last bin that a discordant subject can fall in
    prior_mean: Floats  # of the parameters: each cluster near Gaussian with its robust moments


class Prior(NamedTuple):
    """The parameters as sums of independent standard normal effects: a sparse matrix."""

    parameter: NDArray[np.intp]
    effect: NDArray[np.intp]
    loading: Floats
    effects: int


def margins_of(axes: tuple[Axis, Axis], edges: tuple[Floats, Floats], flexible: bool) -> Margins:
    most = max(len(edges[0]), len(edges[1]))
    standardised, outliers = np.zeros((4, most)), np.zeros((4, most - 1))
    sizes, anchors, reached, mean = [], [], [], np.zeros(PARAMETERS)
    for margin in range(4):
        view, upper = divmod(margin, 2)
        axis, size = axes[view], len(edges[view]) - 1
        own, other = axis.sides[upper], axis.sides[1 - upper]
        u = (edges[view] - own.center) / (own.spread if flexible else axis.spread)
        standardised[margin, : size + 1] = u
        sizes.append(size)
        anchors.append(1 + int(np.abs(u[1:-1]).argmin()))
        beyond = other.center - other.spread if upper else other.center + other.spread
        limit = int(edges[view].searchsorted(beyond)) - 1
        reached.append((limit, size) if upper else (0, limit))
        scale = OUTLIER_SCALE * axis.distance / math.sqrt(flexibility(len(axis.scores)))
        far = (edges[view] - other.center) / max(scale, LEAST_OUTLIER_SCALE * other.spread)
        far[0], far[-1] = -np.inf, np.inf
        angles = np.arctan(far)
        outliers[margin, :size] = (angles[1:] - angles[:-1]) / math.pi
        mean[margin * SHAPE + LOCATION] = u[anchors[-1]]
        mean[margin * SHAPE + TAIL] = TAIL_MEAN * flexible
    low, high = standardised[:, :-1], standardised[:, 1:]
    return Margins(_basis((low + high) / 2), high - low, outliers, sizes, anchors, reached, mean)


@lru_cache(maxsize=64)
def prior_of(flexible: bool, flexibility: float) -> Prior:
    margins = range(0, ANGLE, SHAPE)

    def shared(parameter: int, sd: float, among: range = margins) -> dict[int, float]:
        return {margin + parameter: sd for margin in among}

    def separate(parameter: int, sd: float) -> list[dict[int, float]]:
        return [{margin + parameter: sd} for margin in margins]

    effects = [{ANGLE: ANGLE_SD}, shared(CONTAMINATION, CONTAMINATION_SD)]
    effects += separate(CONTAMINATION, OWN_CONTAMINATION_SD)
    effects += [{shift: SHIFT_SD} for shift in range(SHIFT, PARAMETERS)]
    middle = (STEP + SHAPE) // 2
    for k, sd in enumerate(SHARED_STEP_SDS):
        effects.append(shared(middle - 1 - k, -sd) | shared(middle + k, sd))
    if flexible:
        effects += separate(SKEW, SKEW_SD)
        effects += [shared(TAIL, TAIL_SD), *separate(TAIL, OWN_TAIL_SD), shared(PEAK, PEAK_SD)]
        for step in range(STEP, SHAPE):
            effects += separate(step, STEP_SD * flexibility)
        effects += separate(SCALE, SCALE_SD)
        effects += [{CORRELATION: CORRELATION_SD, CORRELATION + 1: CORRELATION_SD}]
        effects += [{CORRELATION: OWN_CORRELATION_SD}, {CORRELATION + 1: OWN_CORRELATION_SD}]
        effects += [{CORRELATION + 2: DISCORDANT_CORRELATION_SD}]
    else:
        effects += [shared(SCALE, WIDE_SD, margins[:2]), shared(SCALE, WIDE_SD, margins[2:])]
    effects += [{BALANCE: WIDE_SD}, {DIRECTION: DIRECTION_SD}, *separate(LOCATION, WIDE_SD)]
    entries = [(p, k, sd) for k, effect in enumerate(effects) for p, sd in effect.items()]
    parameter, effect, loading = map(np.array, zip(*entries, strict=True))
    return Prior(parameter, effect, loading, len(effects))


def flexibility(n: float) -> float:
    """How much freer the shapes are past 1,000 subjects, where a small misfit would show."""
    return round(min(max(n / 1000, 1) ** 0.25, 4), 1)


def _basis(u: Floats) -> Floats:
    basis = np.zeros((*u.shape, SHAPE))
    basis[..., SCALE] = 1
    basis[..., SKEW] = 10 * np.arcsinh(u / 10)
    basis[..., TAIL] = -np.log1p(u * u / 6)
    basis[..., PEAK] = -np.log1p(u * u / 0.6) - basis[..., TAIL]
    # Smooth steps, (tanh(5 (arcsinh(u / 2) - step)) + tanh(5 step)) / 2, with one exp for all.
    falling = np.exp(-10 * np.arcsinh(u / 2))[..., None]
    basis[..., STEP:] = 1 / (1 + falling * STEPS) - 1 / (1 + STEPS)
    return basis
