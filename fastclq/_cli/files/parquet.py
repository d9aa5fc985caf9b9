"""Read a Parquet file, whose columns are sorted by the same rules as those of text."""

from pathlib import Path

import numpy as np
import pandas as pd

from ..._base.extras import import_extra
from ..._data.ids import is_row_numbers
from ..._data.matrices import frame_values
from .cells import as_text
from .columns import sort_columns
from .table import ReadOptions, Table, check_size

SAMPLE_CELLS = 20_000


def read_parquet(path: Path, part: str, name: str, options: ReadOptions) -> Table:
    metadata = import_extra("pyarrow.parquet", "parquet").read_metadata(path)
    check_size(metadata.num_rows * metadata.num_columns)
    frame = pd.read_parquet(path)
    if not is_row_numbers(frame.index):
        titles = ["" if title is None else title for title in frame.index.names]
        index = frame.index.to_frame(index=False).set_axis(titles, axis=1)
        frame = pd.concat([index, frame.reset_index(drop=True)], axis=1)
    names = [str(title).strip() for title in frame.columns]
    head = frame.head(max(SAMPLE_CELLS // max(len(names), 1), 10)).to_numpy(object)
    id_column, aside = sort_columns(names, list(map(as_text, head.T)), options)
    text = {j: as_text(frame.iloc[:, j].tolist()) for j in (id_column, *aside) if j is not None}
    used = [j for j in range(len(names)) if j not in text]
    rows = None if id_column is None else pd.Index(text.pop(id_column), dtype=object)
    numbers = frame.iloc[:, used] if rows is None else frame.iloc[:, used].set_axis(rows)
    return Table(
        name,
        frame_values(numbers, "it") if used else np.empty(numbers.shape),
        rows,
        pd.Index(names, dtype=object)[used],
        "" if id_column is None else names[id_column],
        {names[j]: cells for j, cells in text.items()},
    )
