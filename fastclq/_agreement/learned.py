"""Learn both views' clusters and their joint model, or say why that cannot be done."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._clustering.histogram import histogram
from .._clustering.search import Scoring, labelled_split, leading_split
from .._data.inputs import Pair
from .._linalg.space import Space
from .groups import whole_group
from .mixture import Mixture
from .outliers import has_wild_rows, has_wild_scores, tamed
from .share import Profile

FEWEST_SUBJECTS = 20


@dataclass(frozen=True)
class Learned:
    """Without a `profile`, there is no test to be made, and `obstacle` says why."""

    spaces: tuple[Space, Space]
    x: Scoring
    y: Scoring
    tested: NDArray[np.bool_] | None  # who has a score in both views; None if everybody has
    profile: Profile | None
    obstacle: str = ""


def check_noise(noise: str) -> None:
    if noise not in ("flexible", "gaussian"):
        raise ValueError(f"noise must be 'flexible' or 'gaussian'; got {noise!r}")


def learn(pair: Pair, noise: str, rng: Any, labels: NDArray[np.int8] | None = None) -> Learned:
    _require_subjects(pair.x.n, "")
    # Each view gets the same random start, so that swapping them changes nothing.
    seed = 0 if rng is None else int(np.random.default_rng(rng).integers(2**63))
    supervised = labels is not None
    spaces = Space(pair.x, seed, supervised=supervised), Space(pair.y, seed, supervised=supervised)
    x, y = (leading_split(s) if labels is None else labelled_split(s, labels) for s in spaces)

    tested = None
    if any(space.present is not None for space in spaces):
        tested = ~np.isnan(x.scores + y.scores)
        _require_subjects(int(tested.sum()), " with enough values in both views")
        x, y = (_among(scoring, tested, pair.x.workers) for scoring in (x, y))
    if not (x.split and y.split):
        return Learned(spaces, x, y, tested, None, _no_clusters(spaces, x, y, supervised))

    if labels is None:
        if 2 * np.count_nonzero(x.upper) > len(x.scores):
            x = x.mirrored()
        if 2 * np.count_nonzero(x.upper == y.upper) < len(x.scores):
            y = y.mirrored()
    flexible, scores = noise == "flexible", (tamed(x), tamed(y))
    columns = [space.varying_count for space in spaces]
    wild = flexible and (
        any(map(has_wild_scores, scores, columns)) or has_wild_rows(spaces, (x, y), tested)
    )
    profile = Profile(Mixture(*scores, flexible, wild, pair.x.workers))
    obstacle = whole_group(spaces, (x, y), tested, profile)
    if obstacle:
        advice = ", or give labels to pick the split." if labels is None else "."
        obstacle += " Compare a subset that holds two groups" + advice
    return Learned(spaces, x, y, tested, None if obstacle else profile, obstacle)


def _require_subjects(count: int, which: str) -> None:
    if count < FEWEST_SUBJECTS:
        raise ValueError(
            f"x and y have too few subjects{which}: {count}. Learning their clusters takes at "
            f"least {FEWEST_SUBJECTS}. Check that subjects are in the rows"
        )


def _among(scoring: Scoring, tested: NDArray[np.bool_], workers: int) -> Scoring:
    scores = scoring.scores[tested]
    counted = histogram(scores, workers)
    split = scoring.split and counted.valley.margin > 0
    return replace(scoring, scores=scores, histogram=counted, split=split)


def _no_clusters(spaces: tuple[Space, Space], x: Scoring, y: Scoring, labelled: bool) -> str:
    failed = [space for space, scoring in zip(spaces, (x, y), strict=True) if not scoring.split]
    names = [space.view.name.upper() for space in failed]
    who = f"{names[0]} shows no" if len(names) == 1 else "Neither X nor Y shows"
    which = " that follow the labels" if labelled else ""
    reason = f"{who} two separate clusters{which}, so there is no split to compare."
    for space, name in zip(failed, names, strict=True):
        if space.varying_count == 0:
            reason += f" Every column of {name} is constant."
        elif space.looks_like_counts():
            reason += (
                f" {name} looks like raw counts: divide each subject's counts by their total, "
                "multiply by 10,000 and take log(1 + value)."
            )
    if not labelled and any(space.varying_count > 1 for space in failed):
        reason += " If you expect a split, keep just its two groups, or give labels to pick it."
    return reason
