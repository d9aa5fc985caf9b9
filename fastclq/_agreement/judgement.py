"""From two clusterings to a verdict."""

import math
from functools import cached_property

import numpy as np

from .agreement import Agreement
from .common import LARGE_CLUSTER, has_loose_splits
from .findings import MISLABELLED, Findings
from .independence import independence_pvalue
from .mixture import NotConvergedError
from .relation import are_related, relation

NO_CLUSTERS, NO_BOUNDARY, NOT_CONVERGED, TOO_FAINT, BROKEN_UP, LOOSE, POOLED = range(1, 8)


class Judgement:
    """If `obstacle` is not zero, the verdict is undetermined and its figures are NaN."""

    def __init__(self, agreement: Agreement, alpha: float, tolerance: float, seed: int) -> None:
        self.agreement, self.alpha, self.tolerance, self._seed = agreement, alpha, tolerance, seed
        self.pvalue = self.share = self.visible = math.nan
        self.interval = math.nan, math.nan
        try:
            self.obstacle = self._test()
        except NotConvergedError:
            self.obstacle = NOT_CONVERGED

    @cached_property
    def independence(self) -> float:
        if self.agreement.common is None:
            return math.nan
        return independence_pvalue(self.agreement.table, self._seed)

    @cached_property
    def related(self) -> bool:
        return not self.obstacle and are_related(self.agreement, self.independence)

    @cached_property
    def findings(self) -> Findings:
        return Findings(self.agreement, self.alpha, not self.obstacle, self.related)

    @cached_property
    def mislabelled(self) -> int:
        return int(np.count_nonzero(self.findings.status == MISLABELLED))

    @property
    def verdict(self) -> str:
        if self.obstacle:
            return "undetermined"
        return "differ" if self.pvalue <= self.alpha or self.mislabelled else "consistent"

    @property
    def relation(self) -> str | None:
        if self.obstacle:
            return None
        return relation(self.agreement, bool(self.findings.moves)) if self.related else "unrelated"

    def _test(self) -> int:
        agreement = self.agreement
        if agreement.common is None:
            return NO_CLUSTERS
        if not agreement.common.pairs:
            return NO_BOUNDARY
        pvalue = agreement.pvalue(self.tolerance)
        if pvalue <= self.alpha:
            if all(t.boundary.rests_on_misfit for t in agreement.tested):
                return TOO_FAINT
            if len(agreement.places.pooled) >= max(round(agreement.share * agreement.n), 1):
                return POOLED
        elif not agreement.explains(self.tolerance):
            return TOO_FAINT
        elif len(agreement.sideless) > LARGE_CLUSTER * agreement.n:
            return BROKEN_UP
        elif has_loose_splits(agreement.views, agreement.table, agreement.common):
            return LOOSE
        self.interval = agreement.interval
        self.pvalue, self.share = pvalue, min(agreement.share, self.interval[1])
        self.visible = agreement.visible if are_related(agreement, self.independence) else 0.0
        return 0
