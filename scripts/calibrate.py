"""Fit the learned test's calibration on random noise laws, and write calibration.json.

    python scripts/calibrate.py [--studies 5000] [--draws FILE]

Each random study is drawn many times with nobody discordant, and a few times with somebody. The
networks of fastclq/_agreement/calibration.py are then fitted for the most power and the narrowest
intervals that keep every study's error rates low. Run it again after any change to the model or to
how scores are made. It takes about 20 minutes on two cores.
"""

import argparse
import json
import math
import os
import pickle
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # the studies run side by side

import numpy as np
from random_noise import log_uniform, random_study
from scipy.special import expit

from fastclq._agreement import calibration
from fastclq._agreement.agreement import Agreement
from fastclq._agreement.features import Features
from fastclq._clustering.found import find_clusters
from fastclq._clustering.labelled import exact_clusters, labelled_clusters
from fastclq._data.inputs import as_view

NULL_DRAWS, OTHER_DRAWS = 32, 14
UNITS = {"test": 16, "interval": 8, "subjects": 6}
# For each level: the rate of false alarms that a study may have at little cost, and that cost.
LEVELS = {0.2: (0.2, 0.04), 0.05: (0.05, 0.04), 0.01: (0.01, 0.03), 0.001: (0.001, 0.03)}
MISSES, MISS_COST = 0.025, 0.1  # the same for each limit of the interval
HOPELESS = (
    0.15  # this far past a bound the cost rises no faster, for some laws do have a second mode
)
GAUSSIAN_WEIGHT = 4  # of power in the paper's model, against that under any other law
SOFTNESS = 0.2  # in log p, of the step that the gradient goes through
DECAY = 2e-4  # on the squared weights
OVERLAP = Features._fields.index("log_overlap")
COLUMNS = [
    "study",
    "discordant",
    "gaussian",
    "smooth",
    "contaminated",
    "at_truth",
    "live",
    "too_high",
]


def simulate(index):
    """A row of COLUMNS and features for each draw with a verdict; and some of their subjects."""
    rng = np.random.default_rng([20270102, index])
    study, rows, subjects = random_study(rng), [], []
    for k in range(NULL_DRAWS + OTHER_DRAWS):
        if k == 6 and not rows:
            break  # its clusters are never found
        most = min(0.45 * study.n, 12 + study.n / study.laws[0].length ** 5 / 4)
        most = 0.45 * study.n if k % 4 == 0 else most
        count = 0 if k < NULL_DRAWS else int(log_uniform(rng, 1, most))
        *views, upper = study.draw(rng, count, as_group=count > 10 and rng.random() < 0.4)
        tested = fitted(study, views, upper.astype(np.int16))
        if tested is None:
            continue
        profile = tested.boundary.profile
        truly = np.arange(study.n)[tested.rows][tested.boundary.kept] < count
        angle = math.asin(math.sqrt(truly.mean()))
        too_high = angle < profile.best.angle
        if not too_high:  # the upper limit allows one subject more
            angle = math.asin(math.sqrt(max(truly.mean() - 1 / profile.n, profile.best.share)))
        try:
            at_truth = profile.mixture.fit_at(angle, profile.best) if count else profile.zero
            statistics = profile.smooth_statistic, profile.statistic, profile.deviance(at_truth)
        except ArithmeticError:
            continue
        rows.append(
            [
                index,
                count,
                study.gaussian,
                *statistics,
                profile.has_evidence,
                too_high,
                *profile.features,
            ]
        )
        odds = profile.log_odds().take(profile.mixture.cell_of_subject)
        chosen = rng.permutation(np.flatnonzero(odds > -4))[:6]
        subjects += [(len(rows) - 1, odds[i], truly[i]) for i in chosen]
    return np.array(rows), np.array(subjects)


def fitted(study, views, labels):
    views = [as_view(view, name, 1) for view, name in zip(views, "xy", strict=True)]
    if not study.labelled:
        x, y = (find_clusters(view, 0, 2) for view in views)
        if study.exact and study.n % 2:  # as categories, and otherwise as a column of numbers
            y = exact_clusters(y.codes, y.names)
        agreement = Agreement(x, y, True, 1)
    elif np.bincount(labels, minlength=2).min() < 3:
        return None
    else:
        found = (labelled_clusters(view, 0, labels, [0, 1]) for view in views)
        agreement = Agreement(*found, True, 1, labels, supervised=True)
    try:
        return agreement.tested[0] if agreement.tested else None
    except ArithmeticError:
        return None


def train(name, features, start, loss, steps=2500):
    """By Adam. `loss(outputs)` gives its slope by each of them, for every row of features."""
    rng = np.random.default_rng(0)
    low, high = np.quantile(features, [0.001, 0.999], axis=0)
    hidden = rng.normal(0, 0.3, (features.shape[1] + 1, UNITS[name]))
    output = np.vstack([rng.normal(0, 0.05, (UNITS[name], len(start))), start])
    network = calibration.Network(low, high, hidden, output)
    inputs = np.c_[network.inputs(features), np.ones(len(features))].astype("f4")
    hidden[-1] = -inputs[:, :-1].mean(axis=0) @ hidden[:-1]
    moments = [[0, 0], [0, 0]]
    for step in range(1, steps + 1):
        units = np.tanh(inputs @ hidden.astype("f4"))
        slopes = loss((units @ output[:-1].astype("f4") + output[-1]).T).T.astype("f4")
        back = (slopes @ output[:-1].T.astype("f4")) * (1 - units * units)
        gradients = inputs.T @ back, np.vstack([units.T @ slopes, slopes.sum(axis=0)])
        for weights, gradient, moment in zip((hidden, output), gradients, moments, strict=True):
            gradient[:-1] += DECAY * weights[:-1]
            moment[0] = 0.9 * moment[0] + 0.1 * gradient
            moment[1] = 0.99 * moment[1] + 0.01 * gradient**2
            size = 0.03 * min(step / 50, 1 - step / steps)
            weights -= size * moment[0] / np.sqrt(moment[1] / (1 - 0.99**step) + 1e-16)
    return network


def with_slopes(function, outputs):
    """The values of a function that treats each column alone, and their slopes by each row."""
    values = function(outputs)
    nudged = [function(outputs + 1e-5 * row[:, None]) for row in np.eye(len(outputs))]
    return values, (np.array(nudged) - values) / 1e-5


def excess_slopes(errors, studies, sizes, bound, power):
    """Slopes of the mean over studies of (error rate / bound)^power, for a power of 1, 2 or 3.

    Products over distinct draws estimate it without bias, however few draws a study has.
    """
    first = np.bincount(studies, errors, len(sizes))[studies] - errors
    second = np.bincount(studies, errors**2, len(sizes))[studies] - errors**2
    others = (1, first, first**2 - second)[power - 1]
    ways = np.prod([np.maximum(sizes - k, 4) for k in range(power)], axis=0)[studies]
    return (
        power
        * np.minimum(others / ways, (HOPELESS + bound) ** (power - 1))
        / bound**power
        / np.count_nonzero(sizes)
    )


def fit_test(draws, features):
    study, null = draws["study"].astype(int), draws["discordant"] == 0
    sizes = np.bincount(study[null], minlength=study.max() + 1)
    worth = np.where(draws["gaussian"], GAUSSIAN_WEIGHT, 1) * ~null
    live = draws["live"] > 0  # the others have p = 1
    study, null, worth, features = (
        study[live],
        null[live],
        worth[live] / worth.sum(),
        features[live],
    )
    statistics = features[:, OVERLAP], draws["smooth"][live], draws["contaminated"][live]

    def loss(outputs):
        log_p, slopes = with_slopes(lambda o: calibration.log_pvalue(o, *statistics), outputs)
        by_log_p = np.zeros(len(log_p))
        for level, (bound, cost) in LEVELS.items():
            rejects = expit((math.log(level) - log_p) / SOFTNESS)
            by_rejection = np.zeros(len(log_p))
            for power in (1, 3) if level >= 0.05 else (1, 2):
                share = cost * min(level / 0.05, 0.05 / level) ** 0.5
                by_rejection[null] += share * excess_slopes(
                    rejects[null], study[null], sizes, bound, power
                )
            by_log_p -= by_rejection * rejects * (1 - rejects) / SOFTNESS
            # Power goes through a gentler step, so that a p-value far too large is still pulled.
            found = expit((math.log(level) - log_p) / (3 * SOFTNESS))
            by_log_p += (
                min(level / 0.05, 0.05 / level) ** 0.5
                * worth
                * found
                * (1 - found)
                / (3 * SOFTNESS)
            )
        return slopes * by_log_p

    return train("test", features, [-2, -1, -4, -1, -1, -4], loss)


def fit_interval(draws, features):
    # Draws with somebody discordant count as a study of their own.
    study = (2 * draws["study"] + (draws["discordant"] > 0)).astype(int)
    sizes, overlap = np.bincount(study), features[:, OVERLAP]
    log_deviance = np.log(np.maximum(draws["at_truth"], 1e-9) / 1.96**2)

    def loss(outputs):
        slopes = []
        for pair, side in (outputs[:2], 1), (outputs[2:], 0):
            log, by = with_slopes(lambda o: np.log(calibration.inflation(o, overlap)), pair)
            missed = expit((log_deviance - log) / SOFTNESS) * (draws["too_high"] == side)
            cost = MISS_COST * sum(excess_slopes(missed, study, sizes, MISSES, k) for k in (1, 2))
            slopes.append(by * (1 / len(log) - cost * missed * (1 - missed) / SOFTNESS))
        return np.vstack(slopes)

    return train("interval", features, [-1, -4, -1, -4], loss, steps=800)


def fit_subjects(draws, features, subjects, test):
    """By maximum likelihood."""
    statistics = features[:, OVERLAP], draws["smooth"], draws["contaminated"]
    log_p = calibration.log_pvalue(test(features).T, *statistics) * draws["live"]
    features = np.c_[features, calibration.evidence(np.exp(np.minimum(log_p, 0)))]
    rows, odds, truly = subjects[np.random.default_rng(0).permutation(len(subjects))[:150_000]].T

    def loss(outputs):
        log_odds, slopes = with_slopes(lambda o: calibration.recalibrated(o, odds), outputs)
        return slopes * (expit(log_odds) - truly) / len(odds)

    return train("subjects", features[rows.astype(int)], [-1, 0], loss, steps=800)


def fit(studies):
    studies = [(rows, subjects) for rows, subjects in studies if len(rows)]
    starts = np.cumsum([0] + [len(rows) for rows, _ in studies])
    subjects = np.vstack(
        [s + [k, 0, 0] for (_, s), k in zip(studies, starts, strict=False) if len(s)]  # noqa: RUF005
    )
    table = np.vstack([rows for rows, _ in studies])
    draws, features = dict(zip(COLUMNS, table.T, strict=False)), table[:, len(COLUMNS) :]
    test = fit_test(draws, features)
    return {
        "test": test,
        "interval": fit_interval(draws, features),
        "subjects": fit_subjects(draws, features, subjects, test),
    }


def write(networks):
    """Each part of a network on a line. The rows of `hidden` follow the names of `features`."""
    lines = [f'"features": {json.dumps([*Features._fields, "evidence"])}']
    for name, network in networks.items():
        parts = (
            f'  "{k}": {json.dumps(v.round(4).tolist())}' for k, v in network._asdict().items()
        )
        lines.append(f'"{name}": {{\n' + ",\n".join(parts) + "\n}")
    calibration.TABLE.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=5000)
    parser.add_argument("--draws", type=Path, help="keeps the simulation, to fit on it again")
    arguments = parser.parse_args()
    kept = arguments.draws and arguments.draws.exists()
    studies = pickle.loads(arguments.draws.read_bytes()) if kept else []
    with ProcessPoolExecutor() as pool:
        studies += pool.map(simulate, range(len(studies), arguments.studies), chunksize=8)
    if arguments.draws:
        arguments.draws.write_bytes(pickle.dumps(studies))
    write(fit(studies))
