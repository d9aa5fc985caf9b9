"""Tell discordant subjects from a third group that the two views merely sort differently."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from .._clustering.search import Scoring
from .._data.view import Floats
from .._linalg.ridge import regress
from .._linalg.space import Space
from .share import Profile

MOST_COMPARED = 1000
DISTINCT = 2.0  # the distance, in standard deviations, at which a group stands apart


def whole_group(
    spaces: tuple[Space, Space],
    scorings: tuple[Scoring, Scoring],
    tested: NDArray[np.bool_] | None,
    profile: Profile,
) -> str:
    """A sentence on the first such group found, or an empty string.

    A swapped subject looks, in each view, like any other member of the cluster that it lands in.
    If one view alone can pick out the subjects that the other disputes, they are a group.
    """
    fewest = min(max(profile.n // 100, 5), 20)  # a mere handful is worth naming, group or not
    if profile.share * profile.n < fewest - 0.5 or profile.test().pvalue > 0.1:
        return ""
    suspect = (profile.best_odds() > 0).take(profile.mixture.cell_of_subject)
    disputed = scorings[0].upper != scorings[1].upper
    likely, unlikely = disputed & suspect, ~(disputed | suspect)
    for space, scoring in zip(spaces, scorings, strict=True):
        for cluster in scoring.upper, ~scoring.upper:
            members, peers = np.flatnonzero(cluster & likely), np.flatnonzero(cluster & unlikely)
            if tested is not None:
                members, peers = np.flatnonzero(tested)[members], np.flatnonzero(tested)[peers]
            if min(len(members), len(peers)) >= fewest and _apart(space, members, peers):
                return (
                    f"The views lead with different splits of more than two groups: "
                    f"{len(members):,} subjects on which they disagree form a group of their own "
                    f"in {space.view.name.upper()}, so they are not swaps."
                )
    return ""


def _apart(space: Space, members: NDArray[np.intp], peers: NDArray[np.intp]) -> bool:
    members, peers = (group[:: 1 + len(group) // MOST_COMPARED] for group in (members, peers))
    rows = np.sort(np.concatenate([members, peers]))
    inside = np.zeros(len(rows), bool)
    inside[rows.searchsorted(members)] = True
    target = inside - len(members) / len(rows)
    view = replace(space.raw, matrix=space.raw.matrix[rows], ids=None)
    few = Space(view, space.seed, supervised=True)
    if few.varying_count == 0 or _by_chance(few, _explained(few, target)):
        return False
    fit = regress(few, target)
    places = few.project(fit.weights)
    at_top = places == places.max()
    if at_top[inside].mean() > 0.8 and at_top[~inside].mean() < 0.5:
        return True  # they share one extreme value that most peers lack, as dropouts do
    (low, middle, high), (start, center, end) = (
        np.quantile(fit.scores[group], [0.16, 0.5, 0.84]) for group in (inside, ~inside)
    )
    spread = (max(high - low, end - start) + end - start) / 4  # a few members may look alike
    chance = 4 * math.sqrt(1 / len(members) + 1 / len(peers))
    return bool(middle - center > max(DISTINCT, 1 + chance) * spread)


def _by_chance(space: Space, explained: float) -> bool:
    """A quick way out: even least squares tells the groups apart no better than luck would."""
    return explained < space.varying_count + 2 * math.sqrt(2 * space.varying_count)


def _explained(few: Space, target: Floats) -> float:
    """n R^2 of least squares, which by luck is chi-square. Infinite if that cannot be told."""
    if few.moments.covariance is None or few.view.n < 2 * few.varying_count:
        return math.inf
    scale = few.standardising
    along = few.covariances(target) * scale
    among = few.moments.covariance * scale * scale[:, None] + 1e-9 * np.eye(len(scale))
    return float(few.view.n * along @ np.linalg.solve(among, along) / target.var())
