"""The main job: do two views split their subjects into the same clusters?"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from ._agreement.agreement import Agreement, is_flexible
from ._agreement.findings import DISCORDANT
from ._agreement.judgement import NO_CLUSTERS, Judgement
from ._agreement.names import Names, name_clusters
from ._agreement.relation import boundary_rows
from ._base.checks import as_seed, check_alpha
from ._clustering.clustering import Subjects
from ._clustering.labelled import exact_clusters
from ._clustering.requests import Request, advice, as_requests, usable_labels
from ._clustering.views import cluster_views, require_subjects
from ._comparison import Comparison, Split
from ._data.inputs import join
from ._linalg.blas import one_blas_thread
from ._report.details import Details, Rows, panels
from ._report.reason import reason
from ._report.tables import has_clusters, subject_table

if TYPE_CHECKING:
    import pandas as pd


@one_blas_thread()
def compare(
    x: Any,
    y: Any = None,
    *,
    labels: Any = None,
    clusters: tuple[Any, Any] | None = None,
    n_clusters: int | tuple[int | None, int | None] | None = None,
    normalize: bool | Literal["auto"] = "auto",
    noise: Literal["flexible", "gaussian"] = "flexible",
    alpha: float = 0.05,
    tolerance: float = 0.0,
    rng: int | np.random.Generator | None = None,
    workers: int | None = None,
) -> Comparison:
    """Test whether two views share their clusters, and name the subjects that differ.

    Parameters
    ----------
    x, y : array, DataFrame, sparse matrix, AnnData or Dask array
        The same subjects, in rows, measured in two ways. Columns may be uncentred, in mixed
        units, constant or partly missing (NaN). Views with ids are joined on them. One column of
        categories, text or booleans is itself a clustering. Without `y`, `x` is checked against
        `labels`.
    labels : Series or array, optional
        Recorded groups, such as the sexes or cell types; some may be missing. They say what each
        view's clusters are, and subjects whose views both contradict them are reported. A Series
        is matched by id, anything else to the rows of `x`.
    clusters : pair of Series or arrays, optional
        Your own clusterings of `x` and of `y`, such as Leiden's. Either may be None.
    n_clusters : int or pair of them, optional
        By default each view's clusters are found, however many. 2 asks the paper's question of
        each view's leading split.
    normalize : {"auto", True, False}
        "auto" scales a view of raw counts by each subject's depth and takes logs.
    noise : {"flexible", "gaussian"}
        "flexible" learns each cluster's spread, skew and tails, and the views' correlation.
        "gaussian" is the paper's model: more powerful when true, and wrong on most real data.
    alpha : float
        The level of the test.
    tolerance : float
        The discordant share that still counts as consistent, from 0 to below 0.5.
    rng : int or Generator, optional
        Starts the search for components, and the test of independence. Without it, calls repeat.
    workers : int, optional
        Threads to use; by default, all cores. It never changes the result.

    Returns
    -------
    Comparison

    See Also
    --------
    match : Finds mix-ups inside a cluster too, and how to undo them.

    References
    ----------
    .. [1] C. Gao and Z. Ma, "Testing equivalence of clustering", Annals of Statistics 50(1), 2022.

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
    flexible, seed, one_view = is_flexible(noise), as_seed(rng), y is None
    check_alpha(alpha)
    if not 0 <= tolerance < 0.5:
        raise ValueError(f"tolerance is a share, and must be from 0 to below 0.5; got {tolerance}")
    if one_view and labels is None:
        raise ValueError("x has nothing to be compared with. Give a second view, y, or labels")
    joined = join({"x": x} if one_view else {"x": x, "y": y}, workers, categories=True)
    recorded = None if labels is None else usable_labels(labels, joined)
    requests = as_requests(joined, clusters, n_clusters, recorded is not None)
    clustered = cluster_views(requests, recorded, normalize, seed)

    views, recorded = clustered.views, clustered.labels
    codes, rare = (None, None) if recorded is None else (recorded.codes, recorded.rare)
    if recorded is not None and one_view:
        views = [views[0], exact_clusters(recorded.codes, recorded.names)]
    free = not requests[0].has_clusters, not requests[-1].has_clusters
    supervised, workers = codes is not None and all(free), joined.views[0].workers
    agreement = Agreement(views[0], views[1], flexible, workers, codes, supervised, rare)
    require_subjects(agreement.n, " with enough values in both views")
    judgement = Judgement(agreement, alpha, tolerance, seed)

    rows, ids, unplaced = _compared(agreement, requests, clustered.subject_of_row)
    names = name_clusters(agreement, free if codes is None else (False, False))
    boundaries = boundary_rows(agreement, names, judgement.findings.status == DISCORDANT)
    sentences = [reason(judgement, names, boundaries, one_view)]
    if judgement.obstacle == NO_CLUSTERS and recorded is None:
        sentences += advice(requests, views)
    return Comparison(
        verdict=judgement.verdict,
        reason=" ".join(sentences),
        pvalue=judgement.pvalue,
        n=len(ids),
        share=judgement.share,
        share_interval=judgement.interval,
        alpha=float(alpha),
        tolerance=float(tolerance),
        relation=judgement.relation,
        visible=judgement.visible,
        independence_pvalue=judgement.independence,
        subjects=subject_table(judgement, names, recorded, one_view, rows, ids),
        left_out=joined.left_out | unplaced,
        x_split=_split(judgement, names, 0, rows),
        y_split=_split(judgement, names, 1, rows),
        notes=[*joined.notes, *clustered.notes],
        _details=Details(boundaries, panels(judgement, names, rows), one_view),
    )


def _compared(
    agreement: Agreement, requests: list[Request], subject_of_row: Subjects | None
) -> tuple[Rows, pd.Index, dict[str, list[Any]]]:
    """The subject behind each row that was compared, those rows' ids, and the others' by reason."""
    import pandas as pd

    first = requests[0].view
    ids = pd.RangeIndex(first.n) if first.ids is None else first.ids
    rows: Rows = slice(None) if subject_of_row is None else subject_of_row
    if agreement.n == len(agreement.placed):
        return rows, ids, {}
    causes = ["no cluster" if each.has_clusters else "too many missing values" for each in requests]
    in_x = agreement.views[0].codes[rows] >= 0
    placed = agreement.placed[rows]
    why = np.where(in_x[~placed], [*causes, "no label"][1], causes[0])
    left_out = {cause: ids[~placed][why == cause].tolist() for cause in np.unique(why).tolist()}
    return np.arange(len(agreement.placed))[rows][placed], ids[placed], left_out


def _split(judgement: Judgement, names: Names, v: int, rows: Rows) -> Split | None:
    if not has_clusters(judgement, v):
        return None
    view, sizes = judgement.agreement.views[v], judgement.agreement.table.sum(axis=1 - v)
    if not isinstance(rows, slice):
        sizes = np.bincount(view.codes[rows], minlength=len(sizes))
    return Split(
        {names.clusters[v][k]: int(sizes[k]) for k in names.order[v]},
        float(view.separation[~np.eye(len(sizes), dtype=bool)].min()),
        view.top_columns,
        view.unused_columns,
    )
