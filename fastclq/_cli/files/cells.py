"""What one cell holds: a number, a missing value or a word."""

import math
import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..._data.categories import MISSING
from ..._data.view import Floats

PLAIN = r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?"
NUMBER = re.compile(rf"(?P<digits>{PLAIN}|[-+]?[1-9]\d?\d?([, ']\d\d\d)+(\.\d*)?) ?%?")
WHOLE = re.compile(r"\d+(\.0+)?|\d(\.\d+)?e\+\d\d|")
# A file's decimal mark becomes a point, and its other mark a comma. Until the file has shown which
# is which, neither may pass for a point.
MARKS = {".": b".,", ",": b",.", ",.": b"..", "": b",,"}
TO_POINTS = {decimal: bytes.maketrans(b".,", marks) for decimal, marks in MARKS.items()}
INFINITIES = frozenset(sign + word for sign in ("", "-", "+") for word in ("inf", "infinity"))
TYPESET = str.maketrans("\u2212\u2019\xa0\u202f\u2009", "-'   ")  # a minus, a quote and spaces
TYPESET |= {code + 0xFEE0: code for code in range(33, 127)}  # the full-width forms of ASCII


def to_number(cell: str, decimal: str) -> float | None:
    """The cell's value, NaN if it is missing, or None if it is a word or is not finite."""
    cell = cell if cell.isascii() else cell.translate(TYPESET)
    if is_missing(cell):
        return math.nan
    if not (found := NUMBER.fullmatch(cell.encode().translate(TO_POINTS[decimal]).decode())):
        return None
    value = float(found["digits"].replace(",", "").replace(" ", "").replace("'", ""))
    return value / (100 if cell.endswith("%") else 1) if math.isfinite(value) else None


def plain_numbers(cells: pa.StringArray, decimal: str) -> tuple[Floats, NDArray[np.intp]]:
    """The values of the cells such as -12.5, and the positions of those left for `to_number`."""
    if decimal != ".":
        present, offsets, text = cells.buffers()
        text = pa.py_buffer(text.to_pybytes().translate(TO_POINTS[decimal]))
        cells = pa.Array.from_buffers(cells.type, len(cells), [present, offsets, text])
    try:
        values = cells.cast(pa.float64()).to_numpy(zero_copy_only=False)
        return values, np.flatnonzero(np.isinf(values))
    except pa.ArrowInvalid:
        cells = pc.ascii_trim_whitespace(cells)
        plain = pc.if_else(pc.match_substring_regex(cells, f"^{PLAIN}$"), cells, None)
        values = plain.cast(pa.float64()).to_numpy(zero_copy_only=False)
        return values, np.flatnonzero(~np.isfinite(values) & np.asarray(cells.is_valid()))


def as_text(cells: Any) -> list[str]:
    """An array of typed cells as a person would have written them: 7, not 7.0."""
    if cells.dtype == object and pd.api.types.infer_dtype(cells, skipna=False) == "string":
        return cells.tolist()
    whole = (int(c) if isinstance(c, float) and c.is_integer() else c for c in cells.tolist())
    return ["" if pd.isna(cell) is True else str(cell).strip() for cell in whole]


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING


def is_number(cell: str) -> bool:
    """Whether it is a number with either decimal mark, or an infinity."""
    for mark in ".,":
        if (value := to_number(cell, mark)) is not None:
            return not math.isnan(value)
    return cell.lower() in INFINITIES


def are_whole(cells: Iterable[str]) -> bool:
    return all(map(WHOLE.fullmatch, cells))


def holds_words(cells: Iterable[str]) -> bool:
    """Whether a column is text, as opposed to numbers with a few stray words among them."""
    words = numbers = 0
    for cell in cells:
        if is_number(cell):
            numbers += 1
        elif not is_missing(cell):
            words += 1
        if numbers > words + 1:
            return False
    return words > 4 * numbers


def find_decimal_mark(
    cells: Iterable[str], delimiter: str, given: str | None, *, unmarked: bool = False
) -> str:
    """The decimal mark of these cells: ",." if they mix both, and "" if they have no marks.

    `unmarked` says that numbers without a mark came before. The user's `given` mark is for all
    files, so it yields where the cells can only be read with the other.
    """
    doubtful, shown = "", set()
    for cell in filter(is_number, cells):
        with_point, with_comma = to_number(cell, "."), to_number(cell, ",")
        if with_point == with_comma:
            unmarked = True
        elif with_point is None or with_comma is None:
            shown.add("," if with_point is None else ".")
        else:
            doubtful = cell
    if shown:
        return given if given in shown else "".join(sorted(shown))
    if given or not doubtful:
        return given if given and doubtful else ""
    if delimiter == "," or ("." in doubtful and delimiter != ";"):
        return "."
    if unmarked:
        raise ValueError(
            f"the mark in {doubtful!r} could be a decimal mark or separate thousands. "
            "Give the decimal mark: --decimal . or --decimal ,"
        )
    return "." if "." in doubtful else ","
