"""Read delimited text into a table."""

import itertools
import unicodedata
from collections.abc import Iterable, Iterator
from typing import IO, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ... import _kernels
from ..._base.progress import progress
from ..._data.view import Floats
from .cells import find_decimal_mark, to_number
from .layout import COMMENT_MARKS, Layout, find_layout
from .table import MAX_CELLS, ReadOptions, Table, check_size
from .tidy import Grid, tidy

MAX_LINE = 100_000_000
MAX_TEXT = 20_000_000_000
MOST_COMMENTS = 10_000
HEAD_LINES = 400
CHUNK = 1_000_000
BATCH_CELLS = 2**17


def read_delimited(stream: IO[str], name: str, options: ReadOptions, size: int = 0) -> Table:
    """`size` is a guess at the length of the text, which spares copying if it is near."""
    _check_length(size)
    head = _read_head(stream)
    layout = find_layout(head, options)
    start = "".join(head[layout.skipped_lines :])
    likely_rows = int(1.2 * size * len(head) / max(len(start), 1))
    chunks = progress(itertools.chain([start], _read_chunks(stream)), f"Reading {name}", unit="MB")
    return tidy(_read_grid(chunks, layout, options.decimal, likely_rows), layout, name)


def _check_length(size: int) -> None:
    if size > MAX_TEXT:
        raise ValueError(
            f"it has more than {MAX_TEXT / 1e9:g} GB of text, the limit. Save the matrix as .npy"
        )


def _read_line(stream: IO[str]) -> str:
    line = stream.readline(MAX_LINE + 1)
    if len(line) > MAX_LINE:
        raise ValueError(f"it has a line of more than {MAX_LINE:,} characters, the limit")
    return line


def _read_head(stream: IO[str]) -> list[str]:
    """Enough lines to reach well past any title: many if they are short, a few if long."""
    lines: list[str] = []
    count = size = 0
    while count < HEAD_LINES and (size < CHUNK or count < 6) and (line := _read_line(stream)):
        if "\0" in line and not lines:
            raise UnicodeError  # the text is in UTF-16, or the file is binary
        lines.append(unicodedata.normalize("NFC", line))
        if not line.startswith(COMMENT_MARKS) or len(lines) > MOST_COMMENTS:
            count, size = count + 1, size + len(line)
    return lines


def _read_chunks(stream: IO[str]) -> Iterator[str]:
    size = 0
    while chunk := stream.read(CHUNK) + _read_line(stream):
        size += len(chunk)
        _check_length(size)
        yield unicodedata.normalize("NFC", chunk)


def _read_grid(chunks: Iterable[str], layout: Layout, given: str | None, likely_rows: int) -> Grid:
    width, decimal = len(layout.names), layout.decimal
    is_text = np.isin(np.arange(width), layout.text_columns)
    # A column's place among the numbers, or -1 minus its place among the text.
    slots = np.where(
        is_text, -np.cumsum(is_text, dtype=np.int64), np.cumsum(~is_text, dtype=np.int64) - 1
    )
    batch = max(BATCH_CELLS // width, 1)
    numbers = np.empty((min(likely_rows, MAX_CELLS // width) + batch, width - is_text.sum()))
    texts, cell_counts, words = [], [], []
    n, rest = 0, b""
    for chunk in chunks:
        lines, start = rest + (chunk if chunk.endswith("\n") else chunk + "\n").encode(), 0
        while start < len(lines):
            if n + batch > len(numbers):
                numbers = _grow(numbers, n, 2 * len(numbers))
            start, counts, rows, columns, cells = _kernels.read_cells(
                lines, start, layout.delimiter, decimal, slots, numbers[n : n + batch]
            )
            if not len(counts):  # the chunk ends inside quotes
                break
            text, odd = np.full((len(counts), is_text.sum()), "", object), ~is_text[columns]
            text[rows[~odd], -1 - slots[columns[~odd]]] = cells[~odd]
            if odd.any():
                decimal = decimal or find_decimal_mark(
                    pd.unique(cells[odd]), layout.delimiter, given, unmarked=True
                )
                words += _convert(cells[odd], n + rows[odd], slots[columns[odd]], numbers, decimal)
            texts.append(text)
            cell_counts.append(counts)
            n += len(counts)
            check_size(n * width)
        if len(rest := lines[start:]) > MAX_LINE:
            break
    if rest:
        raise ValueError(f"a quote on line {layout.skipped_lines + n + 1:,} is never closed")
    return Grid(numbers[:n], np.concatenate(texts), np.concatenate(cell_counts), words)


def _grow(numbers: Floats, used: int, rows: int) -> Floats:
    larger = np.empty((rows, numbers.shape[1]))
    larger[:used] = numbers[:used]
    return larger


def _convert(
    cells: NDArray[Any], rows: NDArray[Any], columns: NDArray[Any], numbers: Floats, decimal: str
) -> list[tuple[int, int, str]]:
    """Fill in the numbers that are spelt in rarer ways, and return the cells that are not any."""
    codes, spellings = pd.factorize(cells)
    values = [to_number(cell, decimal or ".") for cell in spellings]
    bad = np.array([value is None for value in values])[codes]
    numbers[rows, columns] = np.array(values, float)[codes]
    return list(zip(rows[bad].tolist(), columns[bad].tolist(), cells[bad], strict=True))
