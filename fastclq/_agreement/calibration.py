"""The null laws of the learned statistics, which allow for what the fitted shapes get wrong.

No family fits real tails exactly. An error in them passes for a number of discordant subjects in
proportion to the clusters' overlap, while chance grows only with its root. So a deviance is divided
by a variance inflation of 1 + a + b * overlap before it is read as chi-square.

Each coefficient is a function of the fit's `Features`: a network with one hidden layer, whose
weights scripts/calibrate.py fits on random noise laws and writes to calibration.json.
"""

import json
import math
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .._data.view import Floats
from .features import Features

TABLE = Path(__file__).with_name("calibration.json")
LEAST_WEIGHT = 0.01  # of the contaminated family: outliers are never quite ruled out
USUAL_MISFIT, CLOSE = 1.5, 1 / 7  # clusters further apart than 7 sd have no overlap to distort
MANY_OVERLAPPING = 10  # subjects, from which the large-sample law of a deviance is about right
MOST_EVIDENCE = 12.0  # -log p beyond which it is certain that somebody is discordant


class Network(NamedTuple):
    """Inputs are first held to the range that was simulated, and mapped from it to [-1, 1]."""

    low: Floats
    high: Floats
    hidden: Floats  # the last row is the bias, here and in `output`
    output: Floats

    def inputs(self, features: Any) -> Floats:
        scaled = 2 * (np.asarray(features) - self.low) / (self.high - self.low) - 1
        return np.minimum(np.maximum(scaled, -1), 1)

    def __call__(self, features: Any) -> Floats:
        units = np.tanh(self.inputs(features) @ self.hidden[:-1] + self.hidden[-1])
        return units @ self.output[:-1] + self.output[-1]


def pvalue(features: Features, smooth: float, contaminated: float) -> float:
    """From the statistics in the two families, for the null hypothesis of no discordance."""
    outputs = _network("test")(features)
    statistics = (each / dispersion(features) for each in (smooth, contaminated))
    return math.exp(min(log_pvalue(outputs, features.log_overlap, *statistics), 0))


def may_be_too_bold(features: Features) -> bool:
    """Whether the p-value must also be no smaller than the plain likelihood ratio test's.

    That test is needlessly cautious for a few suspects, which the calibration makes up for. With
    many it is not; and scores that are of several columns, or that the fit misses grossly, take
    more shapes than the random laws show.
    """
    crowded = features.log_overlap > math.log1p(MANY_OVERLAPPING)
    return bool(crowded or features.fewness_of_columns < 1 or dispersion(features) > 1)


def inflations(features: Features) -> tuple[float, float]:
    """For the lower limit of the share, and for the upper."""
    outputs = _network("interval")(features)
    lower, upper = (inflation(outputs[k : k + 2], features.log_overlap) for k in (0, 2))
    return float(lower * dispersion(features)), float(upper * dispersion(features))


def log_odds(features: Features, pvalue: float, fitted: Floats) -> Floats:
    """That a subject is discordant, from its log odds under the best fit."""
    return recalibrated(_network("subjects")((*features, evidence(pvalue))), fitted)


# What follows serves one fit or, in the script, one in each column.


def dispersion(features: Features) -> Any:
    """Scores that fit no smooth shape at all, such as a comb of rounded values, distort the tails
    too. They are too rare among the random laws to learn from, so this is quasi-likelihood's rule.
    """
    excess = np.exp(features.log_misfit) - USUAL_MISFIT
    return np.maximum(excess * (features.closeness > CLOSE), 1)


def log_pvalue(outputs: Floats, log_overlap: Any, smooth: Any, contaminated: Any) -> Any:
    """The noise is of one family or the other, and each has a weight."""
    return np.logaddexp(
        outputs[0] + _log_tail(smooth / inflation(outputs[1:3], log_overlap)),
        np.log(LEAST_WEIGHT + np.exp(outputs[3]))
        + _log_tail(contaminated / inflation(outputs[4:6], log_overlap)),
    )


def inflation(outputs: Floats, log_overlap: Any) -> Any:
    return 1 + np.exp(outputs[0]) + np.exp(outputs[1]) * np.expm1(log_overlap)


def recalibrated(outputs: Floats, fitted: Floats) -> Floats:
    """A rising curve that flattens, as far tails are the least sure part of a fit."""
    scale = 4.0
    return outputs[0] + np.exp(outputs[1]) * scale * np.arcsinh(fitted / scale)


def evidence(pvalue: Any) -> Any:
    return -np.log(np.maximum(pvalue, math.exp(-MOST_EVIDENCE)))


def _log_tail(chi_square: Any) -> Any:
    """Of chi-square with one degree of freedom: right at 0 and far out, and close between."""
    return -(chi_square + np.log1p(math.pi / 2 * chi_square)) / 2


@cache
def _network(name: str) -> Network:
    stored = json.loads(TABLE.read_text())[name]
    return Network(*(np.array(stored[part]) for part in Network._fields))
