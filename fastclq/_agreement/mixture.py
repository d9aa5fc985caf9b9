"""The model of two views' scores across one boundary: its table and its fits."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._base.threads import map_threads
from .._clustering._bins import count_pairs
from .._data.view import Floats, row_blocks
from ._posterior import ANGLE, BALANCE, SHAPE, Posterior, sweep
from .axis import Axis
from .shapes import (
    ANGLE_SD,
    CONTAMINATED,
    CONTAMINATION_SD,
    flexibility,
    margins_of,
    prior_of,
)

MOST_SHORTFALL = 250  # a gain of a half in log likelihood; one subject's worth
MOST_LOSS = 750  # a subject: no probability in a double has a lower log, so such a fit has run off
RESTARTS = 3
COARSE_SHARE = 0.1  # a bin of a quarter spread holds no more, unless scores are tied


class NotConvergedError(ArithmeticError):
    """A fit stopped short of its top."""


class Laws(NamedTuple):
    """What a fit says of each cell of the table."""

    log_agreeing: Floats  # the log probability of the cell for an agreeing subject
    discordant: Floats  # its probability for a discordant one
    log_ratio: Floats  # discordant against agreeing
    log_upper_odds: Floats  # upper clusters against lower ones, for an agreeing subject


class Fit:
    """A top of the posterior, in the smooth family or the contaminated one."""

    def __init__(
        self, posterior: Posterior, point: Floats, covariance: Floats, value: float
    ) -> None:
        self._posterior, self.value = posterior, value
        self.point = point  # the prior's effects
        self.covariance = covariance  # the inverse of minus the Hessian, roughly
        self.contaminated = bool(covariance[1, 1])
        self.angle = math.asin(abs(math.sin(point[0] * ANGLE_SD)))
        self.angle_error = ANGLE_SD * math.sqrt(abs(covariance[0, 0]))
        self.share = math.sin(self.angle) ** 2

    @cached_property
    def laws(self) -> Laws:
        return Laws(*self._posterior.laws(self.point))

    @cached_property
    def parameters(self) -> Floats:
        return self._posterior.parameters(self.point)

    @property
    def shapes(self) -> Floats:
        """The parameters of each margin, one a row."""
        return self.parameters[:ANGLE].reshape(4, SHAPE)


class Mixture:
    """The table of two views' binned scores, and the model's fit to it at any discordant share.

    The upper cluster of x is taken to go with the upper cluster of y.
    """

    def __init__(self, x: Axis, y: Axis, flexible: bool, workers: int) -> None:
        self.axes, self.n, self.flexible = (x, y), len(x.scores), flexible
        edges = x.edges(), y.edges()
        self.cell_of_subject, self.table = _tabulate(x, y, edges, workers)
        i, j = int(edges[0].searchsorted(x.boundary)), int(edges[1].searchsorted(y.boundary))
        self.corner = i, j
        lower, upper = int(self.table[:i, :j].sum()), int(self.table[i:, j:].sum())
        self.opposite = self.n - lower - upper
        margins = margins_of((x, y), edges, flexible)
        margins.prior_mean[BALANCE] = math.log((upper + 1) / (lower + 1))
        prior = prior_of(flexible, flexibility(self.n))
        self._effects = prior.effects
        # With no outliers their slope is zero, even where having some would fit better.
        self._one_outlier = 1 / math.sqrt(self.n) / CONTAMINATION_SD

        # Ties in both views make a coarse table, which the kernel must see whole.
        self.totals = self.table.sum(axis=1), self.table.sum(axis=0)
        coarse = all(total.max() > COARSE_SHARE * self.n + 10 for total in self.totals)
        cells = np.flatnonzero(self.table >= (0 if coarse else 1))
        rows, columns = np.divmod(cells, self.table.shape[1])
        counts = self.table.take(cells).astype(np.float64)
        self.posterior = Posterior(margins, prior, rows, columns, counts, coarse)

    @cached_property
    def overlap(self) -> float:
        """The subjects that noise alone would put in opposite clusters, without any model."""
        return max(sum(axis.count_overlap() for axis in self.axes), 0)

    def fit(self, discordant: float) -> Fit:
        """The best fit with the share free, from a start with so many subjects discordant.

        Flexible noise starts in the contaminated family, whose fit no outlier can lead astray.
        """
        point = np.zeros(self._effects)
        point[0] = math.asin(math.sqrt(discordant / self.n)) / ANGLE_SD
        point[1] = self._one_outlier * self.flexible
        fixed = slice(0) if self.flexible else CONTAMINATED
        return self._climb(point, self._curvature(point, fixed), -math.inf)

    def freed(self, held: Fit) -> Fit:
        """The best fit with the share free, from one in which it was held."""
        point, covariance = held.point.copy(), held.covariance.copy()
        point[0] = max(held.angle, 1 / math.sqrt(self.n)) / ANGLE_SD  # at zero its slope is zero
        covariance[0, 0] = 1 / (4 * self.n * ANGLE_SD**2)
        return self._climb(point, covariance, -math.inf)

    def fit_without(self, effects: slice, near: Fit) -> Fit:
        """The best fit with the share free, in the narrower family that lacks those effects."""
        point = near.point.copy()
        point[effects] = 0
        point[0] = max(near.angle, 1 / math.sqrt(self.n)) / ANGLE_SD
        return self._climb(point, _held(near.covariance, effects), near.value)

    def fit_at(self, angle: float, near: Fit) -> Fit:
        """The best fit in `near`'s family with the share held at sin(angle)^2."""
        point = near.point.copy()
        point[0] = angle / ANGLE_SD
        if near.contaminated and angle < near.angle:
            point[1] = math.copysign(max(abs(point[1]), self._one_outlier), point[1])
        return self._climb(point, _held(near.covariance, slice(1)), near.value)

    def expected(self, fit: Fit) -> Floats:
        """The table's counts under a fit."""
        cells = (1 - fit.share) * np.exp(fit.laws.log_agreeing) + fit.share * fit.laws.discordant
        return self.n * cells.reshape(self.table.shape)

    def _climb(self, point: Floats, covariance: Floats, rival: float) -> Fit:
        fixed = covariance.diagonal() == 0
        for _ in range(RESTARTS):
            value, shortfall = self.posterior.maximise(point, covariance, rival)
            if shortfall < MOST_SHORTFALL and value > -MOST_LOSS * self.n:
                return Fit(self.posterior, point, covariance, value)
            covariance = self._curvature(point, fixed)
        raise NotConvergedError

    def _curvature(self, point: Floats, fixed: slice | NDArray[np.bool_]) -> Floats:
        information = self.posterior.information(point)
        information.flat[:: len(point) + 1] += 1  # the prior's
        information[0, 0] += self.n * ANGLE_SD**2 / 2  # no cell may show the share yet
        information[fixed] = information[:, fixed] = 0
        sweep(information, 0, len(point))
        return -information


def logistic(log_odds: Floats) -> Floats:
    return 1 / (1 + np.exp(np.minimum(-log_odds, 300)))


def _held(covariance: Floats, fixed: slice) -> Floats:
    """The covariance of the other effects, given these."""
    given = covariance.copy()
    sweep(given, fixed.start or 0, fixed.stop)
    given[fixed] = given[:, fixed] = 0
    return given


def _tabulate(
    x: Axis, y: Axis, edges: tuple[Floats, Floats], workers: int
) -> tuple[NDArray[np.intc], NDArray[np.intp]]:
    """Each subject's cell, and the table of counts."""
    height, width = len(edges[0]) - 1, len(edges[1]) - 1
    offsets = x.histogram.bin_of_code(edges[0], width), y.histogram.bin_of_code(edges[1], 1)
    cells = np.empty(len(x.scores), np.intc)

    def count(rows: slice) -> NDArray[np.intp]:
        codes = x.histogram.codes[rows], y.histogram.codes[rows]
        return count_pairs(*codes, *offsets, height * width, cells[rows])

    parts = map_threads(count, row_blocks(len(cells), 1), workers)
    return cells, sum(parts[1:], parts[0]).reshape(height, width)
