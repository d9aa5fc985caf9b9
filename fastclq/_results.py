"""The small results that estimators and tests return."""

from dataclasses import dataclass

from ._known.means import TwoClusters


@dataclass(frozen=True)
class TestResult:
    """A test of the null hypothesis that both views split the n subjects alike."""

    __test__ = False  # so that pytest, in users' suites too, does not collect it

    statistic: float
    pvalue: float
    n: int


@dataclass(frozen=True, eq=False)
class MeanEstimate(TwoClusters):
    """A view's two clusters, at `center + theta` and `center - theta` in the data's own units.

    `noise_sd` is the noise's standard deviation in each column, and `proportion` is the share of
    subjects in the cluster at `center + theta`.
    """
