"""A file's numbers and text, before it is known which way round they are or which are ids."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from threading import Event
from typing import Any

import pandas as pd

from ..._data.ids import examples

MAX_CELLS, MAX_BYTES = 1_000_000_000, 20_000_000_000


@dataclass(frozen=True)
class ReadOptions:
    """What the user has settled. What is None is found from the files."""

    encoding: str = "utf-8-sig"
    subjects_in: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    id_column: Sequence[str] = ()
    id_pattern: re.Pattern[str] | None = None
    long: Sequence[str] = ()  # the columns of features and of values
    ignore: Sequence[str] = ()
    column: str | None = None  # the one that holds labels or clusters
    labels: bool = False  # every column is wanted as text
    stop: Event = field(default_factory=Event)  # set when the files are no longer wanted


@dataclass(frozen=True)
class Table:
    """A column of whole numbers that may be ids is both in `matrix` and in `text`."""

    name: str
    matrix: Any
    columns: pd.Index = field(default_factory=lambda: pd.Index([]))  # empty if they have no names
    text: dict[str, pd.Series] = field(default_factory=dict)
    notes: Sequence[str] = ()
    faults: dict[str, str] = field(default_factory=dict)  # why a column cannot be measurements
    has_header: bool = True
    subjects_in: str | None = None  # "rows" or "columns", where the format itself says so


def check_size(cells: int, size: int = 0) -> None:
    if cells > MAX_CELLS or size > MAX_BYTES:
        limit = f"{MAX_CELLS:,} cells or {MAX_BYTES / 1e9:g} GB"
        raise ValueError(f"it has more than {limit}, the limit. Save the matrix as .npy")


def set_aside(what: str, names: Sequence[Any] | pd.Index) -> list[str]:
    """A note on what was not used, if there is anything."""
    return [f"set aside {what}: {examples(names)}"] if len(names) else []
