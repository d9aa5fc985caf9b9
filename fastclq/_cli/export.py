"""A result for other programs to read: as JSON, and as a table of subjects."""

from __future__ import annotations

import csv
import dataclasses
import io
import json
import math
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np

from .._comparison import Comparison
from .._match import Matching

if TYPE_CHECKING:
    import pandas as pd

Result = Comparison | Matching

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
ROWS_AT_ONCE = 10_000


def as_json(result: Result) -> str:
    """Every public field but `subjects`, which is the table, and the lists drawn from that."""
    fields = {name: value for name, value in vars(result).items() if not name.startswith("_")}
    subjects = fields.pop("subjects")
    if isinstance(result, Comparison):
        lists = "discordant", "mislabelled", "atypical"
        fields |= {name: getattr(result, name) for name in lists}
        fields["crosstab"] = result.crosstab.to_dict("index")
        fields["boundaries"] = result.boundaries.to_dict("records")
    else:
        called = subjects[subjects["status"].isin(["mismatched", "unmatched"])]
        fields |= {"mismatched": result.mismatched, "unmatched": result.unmatched}
        fields["corrections"] = called.rename_axis("id").reset_index().to_dict("records")
    return json.dumps(_plain(fields), indent=2, allow_nan=False)


def write_table(result: Result, file: BinaryIO, delimiter: str) -> None:
    """Every subject, with an apostrophe before any text that a spreadsheet would run."""
    table = result.subjects.rename_axis("id").reset_index()
    text = io.TextIOWrapper(file, "utf-8", newline="")
    writer = csv.writer(text, delimiter=delimiter, lineterminator="\n")
    writer.writerow(table.columns)
    for start in range(0, len(table), ROWS_AT_ONCE):
        rows = table.iloc[start : start + ROWS_AT_ONCE]
        writer.writerows(zip(*(_cells(column) for _, column in rows.items()), strict=True))
    text.detach()


def _cells(column: pd.Series) -> list[Any]:
    """`DataFrame.to_csv` would take three times as long to round the numbers."""
    if column.dtype == "category":
        return np.array([*_inert(column.cat.categories), ""], object)[column.cat.codes].tolist()
    if column.dtype.kind == "f":
        return [f"{value:.6g}" if value == value else "" for value in column.tolist()]
    return _inert(column.to_numpy(object, na_value=""))


def _inert(cells: Any) -> list[Any]:
    return [f"'{c}" if isinstance(c, str) and c.startswith(FORMULA_STARTS) else c for c in cells]


def _plain(value: Any) -> Any:
    """The value in JSON's types, in which a number that is not finite is null."""
    if isinstance(value, str):
        return value
    if dataclasses.is_dataclass(value):
        return _plain(vars(value))
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, np.generic | np.ndarray):
        return _plain(value.tolist())
    return None if isinstance(value, float) and not math.isfinite(value) else value
