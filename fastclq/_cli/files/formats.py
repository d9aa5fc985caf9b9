"""Open a file of any supported format as a table."""

import bz2
import gzip
import lzma
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..._data.matrices import as_matrix
from .delimited import read_delimited
from .parquet import read_parquet
from .single_cell import read_single_cell
from .table import ReadOptions, Table
from .workbook import read_workbook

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
    unpack = DECOMPRESSORS.get(path.suffix.lower(), open)
    with unpack(path, "rt", encoding=options.encoding) as text:
        return read_delimited(text, name, options, path.stat().st_size)


def _read_npy(path: Path, part: str, name: str, options: ReadOptions) -> Table:
    return Table(name, as_matrix(path, "it"))


WITH_PARTS = {
    **dict.fromkeys([".xlsx", ".xlsm", ".xls", ".ods"], read_workbook),
    **dict.fromkeys([".h5ad", ".h5mu"], read_single_cell),
}
READERS = {**WITH_PARTS, ".parquet": read_parquet, ".pq": read_parquet, ".npy": _read_npy}
