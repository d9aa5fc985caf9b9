"""Subjects planted in public data sets, as Markdown tables.

    python studies/real_sets.py FOLDER [--tries 40]

FOLDER holds a folder for each set, with x.csv.gz, y.csv.gz and labels.csv.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from error_rates import heading, row

import fastclq

SEXES = {"pickrell_counts": "sex", "hapmap_counts": "sex", "mouse_tissues_sex": "sex"}
GROUPS = {
    "penguins": "species",
    "tcga_breast": "subtype",
    "pbmc_citeseq": "cell_type",
    "mfeat_digits": "digit",
}


def load(folder, column):
    x, y, labels = (
        pd.read_csv(folder / name, index_col="id")
        for name in ("x.csv.gz", "y.csv.gz", "labels.csv")
    )
    return x, y, labels[column].replace("unknown", np.nan)


def with_swaps(rng, x, labels, swaps):
    """X with this many swaps, each of two subjects with different labels; and those subjects."""
    labels, names = labels.reindex(x.dropna(how="all").index).dropna(), {}
    while len(names) < 2 * swaps:
        first, second = rng.choice(labels.index, 2)
        if labels[first] != labels[second] and not {first, second} & set(names):
            names |= {first: second, second: first}
    return x.rename(index=names), set(names)


def trials(folder, column, swaps, tries):
    """For each try: differ, the planted named, others named, and the planted among the top."""
    rng, (x, y, labels) = np.random.default_rng(0), load(folder, column)
    x, y = (view[view.index.isin(labels.dropna().index)] for view in (x, y))
    before, rows = set(fastclq.compare(x, y, labels=labels).discordant), []
    for _ in range(tries):
        swapped, planted = with_swaps(rng, x, labels, swaps)
        result = fastclq.compare(swapped, y, labels=labels)
        named = set(result.discordant)
        top = set(result.subjects["discordance"].nlargest(len(planted)).index)
        found, ranked = (len(each & planted) / len(planted) for each in (named, top))
        rows.append((result.verdict == "differ", found, len(named - planted - before), ranked))
    return np.array(rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tries", type=int, default=40)
    arguments = parser.parse_args()
    heading("One swap across the sexes", "Differ", "Both named")
    for name, column in SEXES.items():
        found = trials(arguments.folder / name, column, 1, arguments.tries)
        row(name, found[:, 0].mean(), (found[:, 1] == 1).mean())
    heading("Set", "20 planted: differ", "Named", "Others newly named", "10 planted: in the top 10")
    for name, column in GROUPS.items():
        twenty, ten = (trials(arguments.folder / name, column, k, arguments.tries) for k in (10, 5))
        row(name, *twenty[:, :3].mean(axis=0), ten[:, 3].mean())
