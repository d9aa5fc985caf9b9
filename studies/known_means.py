"""False alarms and power of the tests with known means: python studies/known_means.py"""

import numpy as np
from scipy import optimize

import fastclq
from fastclq import _kernels

LEVELS = np.array([0.05, 1e-2, 1e-3, 1e-4])
DESIGNS = [  # n, |theta|, |eta|, discordant subjects
    (200, 2, 2, 2),
    (200, 1.5, 1.5, 6),
    (1000, 1, 1, 45),
    (1000, 1.5, 1.5, 12),
    (1000, 2, 2, 4),
    (1000, 3, 1.5, 8),
    (1000, 3, 3, 1),
]
LENGTHS = [(a, a) for a in (0.7, 1, 1.5, 2, 2.5, 3, 4)] + [(3, 1.5), (6, 1), (6, 2)]


def simulated_tests():
    print(
        "| n, a, b, k | LR false alarms | Bonferroni false alarms | LR power | Bonferroni power |"
    )
    print("|---|---|---|---|---|")
    for seed, (n, a, b, k) in enumerate(DESIGNS):
        rates = [
            fastclq.power(
                n, a, b, discordant=count, test=test, known_means=True, draws=40_000, rng=seed
            )
            for count in (0, k)
            for test in ("lr", "bonferroni")
        ]
        print(f"| {n}, {a}, {b}, {k} |", " | ".join(f"{rate:.3f}" for rate in rates), "|")


def misstated_noise(n=1000, draws=2000):
    """How often `lr_test` raises a false alarm, and refuses, when both views' noise is off."""
    scales, rng = (0.9, 1.02, 1.06, 1.1, 1.15, 1.2), np.random.default_rng(2)
    print("| Norms |", " | ".join(f"Noise {scale - 1:+.0%}" for scale in scales), "|")
    print("|---" * (1 + len(scales)) + "|")
    for a in 1, 2, 3:
        cells = []
        for scale in scales:
            alarms = refusals = 0
            for x, y in a + scale * rng.standard_normal((draws, 2, n)):
                try:
                    alarms += fastclq.lr_test(x, y, theta=a, eta=a).pvalue <= 0.05
                except ValueError:
                    refusals += 1
            cells.append(f"{alarms / draws:.2f} ({refusals / draws:.2f})")
        print(f"| {a} |", " | ".join(cells), "|")


def binned_ratios(a, b):
    """The null law of a subject's likelihood ratio L, as values and their chances."""
    grid = (np.arange(500) + 0.5) / 500
    x, y = np.meshgrid(grid * (a + 9), grid * (b + 9))
    chance = np.exp(-((x - a) ** 2 + (y - b) ** 2) / 2)
    chance *= (1 + np.exp(-2 * a * x)) * (1 + np.exp(-2 * b * y))
    size = np.logaddexp(a * x + b * y, -a * x - b * y) - np.logaddexp(a * x - b * y, b * y - a * x)
    size, chance = np.minimum(size, 50).ravel(), chance.ravel() / chance.sum()
    _, bins = np.unique((size / 0.25).astype(int), return_inverse=True)
    total = np.bincount(bins, chance)
    ratio = np.exp(np.bincount(bins, chance * size) / total)
    # Given |log L|, the odds that L > 1 are exp(-|log L|). The likeliest values go last, where
    # NumPy's multinomial loses no precision to them.
    ratios, chances = np.append(ratio, 1 / ratio), np.append(total, total * ratio)
    chances /= np.tile(1 + ratio, 2)
    order = np.argsort(chances)
    return ratios[order], chances[order]


def lr_false_alarms(n, a, b, rng, draws=4000):
    """The chance of a p-value below each level, by importance sampling of binned subjects."""
    ratios, chances = binned_ratios(a, b)
    # Mixtures with a discordant share, which reach large statistics by many subjects or a few.
    shares = np.append(np.geomspace(1e-3 / n, 0.5, 240), np.linspace(0.52, 1, 25))
    terms = np.log(1 - shares[:, None] + np.outer(shares, ratios))
    divergence = n * (np.exp(terms) * terms - np.expm1(terms)) @ chances
    tilts = np.vstack([0 * ratios, terms[np.searchsorted(divergence[:-2], [0.5, 1.5, 3, 5, 8])]])
    counts = [rng.multinomial(n, p / p.sum(), draws) for p in chances * np.exp(tilts)]
    # And the null with one rare subject, whose log L is spread evenly.
    lone = (ratios > n / 50) & (ratios < n * 1e5) & (n * chances < 0.3)
    lone = lone / max(lone.sum(), 1)
    lone_draws = 4 * draws * lone.any()
    counts.append(
        rng.multinomial(n - 1, chances, lone_draws) + rng.multinomial(1, lone, lone_draws)
    )
    counts = np.vstack(counts).astype(float)
    density = draws * np.exp(np.minimum(counts @ tilts.T, 600)).sum(axis=1)
    density += lone_draws * counts @ (lone / chances) / n
    likelihoods = counts @ terms.T
    statistics = 2 * (likelihoods.max(axis=1) - np.maximum(likelihoods[:, -1], 0))
    cuts = [
        optimize.brentq(lambda t, level=level: _kernels.lr_pvalue(t, n, a, b) - level, 0, 50)
        for level in LEVELS
    ]
    return (1 / density) @ (statistics[:, None] > np.maximum(cuts, 1e-9))


def lr_tails():
    print("| n |", " | ".join(f"at {level:g}" for level in LEVELS), "|")
    print("|---" * (1 + LEVELS.size) + "|")
    rng = np.random.default_rng(1)
    for n in 2, 10, 50, 1000, 10**6, 10**12:
        rates = np.array([lr_false_alarms(n, a, b, rng) for a, b in LENGTHS]) / LEVELS
        # Where even a positive statistic is rarer than the level, no cut-off can attain it.
        largest = np.array([_kernels.lr_pvalue(1e-9, n, a, b) for a, b in LENGTHS])
        least = np.where(largest[:, None] > LEVELS, rates, np.inf).min(axis=0)
        cells = [f"{low:.2f} to {high:.2f}" for low, high in zip(least, rates.max(0), strict=True)]
        print(f"| {n:,} |", " | ".join(cells), "|")


if __name__ == "__main__":
    simulated_tests()
    print("\nThe LR test's false alarms over the nominal level:\n")
    lr_tails()
    print("\nFalse alarms, and refusals, with misstated noise:\n")
    misstated_noise()
