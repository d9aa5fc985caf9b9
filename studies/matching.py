"""Recall, false calls and calibration of `match`, as Markdown tables.

python studies/matching.py [--effort 1.0] [--data FOLDER] [TABLE ...]
"""

import argparse
import math
import zlib
from collections import Counter
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

import fastclq

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
MIXED_UP_MICE = [f"Mouse{number}" for number in (3296, 3598, 3599, 3655, 3659)]
REAL = {  # folder, views, and the subjects that are left out to make it clean
    "mice": ("mouse_tissues_sex", "xy", MIXED_UP_MICE),
    "tcga_breast": ("tcga_breast", "xy", ["A128"]),
    "tcga_breast_three, Y and Z": ("tcga_breast_three", "yz", []),
    **{
        name: (name, "xy", [])
        for name in (
            *("tcga_breast_protein", "nci60", "hapmap_counts", "pickrell_counts", "nutrimouse"),
            *("penguins", "pbmc_citeseq", "pbmc_leiden", "mfeat_digits"),
        )
    },
}
PLANTED = list(REAL)[:3]
KINDS = ("swap", "shift", "duplicate")
SHARES = (0.02, 0.1, 0.3)
FLAWS = ("none", "heavy tails", "noisy rows", "batches", "relatives", "twins in one view")
STRENGTHS = {"faint": 0.17, "strong": 0.5}
CLEAN_COLUMNS = ("Clean data", "Runs", "Differ", "Undetermined", "Median power", "Unmatched a run")
REPLICATE_NOISE = 0.3  # of a planted duplicate, in each column's standard deviations


def read(folder, views="xy", without=(), data=None):
    frames = [pd.read_csv((data or DATA) / folder / f"{v}.csv.gz", index_col=0) for v in views]
    return [frame.drop(index=list(without)) for frame in frames]


@cache
def clean(name):
    x, y = read(*REAL[name])
    shared = x.index.intersection(y.index)
    return x.loc[shared], y.loc[shared]


def simulate(rng, n=300, p=100, strength=0.5, flaw="none", traits=20):
    """Two views of the same hidden traits, with no column in common."""
    hidden, noise = rng.normal(size=(2, n, traits)), rng.normal(size=(2, n, p))
    hidden[1] = hidden[0]
    if flaw == "heavy tails":
        hidden *= np.sqrt(3 / rng.chisquare(3, (n, 1)))
        noise = rng.standard_t(3, noise.shape) / np.sqrt(rng.chisquare(6, (2, n, 1)) / 4)
    elif flaw == "noisy rows":
        noise *= np.where(rng.random((2, n, 1)) < 0.05, rng.uniform(2, 10, (2, n, 1)), 1)
    elif flaw == "batches":
        noise += 1.5 * rng.normal(size=(2, 8, p))[:, rng.integers(8, size=n)]
    elif flaw == "relatives":  # half of the subjects are pairs, from siblings to identical twins
        alike = rng.choice([0.5, 0.9, 1], (n // 4, 1))
        first, second = hidden[:, : n // 4], hidden[:, n // 4 : n // 4 * 2]
        second[:] = alike * first + np.sqrt(1 - alike**2) * second
    elif flaw == "twins in one view":  # such as genotypes, which twins share to the last column
        hidden[:, 10:20], noise[0, 10:20] = hidden[:, :10], noise[0, :10]
    elif flaw == "independent":
        hidden[1] = rng.normal(size=(n, traits))
    return list(strength * hidden @ rng.normal(size=(2, traits, p)) + noise)


def plant(rng, y, share, kinds=KINDS):
    """A copy of Y with errors, and for each wrong row its kind and its partner."""
    original = np.asarray(y, float)
    values, truth, free = original.copy(), {}, list(rng.permutation(len(y)))
    sizes = {"swap": 2, "shift": 4.5, "duplicate": 1}
    chances = np.array([1 / sizes[kind] for kind in kinds])  # so that each takes as many rows
    while len(truth) < share * len(y):
        kind = rng.choice(kinds, p=chances / chances.sum())
        rows = [free.pop() for _ in range(rng.integers(3, 7) if kind == "shift" else 2)]
        if kind == "duplicate":
            noise = REPLICATE_NOISE * np.nanstd(original, axis=0) * rng.normal(size=y.shape[1])
            values[rows[0]], truth[rows[0]] = original[rows[1]] + noise, (kind, rows[1])
        else:
            values[np.roll(rows, 1)] = original[rows]
            truth |= {i: (kind, j) for i, j in zip(rows, np.roll(rows, 1), strict=True)}
    return (pd.DataFrame(values, y.index, y.columns) if hasattr(y, "index") else values), truth


def tally(result, truth):
    subjects, counts = result.subjects, Counter()
    called = np.flatnonzero(subjects["status"] == "mismatched")
    counts.update(wrong=len(truth), called=len(called))
    counts.update(f"all {kind}" for kind, _ in truth.values())
    for row in filter(truth.__contains__, called):
        kind, partner = truth[row]
        counts.update(["found", f"found {kind}"])
        counts["partners"] += subjects["partner"].iloc[row] == subjects.index[partner]
        counts["kinds"] += subjects["kind"].iloc[row] == kind
    return counts


def draws(count, effort, *cell):
    rng = np.random.default_rng(zlib.crc32(repr(cell).encode()))
    return [rng] * math.ceil(count * effort)


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def heading(*names):
    print("\n| " + " | ".join(names) + " |\n" + "|---" * len(names) + "|")


def percent(part, whole):
    return f"{part / whole:.1%}" if whole else "-"


def known(_):
    heading("Data", "Verdict", "Subject", "Status", "Kind", "Partner", "At fault", "P(mismatch)")
    for folder, views in (
        ("mouse_tissues_sex", "xy"),
        ("tcga_breast", "xy"),
        ("tcga_breast_three", "xyz"),
    ):
        result = fastclq.match(*read(folder, views))
        for name in result.mismatched + result.unmatched:
            found = result.subjects.loc[name]
            cells = found[["status", "kind", "partner", "odd_one_out"]].fillna("-")
            row(folder, result.verdict, name, *cells, f"{found['mismatch']:.3f}")
    result = fastclq.match(*read(*REAL["mice"]))
    row("mice without those five", result.verdict, *"-" * 6)


def planted(effort):
    heading("Data", "Errors", "Planted", "Recall", "Precision", "Partner", "Kind", "Duplicates")
    for name in PLANTED:
        (x, y), total = clean(name), Counter()
        for share in (*SHARES, None):
            counts = total if share is None else Counter()
            for rng in draws(6 / share**0.5, effort, name, share) if share else ():
                wrong, truth = plant(rng, y, share)
                counts += tally(fastclq.match(x, wrong, rng=rng), truth)
            ratios = [("found", "wrong"), ("found", "called"), ("partners", "found")]
            ratios += [("kinds", "found"), ("found duplicate", "all duplicate")]
            cells = [percent(counts[part], counts[whole]) for part, whole in ratios]
            row(name, f"{share:.0%}" if share else "all", counts["wrong"], *cells)
            total += counts


def mixtures(effort):
    heading("Data", "Share of the other", "Planted", "Found", "As a mixture with its partner")
    for name in PLANTED:
        x, y = clean(name)
        for part in 0.5, 0.3:
            counts = Counter()
            for rng in draws(10, effort, name, part):
                hosts, donors = rng.permutation(len(y))[:8].reshape(2, 4)
                mixed = y.copy()
                mixed.iloc[hosts] = (1 - part) * y.to_numpy()[hosts] + part * y.to_numpy()[donors]
                found = fastclq.match(x, mixed, rng=rng).subjects.iloc[hosts]
                named = (found["kind"] == "mixture") & (found["partner"] == y.index[donors])
                counts.update(all=4, found=sum(found["status"] == "mismatched"), named=sum(named))
            cells = [percent(counts[key], counts["all"]) for key in ("found", "named")]
            row(name, f"{part:.0%}", counts["all"], *cells)


def clean_row(name, results):
    verdicts = Counter(result.verdict for result in results)
    shares = [percent(verdicts[each], len(results)) for each in ("differ", "undetermined")]
    power = np.median([result.power for result in results])
    unmatched = np.mean([len(result.unmatched) for result in results])
    row(name, len(results), *shares, f"{power:.2f}", f"{unmatched:.2f}")


def real(effort):
    """Each run takes nine tenths of the subjects, and its own folds."""
    heading(*CLEAN_COLUMNS)
    for name in REAL:
        x, y = clean(name)
        results = []
        for rng in draws(40, effort, name):
            rows = rng.permutation(len(x))[: len(x) * 9 // 10]
            results.append(fastclq.match(x.iloc[rows], y.iloc[rows], rng=rng))
        clean_row(name, results)


def simulated(effort):
    heading(*CLEAN_COLUMNS)
    cells = [
        (f"{flaw}, {name}", 300, 100, s, flaw) for flaw in FLAWS for name, s in STRENGTHS.items()
    ]
    cells += [
        (f"independent, {n} x {p}", n, p, 0.5, "independent") for n, p in ((24, 500), (300, 100))
    ]
    for name, *cell in cells:
        clean_row(name, [fastclq.match(*simulate(rng, *cell)) for rng in draws(100, effort, name)])


def lone_swap(effort):
    heading("Subjects", "Runs", "Power stated for the clean data", "A planted swap is found")
    for n, p, strength in (30, 60, 0.5), (60, 40, 0.45), (100, 40, 0.35), (300, 100, 0.17):
        stated, found = [], []
        for rng in draws(60, effort, n, "lone swap"):
            x, y = simulate(rng, n, p, strength)
            stated.append(fastclq.match(x, y).power)
            y[:2] = y[1::-1]
            found.append(fastclq.match(x, y).mismatched == [0, 1])
        row(n, len(found), f"{np.mean(stated):.0%}", f"{np.mean(found):.0%}")


def calibration(effort):
    heading("Data", "Probability", "Subjects", "Mean probability", "Wrong")
    for name in *PLANTED[1:], "simulated", "simulated, swaps alone":
        chances, wrong = [], []
        for k, rng in enumerate(draws(45, effort, name, "calibration")):
            flaw = FLAWS[k // 3 % 5]
            x, y = clean(name) if name in REAL else simulate(rng, strength=0.17, flaw=flaw)
            y, truth = plant(rng, y, SHARES[k % 3], KINDS[:1] if "swaps" in name else KINDS)
            chances += fastclq.match(x, y, rng=rng).subjects["mismatch"].tolist()
            wrong += [i in truth for i in range(len(y))]
        chances, wrong = np.array(chances), np.array(wrong)
        for low, high in (0, 0.02), (0.02, 0.1), (0.3, 0.7), (0.9, 0.98), (0.98, 1):
            chosen = (low <= chances) & (chances <= high)
            cells = [percent(each[chosen].sum(), chosen.sum()) for each in (chances, wrong)]
            row(name, f"{low} to {high}", chosen.sum(), *cells)


if __name__ == "__main__":
    every = known, planted, mixtures, real, simulated, lone_swap, calibration
    tables = {table.__name__: table for table in every}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=", ".join(tables))
    parser.add_argument("--effort", type=float, default=1.0, help="scales the number of runs")
    parser.add_argument("--data", type=Path, default=DATA, help="the folder of real data sets")
    arguments = parser.parse_args()
    DATA = arguments.data
    for table in arguments.tables or tables:
        tables[table](arguments.effort)
