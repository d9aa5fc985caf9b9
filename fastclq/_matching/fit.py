"""Choose a link and calibrate it, trusting each label only as far as the others bear it out."""

import math
from dataclasses import dataclass, replace

import numpy as np

from .._base.progress import progress
from .._data.view import Floats
from .calibration import Calibration, calibrate
from .canonical import Recipe, shared_columns
from .link import Link, fit_link
from .profiles import Rows, Side

PENALTIES = (0.3, 1.0, 0.03, 3.0)  # the likeliest to be decisive first
CHOOSING_ROWS = 4000
FEWEST_FOLDS, MOST_FOLDS = 5, 20  # more folds leave more to learn from, which a faint link needs
DECISIVE = 10.0  # if nine right labels in ten score this over log n, no better link is needed
REFITS = 4
SETTLED = 0.01  # the mean change in trust at which refitting stops


@dataclass(frozen=True)
class Fit:
    """A link, with its tempered scores of the labels and of trial swaps."""

    recipe: Recipe
    link: Link
    weights: Floats  # of the labels, in learning it
    calibration: Calibration
    own: Floats
    others: Rows
    crossed: Floats

    @property
    def trust(self) -> Floats:
        """Each label's weight for the next fit. A doubtful one gets little, so that the fit does
        not hold its samples back from their true partners."""
        from scipy.special import expit

        return expit(self.own + 1)

    @property
    def decisive(self) -> bool:
        low = np.quantile(self.own, self.calibration.wrong + 0.1 * (1 - self.calibration.wrong))
        return bool(low > DECISIVE + math.log(len(self.own)))

    def again(self, weights: Floats) -> "Fit":
        return _fit(self.link.sides, self.recipe, weights, self.link.folds)


def learn(sides: tuple[Side, Side]) -> Fit:
    n, chosen = sides[0].n, _choose(sides)
    folds = FEWEST_FOLDS if chosen.decisive or n > CHOOSING_ROWS else min(MOST_FOLDS, n // 4)
    fit = _fit(sides, chosen.recipe, np.r_[chosen.trust, np.ones(n - len(chosen.own))], folds)
    for _ in progress(range(REFITS), "Learning the link"):
        if np.abs(fit.trust - fit.weights).mean() < SETTLED:
            break
        fit = fit.again(fit.trust)
    return fit


def _fit(sides: tuple[Side, Side], recipe: Recipe, weights: Floats, folds: int) -> Fit:
    link = fit_link(sides, recipe, np.maximum(weights, 1e-6), folds)
    own, others, crossed = link.trials()
    scale = calibrate(own, crossed)
    return Fit(recipe, link, weights, scale, scale.tempered(own), others, scale.tempered(crossed))


def _choose(sides: tuple[Side, Side]) -> Fit:
    """The link that best tells labelled pairs from strangers, among held-out subjects."""
    n = min(sides[0].n, CHOOSING_ROWS)
    x, y = (replace(side, scores=side.scores[:n], has=side.has[:n], n=n) for side in sides)
    paired = shared_columns(x.profiles, y.profiles)
    recipes = [Recipe(penalty) for penalty in PENALTIES]
    recipes += [] if paired is None else [Recipe(penalty, paired) for penalty in PENALTIES]
    fits = []
    for recipe in progress(recipes, "Choosing a link"):
        fits.append(_fit((x, y), recipe, np.ones(n), FEWEST_FOLDS))
        if fits[-1].decisive:
            return fits[-1]
    return max(fits, key=_proof)


def _proof(fit: Fit) -> float:
    """What a label proves on average, up to what is decisive."""
    return float(np.logaddexp(fit.own, 0).clip(max=DECISIVE + math.log(len(fit.own))).mean())
