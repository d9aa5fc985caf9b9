"""The pairs of subjects that might have been confused, each with its scores."""

from dataclasses import dataclass

import numpy as np

from .._data.view import Floats
from .fit import Fit
from .likeness import Likeness, find_likeness
from .posterior import Graph
from .profiles import Rows
from .search import shortlist

SUSPECT = 3.0  # a label with a lower log likelihood ratio is searched for a better partner
ALSO_SEARCHED = 2000  # the next lowest: they hold any mixtures, and show what chance likeness is
BEST_OF_ALL, BEST_OF_SUSPECTS = 3, 8  # the partners tried for each sample
NEGLIGIBLE = 1e-4  # odds of a duplicate that are not worth an edge


@dataclass(frozen=True)
class Candidates:
    graph: Graph
    searched: Rows
    likeness: Likeness
    best_other: Floats  # each subject's highest score with another's sample, if it was searched


def find_candidates(fit: Fit, doubted: int, excused: Floats, workers: int) -> Candidates:
    """The `doubted` lowest-scoring labels are searched as suspects, and some more after them."""
    link, scale = fit.link, fit.calibration
    (x, y), n, size = link.sides, len(fit.own), excused.shape[1]
    searched = np.argsort(fit.own, kind="stable")[: doubted + ALSO_SEARCHED]
    likeness = find_likeness(link, searched, excused, workers)
    own = np.r_[fit.own, np.zeros(size - n)]
    best = shortlist(link, searched, slice(None), np.zeros(size), BEST_OF_ALL, workers)
    # A suspect's true partner has a wrong label too, so among suspects a faint likeness will do.
    suspects, doubt = searched[:doubted], -own.clip(-SUSPECT) / scale.slope
    pool = np.r_[np.sort(searched), n:size]
    likely = shortlist(link, suspects, pool, doubt, BEST_OF_SUSPECTS, workers)

    def pair_codes(others: Rows) -> Rows:
        mine = searched[: len(others), None]
        return np.minimum(mine, others) * size + np.maximum(mine, others)

    lists = (best, likely, *likeness.neighbours)
    codes = np.unique(np.concatenate([pair_codes(each).ravel() for each in lists]))
    ends = np.stack(np.divmod(codes, size))
    # Of a pair's two labels, the fit may have seen only the one that it trusted less.
    seen = np.r_[fit.weights, np.zeros(size - n)]
    judges = np.where(seen[ends[0]] >= seen[ends[1]], *ends)
    exists = x.has[ends] & y.has[ends[::-1]] & (ends[0] != ends[1])
    scores = exists * scale.tempered(
        np.stack([link.score(i, j, judges) for i, j in (ends, ends[::-1])])
    )
    highest = np.where(exists, scores, -np.inf).max(axis=0)
    best_other = np.full(size, np.nan)
    best_other[searched] = highest[np.searchsorted(codes, pair_codes(best))].max(axis=1)

    replicates = np.zeros((2, len(codes)))
    for odds, others, found in zip(
        replicates, likeness.neighbours, likeness.replicate, strict=True
    ):
        np.maximum.at(odds, np.searchsorted(codes, pair_codes(others)), found)
    kept = (highest > -SUSPECT) | (replicates.max(axis=0) > NEGLIGIBLE)
    tails, heads = ends[:, kept].ravel(), ends[::-1, kept].ravel()
    graph = Graph(
        scale.weigh(own, excused.max(axis=0)),
        tails,
        heads,
        scale.weigh(scores[:, kept].ravel(), np.maximum(excused[0, tails], excused[1, heads])),
        np.tile(replicates[:, kept], 2),
        n,
    )
    return Candidates(graph, searched, likeness, best_other)
