"""A file's numbers and names, before it is known which way round they are."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from ..._data.inputs import examples

MAX_CELLS = 1_000_000_000


@dataclass(frozen=True)
class ReadOptions:
    """What the user has settled. What is None is found from the file."""

    encoding: str = "utf-8-sig"
    delimiter: str | None = None
    decimal: str | None = None
    id_column: str | None = None
    ignore: Sequence[str] = ()
    labels: bool = False  # every column is wanted as text


@dataclass(frozen=True)
class Table:
    """`corner` is the name of the id column, and `annotations` holds the columns set aside."""

    name: str
    matrix: Any
    rows: pd.Index | None = None
    columns: pd.Index | None = None
    corner: str = ""
    annotations: dict[str, Any] = field(default_factory=dict)
    notes: Sequence[str] = ()
    subjects_in: str | None = None  # "rows" or "columns", where the format itself says so


def check_size(cells: int) -> None:
    if cells > MAX_CELLS:
        raise ValueError(
            f"it has more than {MAX_CELLS:,} cells, the limit for this format. Save the matrix as "
            ".npy, which is read from disk in blocks"
        )


def set_aside(what: str, names: Sequence[Any]) -> list[str]:
    """A note on what was not used, if there is anything."""
    return [f"set aside {what}: {examples(names)}"] if len(names) else []
