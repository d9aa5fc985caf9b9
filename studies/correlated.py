"""P-values of correlated z-scores, against routes that share no simulation with them.

    python studies/correlated.py [--sizes 2 10 60] [--draws 4000000] [--genes FILE] [--all]

Plain simulation gives the chances 0.05, 1e-3 and 1e-4, where it has 400 draws or more beyond them.
The exact law gives 0.05, 1e-4 and 1e-8 for the identity, and its integral over the common factor
gives them for equal correlations. FILE is a CSV file of expression, with genes in columns.
"""

import argparse
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import optimize, special

import fastclq
from fastclq._higher.crossing import Band, exact_crossing
from fastclq._higher.tails import band_of
from fastclq._higher.variant import as_variant

LEAST_BEYOND = 400
FUNCTIONS = {
    "hc": (fastclq.higher_criticism, fastclq.hc_pvalue),
    "berk_jones": (fastclq.berk_jones, fastclq.berk_jones_pvalue),
}


def variants(n):
    """By name: the law, its options, and the tails of the z-scores."""
    return {
        "HC": ("hc", {}, 2),
        "HC, one tail": ("hc", {}, 1),
        "HC, two-sided": ("hc", {"alternative": "two-sided"}, 2),
        "HC+": ("hc", {"gamma": 0.5, "min_pvalue": 1 / n}, 2),
        "HC by rank": ("hc", {"gamma": 0.2, "denominator": "rank"}, 2),
        "Berk-Jones": ("berk_jones", {}, 2),
        "Berk-Jones, one tail": ("berk_jones", {"gamma": 0.5}, 1),
    }


def autoregressive(n, rho):
    return rho ** abs(np.arange(n)[:, None] - np.arange(n))


def blocks(n, rho, size=10):
    block = np.arange(n) // size
    return rho * (block[:, None] == block) + (1 - rho) * np.eye(n)


def equal(n, rho):
    return blocks(n, rho, n)


def simulated_statistics(correlation, chosen, draws, seed=0):
    """For each of the chosen variants, its statistic in each draw."""
    values, vectors = np.linalg.eigh(correlation)
    root, n = (vectors * np.sqrt(np.maximum(values, 0))).T, len(correlation)
    rng, found = np.random.default_rng(seed), {name: [] for name in chosen}
    for _ in range(-(-draws // 10_000)):
        z = rng.standard_normal((10_000, n), np.float32) @ root.astype(np.float32)
        sizes = {1: z.astype(float), 2: abs(z).astype(float)}
        p = {t: t * special.ndtr(-sizes[t]) for t in {tails for *_, tails in chosen.values()}}
        for name, (law, options, tails) in chosen.items():
            found[name].append(FUNCTIONS[law][0](p[tails], workers=1, **options).statistic)
    return {name: np.concatenate(parts) for name, parts in found.items()}


def integrated_tail(law, statistic, n, rho, tails, **options):
    """Given their common factor, equally correlated z-scores are independent."""
    variant = as_variant(n, **options)
    band = band_of(law, statistic, variant)
    if rho == 0:
        return exact_crossing(band)
    ranks = np.arange(1.0, n + 1)
    with np.errstate(divide="ignore"):
        small = 1 / (1 + 1 / band.small(ranks))
        large = 1 / (1 + band.large(ranks)) if band.large else None

    def given(factor):
        def odds(p):
            size = -special.ndtri(p / tails)
            upper, lower = ((s - np.sqrt(rho) * factor) / np.sqrt(1 - rho) for s in (size, -size))
            below = special.ndtr(lower) * (tails == 2)
            return (special.ndtr(-upper) + below) / np.maximum(special.ndtr(upper) - below, 1e-15)

        least = odds(variant.min_pvalue)
        return exact_crossing(
            Band(
                variant._replace(min_pvalue=least / (1 + least)),
                lambda i: odds(small[i.astype(int) - 1]),
                band.large and (lambda i: 1 / np.maximum(odds(large[i.astype(int) - 1]), 1e-300)),
            )
        )

    step = min(0.2, 0.8 / np.sqrt(n * rho / (1 - rho)))
    factors = np.arange(step / 2 - (tails == 1) * 8.5, 8.5, step)
    density = np.exp(-(factors**2) / 2) / np.sqrt(2 * np.pi)
    return tails * step * density @ [given(factor) for factor in factors]


def exact_references(n, rho) -> Iterator[tuple[str, float, float]]:
    for name, (law, options, tails) in variants(n).items():
        for level in 0.05, 1e-4, 1e-8:

            def tail(x, law=law, options=options, tails=tails):
                return integrated_tail(law, np.exp(x), n, rho, tails, **options)

            def gap(x, level=level):
                excess = np.log(max(tail(x), 1e-300) / level)
                return excess if abs(excess) > 0.7 else 0  # within a factor of two will do

            if gap(-3) > 0:
                x = optimize.brentq(gap, -3, 10.5)
                if gap(x) == 0:
                    yield name, np.exp(x), tail(x)


def simulated_references(correlation, draws) -> Iterator[tuple[str, float, float]]:
    found = simulated_statistics(correlation, variants(len(correlation)), draws)
    for name, statistics in found.items():
        for level in 0.05, 1e-3, 1e-4:
            if level * draws >= LEAST_BEYOND:
                statistic = np.quantile(statistics, 1 - level, method="higher")
                yield name, statistic, np.mean(statistics >= statistic)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--sizes", type=int, nargs="+", default=[2, 10, 60, 300, 1000])
    parser.add_argument("--draws", type=int, default=4_000_000)
    parser.add_argument("--genes")
    parser.add_argument("--only", nargs="+", help="the first words of the matrices' names")
    parser.add_argument("--all", action="store_true", help="print every comparison")
    arguments = parser.parse_args()
    genes = pd.read_csv(arguments.genes, index_col=0).to_numpy() if arguments.genes else None
    print("| n | Correlation | Route | Comparisons | Median error | Largest | At |")
    print("|---|---|---|---|---|---|---|")
    for n in arguments.sizes:
        rhos = {"Identity": 0, "Equal, 0.1": 0.1, "Equal, 0.6": 0.6}
        matrices = {name: equal(n, rho) for name, rho in rhos.items()}
        matrices |= {f"Autoregressive, {rho}": autoregressive(n, rho) for rho in (0.5, 0.9)}
        matrices["Blocks of 10, 0.7"] = blocks(n, 0.7)
        if genes is not None and n <= genes.shape[1]:
            matrices["Genes"] = np.corrcoef(genes[:, :n].T)
        for label, matrix in matrices.items():
            if arguments.only and not label.startswith(tuple(arguments.only)):
                continue
            if label in rhos:
                route, references = "Exact", exact_references(n, rhos[label])
            else:
                route, references = "Simulation", simulated_references(matrix, arguments.draws)
            errors = {}
            for name, statistic, expected in references:
                law, options, tails = variants(n)[name]
                found = FUNCTIONS[law][1](statistic, n, correlation=matrix, tails=tails, **options)
                errors[f"{name}, {expected:.1e}"] = found / expected - 1
            worst = max(errors, key=lambda case: abs(errors[case]))
            median = np.median(np.abs([*errors.values()]))
            cells = n, label, route, len(errors), f"{median:.1%}", f"{errors[worst]:+.1%}", worst
            print("|", " | ".join(map(str, cells)), "|", flush=True)
            if arguments.all:
                print(*(f"    {case}: {error:+.1%}" for case, error in errors.items()), sep="\n")


if __name__ == "__main__":
    main()
