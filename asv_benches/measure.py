"""Settings, layouts of input and a gauge of memory for benchmarks with many cases."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

LAYOUTS = {
    "": lambda x: x,
    "float32": lambda x: x.astype("f4"),
    "Fortran": np.asfortranarray,
    "strided": lambda x: np.repeat(x, 2, axis=-1)[..., ::2],
    "pandas": lambda x: pd.Series(x) if x.ndim == 1 else pd.DataFrame(np.asfortranarray(x)),
}


class Brief:
    """Few repeats. asv calls `setup` before each, so cache the data that it makes."""

    rounds = 1
    repeat = (1, 9, 0.1)
    min_run_count = 1
    warmup_time = 0.02
    timeout = 180


def extra_memory(call):
    """The most bytes that a call adds to resident memory, on Linux.

    Unlike tracemalloc, this sees what the kernels allocate.
    """

    def peak():
        return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])

    Path("/proc/self/clear_refs").write_text("5")  # lowers the peak to the present size
    before = peak()
    call()
    return peak() - before
