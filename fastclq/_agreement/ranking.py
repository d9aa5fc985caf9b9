"""Make the discordance of subjects at different boundaries comparable.

Each boundary's fit sees few of the subjects, so its far tails are noisy, and it knows nothing of a
third group. Its log odds are therefore averaged with those of one plain model of all the groups.
"""

import math

import numpy as np

from .._clustering.clustering import Clustering, Codes, Subjects
from .._data.view import Floats
from .agreement import Agreement
from .mixture import logistic

# Log odds grow with the distance from a boundary at the rate of the separation, if the noise is
# normal. Real tails fall no faster than this.
STEEPEST = 3.0
WRONG_LABEL = 0.05  # the odds of any other group against a subject's label
NEAR = 1.5  # subjects further than this inside their cluster, in both views, are beyond doubt
LEAST_CHANCE = 1e-4  # which is about what they have


def steadied(agreement: Agreement, discordance: Floats) -> tuple[Subjects, Floats]:
    """The subjects that are in any doubt, and their discordance."""
    assert agreement.common is not None
    in_x, in_y = agreement.groups
    doubtful = in_x != in_y
    for view in agreement.views:
        if not view.exact:
            doubtful |= view.distances.min(axis=0) < NEAR
    rows = np.flatnonzero(doubtful & (in_x >= 0) & (in_y >= 0))
    count = len(agreement.common.shared)
    x, y = (
        _memberships(view, groups, count, rows)
        for view, groups in zip(
            agreement.views, (agreement.common.of_x, agreement.common.of_y), strict=True
        )
    )
    weights = np.ones_like(x)
    if agreement.labels is not None:
        labels = agreement.labels[rows]
        weights[(labels != np.arange(count)[:, None]) & (labels >= 0)] = WRONG_LABEL
    same = (x * y * weights).sum(axis=0)
    different = ((x + y) * weights).sum(axis=0) / 2 - same
    plain = np.log(np.maximum(different, 1e-15) / np.maximum(same, 1e-15))
    plain += math.log(max(agreement.share, 1 / agreement.n))
    fitted = np.clip(discordance[rows], LEAST_CHANCE, 1 - LEAST_CHANCE)
    return rows, logistic((plain + np.log(fitted / (1 - fitted))) / 2)


def _memberships(view: Clustering, groups: Codes, count: int, rows: Subjects) -> Floats:
    """The chance of each group (rows) for these subjects (columns), by this view alone."""
    codes, clusters = view.codes[rows], len(view.names)
    odds = np.zeros((clusters, len(rows)))
    subjects = np.arange(len(rows))
    odds[codes, subjects] = 1
    for row, distances in enumerate(() if view.exact else view.distances):
        others = row + (row >= codes)
        slopes = np.minimum(view.separation[codes, others], STEEPEST)
        odds[others, subjects] = np.exp(np.minimum(-slopes * distances[rows], 30))
    odds = (groups == np.arange(count)[:, None]) @ odds
    return odds / odds.sum(axis=0)
