"""Draw a random study many times, and keep what the model says of each draw, for calibrate.py."""

import math

import numpy as np
from random_noise import log_uniform, plain_study, random_study

from fastclq._agreement.agreement import Agreement
from fastclq._clustering.found import find_clusters
from fastclq._clustering.labelled import exact_clusters, labelled_clusters
from fastclq._data.inputs import as_view

ANY_STUDIES, PLAIN_STUDIES = 5500, 8000
NULL_DRAWS, OTHER_DRAWS = 48, 27
LARGE = 8000  # a study of more subjects gets a third of those, as its draws vary less
COLUMNS = ["study", "discordant", "smooth", "contaminated", "at_truth", "least", "too_high"]


def design(index):
    """A study, and the generator for its draws."""
    rng = np.random.default_rng([20270102, index])
    return (random_study if index < ANY_STUDIES else plain_study)(rng), rng


def simulate(index):
    """A row of COLUMNS and features for each draw with a verdict; and some of their subjects."""
    (study, rng), rows, subjects = design(index), [], []
    few = min(0.45 * study.n, 12 + study.n / study.laws[0].length ** 5 / 4)
    counts = [0] * NULL_DRAWS
    for k in range(OTHER_DRAWS):
        counts.append(int(log_uniform(rng, 1, few if k % 8 else 0.45 * study.n)))
    for tries, count in enumerate(counts[:: 1 if study.n < LARGE else 3]):
        if tries == 6 and not rows:
            break  # its clusters are never found
        try:
            tested = fitted(study, *study.draw(rng, count))
            if tested is None or not tested.boundary.profile.mixture.flexible:
                continue
            profile = tested.boundary.profile
            truly = np.arange(study.n)[tested.rows][tested.boundary.kept] < count
            rows.append([index, count, *summary(profile, truly.mean())])
        except ArithmeticError:
            continue
        odds = profile.log_odds().take(profile.mixture.cell_of_subject)
        chosen = rng.permutation(np.flatnonzero(odds > -4))[:6]
        subjects += [(len(rows) - 1, odds[i], truly[i]) for i in chosen]
    return np.array(rows, np.float32), np.array(subjects, np.float32)


def summary(profile, share):
    """The rest of COLUMNS, and the features."""
    at_truth, too_high = deviance_at(share, profile)
    statistics = profile.smooth_statistic, profile.statistic, at_truth
    least = profile.least_pvalue if profile.has_evidence else 1
    return *statistics, least, too_high, *profile.features


def deviance_at(share, profile):
    """And whether the best fit lies above that share. The upper limit allows one subject more."""
    too_high = share < profile.best.share
    held = share if too_high else max(share - 1 / profile.n, profile.best.share)
    fit = (
        profile.mixture.fit_at(math.asin(math.sqrt(held)), profile.best) if share else profile.zero
    )
    return profile.deviance(fit), too_high


def fitted(study, x, y, upper):
    """A draw's tested boundary, or None."""
    views, labels = (as_view(x, "x", 1), as_view(y, "y", 1)), upper.astype(np.int16)
    if not study.labelled:
        x, y = (find_clusters(view, 0, 2) for view in views)
        if study.exact and study.n % 2:  # as categories, and otherwise as a column of numbers
            y = exact_clusters(y.codes, y.names)
    elif np.bincount(labels, minlength=2).min() < 3:
        return None
    else:
        x, y = (labelled_clusters(view, 0, labels, [0, 1]) for view in views)
    tested = Agreement(x, y, True, 1, labels if study.labelled else None, study.labelled).tested
    return tested[0] if tested else None
