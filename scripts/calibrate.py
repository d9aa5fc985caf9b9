"""Fit the learned test's calibration on random noise laws, and write calibration.json.

    python scripts/calibrate.py [--studies 5000] [--draws FILE]

Each random study is drawn many times with nobody discordant, and a few times with somebody. The
networks of fastclq/_agreement/calibration.py are then fitted for the most power and the narrowest
intervals that keep every study's error rates low. Run it again after any change to the model or to
how scores are made. It takes about 15 minutes on two cores.
"""

import argparse
import json
import math
import os
import pickle
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # the studies run side by side

import numpy as np
from random_noise import log_uniform, random_study
from scipy.special import expit

from fastclq._agreement import calibration
from fastclq._agreement.agreement import Agreement
from fastclq._agreement.features import Features
from fastclq._agreement.pooling import Z
from fastclq._clustering.found import find_clusters
from fastclq._clustering.labelled import exact_clusters, labelled_clusters
from fastclq._data.inputs import as_view

NULL_DRAWS, OTHER_DRAWS = 32, 14
UNITS = {"test": 16, "interval": 8, "subjects": 6}
BATCHES, STARTS = 12, 4
RAREST = 0.002
# For each level: the cost of a study's rate of false alarms over that level, of its square and of
# its cube; and the value of power there.
LEVELS = {
    0.2: ((0.002, 0, 0.005), 0.2),
    0.05: ((0.004, 0, 0.018), 1),
    0.01: ((0.004, 0.002), 0.3),
    0.001: ((0.003, 0.003), 0.15),
}
MISSES, MISS_COST = 0.025, 0.1  # the same for each limit of the interval
HOPELESS = (
    0.15  # this far past a bound the cost rises no faster, for some laws do have a second mode
)
GAUSSIAN_WEIGHT = 6  # of power in the paper's model, against that under any other law
# Of false alarms from so few outliers, between clusters so far apart: those accuse one by name.
OUTLIER_WEIGHT, LONE, FAR_APART = 14, 2.5, 3.7
SHARPNESS = 0.03  # the value of lowering log p by one, where somebody is discordant
SOFTNESS = 0.15  # in log p, of the step that the gradient goes through
DECAY = 1e-4  # on the squared weights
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


def generator(index):
    return np.random.default_rng([20270102, index])


def simulate(index):
    """A row of COLUMNS and features for each draw with a verdict; and some of their subjects."""
    rng = generator(index)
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


def train(name, features, start, loss, batch_of, steps, seed=0):
    """By Adam. `loss(outputs, rows)` gives its slope by each output, for one batch of rows."""
    rng = np.random.default_rng(seed)
    low, high = np.quantile(features, [0.001, 0.999], axis=0)
    hidden = rng.normal(0, 0.3, (features.shape[1] + 1, UNITS[name]))
    output = np.vstack([rng.normal(0, 0.05, (UNITS[name], len(start))), start])
    network = calibration.Network(low, high, hidden, output)
    every = np.c_[network.inputs(features), np.ones(len(features))]
    hidden[-1] = -every[:, :-1].mean(axis=0) @ hidden[:-1]
    batches = [(rows := np.flatnonzero(batch_of == k), every[rows]) for k in range(BATCHES)]
    moments = [[0, 0], [0, 0]]
    for step in range(1, steps + 1):
        rows, inputs = batches[rng.integers(BATCHES)]
        units = np.tanh(inputs @ hidden)
        slopes = BATCHES * loss((units @ output[:-1] + output[-1]).T, rows).T
        back = (slopes @ output[:-1].T) * (1 - units * units)
        gradients = inputs.T @ back, np.vstack([units.T @ slopes, slopes.sum(axis=0)])
        for weights, gradient, moment in zip((hidden, output), gradients, moments, strict=True):
            gradient[:-1] += DECAY * weights[:-1]
            moment[0] = 0.9 * moment[0] + 0.1 * gradient
            moment[1] = 0.99 * moment[1] + 0.01 * gradient**2
            size = 0.02 * min(step / 50, 1 - step / steps)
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
    statistics = np.array([features[:, OVERLAP], draws["smooth"], draws["contaminated"]])
    live = np.flatnonzero(draws["live"])  # the others have p = 1
    worth = worth / worth.sum()
    indices, of_draw = np.unique(study, return_inverse=True)
    designs = (random_study(generator(k)) for k in indices)
    outlying = [
        any(0 < law.outlier_rate * each.n < LONE and law.length > FAR_APART for law in each.laws)
        for each in designs
    ]
    care = np.where(outlying, OUTLIER_WEIGHT, 1)[of_draw]

    def loss(outputs, rows):
        rows = live[rows]
        given, clean = statistics[:, rows], null[rows]
        log_p, slopes = with_slopes(lambda o: calibration.log_pvalue(o, *given), outputs)
        by_log_p = np.zeros(len(log_p))
        for level, (costs, value) in LEVELS.items():
            rejects = expit((math.log(level) - log_p[clean]) / SOFTNESS)
            for power, cost in enumerate(costs, 1):
                excess = excess_slopes(rejects, study[rows][clean], sizes, level, power)
                excess *= care[rows][clean]
                by_log_p[clean] -= cost * excess * rejects * (1 - rejects) / SOFTNESS
            # Power's step is an arctangent, so that a p-value far too large is still pulled.
            gap = (math.log(level) - log_p) / (3 * SOFTNESS)
            by_log_p += value * worth[rows] / (3 * SOFTNESS * math.pi * (1 + gap * gap))
        by_log_p += SHARPNESS * worth[rows] * (log_p > math.log(1e-6))
        return slopes * by_log_p

    start = [-2, -1, -4, -1, -1, -4]
    given = "test", features[live], start, loss, study[live] % BATCHES
    # Each start finds its own quirks. The mean of their outputs is one wider network.
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        fits = list(pool.map(lambda seed: train(*given, 6000, seed), range(STARTS)))
    output = [*(each.output[:-1] for each in fits), sum(each.output[-1] for each in fits)]
    hidden = np.hstack([each.hidden for each in fits])
    return fits[0]._replace(hidden=hidden, output=np.vstack(output) / STARTS)


def fit_interval(draws, features):
    # Draws with somebody discordant count as a study of their own.
    study = (2 * draws["study"] + (draws["discordant"] > 0)).astype(int)
    sizes, log_deviance = np.bincount(study), np.log(np.maximum(draws["at_truth"], 1e-9) / Z**2)

    def loss(outputs, rows):
        slopes, overlap = [], features[rows, OVERLAP]
        for pair, side in (outputs[:2], 1), (outputs[2:], 0):
            log, by = with_slopes(lambda o: np.log(calibration.inflation(o, overlap)), pair)
            missed = expit((log_deviance[rows] - log) / SOFTNESS) * (
                draws["too_high"][rows] == side
            )
            cost = sum(excess_slopes(missed, study[rows], sizes, MISSES, k) for k in (1, 2))
            slopes.append(
                by * (1 / len(study) - MISS_COST * cost * missed * (1 - missed) / SOFTNESS)
            )
        return np.vstack(slopes)

    return train("interval", features, [-1, -4, -1, -4], loss, draws["study"] % BATCHES, steps=1500)


def fit_subjects(draws, features, subjects, test):
    """By maximum likelihood."""
    statistics = features[:, OVERLAP], draws["smooth"], draws["contaminated"]
    log_p = calibration.log_pvalue(test(features).T, *statistics) * draws["live"]
    features = np.c_[features, calibration.evidence(np.exp(np.minimum(log_p, 0)))]
    draw, odds, truly = subjects.T

    def loss(outputs, rows):
        log_odds, slopes = with_slopes(lambda o: calibration.recalibrated(o, odds[rows]), outputs)
        return slopes * (expit(log_odds) - truly[rows]) / len(odds)

    return train("subjects", features[draw.astype(int)], [-1, 0], loss, draw % BATCHES, steps=1500)


def can_be_told(rows):
    """Whether any test could tell this study's noise from discordance.

    Lone outliers that are rarer than RAREST are discordant subjects by another name. So are ties
    that give a cluster a second mode in most draws.
    """
    laws = random_study(generator(int(rows[0, 0]))).laws
    draws = dict(zip(COLUMNS, rows.T, strict=False))
    clean = draws["contaminated"][draws["discordant"] == 0]
    tied = any(law.dropout or law.ceiling or law.binary or law.limit < np.inf for law in laws)
    rare = any(0 < law.outlier_rate < RAREST and (law.columns == 1 or law.along) for law in laws)
    return not rare and not (tied and 2 * np.count_nonzero(clean > Z**2) > len(clean))


def fit(studies):
    studies = [(rows, subjects) for rows, subjects in studies if len(rows) and can_be_told(rows)]
    starts = np.cumsum([0] + [len(rows) for rows, _ in studies])
    subjects = np.vstack(
        [np.add(s, [k, 0, 0]) for (_, s), k in zip(studies, starts, strict=False) if len(s)]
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
