"""The whole command on two 200 MB CSV files, beside pandas merely reading them."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

SHAPES = {"tall": (500_000, 48), "wide": (500, 48_000)}


def write_view(path, n, p, seed):
    """Two simulated clusters, written with five decimals."""
    values = np.random.default_rng(seed).normal(size=(p, n))
    values[: p // 6] += np.where(np.arange(n) % 2, 1.2, -1.2)
    columns = {f"{path[0]}{j}": column for j, column in enumerate(values.round(5))}
    table = pa.table({"id": [f"s{i}" for i in range(n)]} | columns)
    pyarrow.csv.write_csv(table, path, pyarrow.csv.WriteOptions(quoting_style="none"))


class CommandOnCsv:
    """The command's time includes starting Python and its imports; that of pandas does not."""

    params = (list(SHAPES),)
    param_names = ("shape",)
    number, repeat, rounds, warmup_time, timeout = 1, (1, 3, 10.0), 1, 0, 300

    def setup_cache(self):
        for shape, (n, p) in SHAPES.items():
            for seed, view in enumerate("xy"):
                write_view(f"{view}_{shape}.csv", n, p, seed)

    def time_fastclq_compare(self, shape):
        files = [f"{view}_{shape}.csv" for view in "xy"]
        command = [sys.executable, "-m", "fastclq", "compare", *files]
        assert subprocess.run(command, capture_output=True).stdout

    def time_pandas_read_csv(self, shape):
        for view in "xy":
            pd.read_csv(f"{view}_{shape}.csv", index_col=0)
