"""Which group each subject is in, and so at which boundaries it is tested."""

import math
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from .._clustering.clustering import Clustering, Codes, Subjects
from .common import PLAINLY_APART, Common, Table, crosstab
from .scores import log_odds_against

FEW_SHARE, FEW_COUNT = 0.04, 8  # of the subjects: a cluster that the search may miss


class Places:
    """`groups` are each subject's by each view, and `labels` by its label; or -1.

    `home` is the group that it is tested in, or -1, and `rival` the one other that it may belong
    to, or its own. With a rival it counts at that one boundary, and without at all of its group's.
    `unlabelled` counts the opposite subjects who are not tested for want of a label.
    """

    def __init__(
        self,
        views: tuple[Clustering, Clustering],
        common: Common,
        table: Table,
        labels: Codes | None,
        supervised: bool,
        rare: NDArray[np.bool_] | None,
    ) -> None:
        self._views, self._of = views, (common.of_x, common.of_y)
        self._count, self._n = len(common.shared), int(table.sum())
        self.shared = np.zeros([self._count + 1] * 2, bool)
        self.shared[:-1, :-1] = common.shared  # -1, no group, shares no boundary
        self.groups = [
            np.append(of, np.int16(-1)).take(view.codes)
            for of, view in zip(self._of, views, strict=True)
        ]
        self.labels = labels if supervised or labels is None else self._as_groups(labels)
        self._table, self.unlabelled = table, 0
        home, rival = self.home, self.rival = self.groups[0].copy(), self.groups[1].copy()
        differing = np.flatnonzero(home != rival)
        home[differing[~self.parts(home[differing], rival[differing])]] = -1
        opposite = differing[home[differing] >= 0]
        if supervised:
            self._by_label()
            strangers = self._of_no_label(opposite)
            if rare is not None:
                strangers = np.union1d(strangers, opposite[rare[opposite]])
            home[strangers], self.unlabelled = -1, len(strangers)
        elif self._count > 2:
            home[self._from_a_third(opposite)] = -1
        for view in views:
            for rows in view.atypical.values():
                home[rows] = -1

    def parts(self, first: Codes, second: Codes) -> NDArray[np.bool_]:
        """Whether a shared boundary lies between these groups."""
        return self.shared[first, second]

    @cached_property
    def pooled(self) -> Subjects:
        """The few opposite subjects whom a lesser cluster may only pool with its others.

        One that lies apart belongs to its group on the other view's word alone. If that view puts
        some of them elsewhere, and their own can tell them from the rest, they may be a cluster too
        small to find.
        """
        found = [*self._pooled_in(0, self._table), *self._pooled_in(1, self._table.T)]
        return np.unique(np.concatenate([np.zeros(0, np.intp), *found]))

    def _as_groups(self, labels: Codes) -> Codes:
        """Each label stands for the group in which both views put most of its subjects, and for
        any other in which most have that label.
        """
        agreed = np.where(self.groups[0] == self.groups[1], self.groups[0], np.int16(-1))
        table = crosstab(labels, agreed, (labels.max() + 1, self._count))
        clear = table.max(axis=1) > 3 * (table.sum(axis=1) - table.max(axis=1))
        usual = np.append(np.where(clear, table.argmax(axis=1), -1), -1).astype(np.int16)[labels]
        prevails = np.pad(2 * table > table.sum(axis=0), (0, 1))
        return np.where(prevails[labels, agreed], agreed, usual)

    def _pooled_in(self, v: int, table: Table) -> list[Subjects]:
        view, of, found = self._views[v], self._of[v], []
        if len(of) == self._count:
            return []
        by_group = table @ (self._of[1 - v][:, None] == np.arange(self._count))
        within = by_group[np.arange(len(of)), of]
        few = (by_group > 1) & (by_group <= max(FEW_SHARE * self._n, FEW_COUNT))
        for k, group in np.argwhere(few).tolist():
            main = np.where(of == of[k], within, -1).argmax()
            apart = min(view.separation[k, main], view.separation[k, of == group].min())
            if of[k] not in (-1, group) and within[k] < within[main] and apart > PLAINLY_APART:
                rows = np.flatnonzero(view.codes == k)
                members, peers = (rows[self.groups[1 - v][rows] == g] for g in (group, of[k]))
                found += [members] * view.tells_apart(members, peers)
        return found

    def _by_label(self) -> None:
        """Choosing by label keeps a group's whole tail, even where it runs into a third group."""
        assert self.labels is not None
        by_x, by_y = (self.parts(self.labels, groups) for groups in self.groups)
        trusted = (self.labels >= 0) & ~(by_x & by_y) & (np.minimum(*self.groups) >= 0)
        self.home[trusted] = self.labels[trusted]
        self.rival[trusted] = np.select([by_x, by_y], self.groups, self.labels)[trusted]

    def _of_no_label(self, rows: Subjects) -> Subjects:
        """Those of these opposite subjects that have no label, and that a view tells from the group
        in which it puts them. They may be of another, which each view can only place wrongly.
        """
        assert self.labels is not None
        rows, found = rows[self.labels[rows] < 0], [rows[:0]]
        keys = self.groups[0][rows].astype(np.intp) * self._count + self.groups[1][rows]
        for key in np.flatnonzero(np.bincount(keys) > 1).tolist():
            members = rows[keys == key]
            both = zip(self._views, divmod(key, self._count), strict=True)
            if any(view.tells_apart(members, np.flatnonzero(self.labels == k)) for view, k in both):
                found.append(members)
        return np.concatenate(found)

    def _from_a_third(self, rows: Subjects) -> Subjects:
        """Those of these opposite subjects that a third group explains best, and well enough for
        chance to give one. Noise took them out of it one way in X and another in Y.
        """
        both = zip(self._views, self._of, strict=True)
        odds = np.add(*(log_odds_against(*each, self._count, rows) for each in both))
        best = odds.argmin(axis=0)
        third = (best != self.groups[0][rows]) & (best != self.groups[1][rows])
        return rows[third & (odds.min(axis=0) < math.log(self._n))]
