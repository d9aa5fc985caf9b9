"""Read a spreadsheet's sheet as the delimited text that it would be saved as."""

import io
import re
import zipfile
from dataclasses import replace
from functools import reduce
from pathlib import Path

import pandas as pd

from ..._base.extras import import_extra
from ..._data.ids import examples
from .delimited import read_delimited
from .table import ReadOptions, Table

MAX_SHEET_BYTES = 4_000_000_000
MAX_SHEET_CELLS = 100_000_000
FILLED_CELL = re.compile(rb'<c r="([A-Z]+)(\d+)"[^>]*><(?:v|is|f)\b')


def read_workbook(path: Path, part: str, name: str, options: ReadOptions) -> Table:
    import_extra("python_calamine", "excel")
    if zipfile.is_zipfile(path):
        _check_size(path)
    with pd.ExcelFile(path, engine="calamine") as book:
        wanted = [part] if part in book.sheet_names else None
        sheets = pd.read_excel(book, wanted, header=None, dtype=object, na_filter=False)
    tables = [title for title, sheet in sheets.items() if min(sheet.shape) > 1] or [*sheets][:1]
    title = part or (tables[0] if len(tables) == 1 else None)
    if title not in sheets:
        raise ValueError(f"choose a sheet with {path.name}:SHEET. It has {examples([*sheets], 20)}")
    text = io.StringIO(newline=None)
    sheets[title].to_csv(text, header=False, index=False)
    text.seek(0)
    return read_delimited(text, name, replace(options, delimiter=","))


def _check_size(path: Path) -> None:
    """A sheet is read as a rectangle, so one stray value far from the table makes it huge."""
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            width = height = 0
            with archive.open(member) as file:
                while member.file_size <= MAX_SHEET_BYTES and (text := file.read(2**24)):
                    cells = FILLED_CELL.findall(text) or [(b"", 0)]
                    height = max(height, int(cells[-1][1]))
                    for letters in {cell[0] for cell in cells}:
                        width = max(width, reduce(lambda n, each: 26 * n + each - 64, letters, 0))
            if member.file_size > MAX_SHEET_BYTES or width * height > MAX_SHEET_CELLS:
                raise ValueError(
                    f"a sheet is beyond the limit of {MAX_SHEET_CELLS:,} cells or "
                    f"{MAX_SHEET_BYTES / 1e9:g} GB. Delete any stray cells, or save it as CSV"
                )
