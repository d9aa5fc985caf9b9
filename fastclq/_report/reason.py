"""The sentences that explain a comparison's verdict."""

import math
from collections.abc import Sequence

import numpy as np

from .._agreement import judgement as judged
from .._agreement.findings import ATYPICAL, SPREAD, UNCERTAIN
from .._agreement.judgement import Judgement
from .._agreement.names import Names
from .._agreement.relation import BoundaryRow
from .layout import percent

MOST_LISTED = 3  # boundaries or groups in one sentence
WORTH_A_LOOK = 0.15  # the discordance of an uncertain subject
OBSTACLES = {
    judged.NO_BOUNDARY: "No boundary between the labelled groups shows in {every}, so there is "
    "nothing to compare.",
    judged.NOT_CONVERGED: "The model of the clusters' noise could not be fitted to these scores, "
    "so there is no test. Check the views for tied or extreme values.",
    judged.TOO_FAINT: "Many subjects fall in different clusters, but the clusters overlap too "
    "much to tell whether noise explains that.",
    judged.BROKEN_UP: "Over a quarter of the subjects are in clusters that the other view breaks "
    "up, and cannot be tested. The others show no disagreement.",
    judged.LOOSE: "Inside a group that they share, both views have clusters that go together, but "
    "only loosely. Either they follow different traits, or a third or more of those subjects "
    "differ. The other boundaries show no disagreement.",
    judged.POOLED: "A few subjects stand apart in their cluster, and lie with another group in the "
    "other view. Either they are a cluster too small to find, or they change sides. The others "
    "show no disagreement.",
}


def reason(
    judgement: Judgement, names: Names, boundaries: Sequence[BoundaryRow], one_view: bool
) -> str:
    """With `one_view`, the second clustering is the labels."""
    if judgement.obstacle:
        sentences = [why_undetermined(judgement, one_view), *_where_they_part(boundaries, one_view)]
    elif not judgement.related:
        sentences = [
            f"{'X and the labels' if one_view else 'Both views'} have clusters, but share no "
            "boundary: the clusterings are unrelated. If you expected them to agree, check the "
            "join: rows that are paired wrongly look just like this."
        ]
    elif judgement.agreement.unshared:
        sentences = [*_verdict(judgement, one_view), _nearest_splits(judgement, names)]
    else:
        sentences = [
            *_verdict(judgement, one_view),
            *_moves(judgement, names, one_view),
            *_coverage(judgement, boundaries, one_view),
        ]
    if atypical := int(np.count_nonzero(judgement.findings.status == ATYPICAL)):
        sentences.append(
            f"{_subjects(atypical)} {'belongs' if atypical == 1 else 'belong'} to no cluster, and "
            f"{'is' if atypical == 1 else 'are'} listed as atypical."
        )
    return " ".join(sentences)


def why_undetermined(judgement: Judgement, one_view: bool) -> str:
    if judgement.obstacle != judged.NO_CLUSTERS:
        return OBSTACLES[judgement.obstacle].format(every="X" if one_view else "both views")
    agreement = judgement.agreement
    counts = [np.count_nonzero(agreement.table.any(axis=1 - k)) for k in (0, 1)]
    without = [name for name, count in zip("XY", counts, strict=True) if count < 2]
    who = f"{without[0]} shows no" if len(without) == 1 else "Neither X nor Y shows"
    return f"{who} two separate clusters, so there is no split to compare."


def _verdict(judgement: Judgement, one_view: bool) -> list[str]:
    n, tolerance = judgement.agreement.n, judgement.tolerance
    what = "X's clusters and the labels" if one_view else "the views' clusters"
    beyond = f" for more than the tolerated {tolerance:.3g} of subjects" if tolerance else ""
    differ = judgement.pvalue <= judgement.alpha
    if differ:
        count = max(round(judgement.share * n), 1)
        sentences = [
            f"{what[0].upper()}{what[1:]} differ{beyond}: about {count:,} of {n:,} subjects "
            f"{'falls' if count == 1 else 'fall'} in different clusters, more than noise explains."
        ]
    else:
        sentences = [
            f"There is no evidence that {what} differ{beyond}, but up to "
            f"{math.floor(judgement.interval[1] * n):,} discordant subjects of {n:,} cannot be "
            "ruled out."
        ]
        findings = judgement.findings
        if (
            not tolerance
            and (findings.discordance[findings.status == UNCERTAIN] > WORTH_A_LOOK).any()
        ):
            sentences.append(
                "Check the uncertain subjects: at least one looks discordant, though noise or an "
                "outlier could explain it."
            )
    if judgement.mislabelled:
        contradiction = (
            f"Both views contradict the recorded label of {_subjects(judgement.mislabelled)}."
        )
        sentences.insert(int(differ), contradiction)
    return sentences


def _nearest_splits(judgement: Judgement, names: Names) -> str:
    common = judgement.agreement.common
    assert common is not None
    in_x, in_y = (
        " against ".join(_listed([str(called[k]) for k in np.flatnonzero(of == s)]) for s in (0, 1))
        for called, of in zip(names.clusters, (common.of_x, common.of_y), strict=True)
    )
    return (
        "The clusterings depend on each other but share no boundary, so that is for the two-way "
        f"splits that agree best: {in_x}, and {in_y}."
    )


def _moves(judgement: Judgement, names: Names, one_view: bool) -> list[str]:
    moves = sorted(judgement.findings.moves, key=lambda move: -len(move.rows))
    second = "by the labels" if one_view else "in Y"
    described = [
        f"{len(move.rows):,} subjects are with {names.groups[move.in_x]} in X and with "
        f"{names.groups[move.in_y]} {second}"
        for move in moves
    ]
    lead = "A whole group changes" if len(moves) == 1 else "Whole groups change"
    return [f"{lead} sides, which is no sign of swaps: {_listed(described)}."] if moves else []


def _coverage(judgement: Judgement, boundaries: Sequence[BoundaryRow], one_view: bool) -> list[str]:
    shared = [row for row in boundaries if row.drawn_by == "both"]
    sentences = []
    if len(boundaries) > 1:
        sentences.append(
            f"This covers the {len(shared):,} of {len(boundaries):,} boundaries between groups "
            f"that {'X draws' if one_view else 'both views draw'}, which "
            f"{percent(judgement.visible)} of possible swaps would cross."
        )
        sentences += _where_they_part(boundaries, one_view)
    if spread := int(np.count_nonzero(judgement.findings.having(SPREAD))):
        sentences.append(
            f"It leaves out {_subjects(spread)} in clusters that the other view breaks up."
        )
    if unlabelled := judgement.agreement.places.unlabelled:
        sentences.append(
            f"Check {_subjects(unlabelled)} in opposite clusters, left out as uncertain for being "
            "of no labelled group."
        )
    return [
        *sentences,
        "A swap inside one cluster is invisible here"
        + ("." if one_view else "; match finds those."),
    ]


def _where_they_part(boundaries: Sequence[BoundaryRow], one_view: bool) -> list[str]:
    leads = {"x": "Only X separates", "y": "Only Y separates", "neither": "Neither view separates"}
    sentences = []
    for drawn_by, lead in ({"y": "X does not separate"} if one_view else leads).items():
        rows = [row for row in boundaries if row.drawn_by == drawn_by]
        rows.sort(key=lambda row: -row.opposite)
        if rows:
            sentences.append(f"{lead} {_listed([f'{r.first} from {r.second}' for r in rows])}.")
    shared = [row for row in boundaries if row.drawn_by == "both"]
    crossed = sorted((row for row in shared if row.opposite), key=lambda row: -row.opposite)
    if crossed and len(shared) > 1:
        listed = [f"{r.first} against {r.second} ({r.opposite:,})" for r in crossed[:MOST_LISTED]]
        sentences.append(f"Subjects fall on opposite sides most for {_listed(listed)}.")
    return sentences


def _listed(items: Sequence[str]) -> str:
    if len(items) > MOST_LISTED:
        items = [*items[:MOST_LISTED], f"{len(items) - MOST_LISTED:,} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def _subjects(count: int) -> str:
    return f"{count:,} subject{'s' * (count != 1)}"
