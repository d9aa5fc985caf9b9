"""The verdict of a matching, and the sentences that explain it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from .._matching.pair import LEAST_POWER, Checked

if TYPE_CHECKING:
    import pandas as pd

PARTICIPLES = {"swap": "swapped", "shift": "shifted", "duplicate": "duplicated", "mixture": "mixed"}


def judge(
    subjects: pd.DataFrame, pairs: Sequence[Checked], names: Sequence[str], level: float
) -> tuple[str, str, float]:
    """The verdict, the reason and the power. A call takes a probability of 1 - `level`."""
    power, groups = _linked(pairs, len(names))
    status, blamed = subjects["status"], subjects["mismatch"] >= 1 - level
    kinds, sentences = subjects["kind"].value_counts(sort=False), []
    if kinds.any():
        counts = [f"{count:,} {PARTICIPLES[str(kind)]}" for kind, count in kinds.items() if count]
        sentences.append(
            f"{kinds.sum():,} of {len(subjects):,} subjects {'is' if kinds.sum() == 1 else 'are'} "
            f"mixed up with another: {_listed(counts)}."
        )
    if strangers := (blamed & (status == "unmatched")).sum():
        sentences.append(
            f"The samples of {_subjects(strangers)} match neither each other nor anyone else's."
        )
    if len(names) > 2 and (faults := subjects["odd_one_out"][blamed].value_counts()).any():
        shares = [f"{str(name).upper()} for {count:,}" for name, count in faults.items() if count]
        sentences.append(f"The view at fault is {_listed(shares)}.")

    if power >= LEAST_POWER:
        if not blamed.any():
            sentences.append(f"No mix-up was found among {len(subjects):,} subjects.")
        sentences.append(f"{power_in_words(power)} of swaps would have been found.".capitalize())
    else:
        sentences += _unlinked(groups, names, power, bool(blamed.any()))
    if poor := (~blamed & (status == "unmatched")).sum():
        sentences.append(
            f"Check {_subjects(poor)} whose samples match nobody. Poor quality may explain it."
        )
    if ((status == "uncertain") & (subjects["mismatch"] > 0.5)).any():
        sentences.append(
            "Check the uncertain subjects: at least one is more likely wrong than not."
        )
    verdict = "differ" if blamed.any() else "consistent" if power >= LEAST_POWER else "undetermined"
    return verdict, " ".join(sentences), power


def power_in_words(power: float) -> str:
    """Rounded down, so that it never promises too much."""
    if power < 0.01:
        return "under 1%"
    return "over 99%" if power > 0.99 else f"about {math.floor(100 * power)}%"


def _linked(pairs: Sequence[Checked], count: int) -> tuple[float, list[list[int]]]:
    """The weakest link needed to tie all views together, and the groups that strong links tie."""
    labels, strong, power = list(range(count)), list(range(count)), 1.0
    for (first, second), strength, _ in sorted(pairs, key=lambda pair: -pair.power):
        if labels[first] != labels[second]:
            labels = [labels[first] if each == labels[second] else each for each in labels]
            power, strong = strength, labels if strength >= LEAST_POWER else strong
    return power, [[v for v in range(count) if strong[v] == g] for g in dict.fromkeys(strong)]


def _unlinked(
    groups: list[list[int]], names: Sequence[str], power: float, found: bool
) -> list[str]:
    largest = max(groups, key=len)
    inside = [names[view].upper() for view in largest]
    outside = [name.upper() for view, name in enumerate(names) if view not in largest]
    if len(inside) == 1:
        start = "The views share too little to tell one subject from another, or most ids are wrong"
    else:
        start = "" if found else f"No mix-up was found between {_listed(inside)}. "
        start += f"{_listed(outside)} could not be checked against {_listed(inside)}"
    return [
        f"{start}: {power_in_words(power)} of swaps would have been found.",
        "If the subjects fall into clusters, `compare` can still find the swaps between those.",
    ]


def _subjects(count: int) -> str:
    return f"{count:,} subject{'s' * (int(count) > 1)}"


def _listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))
