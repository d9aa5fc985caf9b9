"""False alarms of the tests when estimate_mean gives the means: python studies/estimates.py"""

import warnings

import numpy as np

import fastclq
from fastclq._known.errors import most_subjects
from fastclq._known.means import known_mean

TESTS = fastclq.lr_test, fastclq.hc_test, fastclq.bonferroni_test
SAME_SUBJECTS = [(200, 20, 1), (100, 100, 2), (50, 50, 1.5), (200, 200, 3), (1000, 20, 2)]
PILOTS = [  # subjects, columns, norm, share of one cluster
    (4000, 1, 1, 0.5),
    (4000, 1, 2, 0.5),
    (4000, 5, 1, 0.15),
    (4000, 5, 2, 0.1),
    (2000, 60, 2, 0.5),
    (50_000, 2, 1.5, 0.5),
]


def model(p, norm, proportion=0.5):
    return fastclq.MeanEstimate(np.full(p, norm / p**0.5), np.zeros(p), 1.0, proportion)


def estimates(x, y):
    return {"theta": fastclq.estimate_mean(x), "eta": fastclq.estimate_mean(y)}


def pvalues(x, y, means, tests=TESTS):
    """NaN where there is no answer: an estimate of zero, or clusters too faint to learn."""
    if not all(mean.theta.any() for mean in means.values()):
        return [np.nan] * len(tests)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return [test(x, y, **means, workers=1).pvalue for test in tests]


def on_the_same_subjects(n, p, norm, draws, tests=TESTS):
    mean, rng = model(p, norm), np.random.default_rng(0)
    data = (fastclq.simulate(n, mean, mean, rng=rng)[:2] for _ in range(draws))
    return np.array([pvalues(x, y, estimates(x, y), tests) for x, y in data])


def at_the_limit(pilot, p, norm, proportion, pilots, each=20):
    """The p-values of as many new subjects as take the estimates as exact, and their median."""
    mean, rng, found, sizes = model(p, norm, proportion), np.random.default_rng(0), [], []
    for _ in range(pilots):
        means = estimates(*fastclq.simulate(pilot, mean, mean, rng=rng)[:2])
        sizes.append(max(int(most_subjects(*map(known_mean, means.values(), means))), 1))
        for _ in range(each):
            found.append(pvalues(*fastclq.simulate(sizes[-1], mean, mean, rng=rng)[:2], means))
    return np.array(found), np.median(sizes)


def rates(found):
    return " | ".join(f"{rate:.3f}" for rate in (found <= 0.05).mean(axis=0))


if __name__ == "__main__":
    print("| n, p, norm | LR | HC | Bonferroni | No answer |", "|---" * 5 + "|", sep="\n")
    for design in SAME_SUBJECTS:
        found = on_the_same_subjects(*design, draws=500)
        print(f"| {str(design)[1:-1]} | {rates(found)} | {np.isnan(found[:, 0]).mean():.2f} |")
    print(
        "\n| Pilot's n, p, norm, share | Limit | LR | HC | Bonferroni |", "|---" * 5 + "|", sep="\n"
    )
    for design in PILOTS:
        found, limit = at_the_limit(*design, pilots=200)
        print(f"| {str(design)[1:-1]} | {limit:,.0f} | {rates(found)} |")
