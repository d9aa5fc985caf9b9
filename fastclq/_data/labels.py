"""Recorded labels, such as sex or genotype, matched to the subjects."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .inputs import Pair, examples, is_row_numbers, refuse_duplicate_ids

FEWEST_PER_GROUP = 3


@dataclass(frozen=True)
class Labels:
    codes: NDArray[np.int8]  # 0 or 1, and -1 where the label is missing
    names: list[Any]


def as_labels(labels: Any, pair: Pair) -> Labels:
    """Match a Series by id where the views have ids, and anything else to the rows of `x`."""
    import pandas as pd

    if isinstance(labels, pd.DataFrame) and labels.shape[1] == 1:
        labels = labels.iloc[:, 0]
    if isinstance(labels, dict):
        labels = pd.Series(labels)
    if np.ndim(labels) != 1:
        raise ValueError(f"labels must be one value per subject; got shape {np.shape(labels)}")
    has_index, labels, ids = isinstance(labels, pd.Series), pd.Series(labels), pair.x.ids
    if ids is None or not has_index or _only_one_has_ids(labels.index, ids):
        rows = pair.x.n if pair.kept is None else len(pair.kept)
        if len(labels) != rows:
            raise ValueError(f"labels has {len(labels):,} values, but x has {rows:,} rows")
        if pair.kept is not None:
            labels = labels.iloc[pair.kept]
    else:
        refuse_duplicate_ids(labels.index, "labels")
        if not ids.isin(labels.index).any():
            raise ValueError(
                f"labels shares no id with x and y. In labels: {examples(labels.index)}. "
                f"In x and y: {examples(ids)}"
            )
        labels = labels.reindex(ids)

    codes, names = pd.factorize(labels.mask(labels.isin([""])), sort=True)
    if len(names) == 0:
        raise ValueError("labels has no value for any subject of x and y")
    if len(names) != 2:
        raise ValueError(
            f"labels must have two groups, but it has {len(names):,}: {examples(names, 12)}. "
            "Keep the subjects of two groups, or merge groups"
        )
    sizes = np.bincount(codes[codes >= 0])
    if sizes.min() < FEWEST_PER_GROUP:
        raise ValueError(
            f"labels has only {sizes.min()} subject(s) in group {names.tolist()[sizes.argmin()]!r};"
            f" each group needs at least {FEWEST_PER_GROUP}"
        )
    return Labels(codes.astype(np.int8), names.tolist())


def _only_one_has_ids(first: Any, second: Any) -> bool:
    """Row numbers are ids too where the other side has some of them, as after a shuffle."""
    return (is_row_numbers(first) or is_row_numbers(second)) and not first.isin(second).any()
