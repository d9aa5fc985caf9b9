"""Read delimited text into a table."""

import itertools
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from ..._base.progress import progress
from .cells import find_decimal_mark, plain_numbers, to_number
from .layout import COMMENT_MARKS, MAX_LINE, Layout, find_layout
from .table import ReadOptions, Table, check_size, set_aside
from .tidy import Grid, tidy

MOST_COMMENTS = 10_000
HEAD_LINES = 400
CHUNK = 1_000_000
ROW_END = "\N{INFORMATION SEPARATOR TWO}"
AS_TEXT = csv.ConvertOptions(
    check_utf8=False, column_types={"": "string"}, null_values=["", "NA"], strings_can_be_null=True
)


def read_delimited(stream: IO[str], name: str, options: ReadOptions) -> Table:
    head, notes = [_read_line(stream)], []
    if is_gct := head[0].strip() in ("#1.2", "#1.3"):
        # Its second line counts the annotations of the rows and of the columns.
        columns, rows = map(int, _read_line(stream).split()[2:4] or (1, 0))
        header, *annotations = (_read_line(stream) for _ in range(1 + rows))
        head = [*["\n"] * (2 + rows), header]
        notes = set_aside("annotations", [line.partition("\t")[0] for line in annotations])
        ignore = [*options.ignore, *header.split("\t")[: 1 + columns]]
        options = replace(options, delimiter="\t", ignore=ignore)
    _extend_head(head, stream)
    layout = find_layout(head, options)
    start = "".join(head[layout.skipped_lines :])
    rest = iter(lambda: stream.read(CHUNK) + _read_line(stream), "")
    chunks = progress(itertools.chain([start], rest), f"Reading {name}", unit="MB")
    table = tidy(_read_grid(chunks, layout, options), layout, name)
    return replace(table, notes=[*notes, *table.notes], subjects_in="columns" if is_gct else None)


def _read_line(stream: IO[str]) -> str:
    line = stream.readline(MAX_LINE + 1)
    if len(line) > MAX_LINE:
        raise ValueError(f"it has a line of more than {MAX_LINE:,} characters, the limit")
    return unicodedata.normalize("NFC", line)


def _extend_head(lines: list[str], stream: IO[str]) -> None:
    """To reach well past any title: many lines if they are short, a few if long."""
    if "\0" in lines[0]:
        raise UnicodeError  # the text is in UTF-16, or the file is binary
    count = size = 0
    while count < HEAD_LINES and (size < CHUNK or count < 6) and (line := _read_line(stream)):
        lines.append(line)
        if not line.startswith(COMMENT_MARKS) or len(lines) > MOST_COMMENTS:
            count, size = count + 1, size + len(line)


def _split(chunks: Iterable[str], delimiter: str) -> Iterator[pa.StringArray]:
    """Each chunk's cells, with ROW_END after each row's.

    Arrow reads them as one long column, which is as quick for wide tables as for tall ones, and
    lets rows differ in length.
    """
    text, to_lines = "", bytes.maketrans(delimiter.encode(), b"\n")
    parse = csv.ParseOptions(delimiter=delimiter, newlines_in_values=True, ignore_empty_lines=False)
    for chunk in chunks:
        text += unicodedata.normalize("NFC", chunk if chunk.endswith("\n") else chunk + "\n")
        if delimiter == " " and ("  " in text or "\n " in f"\n{text}"):
            text = re.sub("  +", " ", text).replace("\n ", "\n").lstrip(" ")
        elif '"' in text and ' "' in text:
            text = re.sub(f'(?m)(^|[{re.escape(delimiter)}]) +"', r'\1"', text)
        lines = text.replace("\n", f"\n{ROW_END}\n").encode().translate(to_lines)
        whole = csv.ReadOptions(use_threads=False, block_size=len(lines) + 1, column_names=[""])
        cells = csv.read_csv(pa.py_buffer(lines), whole, parse, AS_TEXT)[0].combine_chunks()
        if cells[-1].as_py() == ROW_END:  # or else the chunk ends inside quotes
            text = ""
            yield cells
        elif len(text) > 10 * CHUNK:
            break
    if text:
        raise ValueError("a quote at the start of a cell is never closed")


def _as_written(cells: pa.StringArray, delimiter: str) -> pa.StringArray:
    cells = pc.replace_substring(cells.fill_null(""), "\n", delimiter)
    cells = pc.replace_substring(cells, delimiter + ROW_END + delimiter, "\n")
    return pc.utf8_trim_whitespace(cells)


def _select(cells: pa.StringArray, starts: Any, counts: Any, width: int, columns: Any) -> Any:
    """These columns' cells, row by row. Those that a short row lacks are null."""
    if len(cells) == len(counts) * (width + 1) and (counts == width).all():
        wanted = np.tile(np.bincount(columns, minlength=width + 1) > 0, len(counts))
        return cells.filter(pa.array(wanted))
    lacking = counts[:, None] <= columns
    return cells.take(pa.array((starts[:, None] + columns).ravel(), mask=lacking.ravel()))


def _read_grid(chunks: Iterable[str], layout: Layout, options: ReadOptions) -> Grid:
    width, decimal, delimiter = len(layout.names), layout.decimal, layout.delimiter
    columns = np.array(layout.numbers, int), np.array(layout.text, int)
    numbers, given = np.empty((0, len(layout.numbers))), options.decimal
    texts, cell_counts, words, n, size = [], [], list[tuple[int, int, str]](), 0, 0
    for cells in _split(chunks, delimiter):
        if options.stop.is_set():
            raise KeyboardInterrupt
        ends = np.flatnonzero(pc.equal(cells, ROW_END).fill_null(False))
        starts = np.r_[0, ends[:-1] + 1]
        counts = ends - starts
        for row in np.flatnonzero(counts > width):  # delimiters at the end of a line do no harm
            spare = cells[starts[row] + width : ends[row]].to_pylist()
            counts[row] = counts[row] if any(cell and cell.strip() for cell in spare) else width
        check_size((n + len(ends)) * width, size := size + cells.nbytes)
        digits, text = (_select(cells, starts, counts, width, each) for each in columns)
        numbers.resize((n + len(ends), numbers.shape[1]), refcheck=False)  # grows without a copy
        block = numbers[n:].reshape(-1)
        block[:], odd = plain_numbers(digits, decimal)
        if len(odd):
            codes, spellings = pd.factorize(np.asarray(_as_written(digits.take(odd), delimiter)))
            decimal = decimal or find_decimal_mark(spellings, delimiter, given, unmarked=True)
            values = [to_number(cell, decimal or ".") for cell in spellings]
            block[odd] = np.array(values, float)[codes]
            bad = np.array([value is None for value in values])[codes]
            rows, places = np.divmod(odd[bad], numbers.shape[1])
            words += zip((n + rows).tolist(), places.tolist(), spellings[codes[bad]], strict=True)
        texts.append(np.asarray(_as_written(text, delimiter)).reshape(len(ends), -1))
        cell_counts.append(counts)
        n += len(ends)
    return Grid(numbers, np.concatenate(texts), np.concatenate(cell_counts), words)
