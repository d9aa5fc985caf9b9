"""The command from process start to exit, beside the plain script that does the same job."""

import gzip
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from scipy import sparse

import fastclq

# Each case: the file's ending, its subjects and columns, and how the plain script reads `path`.
CSV = "pd.read_csv(path, index_col=0)"
CASES = {
    "30 rows": ("csv", 30, 5, CSV),
    "one column": ("csv", 1_000_000, 1, CSV),
    "tall": ("csv", 500_000, 48, CSV),
    "wide": ("csv", 100, 50_000, CSV),
    "transposed": ("csv", 500, 20_000, CSV + ".T"),
    "gzipped": ("csv.gz", 100_000, 48, CSV),
    "quoted": ("csv", 100_000, 48, CSV),
    "decimal commas": ("csv", 100_000, 48, "pd.read_csv(path, index_col=0, sep=';', decimal=',')"),
    "missing cells": ("csv", 100_000, 48, CSV + ".fillna(0)"),
    "integers": ("csv", 100_000, 48, CSV),
    "with --table": ("csv", 500_000, 5, CSV),
    "parquet": ("parquet", 500_000, 48, "pd.read_parquet(path)"),
    "npy": ("npy", 500_000, 48, "pd.DataFrame(np.load(path))"),
    "h5ad": ("h5ad", 20_000, 1000, "__import__('anndata').read_h5ad(path).to_df()"),
}
PLAIN_SCRIPT = """
import sys, numpy as np, pandas as pd
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

x, y = ({read} for path in sys.argv[1:3])
x, y = x.align(y, join="inner", axis=0)
clusters = [KMeans(2, random_state=0).fit_predict(view) for view in (x, y)]
print(adjusted_rand_score(*clusters))
if "--table" in sys.argv:
    pd.DataFrame(dict(zip("xy", clusters)), x.index).to_csv(sys.argv[-1])
"""
READ_ONLY = "import sys, numpy as np, pandas as pd; print(len([{read} for path in sys.argv[1:3]]))"
# A child's peak starts from its parent's size, so a small process has to stand between.
MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
assert subprocess.run(sys.argv[1:], stdout=subprocess.PIPE).stdout
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1000)
"""


def path_of(case, view):
    return f"{view} {case}.{CASES[case][0]}"


def write_view(case, view):
    """Two simulated clusters, with five decimals. The subjects of y are shuffled."""
    (ending, n, p, _), path = CASES[case], path_of(case, view)
    rng = np.random.default_rng(ord(view))
    order = rng.permutation(n) if view == "y" and ending != "npy" else np.arange(n)
    values, telling = rng.normal(size=(p, n)), -(-p // 6)
    values[:telling] += np.where(order % 2, 1, -1) * max(3.5 / np.sqrt(telling), 0.5)
    values = (100 * values + 1000).astype(int) if case == "integers" else values.round(5)
    if case == "missing cells":
        values[rng.random(values.shape) < 0.02] = np.nan
    ids, names = [f"subject_{i}" for i in order], [f"{view}{j}" for j in range(p)]
    if ending == "npy":
        np.save(path, values.T.copy())
    elif ending == "parquet":
        pd.DataFrame(values.T, ids, names).to_parquet(path)
    elif ending == "h5ad":
        import anndata

        matrix = sparse.csr_array(np.maximum(values.T - 1.2, 0), dtype=np.float32)
        anndata.settings.allow_write_nullable_strings = True
        anndata.AnnData(matrix, pd.DataFrame(index=ids)).write_h5ad(path)
    elif case == "transposed":
        write_text(path, case, {"gene": names} | dict(zip(ids, values.T, strict=True)))
    else:
        write_text(path, case, {"id": ids} | dict(zip(names, values, strict=True)))


def write_text(path, case, columns):
    table = pa.table({name: pa.array(cells, from_pandas=True) for name, cells in columns.items()})
    if case == "quoted":
        table = table.cast(pa.schema([(name, pa.string()) for name in columns]))
    quoting, sink = "needed" if case == "quoted" else "none", pa.BufferOutputStream()
    pyarrow.csv.write_csv(table, sink, pyarrow.csv.WriteOptions(quoting_style=quoting))
    text = sink.getvalue().to_pybytes()
    if case == "decimal commas":
        text = text.translate(bytes.maketrans(b",.", b";,"))
    Path(path).write_bytes(gzip.compress(text, 1) if case == "gzipped" else text)


def command(case, side):
    files = [path_of(case, view) for view in "xy"]
    table = ["--table", "subjects.csv"] * (case == "with --table")
    if side == "fastclq":
        return [sys.executable, "-m", "fastclq", "compare", *files, "--json", *table]
    script = (READ_ONLY if side == "reading alone" else PLAIN_SCRIPT).format(read=CASES[case][3])
    return [sys.executable, "-c", script, *files, *table]


def measure(case, side):
    """Seconds and peak megabytes: the best of up to three runs, started within two seconds."""
    environment = os.environ | {"PYTHONPATH": str(Path(fastclq.__file__).parents[1])}
    runs = []
    while len(runs) < 3 and sum(seconds for seconds, _ in runs) < 2:
        line = [sys.executable, "-c", MEASURE, *command(case, side)]
        runs.append([*map(float, subprocess.check_output(line, env=environment).split())])
    return min(runs)


class Command:
    """Each run gives both its time and its memory, so they are all made beforehand."""

    params = (list(CASES), ["fastclq", "plain script", "reading alone"])
    param_names = ("case", "side")
    timeout = 600

    def setup_cache(self):
        found = {}
        for case in CASES:
            for view in "xy":
                write_view(case, view)
            found |= {(case, side): measure(case, side) for side in self.params[1]}
        return found

    def track_time(self, found, case, side):
        return found[case, side][0]

    def track_peak_memory(self, found, case, side):
        return found[case, side][1]

    track_time.unit, track_peak_memory.unit = "seconds", "MB"
