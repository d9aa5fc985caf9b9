"""Open a file of any supported format as a table."""

import bz2
import gzip
import lzma
import os
from pathlib import Path
from typing import Any

from ..._data.matrices import as_matrix
from .delimited import read_delimited
from .frames import read_arrow, read_single_cell
from .long import pivot
from .table import ReadOptions, Table, check_size
from .workbook import read_workbook

DECOMPRESSORS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
TO_H5AD = "Convert it with {}(path).write_h5ad('x.h5ad')"
UNREAD = {
    ".mtx": "a Matrix Market or 10x matrix. " + TO_H5AD.format("scanpy.read_10x_mtx"),
    ".h5": "an HDF5 file, as from 10x. " + TO_H5AD.format("scanpy.read_10x_h5"),
    ".loom": "a Loom file. " + TO_H5AD.format("anndata.io.read_loom"),
    ".zarr": "a Zarr store. " + TO_H5AD.format("anndata.read_zarr"),
    **dict.fromkeys([".zip", ".tar", ".tgz"], "an archive. Unpack it, and give the table inside"),
    **dict.fromkeys([".rds", ".rda", ".rdata"], "an R object. Save its table with write.csv"),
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
    ending = Path(path.stem if path.suffix.lower() in DECOMPRESSORS else path).suffix.lower()
    try:
        path.stat()
        if path.is_dir() and any(path.rglob("*.parquet")):
            reader = read_arrow
        elif unread := UNREAD.get(".mtx" if any(path.glob("*.mtx*")) else ending):
            raise ValueError(f"it is {unread}")
        return pivot(reader(path, part, source, options), options)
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
    check_size(0, path.stat().st_size)
    unpack = DECOMPRESSORS.get(path.suffix.lower(), open)
    with unpack(path, "rt", encoding=options.encoding) as text:
        table = read_delimited(text, name, options)
    if ".fam" in path.suffixes:  # PLINK writes 0 or -9 for a sex or phenotype that is not known
        for title in table.text.keys() & {"column 5", "column 6"}:
            table.text[title] = table.text[title].replace(["0", "-9"], "")
    return table


WITH_PARTS = {
    **dict.fromkeys([".xlsx", ".xlsm", ".xls", ".ods"], read_workbook),
    **dict.fromkeys([".h5ad", ".h5mu"], read_single_cell),
}
READERS: dict[str, Any] = {
    **WITH_PARTS,
    **dict.fromkeys([".parquet", ".pq", ".feather", ".arrow"], read_arrow),
    ".npy": lambda path, part, name, options: Table(name, as_matrix(path, "it")),
}
