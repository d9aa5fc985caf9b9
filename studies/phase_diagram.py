"""Measure five tests' power over (r, beta), each at a true 5% level. figures.py draws it."""

import numpy as np
from scipy import optimize, special, stats

from fastclq import _kernels, detection_boundary, hc_pvalue
from fastclq._base.progress import progress
from fastclq._higher.supremum import hc_of_log_odds
from fastclq._known.means import known_mean
from fastclq.asymptotic import uncalibrate

ALPHA = 0.05
DRAWS = {10**3: 400, 10**4: 400, 10**5: 200, 10**6: 100}
RS = np.arange(1, 11) / 10
SS = 0, 0.25
BETAS = np.linspace(0.3, 1, 15)
TESTS = {  # and the name of each one's boundary
    "estimation": "estimation",
    "sum": "sum",
    "difference": "difference",
    "HC": "optimal",
    "LR": "optimal",
}


def measure(n, s):
    """Power by test, r and beta, with round(n^(1 - beta)) discordant subjects."""
    rng = np.random.default_rng([n, round(100 * s)])
    counts = np.rint(n ** (1 - BETAS)).astype(int)
    cut = optimize.brentq(lambda t: hc_pvalue(t, n, alternative="two-sided") - ALPHA, 1, 20)
    lengths = [uncalibrate(n, r, s)[:2] for r in RS]
    power = np.zeros((len(TESTS), RS.size, BETAS.size))
    power[0] = [estimation_power(n, a, b, counts) for a, b in lengths]
    for _ in progress(range(DRAWS[n]), f"n = {n:,}, s = {s}"):
        # Concordant subjects have uniform p-values whatever the test and r, so one draw serves all.
        noise, null_log_odds = rng.standard_normal((2, n)), rng.logistic(size=n)
        for i, (a, b) in enumerate(lengths):
            for j, log_odds in enumerate(discordant_log_odds(noise[:, : counts[0]], a, b), 1):
                power[j, i] += hc_rejects(null_log_odds, log_odds, counts, cut) / DRAWS[n]
            power[4, i] += lr_rejects(noise, a, b, counts) / DRAWS[n]
    return power


def estimation_power(n, a, b, counts):
    """Exactly, for the count of subjects whose signs differ, randomised at its cut-off."""
    error = special.ndtr(a) * special.ndtr(-b) + special.ndtr(-a) * special.ndtr(b)
    null = stats.binom(n, error)
    cut = null.isf(ALPHA)
    at_cut = (ALPHA - null.sf(cut)) / null.pmf(cut)
    powers = []
    for count in counts:
        seen, others = np.arange(count + 1), stats.binom(n - count, error)
        chances = others.sf(cut - seen) + at_cut * others.pmf(cut - seen)
        powers.append(stats.binom.pmf(seen, count, 1 - error) @ chances)
    return powers


def discordant_log_odds(noise, a, b):
    """Discordant subjects' p-values under the sum, difference and optimal statistics."""
    x, y, norm = noise[0] + a, noise[1] - b, np.hypot(a, b)
    return (
        _kernels.square_log_odds((a * x + b * y) / norm, norm),
        _kernels.square_log_odds((b * x - a * y) / norm, 0),
        _kernels.contrast_log_odds(_kernels.pair_contrasts(a * x, b * y), a, b),
    )


def hc_rejects(null_log_odds, log_odds, counts, cut):
    values, rejects = null_log_odds.copy(), []
    for count in counts[::-1]:
        values[:count] = log_odds[:count]
        rejects.append(hc_of_log_odds(values, two_sided=True) > cut)
    return np.array(rejects[::-1])


def lr_rejects(noise, a, b, counts):
    means = known_mean(a, "theta"), known_mean(b, "eta")

    def sums(start, stop, sign):
        x, y = noise[:, start:stop, None]
        return _kernels.block_evidence(
            "lr", _kernels.ScoreBlock(x + a, y + sign * b, *means, False)
        )

    n = noise.shape[1]
    common = sums(counts[0] + 1, n, 1)
    totals = (common + sums(0, count, -1) + sums(count, counts[0] + 1, 1) for count in counts)
    return np.array([_kernels.conclusion("lr", t, n, a, b)[1] <= ALPHA for t in totals])


def half_power_beta(power):
    """For each r, the beta at which power falls to 1/2, or NaN if that lies below the grid."""
    falling = np.minimum.accumulate(power, axis=1)
    return np.array([np.interp(-0.5, -row, BETAS, left=np.nan) for row in falling])


def print_table(s, powers, shown=(0, 2, 5)):
    print(f"\nThe beta of power 1/2 at s = {s}, for r = {', '.join(str(RS[i]) for i in shown)}:\n")
    print("| n |", " | ".join(TESTS), "|\n" + "|---" * (len(TESTS) + 1) + "|")
    rows = {f"{n:,}": [half_power_beta(test) for test in power] for n, power in powers.items()}
    rows["boundary"] = [detection_boundary(RS, s, test=test) for test in TESTS.values()]
    for name, row in rows.items():
        print(f"| {name} |", " | ".join(", ".join(f"{t[i]:.2f}" for i in shown) for t in row), "|")
