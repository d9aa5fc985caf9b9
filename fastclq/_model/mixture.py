"""The learned model of two views' scores: its bins and its fit."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from .. import _kernels
from .._data.threads import map_threads
from .._data.view import Floats, row_blocks
from .._split.histogram import Histogram
from .optimise import Optimum, maximise
from .shapes import (
    ANGLE,
    ANGLE_SD,
    BALANCE,
    PARAMETERS,
    SHAPE,
    STRAY_SD,
    has_wild_scores,
    margins_of,
    prior_loadings,
)

# Bin edges about a cluster's centre, in its spreads: a quarter apart near it, wider far away.
OFFSETS = 3 * np.sinh((np.arange(-140, 140) + 0.5) / 12)


@dataclass(frozen=True)
class Laws:
    """What a fit says of each cell of the table."""

    log_agreeing: Floats  # the log probability of the cell for an agreeing subject
    discordant: Floats  # its probability for a discordant one
    log_ratio: Floats  # discordant against agreeing
    log_upper_odds: Floats  # upper clusters against lower ones, for an agreeing subject


class Mixture:
    """The table of two views' binned scores, and the model's fit to it at any discordant share.

    The upper cluster of x is taken to go with the upper cluster of y. A fit's point holds the
    parameters as standard normals under the prior: the share's angle, the strays, then the rest.
    """

    def __init__(self, x: Histogram, y: Histogram, noise: str, workers: int) -> None:
        self.n, self.flexible = len(x.codes), noise == "flexible"
        self.wild = self.flexible and (has_wild_scores(x) or has_wild_scores(y))
        self.valley_margin = min(x.valley.margin, y.valley.margin)
        self.separation = min(x.separation, y.separation)
        edges = _edges(x), _edges(y)
        self.cell_of_subject, self.table = _tabulate(x, y, edges, workers)
        self._margins, self._prior_mean = margins_of((x, y), edges, self.flexible, self.wild)
        self._loadings = prior_loadings(self.flexible, self.n)
        # Ties in both views make a coarse table, which the kernel must see whole.
        coarse = min(self.table.sum(axis).max() for axis in (0, 1)) > 0.1 * self.n + 10
        self._cells = np.arange(self.table.size) if coarse else np.flatnonzero(self.table)
        self._likelihood = self._likelihood_of(self._cells, exposure=self.n if coarse else 0)

        i, j = np.searchsorted(edges[0], x.valley.place), np.searchsorted(edges[1], y.valley.place)
        lower, upper = self.table[:i, :j].sum(), self.table[i:, j:].sum()
        self._prior_mean[BALANCE] = math.log((upper + 1) / (lower + 1))
        self._first_share = (self.n - lower - upper + 1) / (2 * self.n)
        self._some_strays = self.wild / math.sqrt(self.n) / STRAY_SD

    def fit(self) -> Optimum:
        """The best fit with the share free."""
        point = np.zeros(self._loadings.shape[1])
        point[:2] = math.asin(math.sqrt(self._first_share)) / ANGLE_SD, self._some_strays
        gradients = np.zeros((len(self._cells), PARAMETERS))
        self._likelihood.evaluate(self._parameters(point), np.empty(PARAMETERS), gradients)
        gradients *= np.sqrt(self.table.flat[self._cells])[:, None]
        information = _cross_products(gradients, self._loadings)
        information[0, 0] += self.n * ANGLE_SD**2 / 2  # no cell may show the share yet
        covariance = np.linalg.inv(information + np.eye(len(point))).astype(np.float64)
        return maximise(self._objective, point, covariance)

    def fit_at(self, angle: float, near: Optimum) -> Optimum:
        """The best fit with the share held at sin(angle)^2, starting from another fit."""
        point, covariance = near.point.copy(), near.covariance.copy()
        point[0] = angle / ANGLE_SD
        if angle < angle_of(near):
            # With no strays their slope is zero, even where having some would fit better.
            point[1] = max(abs(point[1]), self._some_strays)
        if covariance[0, 0] > 0:
            covariance -= np.outer(covariance[0], covariance[0] / covariance[0, 0])
            covariance[0] = covariance[:, 0] = 0
        return maximise(self._objective, point, covariance)

    def shapes(self, fit: Optimum) -> Floats:
        """The parameters of each margin, one a row."""
        return self._parameters(fit.point)[:ANGLE].reshape(4, SHAPE)

    def laws(self, fit: Optimum) -> Laws:
        parameters = self._parameters(fit.point)
        parameters[ANGLE] = math.pi / 4  # gives each of the two laws a weight of one half
        logs = np.empty((self.table.size, 4))
        self._everywhere.evaluate(parameters, np.empty(PARAMETERS), None, logs)
        lower, lower_upper, upper_lower, upper = (logs + math.log(2)).T
        agreeing, discordant = np.logaddexp(lower, upper), np.logaddexp(lower_upper, upper_lower)
        return Laws(agreeing, np.exp(discordant), discordant - agreeing, upper - lower)

    @cached_property
    def _everywhere(self) -> _kernels.Likelihood:
        return self._likelihood_of(np.arange(self.table.size))

    def _parameters(self, point: Floats) -> Floats:
        return self._prior_mean + self._loadings @ point

    def _likelihood_of(self, cells: NDArray[np.intp], exposure: float = 0) -> _kernels.Likelihood:
        rows, columns = np.divmod(cells, self.table.shape[1])
        counts = self.table.flat[cells].astype(np.float64)
        return _kernels.Likelihood(*self._margins, rows, columns, counts, exposure)

    def _objective(self, point: Floats) -> tuple[float, Floats]:
        gradient = np.empty(PARAMETERS)
        value = self._likelihood.evaluate(self._parameters(point), gradient)
        return value - 0.5 * float(point @ point), gradient @ self._loadings - point


def angle_of(fit: Optimum) -> float:
    """The fit's discordant share as an angle from 0 to pi / 2, where its errors are even."""
    return math.asin(abs(math.sin(fit.point[0] * ANGLE_SD)))


def logistic(log_odds: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(log_odds / 2)


def _cross_products(gradients: Floats, loadings: Floats) -> Floats:
    """(G L)'(G L), by our kernels: at this size, waking BLAS's threads can cost 100 times more."""
    upper = np.triu(_kernels.gram(gradients, np.zeros(PARAMETERS))[:-1, :-1])
    product, columns = upper + np.triu(upper, 1).T, np.ascontiguousarray(loadings.T)
    for _ in range(2):
        product = _kernels.project(product, columns, np.zeros(len(columns)))
    return product


def _edges(scores: Histogram) -> Floats:
    valley, (centers, spreads) = scores.valley.place, scores.clusters
    lower, upper = centers[:, None] + spreads[:, None] * OFFSETS
    inner = np.concatenate([lower[lower < valley], [valley], upper[upper > valley]])
    inner = np.unique(scores.snap(inner))
    first, last = scores.knots[0], scores.knots[-1]
    # The end bins are open. They stay empty, unless scores pile up at a limit in a tail.
    piled_low = scores.below[1] >= 5 and scores.knots[1] < centers[0]
    piled_high = scores.below[-1] - scores.below[-2] >= 5 and scores.knots[-2] > centers[1]
    floor = [first] if piled_low else inner[inner <= first][-2:]
    ceiling = [last] if piled_high else inner[inner >= last][:2]
    return np.concatenate([floor, inner[(first < inner) & (inner < last)], ceiling])


def _tabulate(
    x: Histogram, y: Histogram, edges: tuple[Floats, Floats], workers: int
) -> tuple[NDArray[np.intc], NDArray[np.intp]]:
    """Each subject's cell, and the table of counts."""
    height, width = len(edges[0]) - 1, len(edges[1]) - 1
    offsets = x.bin_of_code(edges[0]) * np.intc(width), y.bin_of_code(edges[1])
    cells = np.empty(len(x.codes), np.intc)

    def count(rows: slice) -> NDArray[np.intp]:
        codes = x.codes[rows], y.codes[rows]
        return _kernels.count_pairs(*codes, *offsets, height * width, cells[rows])

    parts = map_threads(count, row_blocks(len(cells), 1), workers)
    return cells, sum(parts[1:], parts[0]).reshape(height, width)
