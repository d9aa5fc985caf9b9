"""Test every boundary that two clusterings share, and weigh them together."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._base.threads import map_threads
from .._clustering.clustering import Clustering, Codes, Subjects
from .boundary import PLAIN_EXCESS, Boundary
from .common import LEAST_DIFFERENCE, Common, by_labels, by_overlap, crosstab, kappa
from .places import Places
from .pooling import TRUNCATION, pooled_limits, pooled_pvalue, pvalue_from_limit
from .scores import across, far_from_centre

# So many subjects may be discordant under the best fit, beyond the tolerance, or be opposite
# beyond what it expects, before a test that does not reject is too weak to vouch for the views.
LARGE_SHARE, LARGE_COUNT = 0.04, 8
LARGE_EXCESS = 0.1  # the same beyond the views' own overlap, which misses an inward skew


class Tested(NamedTuple):
    """The boundary between two groups. Scores are negative in the first."""

    first: int
    second: int
    rows: Subjects | slice
    boundary: Boundary


def is_flexible(noise: str) -> bool:
    if noise not in ("flexible", "gaussian"):
        raise ValueError(f"noise must be 'flexible' or 'gaussian'; got {noise!r}")
    return noise == "flexible"


class Agreement:
    """`labels` are codes of recorded groups. If `supervised`, both views' clusters are those,
    and `rare` marks the subjects whose groups were too small to be among them.
    """

    def __init__(
        self,
        x: Clustering,
        y: Clustering,
        flexible: bool,
        workers: int,
        labels: Codes | None = None,
        supervised: bool = False,
        rare: NDArray[np.bool_] | None = None,
    ) -> None:
        self.views, self._flexible, self._workers = (x, y), flexible, workers
        self._supervised = supervised
        self.placed = (x.codes >= 0) & (y.codes >= 0)
        self.n = int(np.count_nonzero(self.placed))
        self.table = crosstab(x.codes, y.codes, (len(x.names), len(y.names)))
        self.common: Common | None = None
        if not supervised and min(np.count_nonzero(self.table.any(axis=k)) for k in (0, 1)) < 2:
            return
        common = (
            by_labels(x, y, labels) if supervised and labels is not None else by_overlap(self.table)
        )
        self.common = common
        places = self.places = Places(self.views, common, self.table, labels, supervised, rare)
        self.groups, self.labels, self.parts = places.groups, places.labels, places.parts
        self._shared, self._home, self._rival = places.shared, places.home, places.rival

    @cached_property
    def tested(self) -> list[Tested]:
        pairs = [] if self.common is None else self._disputed_pairs()
        return map_threads(lambda pair: self._test(*pair), pairs, self._workers)

    @cached_property
    def opposite(self) -> Subjects:
        """The subjects that the views put on different sides of a shared boundary."""
        differing = np.flatnonzero(self.groups[0] != self.groups[1])
        return differing[self.parts(*(groups[differing] for groups in self.groups))]

    def crossing(self, first: int, second: int) -> Subjects:
        """Those of them at this boundary that X puts on the first side and Y on the second.

        A view may call a labelled subject by another group, which it cannot tell from its own.
        """
        rows = self.opposite
        home, rival = self._home[rows], self._rival[rows]
        in_x, in_y = (np.where(groups[rows] == rival, rival, home) for groups in self.groups)
        return rows[(in_x == first) & (in_y == second)]

    @cached_property
    def contradicted(self) -> Subjects:
        """The subjects that both views put across the same shared boundary from their label."""
        if self.labels is None:
            return np.zeros(0, np.intp)
        rows = np.flatnonzero((self.groups[0] == self.groups[1]) & (self.groups[0] != self.labels))
        return rows[self.parts(self.labels[rows], self.groups[0][rows])]

    @cached_property
    def sideless(self) -> Subjects:
        """The subjects in clusters that the other view breaks up, who are in no test."""
        assert self.common is not None
        if min(self.common.of_x.min(), self.common.of_y.min()) >= 0:
            return np.zeros(0, np.intp)
        return np.flatnonzero((np.minimum(*self.groups) < 0) & self.placed)

    def has_exceptions(self, tested: Tested) -> bool:
        """Whether the views agree at this boundary as a rule, so that the others can be named."""
        common, pair = self.common, tested[:2]
        assert common is not None
        if self._supervised or common.forced:
            return not common.forced
        x, y = ((of == pair[0]) | (of == pair[1]) for of in (common.of_x, common.of_y))
        return kappa(self.table[x][:, y], common.of_x[x], common.of_y[y]) > LEAST_DIFFERENCE

    @property
    def unshared(self) -> bool:
        """Whether the boundary that is tested was forced on the views, and is neither's own."""
        return self.common is not None and self.common.forced and self.table.shape != (2, 2)

    @property
    def visible(self) -> float:
        """The share of all pairs of subjects that lie across a shared boundary."""
        assert self.common is not None
        if self.unshared:
            return 0.0
        return float(self._sizes @ self.common.shared @ self._sizes) / (self.n * (self.n - 1))

    @cached_property
    def _sizes(self) -> NDArray[np.float64]:
        return np.bincount(self._home + 1, minlength=len(self._shared))[1:].astype(np.float64)

    @property
    def share(self) -> float:
        """Of several boundaries, those count that show some evidence. Chance inflates the rest."""
        profiles = [each.boundary.profile for each in self.tested]
        counted = [p for p in profiles if len(profiles) == 1 or p.pvalue < TRUNCATION]
        return sum(profile.share * profile.n for profile in counted) / self.n

    @cached_property
    def interval(self) -> tuple[float, float]:
        assert self.common is not None
        unfitted = len(self.tested) < len(self.common.pairs)
        low, high = pooled_limits(self._counts, [t.boundary.limits for t in self.tested], unfitted)
        high = max(high, self._beyond_overlap)  # in case the fitted tails are not the true ones
        # Of opposite subjects that are in no test, and of those with no side, who can say?
        high += int(np.count_nonzero(self._home[self.opposite] < 0)) + len(self.sideless)
        if self.pvalue(0) <= 0.025:  # then somebody is discordant, with the interval's confidence
            low = max(low, min(self.share * self.n, 1) / 2)
        high = min(high / self.n, max(1 - 1 / len(self.common.shared), 0.5))
        return min(max(low, 0) / self.n, high), high

    def pvalue(self, tolerance: float) -> float:
        """For the null hypothesis that at most this share of the subjects is discordant."""
        assert self.common is not None
        profiles = [each.boundary.profile for each in self.tested]
        if len(self.common.pairs) == 1:
            return profiles[0].test(min(tolerance * self.n / profiles[0].n, 1))
        if tolerance > 0:
            low = self.interval[0] * self.n
            beyond = pvalue_from_limit(self.share * self.n, low, tolerance * self.n)
            return max(beyond, self.pvalue(0))
        crossed = [t[:2] for t in self.tested if t.boundary.profile.mixture.opposite]
        return pooled_pvalue([each.pvalue for each in profiles], self._chances(crossed))

    def explains(self, tolerance: float) -> bool:
        """Whether noise and the tolerance account for the subjects in opposite clusters.

        The fit must, and so must each view's own overlap, unless labels say what the groups are.
        """
        allowed, boundaries = tolerance * self.n, [each.boundary for each in self.tested]
        unexpected = max(sum(each.profile.unexpected for each in boundaries), 0)
        found = sum(self._counts)
        if tolerance and self._supervised and self.visible:
            # So many may differ that a view cannot learn some boundaries. Count those as alike.
            found *= (1 - np.square(self._sizes / self._sizes.sum()).sum()) / self.visible
        if found + unexpected - allowed > max(LARGE_SHARE * self.n, LARGE_COUNT):
            return False
        excess = self._beyond_overlap - allowed
        by_chance = PLAIN_EXCESS * math.sqrt(
            sum(each.profile.mixture.opposite for each in boundaries)
        )
        return excess <= max(LARGE_EXCESS * self.n, by_chance)

    @cached_property
    def _beyond_overlap(self) -> float:
        if self._supervised:
            return 0.0
        mixtures = (each.boundary.profile.mixture for each in self.tested)
        return sum(m.opposite - m.overlap for m in mixtures)

    @cached_property
    def far(self) -> list[NDArray[np.int8]]:
        """Each view's `far_from_centre`."""
        return [far_from_centre(view) for view in self.views]

    def _chances(self, crossed: list[tuple[int, int]]) -> int:
        """The boundaries at which noise could have raised an alarm.

        Those that nobody crosses count if normal noise might have. The wider ones take an outlier,
        so they count once for each that is in sight, and once for one that is not.
        """
        assert self.common is not None
        narrow = 2 * math.sqrt(2 * math.log(self.n))
        apart = np.full(self._shared.shape, np.inf)
        for view, of in zip(self.views, (self.common.of_x, self.common.of_y), strict=True):
            np.minimum.at(apart, (of[:, None], of), view.separation)
        pairs = self.common.pairs
        near = sum((a, b) in crossed or apart[a, b] < narrow for a, b in pairs)
        outliers = self._atypical + sum(map(np.count_nonzero, self.far))
        return min(int(near + outliers + 1), len(pairs))

    @property
    def _atypical(self) -> int:
        return sum(len(rows) for view in self.views for rows in view.atypical.values())

    @cached_property
    def _counts(self) -> list[float]:
        return [each.boundary.profile.share * each.boundary.profile.n for each in self.tested]

    def _disputed_pairs(self) -> list[list[int]]:
        """A boundary that nobody crosses needs no fit, unless it is the only one."""
        assert self.common is not None
        if len(self.common.pairs) <= 1:
            return self.common.pairs
        crossing = np.flatnonzero((self._home != self._rival) & (self._home >= 0))
        disputed = np.zeros_like(self._shared)
        disputed[self._home[crossing], self._rival[crossing]] = True
        if self.labels is not None:
            disputed[self.labels[self.contradicted], self.groups[0][self.contradicted]] = True
        return [[a, b] for a, b in self.common.pairs if disputed[a, b] or disputed[b, a]]

    def _test(self, first: int, second: int) -> Tested:
        assert self.common is not None
        home, rival = self._home, self._rival
        chosen: NDArray[np.bool_] = (home == first) | (home == second)
        chosen &= (rival == first) | (rival == second)
        rows = slice(None) if chosen.all() else np.flatnonzero(chosen)
        x, y = (
            across(view, groups, first, second, rows)
            for view, groups in zip(self.views, (self.common.of_x, self.common.of_y), strict=True)
        )
        columns = min(math.inf if view.exact else max(view.columns, 1) for view in self.views)
        boundary = Boundary(
            x, y, self._flexible, columns, self._atypical * len(x) // self.n, self._workers
        )
        return Tested(first, second, rows, boundary)
