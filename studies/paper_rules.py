"""How often the paper's rules reject as printed: python studies/paper_rules.py"""

import numpy as np

from fastclq import asymptotic, lr_test, simulate
from fastclq._base.progress import progress

DRAWS = 400
COLUMNS = 5
DESIGNS = [(200, 2, 2), (1000, 1.5, 12), (1000, 6, 1), (10_000, 2, 20)]  # n, norm, discordant


def decisions(x, y, mean, share, rng):
    n, data = len(x), (x, y, mean, mean)
    r, _, _ = asymptotic.calibrate(n, mean, mean)
    u, v = np.array([x - y, x + y]) @ mean / np.sqrt(2 * mean @ mean)
    rules = {
        "Estimation, Remark 2.1": asymptotic.estimation_test(*data, epsilon=share),
        "Difference (12)": asymptotic.difference_test(*data),
        "Sum (16)": asymptotic.sum_test(*data),
        "Combined (21), optimal (44)": asymptotic.optimal_test(*data),
        "Theorem 3.1 on U": asymptotic.mixture_difference_test(u),
        "Theorem 3.1 on V": asymptotic.mixture_sum_test(v, r),
        "(19), (38)": asymptotic.mixture_optimal_test(u, v, r),
        "Likelihood ratio HC (35)": asymptotic.mixture_likelihood_ratio_test(u, v, r),
        "Bonferroni (46)": asymptotic.bonferroni_test(*data),
        "Adaptive Bonferroni": asymptotic.adaptive_bonferroni_test(x, y, rng=rng),
        "Adaptive HC": asymptotic.adaptive_hc_test(x, y, rng=rng),
        "Adaptive HC, rotated": asymptotic.adaptive_hc_test(x, y, rotate=True, rng=rng),
    }
    rejects = {name: decision.reject for name, decision in rules.items()}
    return rejects | {"`lr_test` at 5%": lr_test(x, y, theta=mean, eta=mean).pvalue <= 0.05}


def rates(n, norm, discordant, share, rng):
    mean = np.full(COLUMNS, norm / COLUMNS**0.5)
    draws = [
        decisions(*simulate(n, mean, mean, discordant=discordant, rng=rng)[:2], mean, share, rng)
        for _ in progress(range(DRAWS), f"n = {n:,}")
    ]
    return {name: np.mean([draw[name] for draw in draws]) for name in draws[0]}


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    columns = [[rates(n, norm, count, k / n, rng) for count in (0, k)] for n, norm, k in DESIGNS]
    print("| Rule |", " | ".join(", ".join(map(str, design)) for design in DESIGNS), "|")
    print("|---" * (len(DESIGNS) + 1) + "|")
    for name in columns[0][0]:
        cells = [f"{null[name]:.2f} / {other[name]:.2f}" for null, other in columns]
        print(f"| {name} |", " | ".join(cells), "|")
