"""What samples that are alike within one view say: a duplicate, or a mixture of two.

Relatives are alike too, but in both views, so only a likeness that the other view lacks counts.
"""

from dataclasses import dataclass

import numpy as np

from .._data.view import Floats
from .link import Link
from .posterior import DUPLICATES
from .profiles import Rows, Side, Singles
from .search import nearest

PENALTY = 1.0  # whitens enough to part a cluster's members, without inflating mere noise
CLOSEST = 4  # so a subject may be in a view five times; the next neighbour is the yardstick
TYPICAL = 0.4  # this quantile of the gaps is 1.6 times their scale by chance, as real tails need
CHANCE_GAPS = 3.0  # so many typical gaps are beyond chance; in both views, they mark relatives
CAUTION = 10  # one over a p-value overstates a likelihood ratio about so many times
OWN_SHARE = 2.5  # the z score of its own subject that parts a mixture from a duplicate
MAD_TO_SD = 1.4826
OUTLYING = 4.5  # standard deviations of a row's log squared length, past which it may be poor
LENGTH_SPREADS = 0.05, 0.2  # bounds on that deviation, lest many poor rows hide each other
MOST_EXCUSED = 0.6  # even such a row may still tell whose it is
MIXTURES = 0.1  # in each view of a study, before it is seen


@dataclass(frozen=True)
class Likeness:
    """For each view, searched subject and close neighbour in that view."""

    neighbours: Rows
    replicate: Floats  # the odds that chance does not explain how alike the two are
    mixture: Floats  # the odds that the sample holds some of the neighbour, beside its own


def find_likeness(link: Link, rows: Rows, excused: Floats, workers: int) -> Likeness:
    units = [_unit_rows(side) for side in link.sides]
    neighbours, yardsticks = np.empty((2, len(rows), CLOSEST), np.intp), np.empty((2, len(rows), 1))
    for view, side in enumerate(link.sides):
        offsets = np.where(side.has & (excused[view] < 0.5), 0, -np.inf).astype(np.float32)
        cosines, places = nearest(
            units[view][rows], rows, units[view], offsets, CLOSEST + 1, workers
        )
        neighbours[view], yardsticks[view] = places[:, :-1], cosines[:, -1:].clip(-1)

    def gaps(view: int, others: Rows) -> Floats:
        """The log of how much nearer than the yardstick. By chance it is exponential, at any
        density of samples."""
        cosines = np.einsum("ik,ijk->ij", units[view][rows], units[view][others])
        return np.log(np.maximum(1 - yardsticks[view], 1e-4) / np.maximum(1 - cosines, 1e-4))

    own = [gaps(view, neighbours[view]) for view in (0, 1)]
    typical = [max(float(np.quantile(each[:, 0], TYPICAL)), 0.01) for each in own]
    replicate, mixture = np.zeros((2, *neighbours.shape))
    for view, other in (0, 1), (1, 0):
        others = neighbours[view]
        telling = gaps(other, others) < CHANCE_GAPS * typical[other]
        telling &= (excused[:, rows].max(axis=0) < 0.5)[:, None] & (others != rows[:, None])
        telling &= link.sides[other].has[others]
        surprise = np.minimum(own[view] / typical[view], 50)
        # A gap that chance often gives says nothing, however poorly the sample fits its label.
        ratio = np.exp(surprise) / CAUTION / (1 + np.exp(2 * (CHANCE_GAPS - surprise.clip(0))))
        replicate[view] = telling * DUPLICATES / link.sides[0].n * ratio
        mixture[view] = telling * _mixture_odds(link, view, rows, others, surprise)
    return Likeness(neighbours, replicate, mixture)


def excuses(side: Side) -> Floats:
    """Each sample's chance to be too noisy, or too empty, to say whose it is."""
    from scipy.special import expit

    def outlying(weights: Floats | Singles) -> Floats:
        lengths = np.log(np.square(side.scores) @ weights.astype(np.float32) + 1e-30)
        gaps = lengths - np.median(lengths[side.has])
        return gaps / np.clip(MAD_TO_SD * np.median(np.abs(gaps[side.has])), *LENGTH_SPREADS)

    # Noise shows once the view is whitened. But that also shortens rows which are repeated.
    whitened = outlying(side.profiles.shrinkage(PENALTY / 3) ** 2)
    empty = -np.maximum(whitened, outlying(side.profiles.variances))
    return side.has * MOST_EXCUSED * expit(4 * (np.maximum(whitened, empty) - OUTLYING))


def _unit_rows(side: Side) -> Singles:
    rows = side.scores * side.profiles.shrinkage(PENALTY)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True) + np.float32(1e-30)
    return rows


def _mixture_odds(link: Link, view: int, rows: Rows, others: Rows, surprise: Floats) -> Floats:
    """A mixture follows both subjects' samples in the other view, and the donor only its own."""
    hosts, donors = np.repeat(rows, others.shape[1]), others.ravel()

    def follows(sample: Rows, *predictors: Rows) -> tuple[Floats, Floats]:
        """The sample's partial correlations with two predictors, on Fisher's scale."""
        scale = np.sqrt(link.precisions)
        vectors = [link.project(view, sample, sample) * scale]
        vectors += [
            link.project(1 - view, p, sample) * scale * link.correlations for p in predictors
        ]
        s, a, b = (v / (np.linalg.norm(v, axis=1, keepdims=True) + 1e-30) for v in vectors)
        sa, sb, ab = (
            np.einsum("ik,ik->i", *two).clip(-0.999, 0.999) for two in ((s, a), (s, b), (a, b))
        )
        first, second = (
            (r - q * ab) / np.sqrt((1 - q * q) * (1 - ab * ab)) for r, q in ((sa, sb), (sb, sa))
        )
        return np.arctanh(first.clip(-0.999, 0.999)), np.arctanh(second.clip(-0.999, 0.999))

    own, foreign = follows(hosts, hosts, donors)
    _, mirrored = follows(donors, donors, hosts)
    excess = foreign - np.maximum(mirrored, 0)
    # Even if all variates counted alike, chance would spread a correlation this much.
    least = max(int(np.count_nonzero(link.correlations)) - 3, 1) ** -0.5
    spread = max(MAD_TO_SD * float(np.median(np.abs(foreign - np.median(foreign)))), least)
    z = np.clip((excess - max(float(np.median(excess)), 0)) / spread, 0, 12)
    # Real data give z a variance of up to 1.5. Likeness may confirm it, but not stand in for it.
    log_ratio = z * z / 3 + np.minimum(surprise.ravel(), 3 * z)
    odds = MIXTURES / link.sides[0].n * np.exp(log_ratio) / CAUTION
    return (odds * (own > OWN_SHARE * spread)).reshape(others.shape)
