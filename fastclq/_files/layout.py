"""Find the dialect, the header and the columns of delimited text from its first lines."""

import csv
import itertools
import re
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from .cells import find_decimal_mark, holds_words, is_missing, is_number
from .columns import lists, sort_columns
from .table import ReadOptions, set_aside

DELIMITERS = "\t;,| "  # where several fit, the earlier is less likely to be part of a cell
COMMENT_MARKS = ("#", "!")


@dataclass(frozen=True)
class Layout:
    """The data start after `skipped_lines`. Without a header, the columns are named by number."""

    delimiter: str
    decimal: str
    skipped_lines: int
    has_header: bool
    names: list[str]
    id_column: int | None
    annotations: list[int]
    notes: list[str]

    @property
    def text_columns(self) -> list[int]:
        return sorted(self.annotations + ([] if self.id_column is None else [self.id_column]))


def find_layout(lines: Sequence[str], options: ReadOptions) -> Layout:
    delimiter = options.delimiter or _sniff_delimiter(lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows, lines_before = [], [0]
    for row in reader:
        rows.append(list(map(str.strip, row)))
        lines_before.append(reader.line_num)
    filled = list(filter(any, rows))
    if not filled:
        raise ValueError("it is empty")
    lower = filled[len(filled) // 2 :]
    width = statistics.mode(map(len, reversed(lower)))
    top, has_header = _find_header(rows, [row for row in lower if len(row) == width])
    body = [row for row in rows[top + has_header :] if len(row) >= width and any(row)]
    if not body:
        raise ValueError("it has no rows of data")
    numbered = [f"column {j + 1}" for j in range(width)]
    names = _name_columns(rows[top], body, width) if has_header else numbered
    samples = list(zip(*body, strict=False))[: len(names)]
    id_column, annotations = sort_columns(names, samples, options)
    text = {id_column, *annotations}
    numbers = (cell for row in body for j, cell in enumerate(row) if j not in text)
    decimal = options.decimal or find_decimal_mark(itertools.islice(numbers, 5000), delimiter)
    notes = set_aside(
        "lines above the table", [next(filter(None, row)) for row in rows[:top] if any(row)]
    )
    if not has_header:
        notes.append("it has no header, so its first row is read as data")
    skipped = lines_before[top + has_header]
    return Layout(delimiter, decimal, skipped, has_header, names, id_column, annotations, notes)


def _sniff_delimiter(lines: Sequence[str]) -> str:
    """Ask the csv module about lines from the middle, away from any title and footnote."""
    filled = [line for line in lines if line.strip(DELIMITERS + "\n")]
    middle = filled[len(filled) // 2 :][: 10 if sum(map(len, filled[-10:])) < 100_000 else 2]
    sample = "".join(middle[: max(len(filled) // 4, 1)])
    sniffer = csv.Sniffer()
    sniffer.preferred = sorted(
        DELIMITERS, key=lambda mark: not re.search(rf'[{mark}] *"?-?\d', sample)
    )
    try:
        return sniffer.sniff(sample, DELIMITERS).delimiter
    except csv.Error:  # one column, or ragged lines, which are reported later with their places
        return max(",\t;", key=sample.count)


def _find_header(rows: Sequence[list[str]], data: Sequence[list[str]]) -> tuple[int, bool]:
    """The table's first row, and whether it is a header, given some rows that are surely data."""
    width = len(data[0])
    numeric = [j for j in range(min(width, 200)) if not holds_words(row[j] for row in data)]
    usual = statistics.median(sum(map(bool, row[1:])) for row in data)
    has_named_row = any(_is_named(row) for row in rows if row)

    def measured(row: list[str]) -> list[str]:
        cells = [""] * (width - len(row)) + row
        return [cells[j] for j in numeric if (j or width == 1) and not is_missing(cells[j])]

    def spans(row: list[str]) -> bool:
        past_ids = row[1:] if len(row) >= width else row
        comment = has_named_row and row[0].startswith(COMMENT_MARKS) and not _is_named(row)
        return len(row) >= width - 1 and 2 * sum(map(bool, past_ids)) >= usual and not comment

    # The header is among the rows of words that come before the first row of numbers, or is that.
    candidates: list[int] = []
    for i, row in enumerate(rows):
        if not any(row) or not spans(row):
            continue
        numbers = any(map(is_number, measured(row)))
        if numeric and not numbers and not any(rows[i - 1]):
            candidates = [k for k in candidates if _is_named(rows[k])]
        if not numbers or not candidates or _is_named(row):
            candidates.append(i)
        if numbers and len(row) >= width and any(map(any, rows[i + 1 : i + 2])):
            break

    def likeness(i: int) -> tuple[bool, int, int]:
        return _is_named(rows[i]), len(set(rows[i])) + (len(rows[i]) < width), len(rows[i])

    top = max(candidates, key=likeness, default=rows.index(data[0]))
    row, cells = rows[top], measured(rows[top])
    return top, (
        2 * sum(map(is_number, cells)) <= len(cells)
        or (all(map(str.isdecimal, cells)) and len(set(cells)) == len(cells))
        or len(row) < width
        or not row[0]
        or any(map(lists, row))
    )


def _is_named(row: list[str]) -> bool:
    return lists(row[0]) is not None


def _name_columns(header: list[str], body: Sequence[list[str]], width: int) -> list[str]:
    """One name a column, allowing for delimiters at the ends of lines and for R's short header."""
    named = max(j for j, name in enumerate(header) if name) + 1
    while width > named and not any(row[width - 1] for row in body):
        width -= 1
    if named == width - 1 and header[0] and not _is_named(header):
        stem = body[0][0].rstrip("0123456789")  # with no corner cell, ids such as Mouse12 may tell
        return [stem if lists(stem) else "", *header[:named]]
    if named > width or len(header) < width:
        raise ValueError(
            f"its header has {named:,} names, but most rows have {width:,} cells. Correct the "
            "header, or give --delimiter if the cells were split wrongly"
        )
    return header[:width]
