"""A small simulated study with a known mix-up."""

import numpy as np
import pandas as pd

SWAPS = {"S017": "S042", "S088": "S155"}
STORY = (
    "Simulated data: RNA (X) and protein (Y) of 200 samples from two groups. In the protein run,\n"
    + " and ".join(f"{first} was swapped with {second}" for first, second in SWAPS.items())
    + "."
)


def example_views() -> tuple[pd.DataFrame, pd.DataFrame]:
    rng = np.random.default_rng(0)
    ids = pd.Index([f"S{i:03}" for i in range(1, 201)], name="id")
    group = np.where(np.arange(200) % 2, 1, -1)

    def measure(kind: str, count: int) -> pd.DataFrame:
        """Each column has its own level, and the first five differ between the groups."""
        effects = np.where(np.arange(count) < 5, 2.0, 0.0)
        values = (
            rng.uniform(5, 12, count) + np.outer(group, effects) + rng.normal(size=(200, count))
        )
        return pd.DataFrame(values, ids, [f"{kind}{j + 1}" for j in range(count)])

    swapped = SWAPS | {second: first for first, second in SWAPS.items()}
    return measure("gene", 50), measure("protein", 12).rename(index=swapped)
