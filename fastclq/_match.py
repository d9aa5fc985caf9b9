"""Who is who: does each subject's sample in one view belong with its sample in the others?"""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import combinations
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from ._base.checks import as_seed, check_alpha
from ._data.counts import normalized
from ._data.inputs import join
from ._linalg.blas import one_blas_thread
from ._matching.pair import FEWEST_SUBJECTS, check_pair
from ._matching.posterior import EVENTS
from ._matching.profiles import as_profiles
from ._matching.subjects import subject_table
from ._report import match_plot, match_text
from ._report.match_reason import judge

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False)
class Matching:
    """Whether the samples that share an id are of one subject, and whose they are if not.

    Attributes
    ----------
    verdict : {"differ", "consistent", "undetermined"}
    reason : str
        Why, in words.
    n : int
        The subjects checked.
    power : float
        The share of swaps between two subjects, in the view that is hardest to check, that would
        be found. Under a half, the verdict is never consistent.
    alpha : float
        As given.
    subjects : DataFrame
        By id: `status` (matched, mismatched, unmatched or uncertain); `mismatch`, the probability
        that the label is wrong; `partner`, the id under which Y holds the subject of this X
        sample, or the subject that a duplicate repeats or a mixture holds; `kind` (swap, shift,
        duplicate or mixture); `odd_one_out`, the view at fault, where that can be told;
        `own_score` and `other_score`, the log likelihood ratios of its two samples and of its best
        pairing with another's; and `x_corrected`, `y_corrected` and so on, the id that each sample
        should carry, or None if it should be dropped.
    left_out : dict
        The ids that were not checked, by reason.
    notes : list of str
        How the views were joined and normalised.

    Examples
    --------
    >>> import fastclq, numpy as np
    >>> rng = np.random.default_rng(0)
    >>> x, y = rng.normal(size=(100, 40)) + 0.5 * rng.normal(size=(2, 100, 40))
    >>> y[[3, 8]] = y[[8, 3]]
    >>> fastclq.match(x, y).subjects.loc[3, ["status", "partner", "kind"]].tolist()
    ['mismatched', 8, 'swap']
    """

    verdict: str
    reason: str
    n: int
    power: float
    alpha: float
    subjects: pd.DataFrame = field(repr=False)
    left_out: dict[str, list[Any]] = field(repr=False)
    notes: list[str] = field(repr=False)

    @property
    def mismatched(self) -> list[Any]:
        """The ids of the subjects that were swapped, shifted, duplicated or mixed with another."""
        return self.subjects.index[self.subjects["status"] == "mismatched"].tolist()

    @property
    def unmatched(self) -> list[Any]:
        """The ids of the subjects whose samples match neither each other nor anybody else's."""
        return self.subjects.index[self.subjects["status"] == "unmatched"].tolist()

    def plot(self, figure: Figure | None = None) -> Figure:
        """Draw each subject's likeness to its own label against its best other one.

        It draws on `figure`, or else on a new pyplot figure, and needs the extra `plot`.
        """
        return match_plot.plot(self, figure)

    def __str__(self) -> str:
        return match_text.as_text(self)

    def _repr_html_(self) -> str:
        return match_text.as_html(self)


@one_blas_thread()
def match(
    x: Any,
    y: Any,
    *more: Any,
    normalize: bool | Literal["auto"] = "auto",
    alpha: float = 0.05,
    rng: int | np.random.Generator | None = None,
    workers: int | None = None,
) -> Matching:
    """Find the samples that carry the wrong id, and whose they are.

    It learns how the views go together from the labels themselves, so most of them must be right.
    The views need share no columns.

    Parameters
    ----------
    x, y, *more : array, DataFrame, or anything else that `compare` takes
        The same subjects, in rows, measured in two or more ways. Views with ids are joined on
        them, and a subject that only one view has can still be found to be somebody's partner.
        Three or more views show which of them is at fault.
    normalize : "auto" or bool
        "auto" scales raw counts by each subject's depth and takes logs. True does so to any view,
        and False to none.
    alpha : float
        The chance of any false call when every label is right.
    rng : int or Generator, optional
        Draws the folds of cross-validation. Without it, calls repeat.
    workers : int, optional
        Threads to use; by default, all cores. It never changes the result.

    Returns
    -------
    Matching

    See Also
    --------
    compare : Tests whether the views share their clusters, which needs far less in common.

    References
    ----------
    Broman, Keller, Broman, Kendziorski, Yandell, Sen and Attie (2015). G3 5:2177-2186,
    doi:10.1534/g3.115.019778, for mix-ups found by the likeness of two tissues.

    Examples
    --------
    Two assays with no column in common, of which the second has three samples out of step:

    >>> import fastclq, numpy as np
    >>> rng = np.random.default_rng(0)
    >>> traits = rng.normal(size=(200, 20))
    >>> x = traits @ rng.normal(size=(20, 80)) + rng.normal(size=(200, 80))
    >>> y = traits @ rng.normal(size=(20, 50)) + rng.normal(size=(200, 50))
    >>> y[[10, 11, 12]] = y[[11, 12, 10]]
    >>> result = fastclq.match(x, y)
    >>> result.verdict, result.mismatched
    ('differ', [10, 11, 12])
    """
    import pandas as pd

    check_alpha(alpha)
    seed = as_seed(rng)
    given = (x, y, *more)
    names = ["xyz"[k] if k < 3 else f"view{k + 1}" for k in range(len(given))]
    joined = join(dict(zip(names, given, strict=True)), workers)
    ids = pd.RangeIndex(joined.rows.shape[1]) if joined.ids is None else joined.ids
    notes, profiles = list(joined.notes), []
    for view in joined.whole:
        view, note = normalized(view, normalize)
        notes += [note] if note else []
        profiles.append(as_profiles(view, seed))
    states = [(p.present[at], p.failed[at]) for p, at in zip(profiles, joined.rows, strict=True)]
    has, failed = np.swapaxes(states, 0, 1) & (joined.rows >= 0)
    twos = list(combinations(range(len(names)), 2))
    if (most := max(np.count_nonzero(has[a] & has[b]) for a, b in twos)) < FEWEST_SUBJECTS:
        raise ValueError(
            f"{' and '.join(names)} have too few subjects with values in two views: {most}. "
            f"Matching takes at least {FEWEST_SUBJECTS}. Check that subjects are in the rows"
        )

    level, rows = alpha / EVENTS / len(twos), np.where(has, joined.rows, -1)
    pairs = [check_pair(two, profiles, rows, level, seed, joined.whole[0].workers) for two in twos]
    subjects = subject_table(pairs, has, failed, ids, names, level)
    empty = ids[((joined.rows >= 0).sum(axis=0) > 1) & (has.sum(axis=0) < 2)]
    absent = joined.left_out | {"too many missing values": empty.tolist()}
    checked = set(subjects.index) if any(absent.values()) else set()
    left_out = {why: [i for i in some if i not in checked] for why, some in absent.items()}
    verdict, reason, power = judge(subjects, pairs, names, level)
    left_out = {why: some for why, some in left_out.items() if some}
    return Matching(verdict, reason, len(subjects), power, float(alpha), subjects, left_out, notes)
