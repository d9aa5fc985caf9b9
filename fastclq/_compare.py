"""The main job: do two views split their subjects into the same two clusters?"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ._agreement.learned import check_noise, learn
from ._agreement.subjects import subject_table
from ._clustering.search import Scoring
from ._comparison import Comparison, Split
from ._data.inputs import as_pair
from ._data.labels import Labels, as_labels
from ._linalg.space import Space

TOP_COLUMNS = 5
LARGE_SHARE = 0.15  # an estimate this far above the tolerance is never called consistent
TOO_FAINT = (
    "Many subjects seem to fall in different clusters, but a view's split is too faint to tell "
    "that from noise."
)


def compare(
    x: Any,
    y: Any,
    *,
    labels: Any = None,
    noise: str = "flexible",
    alpha: float = 0.05,
    tolerance: float = 0.0,
    rng: Any = None,
    workers: int | None = None,
) -> Comparison:
    """Test whether two views share their two clusters, and name the subjects that differ.

    Parameters
    ----------
    x, y : array or DataFrame
        The same subjects, in rows, measured in two ways. Columns may be uncentred, in mixed
        units, constant or partly missing (NaN). DataFrames are joined on their index.
    labels : Series or array, optional
        Two recorded groups, such as the sexes; some may be missing. They pick each view's split
        and name its clusters, and subjects whose views both contradict them are reported. A
        Series is matched by id, anything else to the rows of `x`.
    noise : {"flexible", "gaussian"}
        "flexible" learns each cluster's spread, skew and tails, and the views' correlation.
        "gaussian" is the paper's model: more powerful when true, and wrong on most real data.
    alpha : float
        The level of the test.
    tolerance : float
        The discordant share that still counts as consistent, from 0 to below 0.5.
    rng : int or Generator, optional
        Starts the search for components in views of over 64 columns. Without it, calls repeat.
    workers : int, optional
        Threads to use; by default, all cores. It never changes the result.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> import fastclq, numpy as np
    >>> x, y, z, sigma = fastclq.simulate(300, [4, 3], [5, 1, 1], discordant=2, rng=0)
    >>> result = fastclq.compare(x, y)
    >>> result.verdict
    'differ'
    >>> result.discordant == np.flatnonzero(z != sigma).tolist()
    True
    """
    import pandas as pd

    check_noise(noise)
    if not 0 < alpha < 1:
        raise ValueError(f"alpha must be between 0 and 1; got {alpha}")
    if not 0 <= tolerance < 0.5:
        raise ValueError(f"tolerance is a share, and must be from 0 to below 0.5; got {tolerance}")
    pair = as_pair(x, y, workers)
    recorded = None if labels is None else as_labels(labels, pair)
    learned = learn(pair, noise, rng, None if recorded is None else recorded.codes)

    ids = pd.RangeIndex(pair.x.n) if pair.x.ids is None else pair.x.ids
    left_out = dict(pair.left_out)
    if learned.tested is not None and not learned.tested.all():
        left_out["too many missing values"] = ids[~learned.tested].tolist()
        ids = ids[learned.tested]
        recorded = recorded and replace(recorded, codes=recorded.codes[learned.tested])

    pvalue, share, interval, nameable = math.nan, math.nan, (math.nan, math.nan), False
    if learned.profile is not None:
        profile = learned.profile
        test = profile.test(tolerance)
        if test.pvalue > alpha and profile.share > tolerance + LARGE_SHARE:
            learned = replace(learned, profile=None, obstacle=TOO_FAINT)
        else:
            pvalue, share, interval = test.pvalue, profile.share, profile.interval()
            # Near a share of one half the views are unrelated, and no subject is the exception.
            nameable = profile.test().pvalue <= alpha and interval[1] < 0.45
    names = ["A", "B"] if recorded is None else recorded.names
    subjects = subject_table(learned, ids, names, recorded, alpha, nameable)
    undetermined = Comparison(
        verdict="undetermined",
        reason=learned.obstacle,
        pvalue=pvalue,
        n=len(ids),
        share=share,
        share_interval=interval,
        alpha=float(alpha),
        tolerance=float(tolerance),
        subjects=subjects,
        left_out=left_out,
        x_split=_describe(learned.spaces[0], learned.x, names),
        y_split=_describe(learned.spaces[1], learned.y, names),
    )
    return undetermined if learned.profile is None else _judged(undetermined, recorded)


def _describe(space: Space, scoring: Scoring, names: list[Any]) -> Split | None:
    if not scoring.split:
        return None
    assert scoring.correlations is not None

    def named(columns: Any) -> list[Any]:
        return (columns if space.view.columns is None else space.view.columns[columns]).tolist()

    upper = int(np.count_nonzero(scoring.upper))
    strength = np.abs(scoring.correlations)
    top = np.argsort(-strength)[:TOP_COLUMNS]
    return Split(
        {names[0]: len(scoring.scores) - upper, names[1]: upper},
        scoring.histogram.separation,
        named(top[strength[top] >= strength.max() / 3]),
        named(np.flatnonzero(~space.varying)),
    )


def _judged(result: Comparison, labels: Labels | None) -> Comparison:
    n, mislabelled = result.n, len(result.mislabelled) if labels else 0
    most = math.floor(result.share_interval[1] * n)
    beyond = f" for more than the tolerated {result.tolerance:.3g} of subjects" * (
        result.tolerance > 0
    )
    sentences = []
    if result.pvalue <= result.alpha:
        sentences.append(
            f"The views' clusters differ{beyond}: about {max(round(result.share * n), 1):,} of "
            f"{n:,} subjects fall in different clusters, more than noise explains."
        )
    else:
        sentences.append(
            f"There is no evidence that the views' clusters differ{beyond}, but up to {most:,} "
            f"discordant subjects of {n:,} cannot be ruled out, and a swap inside one cluster is "
            "invisible to this test."
        )
        if not result.tolerance and result.subjects["discordance"].to_numpy().max() > 0.5:
            sentences.append(
                "Check the uncertain subjects: at least one looks discordant, though noise or an "
                "outlier could explain it."
            )
    if mislabelled:
        sentences.insert(
            0 if result.pvalue > result.alpha else 1,
            f"Both views contradict the recorded label of {mislabelled:,} "
            f"subject{'s' * (mislabelled > 1)}.",
        )
    if labels and (unlabelled := np.count_nonzero(labels.codes < 0)):
        sentences.append(f"There was no label to check for {unlabelled:,} of the subjects.")
    verdict = "differ" if result.pvalue <= result.alpha or mislabelled else "consistent"
    return replace(result, verdict=verdict, reason=" ".join(sentences))
