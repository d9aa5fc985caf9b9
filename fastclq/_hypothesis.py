"""The three tests, with the means known or learned."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from ._agreement.agreement import Agreement, is_flexible
from ._agreement.evidence import Outcome, bonferroni_learned, hc_learned, lr_learned
from ._agreement.judgement import Judgement
from ._agreement.profile import Profile
from ._base.checks import as_seed
from ._clustering.requests import Request
from ._clustering.views import cluster_views, require_subjects
from ._data.inputs import as_pair
from ._higher.variant import as_variant
from ._known.errors import are_exact_enough
from ._known.means import Mean
from ._known.scores import known_scores
from ._known.statistics import hc_named, known_test
from ._report.reason import why_undetermined
from ._results import TestResult

USUAL_ALPHA = 0.05  # as in `compare`, whose undetermined verdict is a NaN here


def lr_test(
    x: Any,
    y: Any,
    *,
    theta: Mean | None = None,
    eta: Mean | None = None,
    noise: Literal["flexible", "gaussian"] = "flexible",
    rng: int | np.random.Generator | None = None,
    workers: int | None = None,
) -> TestResult:
    """The likelihood ratio test that no subject is discordant. The most powerful of the three.

    Parameters
    ----------
    x, y : array, DataFrame, sparse matrix, AnnData or Dask array
        The same subjects, in rows. Views with ids are joined on them.
    theta, eta : vector, float or MeanEstimate, optional
        Give both to use the paper's model as it stands: rows of `x` are `+-theta` plus standard
        normal noise, or as a MeanEstimate says. Data that plainly contradict them are an error.
        Give neither to have each view's two clusters learned. Estimates whose `error` would show
        among so many subjects give only the directions, and the rest is learned.
    noise : {"flexible", "gaussian"}
        The family of learned clusters, as for `compare`. It has no effect with known means.
    rng, workers
        As for `compare`.

    Returns
    -------
    TestResult
        The statistic is twice the log likelihood ratio. If the clusters are to be learned and
        cannot be, it and the p-value are NaN, and a warning says why.

    References
    ----------
    Gao and Ma (2022), "Testing equivalence of clustering", Annals of Statistics 50, 407-429.

    Examples
    --------
    >>> import fastclq
    >>> x, y, _, _ = fastclq.simulate(1000, 3.0, 3.0, discordant=10, rng=0)
    >>> fastclq.lr_test(x, y, theta=3.0, eta=3.0).pvalue < 1e-6
    True
    >>> fastclq.lr_test(x, y).pvalue < 0.01
    True
    """
    return _run("lr", lr_learned, x, y, theta, eta, noise, rng, workers)


def hc_test(
    x: Any,
    y: Any,
    *,
    theta: Mean | None = None,
    eta: Mean | None = None,
    alternative: Literal["greater", "two-sided"] = "greater",
    noise: Literal["flexible", "gaussian"] = "flexible",
    rng: int | np.random.Generator | None = None,
    workers: int | None = None,
) -> TestResult:
    """The paper's higher criticism test (42)-(44), with a finite-sample p-value.

    Parameters
    ----------
    x, y, theta, eta, noise, rng, workers
        As for `lr_test`.
    alternative : {"greater", "two-sided"}
        "greater" counts only an excess of subjects that look discordant, and is more powerful. With
        "two-sided" and known means the statistic is min(T-, T+) as printed.

    Returns
    -------
    TestResult
        Learned models rank the subjects by likelihood ratio, (35), and the p-value is then never
        below that of `lr_test`.

    References
    ----------
    Gao and Ma (2022), "Testing equivalence of clustering", Annals of Statistics 50, 407-429.

    Donoho and Jin (2004), "Higher criticism for detecting sparse heterogeneous mixtures", Annals of
    Statistics 32, 962-994.

    Examples
    --------
    >>> import fastclq
    >>> x, y, _, _ = fastclq.simulate(1000, 3.0, 3.0, discordant=10, rng=0)
    >>> fastclq.hc_test(x, y, theta=3.0, eta=3.0).pvalue < 1e-4
    True
    """
    return _run(
        hc_named(alternative),
        lambda profile: hc_learned(profile, as_variant(profile.n, alternative=alternative)),
        x, y, theta, eta, noise, rng, workers,
    )  # fmt: skip


def bonferroni_test(
    x: Any,
    y: Any,
    *,
    theta: Mean | None = None,
    eta: Mean | None = None,
    noise: Literal["flexible", "gaussian"] = "flexible",
    rng: int | np.random.Generator | None = None,
    workers: int | None = None,
) -> TestResult:
    """The paper's test of the most discordant-looking subject, with a finite-sample p-value.

    Parameters
    ----------
    x, y, theta, eta, noise, rng, workers
        As for `lr_test`.

    Returns
    -------
    TestResult
        With known means the statistic is the left side of (46). With learned ones it is the largest
        log likelihood ratio, which in the paper's model is the same to within log 2 (Lemma 3.1),
        and the p-value is never below that of `lr_test`.

    References
    ----------
    Gao and Ma (2022), "Testing equivalence of clustering", Annals of Statistics 50, 407-429.

    Examples
    --------
    >>> import fastclq
    >>> x, y, _, _ = fastclq.simulate(1000, 4.0, 4.0, discordant=1, rng=0)
    >>> fastclq.bonferroni_test(x, y, theta=4.0, eta=4.0).pvalue < 1e-4
    True
    """
    return _run("bonferroni", bonferroni_learned, x, y, theta, eta, noise, rng, workers)


def _run(
    test: str,
    learned: Callable[[Profile], Outcome],
    x: Any,
    y: Any,
    theta: Mean | None,
    eta: Mean | None,
    noise: str,
    rng: int | np.random.Generator | None,
    workers: int | None,
) -> TestResult:
    flexible = is_flexible(noise)
    if (theta is None) != (eta is None):
        given, absent = ("eta", "theta") if theta is None else ("theta", "eta")
        raise ValueError(f"{given} is given but {absent} is not. Give both means, or neither")
    pair = as_pair(x, y, workers)
    left_out = {reason: len(ids) for reason, ids in pair.left_out.items()}
    scores = None if theta is None or eta is None else known_scores(pair, theta, eta)
    if scores is not None and not are_exact_enough(test, scores.n, scores.theta, scores.eta):
        pair, scores = scores.as_pair(), None  # keep the estimates' directions, and learn the rest
    if scores is not None:
        result = TestResult(*known_test(test, scores), scores.n)
    else:
        requests, seed = [Request(view, n_clusters=2) for view in (pair.x, pair.y)], as_seed(rng)
        x, y = cluster_views(requests, None, "auto", seed).views
        agreement = Agreement(x, y, flexible, pair.x.workers)
        require_subjects(agreement.n, " with enough values in both views")
        judgement = Judgement(agreement, USUAL_ALPHA, 0.0, seed)
        if judgement.obstacle:
            warnings.warn(why_undetermined(judgement, False), stacklevel=3)
            result = TestResult(math.nan, math.nan, agreement.n)
        else:
            result = TestResult(*learned(agreement.tested[0].boundary.profile), agreement.n)
        if agreement.n < len(agreement.placed):
            left_out["too many missing values"] = len(agreement.placed) - agreement.n
    if left_out:
        counts = ", ".join(f"{count:,} ({reason})" for reason, count in left_out.items())
        warnings.warn(f"Subjects left out: {counts}. compare names them.", stacklevel=3)
    return result
