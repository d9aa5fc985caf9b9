"""What an agreement says of each subject."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._clustering.clustering import Subjects
from .agreement import Agreement, Tested
from .ranking import steadied

STATUSES = ["agree", "discordant", "uncertain", "mislabelled", "atypical"]
AGREE, DISCORDANT, UNCERTAIN, MISLABELLED, ATYPICAL = range(5)
IN_GROUP, SPREAD = "changes sides with a group", "in a cluster that the other view breaks up"

UNLIKELY = 0.1  # the discordance below which a subject agrees
# That above which it is named, at these separations: close clusters leave more doubt about tails.
LIKELY, SEPARATIONS = (0.75, 0.5), (6, 9)
# One or two show no likeness of their own. More are a group if a view can tell them from the
# cluster that they land in, or if they are a fair part of it and next to nobody goes the other way.
FEWEST_IN_GROUP, ALWAYS_ENOUGH, ENOUGH_SHARE = 3, 20, 0.01
FEWEST_ONE_WAY, ONE_WAY_SHARE, ONE_WAY_CHANCE = 15, 0.05, 1e-3
MOST_COMPARED = 500  # of them, and of their peers


class Move(NamedTuple):
    """Subjects that the views put in different groups, all together."""

    rows: Subjects
    in_x: int
    in_y: int


class Findings:
    """Each subject's discordance, status and cause. With no `verdict`, only the atypical show."""

    def __init__(self, agreement: Agreement, alpha: float, verdict: bool, related: bool) -> None:
        self._agreement, n = agreement, len(agreement.placed)
        self.discordance = np.zeros(n) if verdict else np.full(n, np.nan)
        self.status = np.full(n, AGREE if verdict else UNCERTAIN, np.int8)
        self.causes: list[str] = []
        self.cause = np.full(n, -1, np.int8)
        self.moves: list[Move] = []
        if verdict:
            self._judge(alpha, related)
        for name, marks in zip("XY", agreement.far, strict=True):
            far = np.flatnonzero(marks)
            far = far[self.status[far] != DISCORDANT]  # the fit has weighed that against a swap
            self._mark(far[marks[far] > 0], ATYPICAL, f"far out in {name}")
            self._mark(far[marks[far] < 0], ATYPICAL, f"between the clusters in {name}")
        for tested in agreement.tested if verdict else ():
            for cause, rows in tested.boundary.set_aside.items():
                self._mark(np.arange(n)[tested.rows][rows], ATYPICAL, cause)
        for name, view in zip("XY", agreement.views, strict=True):
            for cause, rows in view.atypical.items():
                self._mark(rows, ATYPICAL, f"{cause} in {name}")

    def having(self, cause: str) -> NDArray[np.bool_]:
        return self.cause == self.causes.index(cause) if cause in self.causes else np.zeros(0, bool)

    def _mark(self, rows: Subjects, status: int, cause: str) -> None:
        if len(rows):
            self.causes += [cause] * (cause not in self.causes)
            self.status[rows], self.cause[rows] = status, self.causes.index(cause)
            if status == ATYPICAL:
                self.discordance[rows] = np.nan

    def _judge(self, alpha: float, related: bool) -> None:
        agreement, pvalue = self._agreement, self._agreement.pvalue(0)
        assert agreement.common is not None
        for tested in agreement.tested:
            # Evidence at the other boundaries counts for half.
            own = tested.boundary.profile.pvalue
            chances = tested.boundary.discordance(math.sqrt(own * min(own, pvalue)))
            rows = self._kept(tested)
            self.discordance[rows] = np.maximum(self.discordance[rows], chances, out=chances)
        if related and len(agreement.common.shared) > 2:
            rows, chances = steadied(agreement, self.discordance)
            self.discordance[rows] = chances
        opposite = agreement.opposite
        self.status[self.discordance >= UNLIKELY] = self.status[opposite] = UNCERTAIN
        self._mark(agreement.sideless, UNCERTAIN, SPREAD)
        if not related:
            return  # no subject is the exception
        if pvalue <= alpha:
            for tested in agreement.tested:
                if agreement.has_exceptions(tested):
                    self.status[self._likely(tested)] = DISCORDANT
                self.moves += self._moves(tested)
            self._mark(agreement.places.pooled, UNCERTAIN, IN_GROUP)
        for move in self.moves:
            self._mark(move.rows, UNCERTAIN, IN_GROUP)
        if len(agreement.contradicted):
            for tested in agreement.tested:
                self.status[self._mislabelled(tested, alpha)] = MISLABELLED

    def _likely(self, tested: Tested) -> Subjects:
        separation = tested.boundary.profile.mixture.axes[0].separation
        first, second = tested[:2]
        rows = np.append(
            self._agreement.crossing(first, second), self._agreement.crossing(second, first)
        )
        return rows[self.discordance[rows] > np.interp(separation, SEPARATIONS, LIKELY)]

    def _kept(self, tested: Tested) -> Subjects | slice:
        if isinstance(tested.boundary.kept, slice):
            return tested.rows
        return np.arange(len(self.status))[tested.rows][tested.boundary.kept]

    def _mislabelled(self, tested: Tested, alpha: float) -> Subjects:
        """The two scores together must make the other label n / alpha times as likely as the
        recorded one. A likelihood ratio of c arises by chance at most once in c subjects.
        """
        agreement, rows = self._agreement, np.arange(len(self.status))[self._kept(tested)]
        assert agreement.labels is not None
        labels = agreement.labels[rows]
        odds = tested.boundary.log_upper_odds()
        odds *= (labels == tested.first) * 1.0 - (labels == tested.second)
        return np.intersect1d(rows[odds > math.log(agreement.n / alpha)], agreement.contradicted)

    def _moves(self, tested: Tested) -> list[Move]:
        """A swapped subject looks, in each view, like any other in the cluster that it lands in,
        and has a partner that goes the other way.
        """
        agreement, profile = self._agreement, tested.boundary.profile
        fewest = min(max(ENOUGH_SHARE * profile.n, FEWEST_IN_GROUP), ALWAYS_ENOUGH)
        if profile.share * profile.n < fewest - 0.5:
            return []
        ways = (tested.first, tested.second), (tested.second, tested.first)
        crossing = [agreement.crossing(a, b) for a, b in ways]
        likely = [rows[self.discordance[rows] > 0.5] for rows in crossing]
        moves = []
        for (a, b), rows, members, back in zip(ways, crossing, likely, likely[::-1], strict=True):
            sizes = self._agreeing[a][0], self._agreeing[b][0]
            if min(len(members), *sizes) >= fewest and (
                _one_way(len(members), len(back), *sizes)
                or agreement.views[0].tells_apart(self._some(members), self._agreeing[a][1])
                or agreement.views[1].tells_apart(self._some(members), self._agreeing[b][1])
            ):
                moves.append(Move(rows, a, b))
        return moves

    @cached_property
    def _agreeing(self) -> list[tuple[int, Subjects]]:
        """For each group: how many subjects both views put in it, and some of them."""
        assert self._agreement.common is not None
        in_x, in_y = self._agreement.groups
        groups = range(len(self._agreement.common.shared))
        every = (np.flatnonzero((in_x == group) & (in_y == group)) for group in groups)
        return [(len(rows), self._some(rows)) for rows in every]

    def _some(self, rows: Subjects) -> Subjects:
        """Picked by the later digits of their scores, in which their order plays no part."""
        if len(rows) <= MOST_COMPARED:
            return rows
        keys = 1000 * sum(view.distances[0].take(rows) for view in self._agreement.views)
        picked = rows[keys - np.floor(keys) < MOST_COMPARED / len(rows)]
        return picked if len(picked) > MOST_COMPARED / 2 else rows  # as when scores are tied


def _one_way(forth: int, back: int, first: int, second: int) -> bool:
    """Swaps go both ways alike, and errors in one view in proportion to the clusters' sizes."""
    fewer, more = sorted((first, second))
    if forth < max(FEWEST_ONE_WAY, ONE_WAY_SHARE * fewer):
        return False
    expected, found = more / (fewer + more), forth / (forth + back)
    if found <= expected:
        return False
    # Chernoff's bound on the binomial tail.
    rate = found * math.log(found / expected)
    rate += (1 - found) * math.log(max(1 - found, 1e-12) / (1 - expected))
    return -(forth + back) * rate < math.log(ONE_WAY_CHANCE)
