"""The family of shapes that a cluster's scores may have, and the prior over it.

Each cluster in each view, a margin, has the distribution Phi(h(u)) for a standardised score u and
a rising curve h. Gaussian noise makes h a line. Flexible noise lets log h' bend: by a skew, a tail
weight, a peak, and small local steps that stand for our doubt about the shape. A normal prior holds
them all, so few subjects get a nearly Gaussian model and many get one that follows their data.
The kernel forbids a second mode, which is what a group of discordant subjects looks like.
"""

import math
from typing import NamedTuple

import numpy as np

from .._data.view import Floats
from .._split.histogram import Histogram

# The layout of the parameters in kernels/mixture.pxi: four margins, then what they share.
LOCATION, SCALE, SKEW, STRAY, TAIL, PEAK, STEP, SHAPE = 0, 1, 2, 3, 4, 5, 6, 16
ANGLE, BALANCE, DIRECTION, CORRELATION, PARAMETERS = (4 * SHAPE + k for k in (0, 1, 2, 3, 6))

STEPS = np.arcsinh(np.array([-6.5, -3.8, -2.3, -1.3, -0.45, 0.45, 1.3, 2.3, 3.8, 6.5]) / 2)
ANGLE_SD, STRAY_SD = 10.0, 0.1  # priors wide enough to be flat


class Margins(NamedTuple):
    """For the margins x0, x1, y0, y1, what the kernel needs to know of each bin."""

    basis: Floats
    widths: Floats
    strays: Floats  # the law of stray scores, or zeros
    sizes: list[int]
    anchors: list[int]  # the edge at which h is a parameter
    reach: list[int]


def margins_of(
    views: tuple[Histogram, Histogram], edges: tuple[Floats, Floats], flexible: bool, wild: bool
) -> tuple[Margins, Floats]:
    """The margins, and the prior's mean: each cluster near Gaussian with its robust moments."""
    most = max(len(edges[0]), len(edges[1])) - 1
    out = Margins(np.zeros((4, most, SHAPE)), np.zeros((4, most)), np.zeros((4, most)), [], [], [])
    mean = np.zeros(PARAMETERS)
    for margin in range(4):
        view, own = divmod(margin, 2)
        (centers, spreads), size = views[view].clusters, len(edges[view]) - 1
        u = (edges[view] - centers[own]) / (spreads[own] if flexible else spreads.mean())
        anchor = 1 + int(np.abs(u[1:-1]).argmin())
        beyond = centers[0] - spreads[0] if own else centers[1] + spreads[1]
        out.sizes.append(size)
        out.anchors.append(anchor)
        out.reach.append(int(np.searchsorted(edges[view], beyond)) - 1)
        out.widths[margin, :size] = u[1:] - u[:-1]
        _fill_basis((u[1:] + u[:-1]) / 2, out.basis[margin, :size])
        if wild:
            # A broad Cauchy about the other cluster: discordance must then show as a narrow bump.
            width = 0.75 * (centers[1] - centers[0]) / _freedom(len(views[0].codes)) ** 0.6
            far = (edges[view] - centers[1 - own]) / max(width, 2.5 * spreads[1 - own])
            far[0], far[-1] = -np.inf, np.inf
            out.strays[margin, :size] = np.diff(np.arctan(far)) / math.pi
        mean[margin * SHAPE + LOCATION] = u[anchor]
        mean[margin * SHAPE + TAIL] = 0.05 * flexible
    return out, mean


def has_wild_scores(scores: Histogram) -> bool:
    """Whether any score is far from both clusters, by their spread and by their distance."""
    centers, spreads = scores.clusters
    far = np.maximum(5 * spreads, (centers[1] - centers[0]) / 3)
    low, high = scores.count_below([centers - far, centers + far])
    return bool(low[0] > 0 or high[1] < scores.below[-1] or low[1] > high[0])


def prior_loadings(flexible: bool, n: int) -> Floats:
    """The parameters as sums of independent standard normals, one a column."""
    margins = range(0, ANGLE, SHAPE)

    def shared(parameter: int, sd: float, among: range = margins) -> list[tuple[list[int], float]]:
        return [([margin + parameter for margin in among], sd)]

    def separate(parameter: int, sd: float) -> list[tuple[list[int], float]]:
        return [([margin + parameter], sd) for margin in margins]

    effects = [([ANGLE], ANGLE_SD), *shared(STRAY, STRAY_SD), ([BALANCE], 3.0), ([DIRECTION], 1.0)]
    effects += separate(LOCATION, 3.0)
    if flexible:
        effects += separate(STRAY, 0.05) + separate(SCALE, 1.0) + separate(SKEW, 0.3)
        effects += shared(TAIL, 0.6) + separate(TAIL, 0.08) + shared(PEAK, 0.12)
        for step in range(STEP, SHAPE):
            effects += separate(step, 0.1 * _freedom(n))
        effects += [([CORRELATION, CORRELATION + 1], 0.4), ([CORRELATION + 2], 0.3)]
        effects += [([CORRELATION], 0.15), ([CORRELATION + 1], 0.15)]
    else:
        effects += shared(SCALE, 3.0, margins[:2]) + shared(SCALE, 3.0, margins[2:])
    loadings = np.zeros((PARAMETERS, len(effects)))
    for column, (parameters, sd) in enumerate(effects):
        for parameter in parameters:
            loadings[parameter, column] = sd
    return loadings


def _freedom(n: int) -> float:
    """How much more freedom the shapes get at large n, where a small misfit would show."""
    return min(max(n / 1000, 1) ** 0.25, 4)


def _fill_basis(u: Floats, basis: Floats) -> None:
    basis[:, SCALE] = 1
    basis[:, SKEW] = 10 * np.arcsinh(u / 10)
    basis[:, TAIL] = -np.log1p(u * u / 6)  # a weight of 0.8 is close to Student's t5
    basis[:, PEAK] = -np.log1p(u * u / 0.6) - basis[:, TAIL]
    steps = np.tanh(5 * (np.arcsinh(u / 2)[:, None] - STEPS)) + np.tanh(5 * STEPS)
    basis[:, STEP:] = steps / 2
