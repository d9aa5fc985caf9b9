"""The paper's decision rules as printed, for study. docs/paper.md maps them by equation number.

Their thresholds hold only as n grows without bound: at real sizes some raise a false alarm on most
data sets and others almost never reject. For decisions use `fastclq.compare`, `lr_test`, `hc_test`
or `bonferroni_test`, which give finite-sample p-values.
"""

from ._adaptive import adaptive_bonferroni_test, adaptive_hc_test, eigen_estimate
from ._calibration import calibrate, exact_equality_testable, survival, t_star, uncalibrate
from ._decision import Decision
from ._known_means import (
    bonferroni_test,
    combined_test,
    difference_test,
    estimation_test,
    optimal_test,
    sum_test,
)
from ._mixture import (
    mixture_combined_test,
    mixture_difference_test,
    mixture_likelihood_ratio_test,
    mixture_optimal_test,
    mixture_sum_test,
)

__all__ = [
    "Decision",
    "adaptive_bonferroni_test",
    "adaptive_hc_test",
    "bonferroni_test",
    "calibrate",
    "combined_test",
    "difference_test",
    "eigen_estimate",
    "estimation_test",
    "exact_equality_testable",
    "mixture_combined_test",
    "mixture_difference_test",
    "mixture_likelihood_ratio_test",
    "mixture_optimal_test",
    "mixture_sum_test",
    "optimal_test",
    "sum_test",
    "survival",
    "t_star",
    "uncalibrate",
]
