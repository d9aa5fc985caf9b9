"""The learned model of two views' scores: its bins and its fit."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._base.threads import map_threads
from .._clustering._bins import count_pairs
from .._clustering.histogram import Histogram
from .._data.view import Floats, row_blocks
from ._posterior import Posterior
from .shapes import (
    ANGLE,
    ANGLE_SD,
    BALANCE,
    NO_SHOULDERS,
    SHAPE,
    STRAY_SD,
    freedom,
    margins_of,
    prior_of,
    shoulders_of,
)

# Bin edges about a cluster's centre, in its spreads: a quarter apart near it, wider far away.
OFFSETS = 3 * np.sinh((np.arange(-140, 140) + 0.5) / 12)


class Laws(NamedTuple):
    """What a fit says of each cell of the table."""

    log_agreeing: Floats  # the log probability of the cell for an agreeing subject
    discordant: Floats  # its probability for a discordant one
    log_ratio: Floats  # discordant against agreeing
    log_upper_odds: Floats  # upper clusters against lower ones, for an agreeing subject


class Fit:
    """The top of the posterior, climbed to from `point` along the directions of `covariance`."""

    def __init__(
        self, posterior: Posterior, point: Floats, covariance: Floats, rival: float
    ) -> None:
        self._posterior, self.value = posterior, posterior.maximise(point, covariance, rival)
        self.point = point  # the prior's effects: the share's angle, the strays, then the rest
        self.covariance = covariance  # the inverse of minus the Hessian, roughly
        self.angle = math.asin(abs(math.sin(point[0] * ANGLE_SD)))  # the share is sin(angle)^2
        self.angle_error = ANGLE_SD * math.sqrt(abs(covariance[0, 0]))

    @cached_property
    def laws(self) -> Laws:
        return Laws(*self._posterior.laws(self.point))

    def shapes(self) -> Floats:
        """The parameters of each margin, one a row."""
        return self._posterior.parameters(self.point)[:ANGLE].reshape(4, SHAPE)


class Mixture:
    """The table of two views' binned scores, and the model's fit to it at any discordant share.

    The upper cluster of x is taken to go with the upper cluster of y. Only a `wild` model has
    strays.
    """

    def __init__(
        self, x: Histogram, y: Histogram, flexible: bool, wild: bool, workers: int
    ) -> None:
        self.n, self.flexible, self.wild = len(x.codes), flexible, wild
        self.valley_margin = min(x.valley.margin, y.valley.margin)
        self.separation = min(x.separation, y.separation)
        self.spread_ratio = max(x.spread_ratio, y.spread_ratio)
        # Subjects as far out on a far side as one that lands in the other cluster is on the near.
        self.mirror_images = self.n * sum(view.far_share(view.separation - 2) for view in (x, y))
        edges = _edges(x), _edges(y)
        self.cell_of_subject, self.table = _tabulate(x, y, edges, workers)

        i, j = edges[0].searchsorted(x.valley.place), edges[1].searchsorted(y.valley.place)
        lower, upper = int(self.table[:i, :j].sum()), int(self.table[i:, j:].sum())
        margins = margins_of((x, y), edges, self.flexible, self.wild)
        margins.prior_mean[BALANCE] = math.log((upper + 1) / (lower + 1))
        self.shoulders = shoulders_of(x, y) if wild else NO_SHOULDERS
        prior = prior_of(flexible, self.shoulders, freedom(self.n))
        self._some_strays = self.wild / math.sqrt(self.n) / STRAY_SD
        self._start = np.zeros(prior.effects)
        self.disputed_share = (self.n - lower - upper) / self.n
        share = (self.disputed_share + 1 / self.n) / 2
        self._start[:2] = math.asin(math.sqrt(share)) / ANGLE_SD, self._some_strays

        # Ties in both views make a coarse table, which the kernel must see whole.
        self.totals = self.table.sum(axis=1), self.table.sum(axis=0)
        coarse = all(total.max() > 0.1 * self.n + 10 for total in self.totals)
        cells = np.flatnonzero(self.table >= (0 if coarse else 1))
        rows, columns = np.divmod(cells, self.table.shape[1])
        counts = self.table.take(cells).astype(np.float64)
        self.posterior = Posterior(margins, prior, rows, columns, counts, coarse)

    def fit(self) -> Fit:
        """The best fit with the share free."""
        point = self._start.copy()
        information = self.posterior.information(point) + np.eye(len(point))
        information[0, 0] += self.n * ANGLE_SD**2 / 2  # no cell may show the share yet
        covariance = np.linalg.inv(information).astype(np.float64, copy=False)
        return Fit(self.posterior, point, covariance, -math.inf)

    def fit_at(self, angle: float, near: Fit) -> Fit:
        """The best fit with the share held at sin(angle)^2, starting from another fit."""
        point, covariance = near.point.copy(), near.covariance.copy()
        point[0] = angle / ANGLE_SD
        if angle < near.angle:
            # With no strays their slope is zero, even where having some would fit better.
            point[1] = max(abs(point[1]), self._some_strays)
        if covariance[0, 0] > 0:
            covariance -= covariance[0, :, None] * (covariance[0] / covariance[0, 0])
            covariance[0] = covariance[:, 0] = 0
        return Fit(self.posterior, point, covariance, near.value)


def logistic(log_odds: Floats) -> Floats:
    return 1 / (1 + np.exp(np.minimum(-log_odds, 300)))


def _edges(scores: Histogram) -> Floats:
    valley, (lower, upper) = scores.valley.place, scores.clusters
    below, above = lower.center + lower.spread * OFFSETS, upper.center + upper.spread * OFFSETS
    inner = np.concatenate([below[below < valley], [valley], above[above > valley]])
    scores.snap(inner)
    inner = inner[np.append(True, inner[1:] > inner[:-1])]
    first, last = scores.knots[0], scores.knots[-1]
    start, stop = inner.searchsorted(first, "right"), inner.searchsorted(last)
    # The end bins are open. They stay empty, unless scores pile up at a limit in a tail.
    piled_low = scores.below[1] >= 5 and scores.knots[1] < lower.center
    piled_high = scores.n - scores.below[-2] >= 5 and scores.knots[-2] > upper.center
    floor = [first] if piled_low else inner[:start][-2:]
    ceiling = [last] if piled_high else inner[stop:][:2]
    return np.concatenate([floor, inner[start:stop], ceiling])


def _tabulate(
    x: Histogram, y: Histogram, edges: tuple[Floats, Floats], workers: int
) -> tuple[NDArray[np.intc], NDArray[np.intp]]:
    """Each subject's cell, and the table of counts."""
    height, width = len(edges[0]) - 1, len(edges[1]) - 1
    offsets = x.bin_of_code(edges[0], width), y.bin_of_code(edges[1], 1)
    cells = np.empty(len(x.codes), np.intc)

    def count(rows: slice) -> NDArray[np.intp]:
        codes = x.codes[rows], y.codes[rows]
        return count_pairs(*codes, *offsets, height * width, cells[rows])

    parts = map_threads(count, row_blocks(len(cells), 1), workers)
    return cells, sum(parts[1:], parts[0]).reshape(height, width)
