"""One row for each subject, from what every pair of views says of it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import fields
from typing import TYPE_CHECKING, Any

import numpy as np

from .._data.view import Floats
from .calls import DUPLICATE, KINDS, STRANGER, Calls
from .candidates import SUSPECT
from .pair import Checked
from .profiles import Mask, Rows

if TYPE_CHECKING:
    import pandas as pd

STATUSES = ("matched", "mismatched", "unmatched", "uncertain")
MATCHED, MISMATCHED, UNMATCHED, UNCERTAIN = range(len(STATUSES))
DOUBT = 0.05  # a label that is likelier than this to be wrong is not vouched for
MOST_EVIDENCE = 8.0  # that one pair of views gives for or against a view, in log odds


def subject_table(
    pairs: Sequence[Checked],
    has: Mask,
    failed: Mask,
    ids: pd.Index,
    names: Sequence[str],
    level: float,
) -> pd.DataFrame:
    """`has` marks each view's subjects, but for those whose sample `failed`. A call takes a
    probability of 1 - `level`.
    """
    import pandas as pd

    every = {f.name: np.array([getattr(p.calls, f.name) for p in pairs]) for f in fields(Calls)}
    views, subjects = np.array([pair.views for pair in pairs]), np.arange(len(ids))
    compared = has[views].all(axis=1)
    # Each subject is told of by the pair that doubts it most; among the sure, by the first.
    doubt = np.nan_to_num(np.minimum(every["mismatch"], 1 - level), nan=-1)
    rank = doubt + (doubt == 1 - level) * (1 + (every["kind"] != STRANGER)) + 0.5 * compared
    rank[~compared & (doubt < 1 - level)] = -2
    chosen = rank.argmax(axis=0)
    calls = Calls(**{name: values[chosen, subjects] for name, values in every.items()})
    first, second = views[chosen].T

    status = _statuses(calls, int(compared.sum(axis=1).max()), level)
    called = calls.mismatch >= 1 - level
    odd = np.choose(calls.at_fault + 1, [_outvoted(every, views, has), first, second])
    odd[(~called & (status != UNMATCHED)) | ((odd != first) & (odd != second))] = -1
    moved, listed = calls.kind < DUPLICATE, compared.any(axis=0)
    _share_fault(odd, calls, called & moved, views[chosen])
    poor = failed.any(axis=0) & ((has | failed).sum(axis=0) > 1) & ~called
    status[poor], odd[poor], listed[poor] = UNMATCHED, failed.argmax(axis=0)[poor], True

    labels = np.append(ids.to_numpy(object), np.array([None]))
    columns: dict[str, Any] = {
        "status": pd.Categorical.from_codes(status, pd.Index(STATUSES)),
        "mismatch": calls.mismatch,
        "partner": labels[np.where(called, calls.partner, -1)],
        "kind": pd.Categorical.from_codes(
            np.where(status == MISMATCHED, calls.kind, -1), pd.Index(KINDS[:STRANGER])
        ),
        "odd_one_out": pd.Categorical.from_codes(odd, pd.Index(names)),
        "own_score": calls.own,
        "other_score": np.where(np.isinf(calls.best_other), np.nan, calls.best_other),
    }
    for view, name in enumerate(names):
        # Where the fault could be either view's, X is relabelled, or both samples are dropped.
        mended = called & np.where(
            odd < 0, (first == view) | ((second == view) & ~moved), odd == view
        )
        target = np.where(moved, np.where(first == view, calls.partner, calls.source), -1)
        corrected = np.where(has[view], np.where(mended, target, subjects), -1)
        corrected = _one_each(corrected, calls.mismatch)
        columns[f"{name}_corrected"] = labels[corrected]
        listed |= has[view] & (corrected != subjects)
    table = pd.DataFrame({k: pd.Series(v, dtype=v.dtype) for k, v in columns.items()}).set_axis(ids)
    return table[listed]


def _statuses(calls: Calls, n: int, level: float) -> Rows:
    """A sample that is too poor to match anybody is unmatched, though its label is not blamed."""
    called = calls.mismatch >= 1 - level
    unsupported = (calls.own < math.log(level / n)) & (calls.mismatch >= 0)
    supported = calls.own > np.where(calls.excused > 0.5, SUSPECT, -SUSPECT)
    return np.select(
        [
            called & (calls.kind != STRANGER),
            called | unsupported,
            supported & (calls.mismatch <= DOUBT),
        ],
        [MISMATCHED, UNMATCHED, MATCHED],
        UNCERTAIN,
    )


def _outvoted(every: dict[str, Floats], views: Rows, has: Mask) -> Rows:
    """The one view whose fault best explains which pairs fail, where it is clearly the best."""
    scores = np.nan_to_num(every["own"]).clip(-MOST_EVIDENCE, MOST_EVIDENCE)
    scores = np.where(every["mismatch"] > 0.5, np.minimum(scores, -SUSPECT), scores)
    blame = np.array([-scores[(views == view).any(axis=1)].sum(axis=0) for view in range(len(has))])
    runner_up, most = np.sort(np.where(has, blame, -np.inf), axis=0)[-2:]
    clear = (most > runner_up + SUSPECT) & (has.sum(axis=0) > 2)
    return np.where(clear, np.where(has, blame, -np.inf).argmax(axis=0), -1)


def _share_fault(odd: Rows, calls: Calls, moved: Mask, views: Rows) -> None:
    """Pass the view at fault along each swap or shift, so that all of it is mended in one view."""
    while True:
        theirs = np.append(np.where(moved, odd, -1), -1)
        offered = np.maximum(theirs[calls.partner], theirs[calls.source])
        taking = moved & (odd < 0) & (views == offered[:, None]).any(axis=1)
        if not taking.any():
            return
        odd[taking] = offered[taking]


def _one_each(corrected: Rows, mismatch: Floats) -> Rows:
    """Where two samples would get one id, it goes to the one that is surer to have moved."""
    order = np.argsort(-mismatch, kind="stable")
    kept = order[np.unique(corrected[order], return_index=True)[1]]
    result = np.full(len(corrected), -1)
    result[kept] = corrected[kept]
    return result
