"""Read an .h5ad file, or one modality of an .h5mu file, which is stored the same way."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np

from ..._base.extras import import_extra
from ..._data.inputs import as_view, examples
from .cells import as_text
from .table import ReadOptions, Table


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
        if options.labels:
            text = {title: as_text(cells.tolist()) for title, cells in obs.items()}
            return Table(name, np.empty((len(obs), 0)), obs.index, annotations=text)
        key = _find_matrix(group, part)
        view = as_view(read(group[key]), "it")
        columns = view.columns if key.startswith("obsm") else read(group["var"]).index
    return Table(name, view.matrix, obs.index, columns, subjects_in="rows")


def _find_matrix(group: Any, part: str) -> str:
    layers, embeddings = list(group.get("layers", ())), list(group.get("obsm", ()))
    if part in layers:
        return f"layers/{part}"
    if part in embeddings:
        return f"obsm/{part}"
    if part in ("", "X") and "X" in group:
        return "X"
    raise ValueError(
        f"it has no {part or 'X'!r}. Choose among its layers, {layers}, and its embeddings, "
        f"{embeddings}"
    )
