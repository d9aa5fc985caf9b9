"""Turn labels and clusters into codes."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .ids import examples

if TYPE_CHECKING:
    import pandas as pd

MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "-nan", "null", "none", "missing"}
    | {".", "-", "--", "?", "\N{EN DASH}", "\N{EM DASH}"}
)
UNKNOWN = MISSING | {
    *("unknown", "unk", "unassigned", "unlabelled", "unlabeled", "undetermined", "unspecified"),
    *(f"not {word}" for word in ("available", "applicable", "reported", "known", "recorded")),
    *(f"not {word}" for word in ("evaluated", "specified", "provided", "collected", "assigned")),
}
ABSENCES = {"-", "none", "null"}  # beside one other value, such as "+" or "drug", these are a group


@dataclass(frozen=True)
class Groups:
    """Each subject's position in `names`, or -1 if it has no group."""

    codes: NDArray[np.int16]
    names: list[Any]
    notes: list[str] = field(default_factory=list)
    rare: NDArray[np.bool_] | None = None  # the subjects that do have a group, too small to count


def encode(values: pd.Series, name: str) -> Groups:
    """Letter case is ignored, and a group is named by its commonest spelling."""
    import pandas as pd

    codes, found = pd.factorize(values, sort=True)
    spellings = found.tolist()
    keys = [_folded(value) for value in spellings]
    groups = set(keys) - UNKNOWN
    if len(groups) == 1:
        groups |= ABSENCES
    if len(groups) > np.iinfo(np.int16).max:
        raise ValueError(f"{name} has {len(groups):,} different values, too many to be groups")
    commonest: dict[Any, int] = {}
    for k in np.argsort(-np.bincount(codes[codes >= 0]), kind="stable").tolist():
        if keys[k] in groups:
            commonest.setdefault(keys[k], k)
    kept = sorted(commonest.values())
    position = {keys[k]: code for code, k in enumerate(kept)}
    recoded = np.array([*(position.get(key, -1) for key in keys), -1], np.int16)

    notes = []
    others = [k for k, key in enumerate(keys) if commonest.get(key) != k and key != ""]
    if merged := [spellings[k] for k in others if keys[k] in groups]:
        notes.append(f"In {name}, letter case and outer spaces were ignored in {examples(merged)}.")
    if unknown := [spellings[k] for k in others if keys[k] not in groups]:
        notes.append(f"In {name}, these were taken as missing: {examples(unknown)}.")
    return Groups(recoded[codes], [spellings[k] for k in kept], notes)


def is_categorical(values: pd.Series) -> bool:
    """Text is, unless it is mostly different or has fractions: then it is numbers with a typo."""
    import pandas as pd

    kind = pd.api.types.infer_dtype(values)
    if kind != "string":
        return kind in ("categorical", "boolean")
    different = pd.Series(values.dropna().unique(), dtype=object)
    fractions = pd.to_numeric(different, errors="coerce") % 1 > 0
    return 2 * len(different) <= len(values) and not fractions.any()


def _folded(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    text = value.strip().casefold()
    bare = text.strip("[]()'").replace("_", " ")
    return bare if bare in UNKNOWN else text
