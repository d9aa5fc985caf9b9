"""Fit the learned test's calibration on random noise laws, and write calibration.json.

    python scripts/calibrate.py [--studies N] [--draws FILE]

Each random study is drawn many times with nobody discordant, and many with somebody. The networks
of fastclq/_agreement/calibration.py are then fitted for the most power and the narrowest intervals
that keep every study's error rates low. Run it again after any change to the model or to how scores
are made. It takes about 50 minutes on two cores.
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
from scipy.special import expit
from study_draws import ANY_STUDIES, COLUMNS, PLAIN_STUDIES, design, simulate

from fastclq._agreement import calibration
from fastclq._agreement.features import Features
from fastclq._agreement.pooling import Z

UNITS = {"test": 32, "interval": 8, "subjects": 6}
BATCHES, STARTS = 64, 6
STEPS = {"test": 7000, "interval": 4000, "subjects": 4000}
# For each level: the cost of a study's rate of false alarms over that level; the power to which the
# ratio is raised; the ratio from which the cost rises no faster, as some laws do have two modes;
# and the value of rejecting at that level when somebody is discordant.
LEVELS = {
    0.2: (0.01, 2, 3, 0.2),
    0.05: (0.012, 4, 3.3, 1),
    0.01: (0.003, 2, 6, 0.3),
    0.001: (0.012, 2, 6, 0.1),
}
ALARM_COST = 0.004  # of the ratio itself
MISSES, MISS_COST, MOST_MISSES = 0.025, 0.1, 7  # the same for each limit of the interval
FEWEST_DRAWS = 22  # a rate counts as if it came from at least so many
SHARPNESS = 0.012  # the value of lowering log p by one, where somebody is discordant
SOFTNESS = 0.2  # in log p, of the step that the gradient goes through
OUT_OF_REACH = -50  # the margin of a draw that cannot be an error
DECAY = 4e-4  # on the squared weights
OVERLAP = Features._fields.index("log_overlap")

# What a study counts for. Each departure from normal noise makes its law less common by this much.
PER_DEPARTURE = 0.45
CLEAR, FAR_APART = 2.6, 3.7  # lengths, from which a suspect can be named, and surely is
# The worth of power where the clusters are close, are clear, and are far apart in many columns.
GAUSSIAN_WORTH, OTHER_WORTH = (7.5, 56, 51), (0.2, 3, 4)
ONE_COLUMN = 0.1  # of that worth, far apart in single columns, where an outlier looks like a swap
# Under other noise a lone suspect may be a tail, and the worse fault is to miss many: that worth is
# for USUAL discordant subjects, and goes as a power of their number, up to MANY.
USUAL, MANY, GROWTH = 4.5, 10, 1.5
OUTLIER_CARE, SOME_COLUMNS = 4, 4  # for false alarms from outliers, where few columns show them
LONE_CARE, LONE, FEW_COLUMNS = 26, 2.5, 2  # and from so few, far apart, that one is accused by name
SPREAD_CARE, UNEQUAL = 3, 2  # and from a cluster so much wider than the other that it covers it
RAREST = 0.002  # of the outliers that are allowed for


def train(name, features, start, loss, batch_of, seed=0):
    """By Adam. `loss(outputs, rows)` gives its slope by each output, for one batch of rows."""
    rng = np.random.default_rng(seed)
    low, high = np.quantile(features, [0.001, 0.999], axis=0)
    hidden = rng.normal(0, 0.3, (features.shape[1] + 1, UNITS[name]))
    output = np.vstack([rng.normal(0, 0.05, (UNITS[name], len(start))), start])
    network = calibration.Network(low, high, hidden, output)
    every = np.c_[network.inputs(features), np.ones(len(features))]
    hidden[-1] = -every[:, :-1].mean(axis=0) @ hidden[:-1]
    batches = [(rows := np.flatnonzero(batch_of == k), every[rows]) for k in range(BATCHES)]
    moments, steps = [[0, 0], [0, 0]], STEPS[name]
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


def error_slopes(margins, studies, sizes, bound, cost):
    """By each draw's margin, which is positive for an error: the slope of the mean over studies of
    a cost, whose own slope at a study's error rate over `bound` is `cost` of that ratio.
    """
    errors, scale = expit(margins / SOFTNESS), bound * np.maximum(sizes[studies], FEWEST_DRAWS)
    ratios = np.bincount(studies, errors)[studies] / scale
    # A gross error is still pulled, though the step is flat there.
    steps = np.maximum(errors * (1 - errors), (margins > 0) / (4 + (margins / SOFTNESS) ** 2))
    return cost(ratios) * steps / (SOFTNESS * scale * np.count_nonzero(sizes))


def weights(study):
    """What its false alarms count for; its power; and the factor on that for a lone suspect."""
    laws = study.laws
    common = PER_DEPARTURE ** (np.clip(max(law.departures for law in laws), 1, 4) - 2)
    outlying = [(law, law.outlier_rate * study.n < LONE) for law in laws if law.outlier_rate]
    care = common * (SPREAD_CARE if any(law.spread_ratio > UNEQUAL for law in laws) else 1)
    if any(law.columns <= SOME_COLUMNS and not lone for law, lone in outlying):
        care *= OUTLIER_CARE
    # An outlier that looks like the other cluster in many columns is as good as discordant.
    alone = [law.columns for law, lone in outlying if lone and law.length > FAR_APART]
    if alone and min(alone) <= FEW_COLUMNS:
        care = LONE_CARE * min(common, 1) / min(alone)
    clear = study.exact or any(law.length > CLEAR for law in laws)
    plain = all(law.length > FAR_APART and law.columns > FEW_COLUMNS for law in laws)
    rank = int(clear) + plain
    blind = not study.exact and all(law.length > FAR_APART and law.columns == 1 for law in laws)
    worth = GAUSSIAN_WORTH[rank] if study.gaussian else common * OTHER_WORTH[rank]
    return care, worth, ONE_COLUMN if blind and study.gaussian else 1


def statistics_of(draws, features):
    dispersion = calibration.dispersion(Features(*features.T))
    scaled = draws["smooth"] / dispersion, draws["contaminated"] / dispersion
    return np.array([features[:, OVERLAP], *scaled])


def fit_test(draws, features):
    indices, study = np.unique(draws["study"].astype(int), return_inverse=True)
    designs = [design(k)[0] for k in indices]
    care, worth, if_lone = np.array([weights(each) for each in designs])[study].T
    worth *= np.where(draws["discordant"] < LONE, if_lone, 1)
    rough = ~np.array([each.gaussian for each in designs])[study]
    worth[rough] *= (np.minimum(draws["discordant"][rough], MANY) / USUAL) ** GROWTH
    null, live = draws["discordant"] == 0, np.flatnonzero(draws["least"] < max(LEVELS))
    worth, sizes = worth * ~null / np.count_nonzero(~null), np.bincount(study, null)
    statistics, least = statistics_of(draws, features), np.log(np.maximum(draws["least"], 1e-300))

    def loss(outputs, rows):
        rows = live[rows]
        given, clean = statistics[:, rows], null[rows]
        log_p, slopes = with_slopes(lambda o: calibration.log_pvalue(o, *given), outputs)
        gains, alarms = SHARPNESS * (log_p > np.maximum(least[rows], math.log(1e-6))), 0
        for level, (cost, power, most, value) in LEVELS.items():

            def slope(ratios, cost=cost, power=power, most=most):
                return ALARM_COST + cost * power * np.minimum(ratios, most) ** (power - 1)

            margins = np.where(least[rows] < math.log(level), math.log(level) - log_p, OUT_OF_REACH)
            alarms += error_slopes(margins[clean], study[rows[clean]], sizes, level, slope)
            # Power's step is an arctangent, so that a p-value far too large is still pulled.
            gains += value / (2 * SOFTNESS * math.pi * (1 + (margins / (2 * SOFTNESS)) ** 2))
        by_log_p = gains * worth[rows]
        by_log_p[clean] = -alarms * care[rows[clean]]
        return slopes * by_log_p

    start = [-2, -1, -4, -1.5, -1, -4]
    given = "test", features[live], start, loss, study[live] % BATCHES
    # Each start finds its own quirks. The mean of their outputs is one wider network.
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        fits = list(pool.map(lambda seed: train(*given, seed), range(STARTS)))
    output = [*(each.output[:-1] for each in fits), sum(each.output[-1] for each in fits)]
    hidden = np.hstack([each.hidden for each in fits])
    return fits[0]._replace(hidden=hidden, output=np.vstack(output) / STARTS)


def fit_interval(draws, features):
    # Draws with somebody discordant count as a study of their own.
    study = (2 * draws["study"] + (draws["discordant"] > 0)).astype(int)
    sizes, log_deviance = np.bincount(study), np.log(np.maximum(draws["at_truth"], 1e-9) / Z**2)

    def cost(ratios):
        return MISS_COST * (1 + 2 * np.minimum(ratios, MOST_MISSES))

    def loss(outputs, rows):
        slopes, overlap = [], features[rows, OVERLAP]
        for pair, side in (outputs[:2], 1), (outputs[2:], 0):
            log, by = with_slopes(lambda o: np.log(calibration.inflation(o, overlap)), pair)
            margins = np.where(
                draws["too_high"][rows] == side, log_deviance[rows] - log, OUT_OF_REACH
            )
            misses = error_slopes(margins, study[rows], sizes, MISSES, cost)
            slopes.append(by * (1 / len(study) - misses))
        return np.vstack(slopes)

    return train("interval", features, [-1, -4, -1, -4], loss, draws["study"] % BATCHES)


def fit_subjects(draws, features, subjects, test):
    """By maximum likelihood."""
    log_p = calibration.log_pvalue(test(features).T, *statistics_of(draws, features))
    features = np.c_[features, calibration.evidence(np.clip(np.exp(log_p), draws["least"], 1))]
    draw, odds, truly = subjects.T

    def loss(outputs, rows):
        log_odds, slopes = with_slopes(lambda o: calibration.recalibrated(o, odds[rows]), outputs)
        return slopes * (expit(log_odds) - truly[rows]) / len(odds)

    return train("subjects", features[draw.astype(int)], [-1, 0], loss, draw % BATCHES)


def can_be_told(rows):
    """Whether any test could tell this study's noise from discordance.

    Lone outliers that are rarer than RAREST are discordant subjects by another name. So are those
    that move, in many columns, just the way to a distant cluster; and ties that give a cluster a
    second mode in most draws.
    """
    laws = design(int(rows[0, 0]))[0].laws
    draws = dict(zip(COLUMNS, rows.T, strict=False))
    clean = draws["contaminated"][draws["discordant"] == 0]
    tied = any(law.dropout or law.ceiling or law.binary or law.limit < np.inf for law in laws)
    rare = any(0 < law.outlier_rate < RAREST and (law.columns == 1 or law.along) for law in laws)
    rare |= any(law.outlier_rate and law.along and law.length > FAR_APART for law in laws)
    return not rare and not (tied and 2 * np.count_nonzero(clean > Z**2) > len(clean))


def fit(studies):
    studies = [(rows, subjects) for rows, subjects in studies if len(rows) and can_be_told(rows)]
    starts = np.cumsum([0] + [len(rows) for rows, _ in studies])
    subjects = np.vstack(
        [
            np.add(s, [k, 0, 0], dtype=float)
            for (_, s), k in zip(studies, starts, strict=False)
            if len(s)
        ]
    )
    table = np.vstack([rows for rows, _ in studies], dtype=float)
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
    parser.add_argument("--studies", type=int, default=ANY_STUDIES + PLAIN_STUDIES)
    parser.add_argument("--draws", type=Path, help="keeps the simulation, to fit on it again")
    arguments = parser.parse_args()
    kept = arguments.draws and arguments.draws.exists()
    studies = pickle.loads(arguments.draws.read_bytes()) if kept else []
    with ProcessPoolExecutor() as pool:
        studies += pool.map(simulate, range(len(studies), arguments.studies), chunksize=8)
    if arguments.draws:
        arguments.draws.write_bytes(pickle.dumps(studies))
    write(fit(studies))
