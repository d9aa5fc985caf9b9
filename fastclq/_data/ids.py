"""The one rule for subjects' ids: what counts as one, and when two are the same."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Hashable, Sequence
from decimal import Decimal
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import pandas as pd

SUBJECT_NAME = re.compile(
    r"[eips]?ids?|(sample|subject|patient|participant|individual|donor|specimen|animal|mouse|cell"
    r"|barcode|obs)s?(id|name|barcode)?s?"
)
ID_NAME = re.compile(r"(.*[\W_])?(id|ID|Id)s?|.*[a-z](ID|Id)")
EXPONENT = re.compile(r"(\d(?:\.\d+)?)e[+.](\d\d)")  # R writes 1e+05, and as a name X1e.05
WORDS = re.compile(r"\d+|[^\W\d_]+")


def examples(values: Sequence[Any] | pd.Index, most: int = 4) -> str:
    """The first few values, for a message."""
    shown = ", ".join(repr(value) for value in list(values[:most]))
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"


def letters(name: Hashable) -> str:
    return re.sub(r"[\W_]", "", str(name)).lower()


def names_subjects(name: Hashable) -> bool:
    """Whether a column of this name, such as `sample_id`, says who the rows are."""
    return SUBJECT_NAME.fullmatch(letters(name)) is not None


def names_ids(name: Hashable) -> bool:
    """Whether a column of this name holds ids of anything, such as `plate_id`."""
    return names_subjects(name) or ID_NAME.fullmatch(str(name)) is not None


def spelling(name: Any) -> str:
    """What is left of an id after any change of letter case, punctuation or number format."""
    text = unicodedata.normalize("NFKC", str(name)).casefold().strip()
    text = re.sub(r"^x(?=[\W\d_])", "", text)  # R's make.names puts it before a digit
    if found := EXPONENT.fullmatch(text):
        text = f"{Decimal(found[1]).scaleb(int(found[2])):f}"
    words = WORDS.findall(text)
    if words and words[0].isdecimal() and words[1:] in ([], ["0"], ["00"]):
        return words[0].lstrip("0") or "0"
    return ".".join(words) or text


def find_rows(ids: pd.Index, among: pd.Index) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Each id's position `among` others, or -1, and which ids were found under another spelling.

    Neither side may repeat an id. A spelling counts only if it fits one id on each side.
    """
    rows = among.get_indexer(ids)
    lost, free = np.flatnonzero(rows < 0), np.ones(len(among), bool)
    free[rows[rows >= 0]] = False
    numbers = ids.dtype.kind in "fiu" and among.dtype.kind in "fiu"
    if numbers or not len(lost) or not free.any():
        return rows, lost[:0]
    if set(map(spelling, ids[lost])).isdisjoint(map(spelling, among[free])):
        return rows, lost[:0]  # so a few absent subjects do not cost a pass over all
    mine, theirs = _by_spelling(ids), _by_spelling(among)
    for key in mine.keys() & theirs.keys():
        if mine[key] >= 0 and rows[mine[key]] < 0:
            rows[mine[key]] = theirs[key]
    return rows, lost[rows[lost] >= 0]


def _by_spelling(ids: pd.Index) -> dict[str, int]:
    """The position of each spelling, or -1 where several ids have it."""
    positions: dict[str, int] = {}
    for position, key in enumerate(map(spelling, ids.tolist())):
        positions[key] = -1 if key in positions else position
    return positions


def note_spellings(name: str, theirs: pd.Index, ours: pd.Index) -> list[str]:
    if not len(ours):
        return []
    return [
        f"{len(ours):,} of the ids in {name} differ only in spelling and were joined, such as "
        f"{examples(theirs[:1])} with {examples(ours[:1])}."
    ]


def refuse_duplicate_ids(ids: pd.Index, name: str) -> None:
    if not ids.is_unique:
        repeated = examples(ids[ids.duplicated()].unique())
        raise ValueError(f"{name} has duplicate ids: {repeated}. Give each subject one row")


def is_row_numbers(ids: pd.Index) -> bool:
    """Whether this is the index that pandas makes up, which identifies nobody."""
    import pandas as pd

    return isinstance(ids, pd.RangeIndex) and ids.name is None and ids.start == 0 and ids.step == 1


def counts_rows(ids: pd.Index) -> bool:
    """Whether these are 0, 1, 2 and so on, or the same from 1."""
    return ids.dtype.kind in "iu" and ids[0] in (0, 1) and bool((np.diff(ids) == 1).all())


def are_comparable(first: pd.Index, second: pd.Index) -> bool:
    """Whether two indexes are of one kind, so that equal entries mean the same subject.

    Row numbers are ids only beside what a shuffle or a filter leaves of them. Taken for ids
    beside 1 to n, they would shift every subject by one.
    """
    if is_row_numbers(first) == is_row_numbers(second):
        return True
    numbers, other = (first, second) if is_row_numbers(first) else (second, first)
    if other.dtype.kind not in "iu" or other.min() < 0:
        return False
    return bool(other.min() == 0 or (other.name is None and other.max() < len(numbers)))


def same_levels(indexes: dict[str, pd.Index]) -> list[pd.Index]:
    """The indexes with their levels matched by name, or by position where they share no name."""
    first, *_ = every = list(indexes.values())
    if all(ids.nlevels == 1 for ids in every):
        return every
    common = [n for n in first.names if n is not None and all(n in ids.names for ids in every)]
    if common:
        chosen = [ids.to_frame(index=False)[common].set_index(common).index for ids in every]
        # Levels such as visit and day may mean the same, so only spare ones can be dropped.
        if len(common) == min(ids.nlevels for ids in every) and all(c.is_unique for c in chosen):
            return chosen
    if len({(ids.nlevels, *map(ids.names.index, common)) for ids in every}) > 1:
        levels = " and ".join(f"{name}'s are {list(ids.names)}" for name, ids in indexes.items())
        raise ValueError(f"the levels of the indexes differ: {levels}. Index all by the same id")
    return every
