"""The family of shapes that a cluster's scores may have, and the prior over it.

Each cluster in each view, a margin, has the distribution Phi(h(u)) for a standardised score u and
a rising curve h. Gaussian noise makes h a line. Flexible noise lets log h' bend: by a skew, a tail
weight, a peak, and small local steps that stand for our doubt about the shape. A normal prior holds
them all, so few subjects get a nearly Gaussian model and many get one that follows their data.
The kernel forbids a second mode, which is what a group of discordant subjects looks like.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._clustering.histogram import Histogram
from .._data.view import Floats

# The layout of the parameters in kernels/mixture.pxi: four margins, then what they share.
LOCATION, SCALE, SKEW, STRAY, TAIL, PEAK, STEP, SHAPE = 0, 1, 2, 3, 4, 5, 6, 16
ANGLE, BALANCE, DIRECTION, CORRELATION, PARAMETERS = (4 * SHAPE + k for k in (0, 1, 2, 3, 6))

STEP_PLACES = np.array([-6.5, -3.8, -2.3, -1.3, -0.45, 0.45, 1.3, 2.3, 3.8, 6.5])
STEPS = np.exp(10 * np.arcsinh(STEP_PLACES / 2))
# The prior's sd for each two opposite steps, from the innermost out, when all the tails may bend
# alike: as they do when a small part of the noise is much wider than the rest.
NO_SHOULDERS, NEAR_SHOULDERS, FAR_SHOULDERS = (), (0.5, 1.2, 1.2), (0.5, 1.2, 1.2, 0.8)
ANGLE_SD, STRAY_SD = 10.0, 0.1  # priors wide enough to be flat


class Margins(NamedTuple):
    """For the margins x0, x1, y0, y1, what the kernel needs to know of each bin."""

    basis: Floats
    widths: Floats
    strays: Floats  # the law of stray scores, or zeros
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


def margins_of(
    views: tuple[Histogram, Histogram], edges: tuple[Floats, Floats], flexible: bool, wild: bool
) -> Margins:
    most = max(len(edges[0]), len(edges[1]))
    standardised, strays = np.zeros((4, most)), np.zeros((4, most - 1))
    sizes, anchors, reached, mean = [], [], [], np.zeros(PARAMETERS)
    for margin in range(4):
        view, upper = divmod(margin, 2)
        scores, size = views[view], len(edges[view]) - 1
        own, other = scores.clusters[upper], scores.clusters[1 - upper]
        u = (edges[view] - own.center) / (own.spread if flexible else scores.spread)
        standardised[margin, : size + 1] = u
        sizes.append(size)
        anchors.append(1 + int(np.abs(u[1:-1]).argmin()))
        beyond = other.center - other.spread if upper else other.center + other.spread
        limit = int(edges[view].searchsorted(beyond)) - 1
        reached.append((limit, size) if upper else (0, limit))
        if wild:
            # A broad Cauchy about the other cluster: discordance must then show as a narrow bump.
            width = 0.75 * scores.distance / freedom(scores.n) ** 0.6
            far = (edges[view] - other.center) / max(width, 2.5 * other.spread)
            far[0], far[-1] = -np.inf, np.inf
            strays[margin, :size] = np.diff(np.arctan(far)) / math.pi
        mean[margin * SHAPE + LOCATION] = u[anchors[-1]]
        mean[margin * SHAPE + TAIL] = 0.05 * flexible
    low, high = standardised[:, :-1], standardised[:, 1:]
    return Margins(_basis((low + high) / 2), high - low, strays, sizes, anchors, reached, mean)


def shoulders_of(x: Histogram, y: Histogram) -> tuple[float, ...]:
    """For views with wild scores. It goes by the far sides, which discordance leaves alone."""
    if x.shorter_tail + y.shorter_tail < 2 * 1.85:
        return NO_SHOULDERS  # the clusters are skewed
    return FAR_SHOULDERS if x.far_share(4.5) + y.far_share(4.5) > 0.0075 else NEAR_SHOULDERS


@lru_cache(maxsize=16)
def prior_of(flexible: bool, shoulders: tuple[float, ...], freedom: float) -> Prior:
    margins = range(0, ANGLE, SHAPE)

    def shared(parameter: int, sd: float, among: range = margins) -> dict[int, float]:
        return {margin + parameter: sd for margin in among}

    def separate(parameter: int, sd: float) -> list[dict[int, float]]:
        return [{margin + parameter: sd} for margin in margins]

    effects = [{ANGLE: ANGLE_SD}, shared(STRAY, STRAY_SD), {BALANCE: 3.0}, {DIRECTION: 1.0}]
    effects += separate(LOCATION, 3.0)
    if flexible:
        effects += separate(STRAY, 0.05) + separate(SCALE, 1.0) + separate(SKEW, 0.3)
        effects += [shared(TAIL, 0.6), *separate(TAIL, 0.08), shared(PEAK, 0.12)]
        for step in range(STEP, SHAPE):
            effects += separate(step, 0.1 * freedom)
        effects += [{CORRELATION: 0.4, CORRELATION + 1: 0.4}, {CORRELATION + 2: 0.3}]
        effects += [{CORRELATION: 0.15}, {CORRELATION + 1: 0.15}]
    else:
        effects += [shared(SCALE, 3.0, margins[:2]), shared(SCALE, 3.0, margins[2:])]
    for k, sd in enumerate(shoulders):
        effects.append(shared(STEP + 4 - k, -sd) | shared(STEP + 5 + k, sd))
    entries = [(p, k, sd) for k, effect in enumerate(effects) for p, sd in effect.items()]
    parameter, effect, loading = map(np.array, zip(*entries, strict=True))
    return Prior(parameter, effect, loading, len(effects))


def stray_odds(parameter: float) -> float:
    """As `add_strays` in kernels/margins.pxi has them."""
    return parameter**2 / (1 + 25 * parameter**2)


def freedom(n: float) -> float:
    """How much more freedom the shapes get at large n, where a small misfit would show."""
    return min(max(n / 1000, 1) ** 0.25, 4)


def _basis(u: Floats) -> Floats:
    basis = np.zeros((*u.shape, SHAPE))
    basis[..., SCALE] = 1
    basis[..., SKEW] = 10 * np.arcsinh(u / 10)
    basis[..., TAIL] = -np.log1p(u * u / 6)  # a weight of 0.8 is close to Student's t5
    basis[..., PEAK] = -np.log1p(u * u / 0.6) - basis[..., TAIL]
    # Smooth steps, (tanh(5 (arcsinh(u / 2) - step)) + tanh(5 step)) / 2, with one exp for all.
    falling = np.exp(-10 * np.arcsinh(u / 2))[..., None]
    basis[..., STEP:] = 1 / (1 + falling * STEPS) - 1 / (1 + STEPS)
    return basis
