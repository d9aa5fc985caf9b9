"""Who is who: the mice, and simulated views of 20 shared traits with 2% of the rows exchanged."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

import fastclq

from .measure import Brief, extra_memory

MICE = Path(__file__).resolve().parents[2] / "shared" / "data" / "mouse_tissues_sex"
CASES = {  # n, columns, and the traits' weight against noise of variance one
    "2e3 x 200": (2000, 200, 0.5),
    "2e3 x 200 faint": (2000, 200, 0.12),
    "200 x 2e4": (200, 20_000, 0.2),
    "1e5 x 100": (10**5, 100, 0.5),
}


@cache
def views(case):
    """X, Y and the ids that are wrong."""
    if case == "mice":
        if not MICE.is_dir():
            raise NotImplementedError("the mouse data are not beside the checkout")  # asv skips
        x, y = (pd.read_csv(MICE / f"{name}.csv.gz", index_col="id") for name in "xy")
        return x, y, {f"Mouse{number}" for number in (3296, 3598, 3599, 3655, 3659)}
    (n, p, strength), rng = CASES[case], np.random.default_rng(0)
    traits = strength * rng.normal(size=(n, 20))
    x, y = (traits @ rng.normal(size=(20, p)) + rng.normal(size=(n, p)) for _ in "xy")
    wrong = np.arange(n // 50)
    y[wrong] = y[wrong ^ 1]
    return x, y, set(wrong.tolist())


class Match(Brief):
    params = (["mice", *CASES],)
    param_names = ("input",)
    repeat = (1, 5, 2.0)
    warmup_time = 0

    def setup(self, case):
        *self.views, self.wrong = views(case)
        fastclq.match(*(view[:40] for view in views("2e3 x 200")[:2]))  # so imports are not counted

    def time_match(self, case):
        fastclq.match(*self.views)

    def track_extra_memory(self, case):
        return extra_memory(lambda: fastclq.match(*self.views))

    track_extra_memory.unit = "bytes"

    def track_missed_or_false(self, case):
        return len(self.wrong ^ set(fastclq.match(*self.views).mismatched))

    track_missed_or_false.unit = "subjects"
