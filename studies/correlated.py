"""P-values of correlated z-scores, against routes that share no simulation with them.

    python studies/correlated.py [--sizes 2 10 60] [--genes FILE] [--all]

Plain simulation gives the chances near 0.05, 1e-3 and 1e-4, from the numbers of draws in DRAWS.
The exact law gives 0.05, 1e-4 and 1e-8 for the identity, and its integral over the common factor
gives them for equal correlations. FILE is a CSV file of expression, with genes in columns.
"""

import argparse
from collections.abc import Iterator
from itertools import islice

import numpy as np
import pandas as pd
from scipy import optimize, special

import fastclq
from fastclq._higher.correlated.boundary import Boundary
from fastclq._higher.crossing import Band, exact_crossing
from fastclq._higher.tails import band_of
from fastclq._higher.variant import as_variant

# By level, for up to so many variables. The standard errors are 0.7% to 2.5%.
DRAWS = {
    60: {0.05: 400_000, 1e-3: 10_000_000, 1e-4: 40_000_000},
    300: {0.05: 200_000, 1e-3: 4_000_000, 1e-4: 16_000_000},
    1000: {0.05: 100_000, 1e-3: 1_600_000},
}
BATCH = 1000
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


def plain_draws(correlation, draws, seed):
    values, vectors = np.linalg.eigh(correlation)
    root = (vectors * np.sqrt(np.maximum(values, 0))).T.astype(np.float32)
    rng = np.random.default_rng(seed)
    for _ in range(draws // BATCH):
        yield rng.standard_normal((BATCH, len(root)), np.float32) @ root


def statistics_of(z, chosen):
    """For each of the chosen variants, its statistic in each row of z-scores."""
    sizes = {1: z.astype(float), 2: abs(z).astype(float)}
    p = {t: t * special.ndtr(-sizes[t]) for t in {tails for *_, tails in chosen.values()}}
    return {
        name: FUNCTIONS[law][0](p[tails], workers=1, **options).statistic
        for name, (law, options, tails) in chosen.items()
    }


def simulated_statistics(correlation, chosen, draws):
    found = [statistics_of(z, chosen) for z in plain_draws(correlation, draws, seed=0)]
    return {name: np.concatenate([each[name] for each in found]) for name in chosen}


def sieve(n, levels):
    """A quick test that passes any z-scores with which a variant may reach its level."""
    high, low = np.full((2, n), np.inf, np.float32), np.full((2, n), -np.inf, np.float32)
    for name, (law, options, tails) in variants(n).items():
        boundary = Boundary(band_of(law, 0.999 * levels[name], as_variant(n, **options)), tails)
        places = tails - 1, n - boundary.ranks.astype(int)
        high[places] = np.minimum(high[places], boundary.high)
        low[places] = np.maximum(low[places], boundary.low)

    def passes(z):
        signed, sizes = np.sort(z), np.sort(abs(z))
        return ((signed >= high[0]) | (sizes >= high[1]) | (sizes <= low[1])).any(axis=1)

    return passes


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


def simulated_references(correlation) -> Iterator[tuple[str, float, float]]:
    """A pilot chooses the statistics, and other draws count how often they are reached."""
    n, chosen = len(correlation), variants(len(correlation))
    plan = DRAWS[min(size for size in DRAWS if size >= n)]
    pilot = simulated_statistics(correlation, chosen, round(30 / min(plan)))
    for seed, (chance, draws) in enumerate(plan.items(), 1):
        levels = {name: np.quantile(pilot[name], 1 - chance, method="higher") for name in chosen}
        passes, reached = sieve(n, levels), dict.fromkeys(chosen, 0)
        kept = (z[passes(z)] for z in plain_draws(correlation, draws, seed))
        while parts := list(islice(kept, 20)):
            if len(z := np.vstack(parts)):
                for name, statistics in statistics_of(z, chosen).items():
                    reached[name] += np.count_nonzero(statistics >= levels[name])
        yield from ((name, levels[name], reached[name] / draws) for name in chosen)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--sizes", type=int, nargs="+", default=[2, 10, 60, 300, 1000])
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
                route, references = "Simulation", simulated_references(matrix)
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
