"""How often the search finds the right number of clusters, and how well it finds real ones.

    python studies/clusters.py [draws] [folder of real data]

prints the tables of docs/finding-clusters.md. The tests draw from here too.
"""

import math
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from noise import BEYOND, GRID, draw

from fastclq._clustering.found import find_clusters
from fastclq._data.inputs import as_view

LAYOUTS = [
    ("line", 1), ("line", 10), ("grid", 2), ("grid", 10), ("random", 3), ("random", 20),
    ("simplex", 10), ("simplex", 50), ("random", 200),
]  # fmt: skip
SIZES = {
    "30 each": lambda rng, count: np.full(count, 30),
    "30 to 200": lambda rng, count: rng.integers(30, 201, count),
    "1,000 and 30s": lambda rng, count: np.r_[1000, np.full(count - 1, 30)],
}
TWO = [(50, 5, 1), (50, 6, 10), (200, 4, 1), (200, 4, 10), (1000, 3, 1), (1000, 6, 20)]
ONE = [(30, 1), (30, 20), (200, 1), (200, 20), (2000, 1), (2000, 20)]
REAL = {
    "pbmc_citeseq": "cell_type",
    "pbmc_leiden": "cell_type",
    "mfeat_digits": "digit",
    "mouse_tissues_sex": "sex",
    "penguins": "species",
    "nutrimouse": "genotype",
    "nci60": "tissue",
    "tcga_breast": "subtype",
}


def clusters_of(x, n_clusters=None, workers=1):
    return find_clusters(as_view(x, "x", workers), 0, n_clusters)


def count_of(x, n_clusters=None):
    return len(clusters_of(x, n_clusters).names)


def several(rng, sizes, layout, columns, kind="Gaussian"):
    """A view whose nearest clusters lie six standard deviations apart, and its true clusters."""
    count, places = len(sizes), np.arange(len(sizes))
    centers = {
        "line": places[:, None],
        "grid": np.column_stack(divmod(places, math.ceil(count**0.5))),
        "simplex": np.eye(count),
        "random": rng.standard_normal((count, columns)),
    }[layout]
    centers = centers @ np.linalg.qr(rng.standard_normal((columns, centers.shape[1])))[0].T
    distances = np.linalg.norm(centers[:, None] - centers, axis=2)
    codes = places.repeat(sizes)
    noise = draw(rng, len(codes), 0, kind, columns=columns)[0]
    return 6 / distances[distances > 0].min() * centers[codes] + noise, codes


def rand_index(truth, codes):
    from sklearn.metrics import adjusted_rand_score

    known = truth.notna().to_numpy() & (truth != "unknown").to_numpy() & (codes >= 0)
    return adjusted_rand_score(truth[known], codes[known])


def real_view(folder, name, view):
    x = pd.read_csv(folder / name / f"{view}.csv.gz", index_col="id")
    return x, pd.read_csv(folder / name / "labels.csv", index_col="id")[REAL[name]].reindex(x.index)


def table(head, rows):
    for cells in [head, ["---"] * len(head), *rows]:
        print("|", " | ".join(map(str, cells)), "|", flush=True)
    print()


def main(draws, folder):
    def percent(trial, draws=draws):
        return round(100 * np.mean([trial(np.random.default_rng([1, k]), k) for k in range(draws)]))

    def right(layout, sizes, kinds):
        def trial(rng, k):
            count = 3 + k % 8
            x, _ = several(rng, SIZES[sizes](rng, count), *layout, kinds[k // 8 % len(kinds)])
            return count_of(x) == count

        return percent(trial)

    def has(count, kinds, n, distance, columns):
        return percent(
            lambda rng, k: (
                count_of(draw(rng, n, distance / 2, kinds[k % len(kinds)], columns=columns)[0])
                == count
            )
        )

    def forty(layout):
        return percent(
            lambda rng, _: count_of(several(rng, SIZES["30 to 200"](rng, 40), *layout)[0]) == 40,
            draws // 4,
        )

    table(
        ["Centres", "Columns", *SIZES],
        (
            [
                *layout,
                *(f"{right(layout, s, GRID[:1])}, {right(layout, s, GRID[1:])}" for s in SIZES),
            ]
            for layout in LAYOUTS
        ),
    )
    wide = [("line", 1), ("grid", 2), ("random", 10), ("random", 60)]
    table(["Centres", "Columns", "Forty found"], ([*layout, forty(layout)] for layout in wide))
    families = {"Gaussian": GRID[:1], "skewed or heavy-tailed": GRID[1:], "others": BEYOND}
    table(
        ["n", "Distance", "Columns", *families],
        ([*case, *(has(2, kinds, *case) for kinds in families.values())] for case in TWO),
    )
    families["flat"] = ["bounded"]
    table(
        ["n", "Columns", *families],
        ([n, p, *(has(1, kinds, n, 0, p) for kinds in families.values())] for n, p in ONE),
    )

    def found(name, view):
        x, truth = real_view(folder, name, view)
        clustering = clusters_of(x)
        return f"{len(clustering.names)}, {rand_index(truth, clustering.codes):.2f}"

    if folder:
        table(["Data", "X", "Y"], ([name, found(name, "x"), found(name, "y")] for name in REAL))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 160, Path(sys.argv[2]) if sys.argv[2:] else None)
