"""A comparison's table of subjects."""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .._agreement.findings import DISCORDANT, MISLABELLED, STATUSES
from .._agreement.judgement import Judgement
from .._agreement.names import Names
from .._agreement.scores import nearest_boundary
from .._data.labels import Groups
from .details import Rows

if TYPE_CHECKING:
    import pandas as pd

ODD_ONES = ["x", "y", "label"]


def subject_table(
    judgement: Judgement,
    names: Names,
    labels: Groups | None,
    one_view: bool,
    rows: Rows,
    ids: pd.Index,
) -> pd.DataFrame:
    """`rows` picks the subject behind each of the `ids`."""
    import pandas as pd

    def named(codes: NDArray[Any], categories: list[Any]) -> pd.Categorical:
        return pd.Categorical.from_codes(codes[rows], dtype=_dtype(*categories), validate=False)

    agreement, findings = judgement.agreement, judgement.findings
    shown = [has_clusters(judgement, v) for v in (0, 1)]
    # One set of categories for all three columns lets pandas compare them.
    every = [names.clusters[v][k] for v in (0, 1) if shown[v] for k in names.order[v]]
    every = list(dict.fromkeys([*every, *(labels.names if labels else ())]))

    def recoded(codes: NDArray[Any], own: list[Any]) -> pd.Categorical:
        places = [every.index(name) if name in every else -1 for name in own]
        return named(np.array([*places, -1], np.min_scalar_type(-len(every) - 1))[codes], every)

    columns: dict[str, Any] = {}
    for name, view, order in zip("xy", agreement.views, names.order, strict=True):
        scores = nearest_boundary(view)[rows]
        columns[f"{name}_score"] = np.negative(scores, out=scores) if order == [1, 0] else scores
    for v, view in enumerate(agreement.views):
        own = names.clusters[v] if shown[v] else [None] * len(view.names)
        columns[f"{'xy'[v]}_cluster"] = recoded(view.codes, own)
    status = findings.status
    if one_view:
        status = np.where(status == DISCORDANT, np.int8(MISLABELLED), status)
    columns["discordance"] = findings.discordance[rows]
    columns["status"] = named(status, STATUSES)
    columns["cause"] = named(findings.cause, findings.causes)
    if labels is not None:
        columns["label"] = recoded(labels.codes, labels.names)
        columns["odd_one_out"] = named(_odd_one_out(judgement, one_view), ODD_ONES)
    return pd.DataFrame(columns, ids, copy=False)


def has_clusters(judgement: Judgement, view: int) -> bool:
    """Whether the view draws any boundary."""
    common = judgement.agreement.common
    if common is not None and common.drawn is not None:
        return bool(common.drawn[view].any())
    return len(judgement.agreement.views[view].names) > 1


def _odd_one_out(judgement: Judgement, one_view: bool) -> NDArray[np.int8]:
    agreement, status = judgement.agreement, judgement.findings.status
    odd = np.full(len(status), -1, np.int8)
    if not (judgement.obstacle or one_view):
        assert agreement.labels is not None
        rows = np.flatnonzero((status == DISCORDANT) & (agreement.labels >= 0))
        by_x, by_y = (agreement.parts(agreement.labels[rows], g[rows]) for g in agreement.groups)
        odd[rows] = np.select([by_x & ~by_y, by_y & ~by_x], [0, 1], -1)
        odd[status == MISLABELLED] = 2
    return odd


@lru_cache(maxsize=32, typed=True)  # making one takes as long as a fit
def _dtype(*names: Any) -> pd.CategoricalDtype:
    import pandas as pd

    return pd.CategoricalDtype(pd.Index(list(names), tupleize_cols=False))
