"""The table of subjects."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .._clustering.search import Scoring
from .._data.labels import Labels
from .learned import Learned
from .share import Profile

if TYPE_CHECKING:
    import pandas as pd

STATUSES = ["agree", "discordant", "uncertain", "mislabelled"]
AGREE, DISCORDANT, UNCERTAIN, MISLABELLED = range(4)


def subject_table(
    learned: Learned,
    ids: pd.Index,
    names: list[Any],
    labels: Labels | None,
    alpha: float,
    nameable: bool,
) -> pd.DataFrame:
    """`ids` and `labels` are those of the tested subjects."""
    import pandas as pd

    def named(codes: NDArray[Any], names: list[Any]) -> pd.Categorical:
        return pd.Categorical.from_codes(codes, dtype=_categories(*names), validate=False)

    x, y = _clusters(learned.x), _clusters(learned.y)
    if learned.profile is None:
        discordance, status = np.full(len(ids), np.nan), np.full(len(ids), UNCERTAIN, np.int8)
    else:
        by_cell, cells = learned.profile.discordance(), learned.profile.mixture.cell_of_subject
        calls = np.full(len(by_cell), UNCERTAIN, np.int8)
        calls[by_cell < 0.1] = AGREE
        if nameable:
            # Tails drawn out over ten spreads and more are overstated, so there less will do.
            sure = np.interp(learned.profile.mixture.separation, [10, 13], [0.85, 0.5])
            calls[by_cell > sure] = DISCORDANT
        discordance, status = by_cell.take(cells), calls.take(cells)
        status[(status == DISCORDANT) & (x == y)] = UNCERTAIN
        status[(status == AGREE) & (x != y)] = UNCERTAIN
        if labels is not None:
            wrong = _contradicts(learned.profile, labels.codes, alpha)
            status[wrong & (x == y) & (x != labels.codes)] = MISLABELLED
    columns = {
        "x_score": learned.x.standardised(),
        "y_score": learned.y.standardised(),
        "x_cluster": named(x, names),
        "y_cluster": named(y, names),
        "discordance": discordance,
        "status": named(status, STATUSES),
    }
    if labels is not None:
        odd = np.select([x == y, x != labels.codes], [2, 0], 1)
        suspect = np.isin(status, [DISCORDANT, MISLABELLED]) & (labels.codes >= 0)
        columns["label"] = named(labels.codes, names)
        columns["odd_one_out"] = named(np.where(suspect, odd, -1), ["x", "y", "label"])
    return pd.DataFrame(columns, ids, copy=False)


@lru_cache(maxsize=16, typed=True)
def _categories(*names: Any) -> pd.CategoricalDtype:
    import pandas as pd

    return pd.CategoricalDtype(list(names))


def _clusters(scoring: Scoring) -> NDArray[np.int8]:
    if scoring.split:
        return scoring.upper.view(np.int8)
    return np.full(len(scoring.scores), -1, np.int8)


def _contradicts(profile: Profile, codes: NDArray[np.int8], alpha: float) -> NDArray[np.bool_]:
    """Whether the two scores together make the other label far likelier than any with this one.

    A likelihood ratio of c arises by chance at most once in c subjects, so n / alpha would be
    safe for any shapes. In the model's tails it is at least four times rarer than that.
    """
    upper = profile.best.laws.log_upper_odds[profile.mixture.cell_of_subject]
    return (codes >= 0) & (np.where(codes, -upper, upper) > math.log(profile.n / (4 * alpha)))
