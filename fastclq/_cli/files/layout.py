"""Find the dialect, the header and the columns of delimited text from its first lines."""

import csv
import itertools
import statistics
from collections.abc import Sequence
from typing import NamedTuple

from .cells import are_whole, find_decimal_mark, holds_words, is_missing, is_number
from .columns import series, sort_columns, subjects_by_name
from .table import ReadOptions, set_aside

DELIMITERS = "\t;,| "  # where several fit, the earlier is less likely to be part of a cell
MAX_LINE = 100_000_000
COMMENT_MARKS = ("#", "!")
DECIMAL_SAMPLE = 5000  # the cells that are asked for the decimal mark

Row = list[str]


class Layout(NamedTuple):
    """The data start after `skipped_lines`. Without a header, the columns are named by number."""

    delimiter: str
    decimal: str  # as from `find_decimal_mark`
    skipped_lines: int
    has_header: bool
    names: list[str]
    numbers: list[int]
    text: list[int]
    notes: list[str]


def find_layout(lines: Sequence[str], options: ReadOptions) -> Layout:
    comments = len([*itertools.takewhile(lambda line: line.startswith(COMMENT_MARKS), lines)])
    comments %= len(lines) or 1  # if every line has the mark, it is part of the ids
    csv.field_size_limit(MAX_LINE)
    delimiter = options.delimiter or _sniff_delimiter(lines[comments:])
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows, lines_before = [], [0]
    for row in reader:
        rows.append(list(map(str.strip, row)))
        lines_before.append(reader.line_num)
    data = _surely_data(rows[comments:])
    width = len(data[0])
    top, has_header = _find_top(rows, data)
    body = [row for row in rows[top + has_header :] if len(row) >= width and any(row)]
    if not body:
        raise ValueError("it has no rows of data")
    notes = set_aside("lines above the table", [max(r, key=bool) for r in rows[:top] if any(r)])
    names = _name_columns(rows[top], body, width) if has_header else [""] * width
    notes += [] if has_header else ["it has no header, so its first row is read as data"]
    samples = list(zip(*body, strict=False))[: len(names)]
    names, numbers, text = sort_columns(names, samples, options)
    sample = itertools.islice((row[j] for row in body for j in numbers), DECIMAL_SAMPLE)
    decimal = find_decimal_mark(sample, delimiter, options.decimal)
    skipped = lines_before[top + has_header]
    return Layout(delimiter, decimal, skipped, has_header, names, numbers, text, notes)


def _sniff_delimiter(lines: Sequence[str]) -> str:
    """The one that splits a header as it does the rows, and then that frees most numbers."""
    filled = [line for line in lines if line.strip(DELIMITERS + "\n")]
    half = len(filled) // 2  # the rows are taken from the middle, away from titles and footnotes

    def merit(mark: str) -> tuple[bool, int]:
        rows = list(csv.reader(filled[: half + 5], delimiter=mark, skipinitialspace=True))
        middle = [[*map(str.strip, row)] for row in rows[-5:]]
        if (width := statistics.mode(map(len, middle))) == 1:
            return False, -1
        numbers = sum(is_number(cell) for row in middle for cell in row[:99])
        tops = [row for row in (rows if numbers else rows[:1]) if len(row) == width]
        return any(not any(map(is_number, row[:99])) for row in tops), numbers

    present = [mark for mark in DELIMITERS if any(mark in line for line in filled[half:])]
    best = max(present, key=merit, default=",")
    return best if present and merit(best)[1] >= 0 else ","


def _surely_data(rows: Sequence[Row]) -> list[Row]:
    """The rows in the lower half that have the usual length."""
    if not (filled := list(filter(any, rows))):
        raise ValueError("it is empty")
    lower = filled[len(filled) // 2 :]
    width = statistics.mode(map(len, reversed(lower)))
    return [row for row in lower if len(row) == width]


def _find_top(rows: Sequence[Row], data: Sequence[Row]) -> tuple[int, bool]:
    """The table's first row, and whether it is a header."""
    width = len(data[0])
    numeric = [j for j in range(min(width, 200)) if not holds_words(row[j] for row in data)]
    numeric = [j for j in numeric if not all(is_missing(row[j]) for row in data)]
    usual = statistics.median(sum(map(bool, row[1:])) for row in data)
    has_named_row = any(_is_named(row) for row in rows if row)

    def measured(row: Row) -> Row:
        cells = [""] * (width - len(row)) + row
        return [cells[j] for j in numeric if (j or width == 1) and not is_missing(cells[j])]

    def spans(row: Row) -> bool:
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

    def likeness(i: int) -> tuple[int, ...]:
        row = rows[i]
        distinct = len(set(row)) + (len(row) < width)
        return _is_named(row), distinct, len(row), not row[0].startswith(COMMENT_MARKS)

    top = max(candidates, key=likeness, default=rows.index(data[0]))
    return top, _is_header(rows[top], measured(rows[top]), data, measured(data[0]))


def _is_header(row: Row, cells: Row, data: Sequence[Row], numbers: Row) -> bool:
    """`cells` are those of `row` above measurements, and `numbers` those of a row of data."""
    ids, corner = {series(other[0]) for other in data}, series(row[0])
    if len(row) < len(data[0]) or not row[0] or any(map(subjects_by_name, row)):
        return True
    if 2 * sum(map(is_number, cells)) <= len(cells):  # a table of words has only its ids to go by
        return bool(cells) or "0" not in corner or corner not in ids
    # The columns may still be named by numbers, such as wavelengths or the subjects' ids.
    if "0" not in corner and not is_missing(corner) and all("0" in each for each in ids):
        return True
    like_data = "0" in corner and corner in ids and are_whole(numbers)
    counts = row[1:] == [str(j + (row[0] == "1")) for j in range(1, len(row))]
    return are_whole(cells) and len(set(cells)) == len(cells) and (counts or not like_data)


def _is_named(row: Row) -> bool:
    return subjects_by_name(row[0]) is not None


def _name_columns(header: Row, body: Sequence[Row], width: int) -> list[str]:
    """One name a column, allowing for delimiters at the ends of lines and for R's short header."""
    if header[0] == "#" and len(header) > width:  # as numpy.savetxt writes it
        header = header[1:]
    named = max(j for j, name in enumerate(header) if name) + 1
    while width > named and not any(row[width - 1] for row in body):
        width -= 1
    unnamed = are_whole(row[0] for row in body) or (header[0] and not _is_named(header))
    if named == width - 1 and unnamed:
        return ["", *header[:named]]
    if named > width or len(header) < width:
        raise ValueError(
            f"its header has {named:,} names, but most rows have {width:,} cells. Correct the "
            "header, or give --delimiter if the cells were split wrongly"
        )
    return header[:width]
