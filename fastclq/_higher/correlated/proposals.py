"""Four families of laws for the noise under which z-scores often cross a boundary.

Each is numbered from 0 to `count` within its family. `draw` turns rows of standard normal noise
into draws from the laws `which`, and `log_ratios` gives the log of each law's density over the
plain one, with a row for each law and a column for each draw.
"""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ..._data.view import Floats
from . import _tilts
from .boundary import MOST_SIZE, Boundary, chances_at, size_at
from .scores import Scores, Singles

Indices = NDArray[np.intp]

RUNG = 1.2  # the log of the ratio between the chances of neighbouring tails
EXTREME_RANKS = 3  # at each end of a boundary: one variable may well cross these alone
GAIN_POWERS = (1, 0.8, 0.6, 0.42, 0.25)  # neighbours follow a large z-score, so less gain may do
CLUSTER_SIZES = np.arange(0.25, 11, 0.25, dtype=np.float32)  # thresholds for whole clusters
FINEST = 1e-3  # of a size that is worked out from noise in single precision
LEAST_USE = 0.4  # of a power, against the most useful
MOST_TRUST = 0.8  # in the directions seen to cross so far, as against all alike


class OneDirection:
    """One direction lies in a tail, so that one variable or one cluster is far out."""

    def __init__(self, scores: Scores, directions: Singles, above: Singles, below: Singles) -> None:
        self.scores, self.directions = scores, directions
        self.shares = np.full(len(directions), 1 / len(directions))
        self.lows = np.concatenate([above, np.full_like(below, -np.inf)])
        self.highs = np.concatenate([np.full_like(above, np.inf), below])
        tails = scores.tails
        self.chances = np.append(chances_at(above, tails)[0], chances_at(below, tails)[1])
        self.count = self.chances.size

    def draw(self, noise: Singles, which: Indices, rng: Generator) -> None:
        beyond = self.chances[which] * (1 - rng.random(which.size))
        p, q = np.where(self.highs[which] == np.inf, [beyond, 1 - beyond], [1 - beyond, beyond])
        self.values = size_at(p, q, self.scores.tails).astype(np.float32)
        if self.scores.tails == 2:
            self.values[rng.random(which.size) < 0.5] *= -1
        self.chosen = rng.choice(self.shares.size, which.size, p=self.shares)
        along = self.directions[self.chosen]
        noise += (self.values - np.einsum("ij,ij->i", noise, along))[:, None] * along

    def pin(self, drawn: Singles) -> None:
        """Give the variables last drawn their very values: rounding would swamp one near zero."""
        effects = self.scores.matrix[self.chosen]
        drawn -= effects * np.take_along_axis(drawn, self.chosen[:, None], axis=1)
        drawn += effects * self.values[:, None]

    def log_ratios(self, noise: Singles, sizes: Singles) -> Singles:
        shares = self.shares.astype(np.float32)
        beyond = _tilts.shares_beyond(self._along(noise, sizes), shares, self.lows, self.highs)
        with np.errstate(divide="ignore"):
            return np.log(beyond) - np.log(self.chances).astype(np.float32)[:, None]

    def favour(self, noise: Singles, sizes: Singles, credit: Floats) -> None:
        """Choose more often the directions in which these weighted draws lie furthest out."""
        along = self._along(noise, sizes)
        seen = np.bincount(along.argmax(axis=1), credit, self.shares.size) / credit.sum()
        worth = credit.sum() ** 2 / (credit @ credit)
        trust = MOST_TRUST * worth / (worth + seen.size)
        self.shares = trust * seen + (1 - trust) / seen.size

    def _along(self, noise: Singles, sizes: Singles) -> Singles:
        if self.directions is self.scores.variables:
            return sizes
        return self.scores.size(noise @ self.directions.T)


class InTurn:
    """Each variable in turn has its odds of passing a threshold multiplied by a gain.

    For independent variables that is the exponential tilt of the count beyond the threshold.
    """

    def __init__(self, factor: Singles, tails: int, thresholds: Singles, gains: Floats) -> None:
        """`gains` has a row for each threshold."""
        self.factor, self.two_tailed = factor, tails == 2
        self.count, self.shape = gains.size, gains.shape
        self.thresholds = np.repeat(thresholds, gains.shape[1]).astype(np.float32)
        self.gains = gains.ravel().astype(np.float32)

    def draw(self, noise: Singles, which: Indices, rng: Generator) -> None:
        which = np.resize(which, which.size + -which.size % _tilts.DRAWS_IN_TILE)
        tilts = self.thresholds[which], self.gains[which], self.two_tailed
        noise[:] = _tilts.draw_in_turn(self.factor, *tilts, rng)[: len(noise)]

    def log_ratios(self, noise: Singles, sizes: Singles) -> Singles:
        tilts = self.thresholds, self.gains, self.two_tailed
        return _tilts.log_ratios_in_turn(self.factor, *tilts, noise)

    def drop_gains(self, explained: Floats) -> NDArray[np.bool_]:
        """Save time on the powers of the gain that explain least, and say which laws are kept."""
        by_power = explained.reshape(self.shape).sum(axis=0)
        kept = np.tile(by_power >= LEAST_USE * by_power.max(), self.shape[0])
        self.thresholds, self.gains = self.thresholds[kept], self.gains[kept]
        self.count = self.gains.size
        return kept


class SomeClusters:
    """Each of some independent clusters has its odds of passing a threshold multiplied by a gain.

    Tilts of single variables would see too late that a whole cluster follows its first.
    """

    def __init__(self, scores: Scores, thresholds: Singles, gains: Floats) -> None:
        self.directions, self.count = scores.apart, gains.size
        alone = np.eye(len(self.directions), dtype=np.float32)
        self.tilts = InTurn(alone, scores.tails, thresholds, gains[:, None])

    def draw(self, noise: Singles, which: Indices, rng: Generator) -> None:
        along = np.empty((len(noise), len(self.directions)), np.float32)
        self.tilts.draw(along, which, rng)
        noise += (along - noise @ self.directions.T) @ self.directions

    def log_ratios(self, noise: Singles, sizes: Singles) -> Singles:
        return self.tilts.log_ratios(noise @ self.directions.T, sizes)


class Inflated:
    """The exponential tilt of the sum of squared z-scores. A rate of 0 is the plain law."""

    def __init__(self, scores: Scores, rates: Floats) -> None:
        self.scores, self.rates, self.count = scores, rates, rates.size
        self.precisions = 1 - np.outer(rates, scores.spectrum)

    def draw(self, noise: Singles, which: Indices, rng: Generator) -> None:
        noise[:] = noise * (self.precisions**-0.5).astype(np.float32)[which] @ self.scores.axes

    def log_ratios(self, noise: Singles, sizes: Singles) -> Floats:
        squares = self.scores.squares(sizes)
        return (np.outer(self.rates, squares) + np.log(self.precisions).sum(axis=1)[:, None]) / 2


Family = OneDirection | InTurn | SomeClusters | Inflated


def families_for(scores: Scores, boundary: Boundary, depth: float) -> list[Family]:
    """The laws that may suit a crossing whose chance is about exp(-depth).

    The first family is that of single variables, and the last has the plain law.
    """
    least, most = 0.3 * depth, 1.3 * depth + 3  # how far from the plain law, in log chance
    rungs = np.exp(-np.arange(max(least, 1), min(most + np.log(scores.n), 690), RUNG))
    above = size_at(rungs, 1 - rungs, scores.tails).astype(np.float32)
    below = -above if boundary.two_sided and scores.tails == 1 else above[:0]
    high, low = boundary.high[-EXTREME_RANKS:], boundary.low[:EXTREME_RANKS]
    own = np.append(above, high[abs(high) < MOST_SIZE]), np.append(below, low[abs(low) < MOST_SIZE])
    found: list[Family] = [
        OneDirection(scores, scores.variables, *own),
        *(OneDirection(scores, each, above, below) for each in scores.clusters),
        _in_turn(scores, boundary, depth),
        _some_clusters(scores, depth),
        _inflated(scores, boundary.two_sided, least, most),
    ]
    return [family for family in found if family.count]


def _in_turn(scores: Scores, boundary: Boundary, depth: float) -> InTurn:
    """Tilts that would centre independent variables on the boundary's points that are nearest."""
    n, ranks = scores.n, np.tile(boundary.ranks, 2)
    sizes, is_low = np.append(boundary.high, boundary.low), np.arange(ranks.size) >= ranks.size / 2
    # The rarer the crossing, the narrower the range of ranks that one tilt serves.
    stretch = np.floor(np.log(ranks / (n + 1 - ranks)) * max(depth / 4, 1)) * 2 + is_low
    usable = np.flatnonzero((abs(sizes) < MOST_SIZE) & (abs(sizes) > FINEST))
    chosen = usable[::-1][np.unique(stretch[usable[::-1]], return_index=True)[1]]
    p, q = chances_at(sizes[chosen], scores.tails)
    share = np.clip(ranks[chosen] - is_low[chosen], 0.3, n - 0.3) / n
    up, down = np.log(share / p), np.log((1 - share) / q)
    distance = n * (share * up + (1 - share) * down)
    rare = (up > down) != is_low[chosen]
    near = rare & (distance < 2 * distance[rare].min(initial=np.inf) + 5)
    near &= (np.log(_tilts.LEAST_GAIN) < up - down) & (up - down < np.log(_tilts.MOST_GAIN))
    gains = np.exp(np.outer((up - down)[near], GAIN_POWERS))
    return InTurn(scores.factor, scores.tails, sizes[chosen][near], gains)


def _some_clusters(scores: Scores, depth: float) -> SomeClusters:
    """Tilts that put two or more clusters beyond a threshold, about as rarely as a crossing."""
    count = len(scores.apart)
    beyond = np.unique(np.rint(2 * 1.4 ** np.arange(20)).clip(max=count - 0.3))
    sizes, share = np.meshgrid(CLUSTER_SIZES, beyond[beyond > 1] / count, indexing="ij")
    p, q = chances_at(sizes, scores.tails)
    up, down = np.log(share / p), np.log((1 - share) / q)
    distance = count * (share * up + (1 - share) * down)
    near = (0.4 * depth < distance) & (distance < 1.1 * depth)
    near &= (up > down) & (up - down < np.log(_tilts.MOST_GAIN))
    return SomeClusters(scores, sizes[near], np.exp(up - down)[near])


def _inflated(scores: Scores, two_sided: bool, least: float, most: float) -> Inflated:
    added = np.geomspace(0.03, 4 * most, 30)  # to the variance along the leading eigenvector
    rates = np.append(added / (1 + added), -np.geomspace(0.03, 1e4, 40 * two_sided))
    rates /= scores.spectrum[-1]
    variances = 1 / Inflated(scores, rates).precisions
    distance = (variances - 1 - np.log(variances)).sum(axis=1) / 2
    return Inflated(scores, np.append(0, rates[(distance > least) & (distance < most)]))
