"""Take one matrix of an AnnData object as a view."""

from typing import Any

from .view import View


def from_anndata(adata: Any, *, layer: str | None = None, embedding: str | None = None) -> View:
    """Choose what stands for an AnnData object in `compare`, the tests and `estimate_mean`.

    `layer` names one of `adata.layers` and `embedding` one of `adata.obsm`. With neither, as when
    the object itself is passed, `adata.X` is used. Nothing is copied, and `obs_names` are the ids.

    >>> import anndata, fastclq, numpy as np
    >>> adata = anndata.AnnData(np.zeros((100, 20)), obsm={"X_pca": np.ones((100, 5))})
    >>> fastclq.from_anndata(adata, embedding="X_pca").p
    5
    """
    if layer is not None and embedding is not None:
        raise ValueError("give layer or embedding, not both")
    if embedding is not None:
        matrix = adata.obsm.get(embedding)
        if hasattr(matrix, "columns") and hasattr(matrix, "to_memory"):  # a lazy DataFrame
            matrix = matrix.to_memory()
        columns = getattr(matrix, "columns", None)
    else:
        matrix = adata.X if layer is None else adata.layers.get(layer)
        columns = adata.var_names
    if matrix is None:
        layers = [name for name in adata.layers if name is not None]  # newer anndata lists X too
        raise ValueError(
            f"the AnnData object has no {embedding or layer or 'X'!r}. Choose among its layers, "
            f"{layers}, and its embeddings, {list(adata.obsm)}"
        )
    return View("adata", matrix, ids=adata.obs_names, columns=columns)
