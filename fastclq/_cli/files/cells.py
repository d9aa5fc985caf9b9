"""What one cell holds: a number, a missing value or a word."""

import math
from collections.abc import Iterable
from typing import Any

import pandas as pd

from ..._kernels import read_number

MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "-nan", "null", "none", "missing"}
    | {".", "-", "--", "?", "\N{EN DASH}", "\N{EM DASH}"}
)
INFINITIES = frozenset(sign + word for sign in ("", "-", "+") for word in ("inf", "infinity"))
TYPESET = str.maketrans(
    {
        "\N{MINUS SIGN}": "-",
        "\N{RIGHT SINGLE QUOTATION MARK}": "'",
        "\N{NO-BREAK SPACE}": " ",
        "\N{NARROW NO-BREAK SPACE}": " ",
        "\N{THIN SPACE}": " ",
    }
    | {chr(code + 0xFEE0): chr(code) for code in range(33, 127)}  # the full-width forms of ASCII
)


def to_number(cell: str, decimal: str) -> float | None:
    """The cell's value, NaN if it is missing, or None if it is a word or is not finite."""
    if not cell.isascii():
        cell = cell.translate(TYPESET)
    if is_missing(cell):
        return math.nan
    if decimal == ",.":
        cell = cell.replace(",", ".")
    return read_number(cell.replace(" %", "%"), decimal)


def as_text(cells: Iterable[Any]) -> list[str]:
    """Typed cells as a person would have written them: 7, not 7.0."""

    def write(cell: Any) -> str:
        if isinstance(cell, float) and cell.is_integer():
            return str(int(cell))
        return "" if pd.isna(cell) is True else str(cell).strip()

    return [str(cell).strip() if type(cell) in (str, int) else write(cell) for cell in cells]


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING


def is_number(cell: str) -> bool:
    """Whether it is a number with either decimal mark, or an infinity."""
    for mark in ".,":
        if (value := to_number(cell, mark)) is not None:
            return not math.isnan(value)
    return cell.lower() in INFINITIES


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

    `unmarked` says that numbers without a mark came before. The user's `given` mark is for both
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
    if not doubtful:
        return ""
    if given:
        return given
    if delimiter == "," or ("." in doubtful and delimiter != ";"):
        return "."
    if unmarked:
        raise ValueError(
            f"the mark in {doubtful!r} could be a decimal mark or separate thousands. "
            "Give the decimal mark: --decimal . or --decimal ,"
        )
    return "." if "." in doubtful else ","
