"""What one cell holds: a number, a missing value or a word."""

import math
import re
import unicodedata
from collections.abc import Iterable

MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "-nan", "null", "none", "missing"}
    | {".", "-", "--", "?", "\N{EN DASH}", "\N{EM DASH}"}
)
SPELLINGS = {
    decimal: re.compile(
        rf"[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{group} ']\d{{3}})+)(?:[{decimal}]\d*)?|[{decimal}]\d+)"
        r"(?:e[-+]?\d+| ?%)?|[-+]?inf(?:inity)?"
    )
    for decimal, group in (".,", ",.")
}
WITH_MARK = re.compile(r"\W?\d*(?P<mark>[.,])\d+(?:[eE][-+]?\d+| ?%)?")
DOUBTFUL = re.compile(r"\W?[1-9]\d{0,2}[.,]\d{3}")
GROUPED = re.compile(r"\W?\d+(?P<mark>[.,])\d{3}[.,][\d.,]+")


def to_number(cell: str, decimal: str) -> float | None:
    """The cell's value, NaN if it is missing, or None if it is a word."""
    cell = unicodedata.normalize("NFKC", cell).replace("\N{MINUS SIGN}", "-").strip().lower()
    if cell in MISSING:
        return math.nan
    if len(decimal) > 1:
        cell, decimal = cell.replace(",", "."), "."
    if not SPELLINGS[decimal].fullmatch(cell):
        return None
    return float(re.sub(f"(?![{decimal}])[., ']", "", cell).replace(",", ".").replace("%", "e-2"))


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING


def is_number(cell: str) -> bool:
    """Whether it is a number with either decimal mark."""
    return bool(SPELLINGS["."].fullmatch(cell)) or (
        not is_missing(cell) and any(to_number(cell, mark) is not None for mark in SPELLINGS)
    )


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


def find_decimal_mark(cells: Iterable[str], delimiter: str) -> str:
    """The decimal mark that these cells show, or both if they are mixed."""
    doubtful, plain, marks = "", False, set()
    for cell in cells:
        if match := WITH_MARK.fullmatch(cell):
            if DOUBTFUL.fullmatch(cell):
                doubtful = cell
            else:
                marks.add(match["mark"])
        elif match := GROUPED.fullmatch(cell):
            marks.add("." if match["mark"] == "," else ",")
        else:
            plain = plain or cell.lstrip("-").isdecimal()
    if marks:
        return "".join(sorted(marks))
    if not doubtful or delimiter == "," or ("." in doubtful and delimiter != ";"):
        return "."
    if plain:
        raise ValueError(
            f"the mark in {doubtful!r} could be a decimal mark or separate thousands. "
            "Give the decimal mark: --decimal . or --decimal ,"
        )
    return "." if "." in doubtful else ","
