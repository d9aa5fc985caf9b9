"""Read the formats whose columns have types: Parquet, Feather, AnnData and MuData."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from ..._base.extras import import_extra
from ..._data.ids import examples, is_row_numbers
from ..._data.inputs import as_view
from ..._data.matrices import frame_values
from .cells import as_text
from .columns import sort_columns
from .table import ReadOptions, Table, check_size

SAMPLE_CELLS = 20_000


def read_arrow(path: Path, part: str, name: str, options: ReadOptions) -> Table:
    from pyarrow.dataset import dataset

    kind = "feather" if path.suffix.lower() in (".feather", ".arrow") else "parquet"
    stored = dataset(path, format=kind, partitioning="hive")
    check_size(stored.count_rows() * len(stored.schema))
    frame = stored.to_table().to_pandas()
    if not is_row_numbers(frame.index):
        frame = frame.reset_index(allow_duplicates=True)
    names = [str(title).strip() for title in frame.columns]
    head = frame.head(max(SAMPLE_CELLS // max(len(names), 1), 10)).to_numpy(object)
    names, used, text = sort_columns(names, list(map(as_text, head.T)), options)
    matrix = frame_values(frame.iloc[:, used], "it") if used else np.empty((len(frame), 0))
    columns = pd.Index(names, dtype=object)[used]
    return Table(name, matrix, columns, {names[j]: frame.iloc[:, j] for j in text})


def read_single_cell(path: Path, part: str, name: str, options: ReadOptions) -> Table:
    read = import_extra("anndata.io", "anndata").read_elem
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
        obs = read(group["obs"])
        text = {"obs_names": obs.index.to_series(), **dict(obs.items())}
        if options.labels:
            return Table(name, np.empty((len(obs), 0)), text=text, subjects_in="rows")
        keys = {key: f"{kind}/{key}" for kind in ("obsm", "layers") for key in group.get(kind, ())}
        keys |= {title: key for title, key in [("X", "X"), ("raw", "raw/X")] if key in group}
        if (key := keys.get(part or "X")) is None:
            raise ValueError(f"it has no {part or 'X'!r}. Choose among {list(keys)}")
        view, var = as_view(read(group[key]), "it"), "raw/var" if key == "raw/X" else "var"
        names = view.columns if key.startswith("obsm") else read(group[var]).index
    columns = pd.Index([] if names is None else names.astype(str))
    return Table(name, view.matrix, columns, text, subjects_in="rows")
