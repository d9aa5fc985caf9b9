"""The small results that estimators and tests return."""

from dataclasses import dataclass

from ._known.means import TwoClusters


@dataclass(frozen=True)
class TestResult:
    """A test of the null hypothesis that both views split the n subjects alike.

    Attributes
    ----------
    statistic : float
        Large values speak against the null hypothesis.
    pvalue : float
        NaN, as is the statistic, if the clusters could not be learned.
    n : int
        The subjects tested.

    Examples
    --------
    >>> from fastclq import bonferroni_test
    >>> result = bonferroni_test([3, -3, 3, 2], [2, -1, 3, -3], theta=3, eta=2)
    >>> result.statistic, result.n
    (12.0, 4)
    """

    __test__ = False  # so that pytest, in users' suites too, does not collect it

    statistic: float
    pvalue: float
    n: int


@dataclass(frozen=True, eq=False)
class MeanEstimate(TwoClusters):
    """A view's two clusters, at `center + theta` and `center - theta` in the data's own units.

    Parameters
    ----------
    theta, center : vector
        Half the difference between the clusters, and their midpoint.
    noise_sd : float
        The noise's standard deviation in each column.
    proportion : float
        The share of subjects in the cluster at `center + theta`.
    error : float
        About how far the clusters may be from where this puts them, in standard deviations of the
        noise; infinite if the data that it came from contradict the model. With the default of 0,
        the tests take it as exact for any number of subjects.

    Examples
    --------
    >>> import fastclq, numpy as np
    >>> grams = MeanEstimate(np.array([400.0]), np.array([4000.0]), noise_sd=100.0, proportion=0.5)
    >>> x, y, _, _ = fastclq.simulate(500, grams, 4.0, discordant=2, rng=0)
    >>> fastclq.lr_test(x, y, theta=grams, eta=4.0).pvalue < 1e-4
    True
    """
