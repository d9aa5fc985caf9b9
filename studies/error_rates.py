"""False alarms, power and interval coverage with learned clusters, as Markdown tables.

python studies/error_rates.py [--effort 1.0] [TABLE ...]
"""

import argparse
import itertools
import math
import os
import zlib
from concurrent.futures import ProcessPoolExecutor
from functools import partial

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # the cells run side by side

import numpy as np
from noise import BEYOND, GRID, draw
from scipy import stats

import fastclq

GRID_CELLS = [{"copula": c, "lower": s} for c in (0, 0.5) for s in (0.5, 0.8)]
LENGTHS = (1.5, 2, 3, 5)


def outcomes(cell, effort):
    """For each draw: p-value, interval, subjects called discordant, and how many truly are."""
    cell = dict(cell)
    rng = np.random.default_rng(zlib.crc32(repr(cell).encode()))
    options = {key: cell.pop(key) for key in ("noise", "tolerance") if key in cell}
    rows, padding = [], cell.pop("padding", 0)
    for _ in range(math.ceil(cell.pop("draws") * effort)):
        views = draw(rng, **cell)
        if padding:
            views = [np.c_[view, rng.standard_normal((len(view), padding))] for view in views]
        result = fastclq.compare(*views, workers=1, **options)
        called = np.array(result.discordant)
        truly = (called < cell.get("discordant", 0)).sum()
        rows.append((result.pvalue, *result.share_interval, len(called), truly))
    return np.array(rows)


def rate(results, level=0.05):
    """The share that rejects, among the draws with a verdict."""
    pvalues = np.concatenate(results)[:, 0]
    decided = pvalues[~np.isnan(pvalues)]
    return (decided <= level).mean() if len(decided) else math.nan


def undetermined(results):
    return np.isnan(np.concatenate(results)[:, 0]).mean()


def heading(*names):
    print("\n| " + " | ".join(names) + " |\n" + "|---" * len(names) + "|")


def row(*cells):
    shown = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("| " + " | ".join(shown) + " |", flush=True)


def noise_rows(run, kinds, sizes, variants, share=0.0):
    """One row a kind: by n, the mean rate and the highest of any separation; then undetermined."""
    names = [f"n = {n:,}, p = {columns}" for n, columns, _ in sizes]
    heading("Noise", *names, "Undetermined at a >= 3")
    cells = {}
    for kind in kinds:
        shown, clear = [], []
        for n, columns, draws in sizes:
            common = {"n": n, "kind": kind, "columns": columns, "draws": draws}
            if share:
                common |= {"discordant": round(share * n), "tolerance": share}
            groups = [run([common | {"length": a} | v for v in variants]) for a in LENGTHS]
            rates = [rate(group) for group in groups if undetermined(group) < 0.75]
            every = list(itertools.chain(*groups))
            shown.append(f"{rate(every):.3f} ({max(rates):.3f})" if rates else "no verdict")
            clear += groups[2] + groups[3]
            for (a, variant), result in zip(
                itertools.product(LENGTHS, variants), every, strict=True
            ):
                cells[f"{kind}, n = {n}, p = {columns}, a = {a}, {variant}"] = result[:, 0]
        row(kind, *shown, undetermined(clear))
    print("\nThe single cells most surely above 8%, with the chance of as many alarms at 8%:")
    counts = {name: ((p <= 0.05).sum(), (p <= 1).sum()) for name, p in cells.items()}
    chances = {name: stats.binom.sf(k - 1, n, 0.08) for name, (k, n) in counts.items()}
    for name in sorted(chances, key=chances.get)[:4]:
        print("- {}: {} of {} ({:.2g})".format(name, *counts[name], chances[name]))


def grid(run):
    sizes = [(200, 1, 150), (1000, 1, 100), (30_000, 1, 25)]
    noise_rows(run, GRID, [*sizes, (200, 20, 100), (1000, 20, 60), (30_000, 20, 10)], GRID_CELLS)


def tolerance(run):
    sizes = [(200, 1, 50), (1000, 1, 50), (30_000, 1, 15), (1000, 20, 25)]
    noise_rows(run, GRID, sizes, GRID_CELLS, share=0.05)


def beyond(run):
    sizes = [(200, 1, 300), (1000, 1, 200), (100_000, 1, 30), (1000, 20, 100), (100_000, 20, 10)]
    noise_rows(run, BEYOND, sizes, [{}])


def gaussian(run):
    heading("n, p", "Draws with a verdict", "At 0.05", "At 0.01", "At 0.001")
    for n, columns in (50, 1), (50, 20), (50, 200), (200, 1), (200, 800), (1000, 1), (1000, 50):
        common = {
            "n": n,
            "columns": columns,
            "noise": "gaussian",
            "draws": 1000 // (1 + columns // 200),
        }
        results = run([common | {"length": a} for a in (1.5, 2, 2.5, 3, 4)])
        decided = int((~np.isnan(np.concatenate(results)[:, 0])).sum())
        row(f"{n}, {columns}", decided, *(f"{rate(results, p):.4f}" for p in (0.05, 0.01, 0.001)))


def power(run):
    """Here an undetermined draw counts as a miss."""

    def found(results):
        return float((np.concatenate(results)[:, 0] <= 0.05).mean())

    heading("n, a = b, discordant", "Default", 'noise="gaussian"')
    for n, a, k in (200, 2, 2), (1000, 1.5, 12), (1000, 2, 4), (1000, 3, 1), (500, 3, 3):
        common = {"n": n, "length": a, "discordant": k, "draws": 1000}
        results = run([common, common | {"noise": "gaussian"}])
        row(f"{n}, {a}, {k}", *(found([result]) for result in results))
    heading("Noise", "50:50", "80:20", "50:50, copula", "80:20, copula")
    for kind in GRID:
        common = {"n": 1000, "length": 3, "kind": kind, "discordant": 10, "draws": 300}
        row(kind, *(found([result]) for result in run([common | v for v in GRID_CELLS])))


def intervals(run):
    heading("Share", "Coverage", "Lowest for one noise", "Width at a = 4", "Calls that are right")
    for share in 0, 0.003, 0.01, 0.05, 0.2, 0.5:
        common = {"n": 1000, "discordant": round(1000 * share), "draws": 80}
        groups = [run([common | {"kind": k, "length": a} for a in (2, 3, 4)]) for k in GRID]
        every = [np.concatenate(group) for group in groups]
        every = [each[~np.isnan(each[:, 0])] for each in every]
        covered = [((each[:, 1] <= share) & (share <= each[:, 2])).mean() for each in every]
        width = np.nanmean([group[2][:, 2] - group[2][:, 1] for group in groups])
        called, right = np.concatenate(every)[:, 3:].sum(axis=0)
        row(
            str(share),
            np.mean(covered),
            min(covered),
            f"{width:.4f}",
            right / called if share and called else "",
        )


def one_cluster(run):
    sizes = [(50, 1), (50, 20), (200, 1), (200, 20), (200, 800), (5000, 5)]
    heading("Noise", *(f"n = {n}, p = {p}" for n, p in sizes))
    for kind in "Gaussian", "Student t3", "log-normal(0.5)", "bounded":
        cells = [{"n": n, "columns": p, "kind": kind, "draws": 200} for n, p in sizes]
        row(kind, *(undetermined([r]) for r in run([c | {"length": (0, 8)} for c in cells])))


def wide(run):
    heading("Discordant", "Differ", "Undetermined", "Exactly the right subjects named")
    for k in 0, 6:
        cell = {"n": 200, "length": 5, "columns": 10, "padding": 19_990, "discordant": k}
        [result] = run([cell | {"draws": 100}])
        exact = ((result[:, 3] == k) & (result[:, 4] == k)).mean()
        row(k, rate([result]), undetermined([result]), exact)


STUDIES = grid, tolerance, beyond, gaussian, power, intervals, one_cluster, wide
TABLES = {study.__name__: study for study in STUDIES}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help=", ".join(TABLES))
    parser.add_argument("--effort", type=float, default=1.0, help="a factor on the draws")
    arguments = parser.parse_args()
    with ProcessPoolExecutor() as pool:
        for name in arguments.tables or TABLES:
            print(f"\n## {name}")
            simulate = partial(outcomes, effort=arguments.effort)
            TABLES[name](lambda cells, simulate=simulate: list(pool.map(simulate, cells)))
