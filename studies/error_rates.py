"""False alarms, power and interval coverage with learned clusters, as Markdown tables.

python studies/error_rates.py [--effort 1.0] [TABLE ...]
"""

import argparse
import math
import os
import zlib
from concurrent.futures import ProcessPoolExecutor
from functools import partial

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # the cells run side by side

import flaws
import numpy as np
from noise import BEYOND, GRID, UNSEEN, draw

import fastclq

GRID_CELLS = [{"copula": c, "lower": s} for c in (0, 0.5) for s in (0.5, 0.8)]
LENGTHS = (1.5, 2, 3, 5)


def outcomes(cell, effort):
    """For each draw: p-value, interval, subjects called discordant, how many of them truly are,
    how many are in all, their share, and the p-value of independence.
    """
    cell = dict(cell)
    rng = np.random.default_rng(zlib.crc32(repr(cell).encode()))
    options = {key: cell.pop(key) for key in ("noise", "tolerance") if key in cell}
    rows, padding = [], cell.pop("padding", 0)
    for _ in range(math.ceil(cell.pop("draws") * effort)):
        if "case" in cell:
            *views, truth, options = getattr(flaws, cell["case"])(rng)
        else:
            views = (flaws.many_clusters if "count" in cell else draw)(rng, **cell)
            truth = np.arange(cell.get("discordant", 0))
        if padding:
            views = [np.c_[view, rng.standard_normal((len(view), padding))] for view in views]
        result = fastclq.compare(*views, workers=1, **options)
        called = result.discordant
        counts = len(called), np.isin(called, truth).sum(), len(truth), len(truth) / result.n
        rows.append((result.pvalue, *result.share_interval, *counts, result.independence_pvalue))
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


def false_alarm_rows(run, kinds, sizes, share=0.0):
    """In percent: the rate at each size, and the highest at any one length; then undetermined."""
    names = [f"n = {n:,}, p = {columns}" for n, columns, _ in sizes]
    heading("Noise", *names, "Worst a", *(f"Undetermined, a {which}" for which in ("<= 2", ">= 3")))
    for kind in kinds:
        variants, cells = GRID_CELLS if kind in GRID else [{}], []
        for n, columns, draws in sizes:
            common = {"n": n, "kind": kind, "columns": columns, "draws": draws / len(variants)}
            if share:
                common |= {"discordant": round(share * n), "tolerance": share}
            cells += [common | {"length": a} | v for a in LENGTHS for v in variants]
        results, each = run(cells), len(cells) // len(sizes)
        by_size = [results[k : k + each] for k in range(0, len(cells), each)]
        by_length = [
            [result for cell, result in zip(cells, results, strict=True) if cell["length"] == a]
            for a in LENGTHS
        ]
        worst = max(rate(some) for some in by_length if undetermined(some) < 0.75)
        close, clear = (undetermined(by_length[k] + by_length[k + 1]) for k in (0, 2))
        row(kind, *(f"{100 * value:.1f}" for value in (*map(rate, by_size), worst, close, clear)))


def false_alarms(run):
    sizes = [(200, 1, 200), (1000, 1, 200), (50_000, 1, 24)]
    sizes += [(500, 3, 100), (200, 20, 100), (1000, 20, 100), (50_000, 20, 8)]
    false_alarm_rows(run, GRID + BEYOND + UNSEEN, sizes)


def tolerance(run):
    sizes = [(200, 1, 120), (1000, 1, 120), (30_000, 1, 20), (1000, 20, 60)]
    false_alarm_rows(run, GRID, sizes, share=0.05)


def small_levels(run):
    heading("Noise", "Draws with a verdict", "At 0.05", "At 0.01", "At 0.001")
    for kind in *GRID, "1% outliers":
        common = {"kind": kind, "draws": 500}
        level_row(kind, run([common | {"n": n, "length": a} for n in (200, 1000) for a in (2, 3)]))


def level_row(name, results):
    decided = int((~np.isnan(np.concatenate(results)[:, 0])).sum())
    row(name, decided, *(f"{rate(results, level):.4f}" for level in (0.05, 0.01, 0.001)))


def gaussian(run):
    heading("n, p", "Draws with a verdict", "At 0.05", "At 0.01", "At 0.001")
    for n, columns in (50, 1), (50, 20), (50, 200), (200, 1), (200, 800), (1000, 1), (1000, 50):
        common = {
            "n": n,
            "columns": columns,
            "noise": "gaussian",
            "draws": 200 // (1 + columns // 100),
        }
        level_row(f"{n}, {columns}", run([common | {"length": a} for a in (1.5, 2, 2.5, 3, 4)]))


def power(run):
    """Here an undetermined draw counts as a miss."""

    def found(results):
        return float((np.concatenate(results)[:, 0] <= 0.05).mean())

    heading("n, a = b, discordant", "Default", 'noise="gaussian"')
    for n, a, k in (
        (200, 2, 2),
        (1000, 1.5, 12),
        (1000, 2, 4),
        (1000, 3, 1),
        (500, 3, 3),
        (200, 5, 1),
    ):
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
        called, right = np.concatenate(every)[:, 3:5].sum(axis=0)
        row(
            str(share),
            np.mean(covered),
            min(covered),
            f"{width:.4f}",
            right / called if share and called else "",
        )


def one_cluster(run):
    sizes = [(50, 1), (50, 20), (200, 1), (200, 20), (2000, 5)]
    heading("Noise", *(f"n = {n}, p = {p}" for n, p in sizes))
    for kind in "Gaussian", "Student t3", "log-normal(0.5)", "bounded":
        cells = [{"n": n, "columns": p, "kind": kind, "draws": 200} for n, p in sizes]
        row(kind, *(undetermined([r]) for r in run([c | {"length": (0, 8)} for c in cells])))


def wide(run):
    heading("Discordant", "Differ", "Undetermined", "Exactly the right subjects named")
    for k in 0, 6:
        cell = {"n": 200, "length": 5, "columns": 10, "padding": 19_990, "discordant": k}
        [result] = run([cell | {"draws": 30}])
        exact = ((result[:, 3] == k) & (result[:, 4] == k)).mean()
        row(k, rate([result]), undetermined([result]), exact)


def flawed(run):
    names = "Consistent", "Differ", "Undetermined", "p <= 0.001", "Covered", "Named", "Wrong names"
    heading("Flaw", *names)
    cells = [{"case": case.__name__, "draws": 1000} for case in flaws.CASES]
    for cell, result in zip(cells, run(cells), strict=True):
        p, low, high, called, right, truth, share, _ = result.T
        covered = ((low <= share) & (share <= high)).sum() / max((p >= 0).sum(), 1)
        verdicts = (each.mean() for each in (p > 0.05, p <= 0.05, np.isnan(p), p <= 0.001))
        named = right.sum() / truth.sum() if truth.any() else ""
        row(cell["case"].replace("_", " "), *verdicts, covered, named, (called - right).mean())


def many(run):
    counts = 3, 5, 10
    heading("Noise", *(f"{k} clusters" for k in counts), "Found", "Named", "Names that are right")
    for kind in *GRID[:3], GRID[4], "Student t3":
        cells = [{"n": 100 * k, "count": k, "apart": 6} for k in counts]
        cells.append({"n": 1000, "count": 5, "apart": 8, "discordant": 6})
        *clean, planted = run([cell | {"kind": kind, "draws": 200} for cell in cells])
        called, right, truth = planted[:, 3:6].sum(axis=0)
        found = (planted[:, 0] <= 0.05).mean()
        row(kind, *(rate([each]) for each in clean), found, right / truth, right / called)
    heading("Independent clusterings", "Differ", "Independence rejected at 0.05")
    common = {"apart": 8, "independent": True, "draws": 300}
    results = run([common | {"n": 60 * k, "count": k} for k in (2, *counts)])
    for k, result in zip((2, *counts), results, strict=True):
        row(f"{k} clusters", *(result[:, [0, -1]] <= 0.05).mean(axis=0))


STUDIES = [false_alarms, tolerance, small_levels, gaussian, power, intervals, one_cluster, wide]
STUDIES += [flawed, many]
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
