"""Open a file of any supported format as a table."""

import bz2
import gzip
import io
import lzma
import os
import re
import warnings
import zipfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .._data.inputs import as_view, examples
from .._extras import import_extra
from .columns import sort_columns
from .delimited import read_delimited
from .table import ReadOptions, Table, check_size, set_aside

MAX_SHEET_BYTES = 4_000_000_000
MAX_SHEET_CELLS = 100_000_000
LAST_CELL = re.compile(rb'<dimension ref="\w+:([A-Z]+)(\d+)"')
DECOMPRESSORS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}


def split_source(source: str) -> tuple[Path, str]:
    """FILE or FILE:PART, where the part is a sheet, a modality, a layer or an embedding."""
    file, _, part = source.rpartition(":")
    if not os.path.exists(source) and Path(file).suffix.lower() in WITH_PARTS:
        return Path(file), part
    return Path(source), ""


def read_table(source: str, options: ReadOptions) -> Table:
    """Read a file, or raise a ValueError that starts with its name."""
    path, part = split_source(source)
    reader = READERS.get(path.suffix.lower(), _read_text)
    try:
        path.stat()
        return reader(path, part, source, options)
    except UnicodeError:
        reason = (
            "it is not text in this encoding. Give --encoding, such as cp1252 or utf-16, or, if "
            f"it is no text file, one of these formats: {', '.join([*DECOMPRESSORS, *READERS])}"
        )
    except (ValueError, ImportError) as error:
        reason = str(error)
    except MemoryError:
        reason = "it does not fit in memory"
    except Exception as error:  # each library has its own errors for a damaged file
        reason = getattr(error, "strerror", None) or f"it cannot be read: {error}"
    raise ValueError(f"{source}: {reason}")


def _read_text(path: Path, part: str, name: str, options: ReadOptions) -> Table:
    with DECOMPRESSORS.get(path.suffix.lower(), open)(
        path, "rt", encoding=options.encoding
    ) as text:
        return read_delimited(text, name, options, path.stat().st_size)


def _read_workbook(path: Path, part: str, name: str, options: ReadOptions) -> Table:
    import_extra("python_calamine", "excel")
    if zipfile.is_zipfile(path):
        _check_workbook_size(path)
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


def _check_workbook_size(path: Path) -> None:
    """A sheet is read as a rectangle, so one stray cell far from the table makes it huge."""
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            with archive.open(member) as file:
                corner = LAST_CELL.search(file.read(2000))
            letters, row = corner.groups() if corner else (b"", 0)
            width = sum((letter - 64) * 26**k for k, letter in enumerate(reversed(letters)))
            if member.file_size > MAX_SHEET_BYTES or width * int(row) > MAX_SHEET_CELLS:
                raise ValueError(
                    f"a sheet is beyond the limit of {MAX_SHEET_CELLS:,} cells or "
                    f"{MAX_SHEET_BYTES / 1e9:g} GB. Delete any stray cells, or save it as CSV"
                )


def _read_parquet(path: Path, part: str, name: str, options: ReadOptions) -> Table:
    metadata = import_extra("pyarrow.parquet", "parquet").read_metadata(path)
    check_size(metadata.num_rows * metadata.num_columns)
    frame = pd.read_parquet(path)
    if frame.index.name is not None or not isinstance(frame.index, pd.RangeIndex):
        titles = ["" if title is None else title for title in frame.index.names]
        frame = frame.copy().reset_index(names=titles, allow_duplicates=True)
    names = [str(title).strip() for title in frame.columns]
    head = frame.head(max(20_000 // max(len(names), 1), 10)).to_numpy(object)
    id_column, aside = sort_columns(
        names, [list(map(_as_text, cells)) for cells in head.T], options
    )
    text = {
        j: frame.iloc[:, j].map(_as_text).to_numpy() for j in (id_column, *aside) if j is not None
    }
    used = [j for j in range(len(names)) if j not in text]
    rows = None if id_column is None else pd.Index(text.pop(id_column), dtype=object)
    numbers = frame.iloc[:, used] if rows is None else frame.iloc[:, used].set_axis(rows)
    return Table(
        name,
        as_view(numbers, "it").matrix if used else np.empty(numbers.shape),
        rows,
        pd.Index(names, dtype=object)[used],
        "" if id_column is None else names[id_column],
        {names[j]: cells for j, cells in text.items()},
        set_aside("columns that are not measurements", [names[j] for j in aside]),
    )


def _read_npy(path: Path, part: str, name: str, options: ReadOptions) -> Table:
    return Table(name, as_view(path, "it").matrix)


def _read_single_cell(path: Path, part: str, name: str, options: ReadOptions) -> Table:
    """Read an .h5ad file, or one modality of an .h5mu file, which is stored the same way."""
    anndata = import_extra("anndata", "anndata")
    with import_extra("h5py", "anndata").File(path, "r") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about gene names that repeat, which does no harm here
        group = file
        if "mod" in file and (part or not options.labels):
            modality, _, part = part.partition("/")
            if modality not in list(file["mod"]):
                raise ValueError(
                    f"choose a modality with {path.name}:MODALITY. It has "
                    f"{examples(list(file['mod']), 20)}"
                )
            group = file["mod"][modality]
        obs = anndata.io.read_elem(group["obs"])
        if options.labels:
            text = {
                title: cells.map(_as_text).to_numpy() for title, cells in obs.astype(object).items()
            }
            return Table(name, np.empty((len(obs), 0)), obs.index, annotations=text)
        layers, embeddings = list(group.get("layers", ())), list(group.get("obsm", ()))
        if part not in (*layers, *embeddings, *(["", "X"] if "X" in group else [])):
            raise ValueError(
                f"it has no {part or 'X'!r}. Choose among its layers, {layers}, and its "
                f"embeddings, {embeddings}"
            )
        key = f"layers/{part}" if part in layers else f"obsm/{part}" if part in embeddings else "X"
        matrix = anndata.io.read_elem(group[key])
        columns = None if key.startswith("obsm") else anndata.io.read_elem(group["var"]).index
    view = as_view(matrix, "it")
    return Table(
        name,
        view.matrix,
        obs.index,
        view.columns if columns is None else columns,
        subjects_in="rows",
    )


def _as_text(cell: Any) -> str:
    """A typed cell as a person would have written it: 7, not 7.0."""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return "" if pd.isna(cell) is True else str(cell).strip()


WITH_PARTS = {
    **dict.fromkeys([".xlsx", ".xlsm", ".xls", ".ods"], _read_workbook),
    **dict.fromkeys([".h5ad", ".h5mu"], _read_single_cell),
}
READERS = {**WITH_PARTS, ".parquet": _read_parquet, ".pq": _read_parquet, ".npy": _read_npy}
